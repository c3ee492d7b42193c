"""ClassAd expressions: their syntax, and the names that HTCondor gives a meaning."""
