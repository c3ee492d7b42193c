"""A build's checks other than the rules, its waivers, and the pages of `hacfg explain`."""
