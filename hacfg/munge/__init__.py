"""munge: the options of munged on every host that needs it."""
