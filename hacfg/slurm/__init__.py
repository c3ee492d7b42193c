"""Slurm: its config files, its options, and the files that each host of a cluster gets."""
