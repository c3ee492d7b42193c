"""What a drill asks of Slurm, and what a stand-in needs to run it."""
