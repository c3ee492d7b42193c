"""The generated tree: what is in it, its manifest, and writing it without losing anything."""
