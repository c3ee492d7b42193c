"""What a drill asks of HTCondor, and what a stand-in needs to run it."""
