"""Lists where a scheduler's source refuses a config, and holds the ledger to that list."""
