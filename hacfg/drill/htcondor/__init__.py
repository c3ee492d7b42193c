"""The steps, commands and overlay of a drill for HTCondor."""
