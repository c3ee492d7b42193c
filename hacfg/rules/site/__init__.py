"""Rules about the topology, which need no native file."""
