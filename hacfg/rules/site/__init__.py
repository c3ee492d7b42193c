"""Rules that need the topology."""
