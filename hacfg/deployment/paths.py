"""Compares paths, and tells those that are on a host's own disk."""

import posixpath

from hacfg.htcondor.defaults import DEBIAN_SPOOL, RPM_SPOOL
from hacfg.model.topology import pure_path

# Where a host keeps its own files, and where HTCondor's packages keep theirs.
_LOCAL = ("/tmp", "/run", "/var/tmp", "/var/run", "/var/lock", "/var/log")
_PACKAGED = (DEBIAN_SPOOL, posixpath.dirname(RPM_SPOOL))


def normalized(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/")) if path.startswith("/") else path


def is_within(path: str, folder: str) -> bool:
    return pure_path(normalized(path)).is_relative_to(pure_path(normalized(folder)))


def looks_local(path: str) -> bool:
    return any(is_within(path, folder) for folder in (*_LOCAL, *_PACKAGED))
