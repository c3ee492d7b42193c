"""What runs where in a Slurm cluster: its daemons and their ports."""
