"""Compares paths, and tells those that are on a host's own disk."""

import posixpath

from hacfg.model.topology import pure_path

# Where the packages keep a host's own state.
_LOCAL = ("/tmp", "/run", "/var/tmp", "/var/run", "/var/lock", "/var/log")
_PACKAGED = ("/var/spool/condor", "/var/lib/condor")


def normal(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/")) if path.startswith("/") else path


def is_within(path: str, folder: str) -> bool:
    return pure_path(normal(path)).is_relative_to(pure_path(normal(folder)))


def looks_local(path: str) -> bool:
    return any(is_within(path, folder) for folder in (*_LOCAL, *_PACKAGED))
