"""Writes manifest.toml: what each folder is for, and the checksum of every file."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, product
from string import digits
from typing import Any

import toml

from hacfg.model.hostlist import compact, fold, natural_order
from hacfg.model.site import Site
from hacfg.model.topology import Facts
from hacfg.native.configuration import Directory, File, Folder, Secret
from hacfg.native.render import BANNER

FORMAT = 1
NAME = "manifest.toml"
_JSON = json.JSONEncoder(ensure_ascii=False)
_NO_DIGITS = str.maketrans("", "", digits)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_manifest(site: Site, folders: Sequence[Folder], files: Mapping[str, bytes]) -> bytes:
    installed = {f"{f.name}/{file.stored_as}" for f in folders for file in f.bundle.files}
    document = {
        "format": FORMAT,
        "site": site.name,
        "files": {path: digest(files[path]) for path in sorted(files.keys() - installed)},
        "users": {
            name: {"uid": user.uid, "gid": user.effective_gid}
            for name, user in sorted(site.users.items())
        },
        "folders": {folder.name: _folder(site, folder, files) for folder in folders},
    }
    document = _without_empty(document)
    text = f"# {BANNER}. Do not edit.\n" + "\n".join(_tables(document, ()))
    if "\\" in json.dumps(document):  # only text that needs an escape can be garbled
        _read_back(text, document)
    return text.encode()


def _read_back(text: str, meant: dict[str, Any]) -> None:
    import tomllib

    if tomllib.loads(text) != meant:
        raise AssertionError("the manifest does not read back as it was meant")


def _folder(site: Site, folder: Folder, files: Mapping[str, bytes]) -> dict[str, Any]:
    bundle, releases = folder.bundle, _releases(site, folder)
    return {
        "role": folder.role,
        "hosts": ",".join(folder.host_set.patterns),
        "dynamic": folder.dynamic,
        "services": list(bundle.services),
        **{key: list(values) for key, values in releases.items()},
        "mixed": {
            key: {value: compact(hosts) for value, hosts in values.items()}
            for key, values in releases.items()
            if len(values) > 1
        },
        "addresses": _addresses(site, folder),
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
            | ({"file": secret.file} if secret.file else {})
            | ({"scope": list(secret.scope)} if secret.scope else {})
            for secret in sorted(bundle.secrets)
        },
        "directories": {each.path: _ownership(each) for each in sorted(bundle.directories)},
    }


def _releases(site: Site, folder: Folder) -> dict[str, dict[str, list[str]]]:
    """For each key, its values and the named hosts that have each."""
    hosts = folder.host_set
    pool, slurm = site.htcondor, site.slurm
    readers: dict[str, Callable[[Facts], object]] = {"systems": lambda f: f.os and f.os.name}
    if pool and hosts.meets(pool.hosts):
        readers["htcondor_versions"] = lambda facts: facts.htcondor_version or pool.version
    if slurm and hosts.meets(slurm.hosts):
        readers["slurm_versions"] = lambda facts: facts.slurm_version or slurm.version
    if "munge" in folder.bundle.services:
        readers["munge_versions"] = lambda facts: facts.munge
    alike = {facts: members.names for facts, members in site.by_facts(hosts).items()}
    releases: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for (key, read), (facts, names) in product(readers.items(), alike.items()):
        if value := read(facts):
            releases[key].setdefault(str(value), []).extend(names)
    return {key: dict(sorted(releases[key].items())) for key in readers if key in releases}


def _addresses(site: Site, folder: Folder) -> dict[str, str]:
    """A line for the hosts whose names differ only in their numbers."""
    if not site.addresses:
        return {}
    hosts = natural_order(filter(site.addresses.__contains__, folder.hosts))
    runs = (list(run) for _, run in groupby(hosts, key=lambda host: host.translate(_NO_DIGITS)))
    return {
        ",".join(fold(run)): ",".join(fold(map(site.addresses.__getitem__, run))) for run in runs
    }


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
    return _JSON.encode(text).replace("\x7f", "\\u007f")


class _Encoder(toml.TomlEncoder):  # type: ignore[type-arg]
    def dump_value(self, v: Any) -> str:
        return _string(v) if isinstance(v, str) else super().dump_value(v)

    def dump_list(self, v: Iterable[object]) -> str:
        return f"[{', '.join(map(self.dump_value, v))}]"


_ENCODER = _Encoder()


def _tables(table: dict[str, Any], path: tuple[str, ...]) -> Iterable[str]:
    """Depth first, so that a folder's tables stay together. toml alone goes level by level."""
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if values:
        keys = (
            key if key.isascii() and key.replace("-", "_").isidentifier() else _string(key)
            for key in path
        )
        yield (f"[{'.'.join(keys)}]\n" if path else "") + toml.dumps(values, _ENCODER)
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _tables(value, (*path, key))
