"""Reads the manifest of an earlier build, which may have been damaged or forged since."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from attrs import frozen

from hacfg.model import hostlist
from hacfg.model.systems import SYSTEMS, System
from hacfg.model.version import Version
from hacfg.native.configuration import Directory, Secret
from hacfg.native.secrets import SITE_SECRET
from hacfg.output.manifest import FORMAT

_T = TypeVar("_T")
_LONGEST_NAME = 255


@frozen
class Listing:
    """What a build says that it wrote."""

    site: str
    digests: Mapping[str, str]  # by path from the root


@frozen
class ListedFile:
    stored_as: str  # in the folder
    path: str  # on the host
    owner: str
    mode: int
    sha256: str


@frozen(eq=False, kw_only=True)
class ListedFolder:
    name: str
    role: str
    hosts: tuple[str, ...]
    dynamic: bool
    services: tuple[str, ...]
    files: tuple[ListedFile, ...]
    secrets: tuple[Secret, ...]
    directories: tuple[Directory, ...]
    systems: list[System]
    htcondor_versions: list[Version]
    slurm_versions: list[Version]
    munge_versions: list[Version]
    mixed: Mapping[str, Mapping[str, str]]  # where a list above has several, that of each host
    addresses: Mapping[str, str]

    @property
    def contents(self) -> tuple[Directory | ListedFile | Secret, ...]:
        return (*self.directories, *self.files, *self.secrets)

    @property
    def member_names(self) -> tuple[str, ...]:
        """A dynamic role's name stands for its unnamed hosts."""
        return (*self.hosts, self.role) if self.dynamic else self.hosts


@frozen
class ListedUser:
    name: str
    uid: int
    gid: int


@frozen
class Manifest:
    """All that installing a tree takes."""

    site: str
    users: tuple[ListedUser, ...]
    folders: Mapping[str, ListedFolder]


class NewerFormat(ValueError):
    pass


@contextmanager
def _document(content: bytes) -> Iterator[dict[str, Any]]:
    """Any surprise in its shape becomes a ValueError with the reason."""
    import tomllib  # a first build can do without it

    try:
        document = tomllib.loads(content.decode())
        if _typed(document["format"], int) > FORMAT:
            raise NewerFormat(f"it has format {document['format']}; this hacfg reads {FORMAT}")
        # The scripts are listed first, so they tell of folders that were cut off.
        scripted = {path.partition("/")[0] for path in document["files"] if "/" in path}
        if document["format"] != FORMAT or scripted - document.get("folders", {}).keys():
            raise ValueError
        yield document
    except NewerFormat:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise ValueError("it is damaged, or has merge conflicts") from None


def _typed(value: object, kind: type[_T]) -> _T:
    if type(value) is not kind:
        raise TypeError
    return value


def _check_paths(paths: Iterable[str]) -> None:
    for path in paths:
        parts = path.lower().split("/")
        is_too_long = any(len(part.encode()) > _LONGEST_NAME for part in path.split("/"))
        if "\0" in path or is_too_long or any(part in ("", ".", "..", ".git") for part in parts):
            raise ValueError(f"it lists {path!r}, which is outside the tree")


def read_listing(content: bytes) -> Listing:
    with _document(content) as document:
        digests = dict(document["files"])
        for name, folder in document.get("folders", {}).items():
            digests |= {f"{name}/{path}": file["sha256"] for path, file in _files(folder).items()}
        site = _typed(document["site"], str)
        listing = Listing(site, {path: _typed(sha, str) for path, sha in digests.items()})
    _check_paths(listing.digests)
    return listing


def read_manifest(content: bytes) -> Manifest:
    with _document(content) as document:
        users, folders = document.get("users", {}), document.get("folders", {})
        return Manifest(
            _typed(document["site"], str),
            tuple(
                ListedUser(name, _typed(user["uid"], int), _typed(user["gid"], int))
                for name, user in users.items()
            ),
            {name: _folder(name, table) for name, table in folders.items()},
        )


def _folder(name: str, table: dict[str, Any]) -> ListedFolder:
    htcondor, slurm, munge = (
        [Version.parse(text) for text in table.get(f"{product}_versions", ())]
        for product in ("htcondor", "slurm", "munge")
    )
    return ListedFolder(
        name=name,
        role=_typed(table["role"], str),
        hosts=tuple(hostlist.expand_all(_typed(table["hosts"], str))),
        dynamic=_typed(table["dynamic"], bool),
        services=tuple(_typed(name, str) for name in _typed(table["services"], list)),
        files=tuple(
            ListedFile(stored_as, _typed(file["path"], str), *_ownership(file), file["sha256"])
            for stored_as, file in _files(table).items()
        ),
        secrets=tuple(
            Secret(
                path,
                _typed(secret["kind"], str),
                *_ownership(secret),
                _typed(secret.get("identity", ""), str),
                _name_among_keys(secret),
                tuple(_typed(level, str) for level in _typed(secret.get("scope", []), list)),
            )
            for path, secret in table.get("secrets", {}).items()
        ),
        directories=tuple(
            Directory(path, *_ownership(directory))
            for path, directory in table.get("directories", {}).items()
        ),
        systems=[SYSTEMS[name] for name in table.get("systems", ())],
        htcondor_versions=htcondor,
        slurm_versions=slurm,
        munge_versions=munge,
        mixed={
            key: {host: value for value in by for host in hostlist.expand_all(by[value])}
            for key, by in table.get("mixed", {}).items()
        },
        addresses={
            host: address
            for pair in table.get("addresses", {}).items()
            for host, address in zip(*map(hostlist.expand_all, pair), strict=True)
        },
    )


def _files(folder: dict[str, Any]) -> dict[str, Any]:
    """Only a folder with a secret can do without files."""
    return _typed(folder.get("files", {}) if "secrets" in folder else folder["files"], dict)


def _name_among_keys(secret: dict[str, Any]) -> str:
    if "file" not in secret and secret["kind"] != SITE_SECRET:
        return ""
    _check_paths([name := _typed(secret["file"], str)])
    return name


def _ownership(entry: dict[str, Any]) -> tuple[str, int]:
    return _typed(entry["owner"], str), int(entry["mode"], 8)
