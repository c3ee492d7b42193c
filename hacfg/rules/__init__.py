"""The invariants. `registry` says how to write one."""
