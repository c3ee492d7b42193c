"""What the schedulers have in common: native files, option catalogs, and classes of hosts."""
