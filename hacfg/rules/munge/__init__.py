"""Rules about munged and its options."""
