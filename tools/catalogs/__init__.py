"""Refreshes the option catalogs from upstream's source. See docs/extending.md."""
