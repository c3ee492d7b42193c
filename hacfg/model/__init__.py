"""The typed site: frozen classes, host sets, units and versions."""
