"""HTCondor: its config language, its options, and what each host of a pool is told."""
