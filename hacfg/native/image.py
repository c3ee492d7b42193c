"""A host's config files as the daemons would find them, and whatever else is known of the host."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

from attrs import Factory, define, frozen

from hacfg.diagnostics import Source
from hacfg.diagnostics.secrecy import masked
from hacfg.model.hostset import HostSet, Unnamed, host_set_of
from hacfg.model.site import Site
from hacfg.model.systems import System
from hacfg.model.topology import Facts
from hacfg.model.version import Version

CONDOR_DIR, SLURM_DIR = "/etc/condor", "/etc/slurm"
ENTRY_POINT_DIR = "/etc/condor-ce"  # of HTCondor-CE, a second set of daemons beside a pool's


class Files(Protocol):
    """Files by their absolute path on the host. Nothing outside the image is ever read."""

    def read(self, path: str) -> Source | None:
        """None if it is missing or outside the image. Hosts with the same file share one Source."""

    def names(self, folder: str) -> list[str]:
        """The plain files in a folder, in byte order."""

    def shows(self, path: str) -> bool:
        """Whether a file there would be seen, so that its absence is a fact."""


@frozen
class FilesInMemory:
    """What a build is about to write. The host has more: packaged files, secrets, includes."""

    sources: Mapping[str, Source]

    def read(self, path: str) -> Source | None:
        return self.sources.get(path)

    def names(self, folder: str) -> list[str]:
        parts = (path.rpartition("/") for path in self.sources)
        return sorted(name for parent, _, name in parts if parent == folder.rstrip("/"))

    def shows(self, path: str) -> bool:
        return path in self.sources


@frozen(eq=False)
class LayeredFiles:
    """Some files laid over others."""

    top: Files
    below: Files

    def read(self, path: str) -> Source | None:
        return self.top.read(path) or self.below.read(path)

    def names(self, folder: str) -> list[str]:
        return sorted({*self.top.names(folder), *self.below.names(folder)})

    def shows(self, path: str) -> bool:
        return self.top.shows(path) or self.below.shows(path)


@define
class Caveats:
    """What a run assumed, and what it did not check. Each is a sentence, listed once."""

    assumed: dict[str, None] = Factory(dict)
    skipped: dict[str, None] = Factory(dict)

    def assume(self, what: str) -> None:
        self.assumed[masked(what)] = None

    def skip(self, what: str) -> None:
        self.skipped[masked(what)] = None


@frozen(eq=False, kw_only=True)
class Image:
    """One host, or several that have the same files. A fact that is None is unknown.

    A loose folder or file appears under /etc/condor or /etc/slurm, wherever it really is.
    """

    name: str  # for messages
    files: Files
    caveats: Caveats
    complete: bool  # a whole host; otherwise maybe a fragment, whose omissions are no error
    hosts: tuple[str, ...] = ()  # short or full names
    unnamed: Unnamed | None = None  # the dynamic role whose hosts have it too
    services: tuple[str, ...] | None = None  # such as slurmd and condor
    provided: frozenset[str] = frozenset()  # paths that the admin installs apart, as secrets
    htcondor_version: Version | None = None
    slurm_version: Version | None = None
    munge_version: Version | None = None
    system: System | None = None
    site: Site | None = None  # if there is one, `hosts` are as it names them
    generated: bool = False  # a build's own output, whose names and types have been checked
    condor_dir: str = CONDOR_DIR  # where the root file of the daemons in question is

    @property
    def facts(self) -> list[Facts]:
        """The distinct facts of these hosts; none without a site."""
        return self.site.facts_of(self.host_set) if self.site else []

    def full_name(self, host: str) -> str:
        """With its domain, if the site gives one."""
        return self.site.full_name(host) if self.site and host in self.site.facts else host

    @cached_property
    def host_set(self) -> HostSet:
        return host_set_of(self.hosts, *filter(None, [self.unnamed]))
