"""Writes manifest.toml: what each folder is for, and the checksum of every file."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import toml

from hacfg.htcondor.flock import GUEST_LEVELS, guests_of
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import name_of
from hacfg.model.site import Site
from hacfg.model.systems import System
from hacfg.model.topology import Facts
from hacfg.model.version import Version
from hacfg.munge.services import MUNGE
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output.listing import (
    FORMAT,
    IssuedToken,
    ListedFile,
    ListedFolder,
    ListedStorage,
    ListedUser,
    Manifest,
    as_tables,
)

Release = System | Version

NAME = "manifest.toml"
_JSON = json.JSONEncoder(ensure_ascii=False)
_BARE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_ROWS = ("users", "issued", "files", "secrets", "directories", "storage")  # an entry to a line


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_manifest(site: Site, folders: Sequence[Folder], files: Mapping[str, bytes]) -> bytes:
    installed = {f"{f.name}/{file.stored_as}" for f in folders for file in f.bundle.files}
    users = sorted(site.users.items())
    manifest = Manifest(
        format=FORMAT,
        site=site.name,
        users=tuple(ListedUser(name, user.uid, user.effective_gid) for name, user in users),
        issued=tuple(IssuedToken(g.file, g.identity, GUEST_LEVELS) for g in guests_of(site)),
        folders={folder.name: _listed(site, folder, files) for folder in folders},
        files={path: digest(files[path]) for path in sorted(files.keys() - installed)},
    )
    return f"# {BANNER}. Do not edit.\n{as_toml(as_tables(manifest))}".encode()


def _listed(site: Site, folder: Folder, files: Mapping[str, bytes]) -> ListedFolder:
    bundle, alike = folder.bundle, site.by_facts(folder.host_set)
    releases: dict[str, Any] = {}
    mixed = {}
    for key, read in _release_readers(site, folder).items():
        known = {facts: value for facts in alike if (value := read(facts))}
        releases[key] = sorted(set(known.values()), key=_release_name)
        if len(releases[key]) > 1:
            names = {facts: _release_name(value) for facts, value in known.items()}
            mixed[key] = {
                name_of(h): name for facts, name in names.items() for h in alike[facts].members
            }
    further = {n.name: _of_hosts(folder, each.addresses) for n, each in site.interfaces.items()}
    return ListedFolder(
        name=folder.name,
        role=folder.role,
        hosts=folder.hosts,
        dynamic=folder.dynamic,
        services=bundle.services,
        image=bundle.is_image,
        **releases,
        mixed=mixed,
        addresses=_of_hosts(folder, site.addresses),
        interfaces={name: further[name] for name in sorted(further) if further[name]},
        files=tuple(
            ListedFile(
                f.stored_as, f.path, f.owner, f.mode, digest(files[f"{folder.name}/{f.stored_as}"])
            )
            for f in sorted(bundle.files, key=lambda file: file.stored_as)
        ),
        secrets=tuple(sorted(bundle.secrets)),
        directories=tuple(sorted(bundle.directories)),
        storage=tuple(_storage(site, folder)),
    )


def _of_hosts(folder: Folder, addresses: Mapping[str, str]) -> dict[str, str]:
    hosts = tuple(filter(addresses.__contains__, folder.hosts)) if addresses else ()
    return dict(zip(hosts, map(addresses.__getitem__, hosts), strict=True))


def _storage(site: Site, folder: Folder) -> Iterator[ListedStorage]:
    for storage in sorted(site.storage, key=lambda each: each.path):
        if folder.host_set.meets(storage.mounted_on):
            others = folder.host_set - (storage.mounted_on - storage.served_by)
            yield ListedStorage(storage.path, tuple(natural_order(others.names)))


def _release_readers(site: Site, folder: Folder) -> dict[str, Callable[[Facts], Release | None]]:
    """For each list of releases that applies to the folder, how to get a host's."""
    pool, slurm = site.htcondor, site.slurm
    readers: dict[str, Callable[[Facts], Release | None]] = {"systems": lambda facts: facts.os}
    if pool and folder.host_set.meets(pool.hosts):
        readers["htcondor_versions"] = lambda facts: facts.htcondor_version or pool.version
    if slurm and folder.host_set.meets(slurm.hosts):
        readers["slurm_versions"] = lambda facts: facts.slurm_version or slurm.version
    if MUNGE.name in folder.bundle.services:
        readers["munge_versions"] = lambda facts: facts.munge
    return readers


def _release_name(release: Release) -> str:
    return release.name if isinstance(release, System) else release.text


def as_toml(tables: Mapping[str, Any]) -> str:
    return "\n".join(_sections(tables, ()))


def _sections(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    """Depth first, so that a folder's tables stay together. toml.dumps goes level by level."""
    has_rows = len(path) % 2 and path[-1] in _ROWS  # at an even depth, it is a folder's name
    inner = {} if has_rows else {k: each for k, each in table.items() if isinstance(each, dict)}
    lines = [f"{_key(k)} = {_ENCODER.dump_value(v)}\n" for k, v in table.items() if k not in inner]
    if lines:
        yield (f"[{'.'.join(map(_key, path))}]\n" if path else "") + "".join(lines)
    for key, each in inner.items():
        yield from _sections(each, (*path, key))


def _key(text: str) -> str:
    return text if _BARE_KEY.fullmatch(text) else _string(text)


def _string(text: str) -> str:
    """toml's own writer garbles backslashes. TOML's basic strings are JSON's."""
    return _JSON.encode(text).replace("\x7f", "\\u007f")


class _Encoder(toml.TomlEncoder):  # type: ignore[type-arg]
    def dump_value(self, v: Any) -> str:
        if isinstance(v, dict):
            return self.dump_inline_table(v).rstrip("\n")
        if isinstance(v, list):
            return f"[{', '.join(map(self.dump_value, v))}]"
        return _string(v) if isinstance(v, str) else str(super().dump_value(v))


_ENCODER = _Encoder()
