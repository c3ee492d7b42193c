"""Around the rules: the other checks of a build, waivers, and the pages of `hacfg explain`."""
