"""Hosts made of namespaces, and the Debian root that they run. They know nothing of a site."""
