"""What a group of like hosts gets: native files as lists of settings, secrets and folders."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Protocol, TypeAlias

from attrs import field, frozen

from hacfg.diagnostics import NOWHERE, Source, Span
from hacfg.model.hostset import HostSet, Unnamed, host_set_of


@frozen
class Setting:
    name: str
    value: str
    origin: Span = field(default=NOWHERE, eq=False)  # nowhere, for a default of hacfg's
    reason: str = ""  # written as a comment above it
    multiline: bool = False


def optional(name: str, value: object, origin: Span = NOWHERE, reason: str = "") -> Setting | None:
    """A setting, if there is a value for it."""
    return Setting(name, str(value), origin, reason) if value else None


@frozen
class Record:
    """Several settings on one line, the first of which names it."""

    settings: tuple[Setting, ...]


@frozen
class Passage:
    """Lines that are written as they stand."""

    text: str
    origin: Span = field(default=NOWHERE, eq=False)


Entry: TypeAlias = Setting | Record | Passage
Line: TypeAlias = tuple[tuple[str, str], ...]  # a statement's names and values, as read


def _present(entries: Iterable[Entry | None]) -> tuple[Entry, ...]:
    return tuple(entry for entry in entries if entry)


@frozen
class Section:
    title: str
    entries: tuple[Entry, ...] = field(converter=_present)


class Format(Protocol):
    """A native file format: its one encoder, and the reader that checks the encoder."""

    def encode(self, entry: Setting | Record) -> str:
        """Raises ValueError, with the reason, if the format cannot hold a value."""

    def meaning(self, entry: Setting | Record) -> Line:
        """What reading the entry back must give."""

    def decode(self, source: Source) -> list[Line]: ...


def mirrored(path: str) -> str:
    """A host's path, POSIX or Windows, as one within a folder."""
    return path.replace("\\", "/").replace(":", "").lstrip("/")


@frozen(cache_hash=True, kw_only=True)
class _Installed:
    path: str  # on the host
    owner: str = "root"
    mode: int = 0o644
    stored_as: str = field()  # in the folder

    @stored_as.default
    def _mirror_the_host(self) -> str:
        return mirrored(self.path)


def _not_empty(sections: Iterable[Section]) -> tuple[Section, ...]:
    return tuple(section for section in sections if section.entries)


@frozen(cache_hash=True, kw_only=True)
class NativeFile(_Installed):
    format: Format
    sections: tuple[Section, ...] = field(converter=_not_empty)

    def settings(self) -> Iterator[Setting]:
        entries = chain.from_iterable(section.entries for section in self.sections)
        return (entry for entry in entries if isinstance(entry, Setting))

    def value(self, name: str) -> str | None:
        """The last value that the file gives a name, unexpanded."""
        return self._values.get(name.lower())

    @cached_property
    def _values(self) -> dict[str, str]:
        return {each.name.lower(): each.value for each in self.settings()}


@frozen(cache_hash=True, kw_only=True)
class CopiedFile(_Installed):
    content: bytes
    source: str = field(eq=False)
    origin: Span = field(eq=False)


File: TypeAlias = NativeFile | CopiedFile


@frozen(order=True)
class Secret:
    """A file that the admin provides, outside version control."""

    path: str
    kind: str
    owner: str
    mode: int
    identity: str = ""  # whom a token stands for
    file: str = ""  # its name in the folder of `hacfg keys`, if not the usual one of its kind
    scope: tuple[str, ...] = ()  # the levels that a token is good for; with none, all
    foreign: bool = False  # a key that must be a copy of that of another site's slurmdbd


@frozen(order=True)
class Directory:
    path: str
    owner: str
    mode: int = 0o755


def own_folder(file: str | None, product: str, *, owner: str) -> list[Directory]:
    """The folder of a log or socket, if its name shows that it is not one of the system's."""
    folder = (file or "").rpartition("/")[0]
    own = folder.startswith("/") and product in folder and "%" not in folder
    return [Directory(folder, owner)] if own else []


@frozen(cache_hash=True)
class Bundle:
    """All that one class of hosts needs."""

    files: tuple[File, ...]
    services: tuple[str, ...]  # in starting order
    secrets: frozenset[Secret]
    directories: frozenset[Directory]
    is_image: bool = False  # it goes into the image from which those hosts boot

    @classmethod
    def of(
        cls,
        files: Iterable[File] = (),
        services: Iterable[str] = (),
        secrets: Iterable[Secret] = (),
        directories: Iterable[Directory] = (),
    ) -> Bundle:
        return cls(tuple(files), tuple(services), frozenset(secrets), frozenset(directories))

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.secrets)

    @classmethod
    def join(cls, bundles: Sequence[Bundle]) -> Bundle:
        return cls.of(
            [file for bundle in bundles for file in bundle.files],
            [service for bundle in bundles for service in bundle.services],
            [secret for bundle in bundles for secret in bundle.secrets],
            [directory for bundle in bundles for directory in bundle.directories],
        )


@frozen
class Folder:
    name: str
    role: str
    hosts: tuple[str, ...]
    dynamic: bool
    bundle: Bundle

    @cached_property
    def host_set(self) -> HostSet:
        return host_set_of(self.hosts, *([Unnamed(self.role, True)] if self.dynamic else []))
