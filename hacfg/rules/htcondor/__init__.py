"""Rules about the effective configuration of HTCondor."""
