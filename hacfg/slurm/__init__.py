"""Slurm: its config files, its options, and what each host of a cluster is told."""
