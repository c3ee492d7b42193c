"""Reads the manifest of an earlier build, which may have been damaged or forged since."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from attrs import frozen

from hacfg.model import hostlist
from hacfg.model.systems import SYSTEMS, System
from hacfg.model.version import Version
from hacfg.output.manifest import FORMAT


@frozen
class Listing:
    """What a build says that it wrote."""

    site: str
    digests: Mapping[str, str]  # by path from the root


@frozen
class ListedFolder:
    hosts: tuple[str, ...]
    services: tuple[str, ...]
    secrets: frozenset[str]
    systems: list[System]
    htcondor_versions: list[Version]
    slurm_versions: list[Version]
    munge_versions: list[Version]


class NewerFormat(ValueError):
    pass


@contextmanager
def _document(content: bytes) -> Iterator[dict[str, Any]]:
    """Any surprise in its shape becomes a ValueError with the reason."""
    try:
        document = tomllib.loads(content.decode())
        if document["format"] != FORMAT:
            raise NewerFormat(f"it has format {document['format']!r}; this hacfg reads {FORMAT}")
        yield document
    except NewerFormat:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise ValueError("it is damaged, or has merge conflicts") from None


def read_listing(content: bytes) -> Listing:
    with _document(content) as document:
        digests = dict(document["files"])
        for name, folder in document.get("folders", {}).items():
            digests |= {f"{name}/{path}": file["sha256"] for path, file in folder["files"].items()}
        listing = Listing(str(document["site"]), {path: str(sha) for path, sha in digests.items()})
    for path in listing.digests:
        if "\0" in path or any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")):
            raise ValueError(f"it lists {path!r}, which is outside the tree")
    return listing


def read_folders(content: bytes) -> dict[str, ListedFolder]:
    with _document(content) as document:
        return {name: _folder(table) for name, table in document.get("folders", {}).items()}


def _folder(table: dict[str, Any]) -> ListedFolder:
    htcondor, slurm, munge = (
        [Version.parse(text) for text in table.get(f"{product}_versions", ())]
        for product in ("htcondor", "slurm", "munge")
    )
    return ListedFolder(
        hosts=tuple(hostlist.expand_all(table["hosts"])),
        services=tuple(map(str, table["services"])),
        secrets=frozenset(table.get("secrets", {}).keys()),
        systems=[SYSTEMS[name] for name in table.get("systems", ())],
        htcondor_versions=htcondor,
        slurm_versions=slurm,
        munge_versions=munge,
    )
