"""Rules about the effective configuration of Slurm."""
