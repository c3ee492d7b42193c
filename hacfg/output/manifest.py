"""Writes manifest.toml: what each folder is for, and the checksum of every file."""

import hashlib
import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import toml

from hacfg.model.hostlist import compact
from hacfg.model.hostset import HostSet, Unnamed
from hacfg.model.site import Site
from hacfg.native.configuration import Directory, File, Folder, Secret
from hacfg.native.render import BANNER

FORMAT = 1
NAME = "manifest.toml"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_manifest(site: Site, folders: Sequence[Folder], files: Mapping[str, bytes]) -> bytes:
    document = {
        "format": FORMAT,
        "site": site.name,
        "files": {path: digest(data) for path, data in sorted(files.items()) if "/" not in path},
        "users": {
            name: {"uid": user.uid, "gid": user.uid if user.gid is None else user.gid}
            for name, user in sorted(site.users.items())
        },
        "folders": {folder.name: _folder(site, folder, files) for folder in folders},
    }
    document = _without_empty(document)
    text = f"# {BANNER}. Do not edit.\n" + "\n".join(_tables(document, ()))
    if tomllib.loads(text) != document:
        raise AssertionError("the manifest does not read back as it was meant")
    return text.encode()


def _folder(site: Site, folder: Folder, files: Mapping[str, bytes]) -> dict[str, Any]:
    bundle = folder.bundle
    return {
        "role": folder.role,
        "hosts": compact(folder.hosts),
        "dynamic": folder.dynamic,
        "services": list(bundle.services),
        **{key: sorted(set(names)) for key, names in _releases(site, folder).items() if names},
        "files": {
            file.stored_as: {
                "path": file.path,
                **_ownership(file),
                "sha256": digest(files[f"{folder.name}/{file.stored_as}"]),
            }
            for file in sorted(bundle.files, key=lambda file: file.stored_as)
        },
        "secrets": {
            secret.path: {"kind": secret.kind, **_ownership(secret)}
            | ({"identity": secret.identity} if secret.identity else {})
            for secret in sorted(bundle.secrets)
        },
        "directories": {each.path: _ownership(each) for each in sorted(bundle.directories)},
    }


def _releases(site: Site, folder: Folder) -> dict[str, list[str]]:
    hosts = HostSet.of(folder.hosts, [Unnamed(folder.role, dynamic=True)] * folder.dynamic)
    facts, pool, slurm = site.facts_of(hosts), site.htcondor, site.slurm
    releases = {"systems": [each.os.name for each in facts if each.os]}
    if pool and hosts & pool.hosts:
        releases["htcondor_versions"] = [
            str(each.htcondor_version or pool.version) for each in facts
        ]
    if slurm and hosts & slurm.hosts:
        releases["slurm_versions"] = [str(each.slurm_version or slurm.version) for each in facts]
    if "munge" in folder.bundle.services:
        releases["munge_versions"] = [str(each.munge) for each in facts]
    return releases


def _ownership(thing: File | Secret | Directory) -> dict[str, str]:
    return {"owner": thing.owner, "mode": f"{thing.mode:04o}"}


def _without_empty(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_empty(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value != {}
    }


def _string(text: str) -> str:
    """toml's own writer garbles backslashes. TOML's basic strings are JSON's."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


class _Encoder(toml.TomlEncoder):  # type: ignore[type-arg]
    def dump_value(self, v: Any) -> str:
        return _string(v) if isinstance(v, str) else super().dump_value(v)

    def dump_list(self, v: Iterable[object]) -> str:
        return f"[{', '.join(map(self.dump_value, v))}]"


def _tables(table: dict[str, Any], path: tuple[str, ...]) -> Iterable[str]:
    """Depth first, so that a folder's tables stay together. toml alone goes level by level."""
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if values:
        keys = (
            key if key.isascii() and key.replace("-", "_").isidentifier() else _string(key)
            for key in path
        )
        yield (f"[{'.'.join(keys)}]\n" if path else "") + toml.dumps(values, _Encoder())
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _tables(value, (*path, key))
