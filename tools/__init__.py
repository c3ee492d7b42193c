"""Programs for those who maintain hacfg. The wheel does not ship them."""
