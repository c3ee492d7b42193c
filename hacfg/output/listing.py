"""The classes of manifest.toml, and their conversion to and from its tables.

A manifest on disk may have been damaged or forged since it was built, so reading is strict.
"""

from collections.abc import Iterable, Mapping
from itertools import groupby
from string import digits
from typing import Any, Self

from attrs import Factory, evolve, fields, frozen, has
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from hacfg.deployment.paths import is_within
from hacfg.model.hostlist import compact, expand_all, fold, natural_order
from hacfg.model.hostset import host_set_of
from hacfg.model.runs import grouped_by
from hacfg.model.systems import SYSTEMS, System
from hacfg.model.version import Version
from hacfg.native.configuration import Directory, Secret
from hacfg.native.secrets import NAMES, SITE_SECRET

FORMAT = 1
_LONGEST_NAME = 255
_NO_DIGITS = str.maketrans("", "", digits)


@frozen
class ListedFile:
    stored_as: str  # in the folder
    path: str  # on the host
    owner: str
    mode: int
    sha256: str


@frozen
class ListedStorage:
    path: str
    not_mounted_on: tuple[str, ...]  # the folder's hosts that serve it, or do without it


@frozen(eq=False, kw_only=True)
class ListedFolder:
    name: str
    role: str
    hosts: tuple[str, ...]
    dynamic: bool
    services: tuple[str, ...]
    image: bool = False  # its hosts boot from an image, and nothing is installed on them
    systems: list[System] = Factory(list)
    htcondor_versions: list[Version] = Factory(list)
    slurm_versions: list[Version] = Factory(list)
    munge_versions: list[Version] = Factory(list)
    # For each of those four lists that has several values, the value of each host.
    mixed: Mapping[str, Mapping[str, str]] = Factory(dict)
    addresses: Mapping[str, str] = Factory(dict)
    interfaces: Mapping[str, Mapping[str, str]] = Factory(dict)  # addresses, by further network
    files: tuple[ListedFile, ...] = ()
    secrets: tuple[Secret, ...] = ()
    directories: tuple[Directory, ...] = ()
    storage: tuple[ListedStorage, ...] = ()

    @property
    def contents(self) -> tuple[Directory | ListedFile | Secret, ...]:
        return (*self.directories, *self.files, *self.secrets)

    @property
    def local_paths(self) -> tuple[str, ...]:
        """The files that a rollout removes when a host loses them. Others may need shared ones."""
        paths = (file.path for file in self.files)
        return tuple(p for p in paths if not any(is_within(p, it.path) for it in self.storage))

    def for_hosts(self, members: Mapping[str, str]) -> Self:
        """With only these hosts, each by its name and then by the one in `member_names`."""
        return evolve(
            self,
            hosts=tuple(members),
            dynamic=False,
            addresses={host: it for host, it in self.addresses.items() if host in members},
            interfaces={
                network: {host: it for host, it in addresses.items() if host in members}
                for network, addresses in self.interfaces.items()
            },
            mixed={
                key: {host: values[listed] for host, listed in members.items() if listed in values}
                for key, values in self.mixed.items()
            },
        )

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
class IssuedToken:
    """One for a host of another pool, and so in no folder."""

    file: str
    identity: str
    scope: tuple[str, ...]


@frozen(kw_only=True)
class Manifest:
    format: int
    site: str
    users: tuple[ListedUser, ...] = ()
    issued: tuple[IssuedToken, ...] = ()
    folders: Mapping[str, ListedFolder] = Factory(dict)
    files: Mapping[str, str]  # the checksums of those that are not installed

    @property
    def checksums(self) -> dict[str, str]:
        """Of every file, by its path from the root of the tree."""
        installed = ((name, file) for name, each in self.folders.items() for file in each.files)
        return {**self.files, **{f"{name}/{f.stored_as}": f.sha256 for name, f in installed}}


class NewerFormat(ValueError):
    pass


def read_manifest(content: bytes) -> Manifest:
    """Raises ValueError, with the reason, if the manifest cannot be used."""
    import tomllib  # a first build can do without it

    try:
        tables = tomllib.loads(content.decode())
        if _exactly(tables["format"], int) > FORMAT:
            raise NewerFormat(f"it has format {tables['format']}; this hacfg reads {FORMAT}")
        manifest = _CONVERTER.structure(tables, Manifest)
        if manifest.format != FORMAT or not manifest.files or not _is_complete(manifest):
            raise ValueError
    except NewerFormat:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise ValueError("it is damaged, or has merge conflicts") from None
    secrets = [secret for folder in manifest.folders.values() for secret in folder.secrets]
    if unknown := {secret.kind for secret in secrets} - {*NAMES, SITE_SECRET}:
        raise ValueError(f"it is damaged: {min(unknown)!r} is no kind of secret")
    key_files = (secret.file for secret in secrets if secret.file or secret.kind == SITE_SECRET)
    for path in (*manifest.checksums, *key_files, *(each.file for each in manifest.issued)):
        if not _is_safe(path):
            raise ValueError(f"it is damaged: it lists {path!r}, which is not a safe path")
    return manifest


def as_tables(manifest: Manifest) -> dict[str, Any]:
    tables: dict[str, Any] = _CONVERTER.unstructure(manifest)
    tables["files"] = tables.pop("files")  # last, so that a manifest that is cut short lacks it
    return tables


def _is_complete(manifest: Manifest) -> bool:
    """In the first release's trees, `files` comes first and lists a script in each folder."""
    with_script = {path.partition("/")[0] for path in manifest.files if "/" in path}
    folders = manifest.folders
    return with_script <= folders.keys() and all(f.files or f.secrets for f in folders.values())


def _is_safe(path: str) -> bool:
    return "\0" not in path and not any(
        part.lower() in ("", ".", "..", ".git") or len(part.encode()) > _LONGEST_NAME
        for part in path.split("/")
    )


def _exactly(value: Any, kind: type) -> Any:
    """By default, cattrs would turn 3 into "3"."""
    if type(value) is not kind:
        raise TypeError
    return value


def _read_mixed(tables: Mapping[str, Mapping[str, str]], _: type) -> dict[str, dict[str, str]]:
    return {
        key: {host: value for value, hosts in table.items() for host in expand_all(hosts)}
        for key, table in tables.items()
    }


def _write_mixed(mixed: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    grouped = {key: grouped_by(values, values.__getitem__) for key, values in mixed.items()}
    return {
        key: {value: compact(hosts[value]) for value in sorted(hosts)}
        for key, hosts in grouped.items()
    }


def _read_addresses(table: Mapping[str, str], _: type) -> dict[str, str]:
    lines = (zip(*map(expand_all, line), strict=True) for line in table.items())
    return {host: address for line in lines for host, address in line}


def _write_addresses(addresses: Mapping[str, str]) -> dict[str, str]:
    """Hosts whose names differ only in their numbers share a line."""
    by_shape = groupby(natural_order(addresses), key=lambda host: host.translate(_NO_DIGITS))
    runs = (list(run) for _, run in by_shape)
    return {",".join(fold(run)): ",".join(fold(map(addresses.__getitem__, run))) for run in runs}


def _read_keyed(table: Mapping[str, Any], row: type) -> tuple[Any, ...]:
    """Several rows make a table, in which each one's first field is its key."""
    key = fields(row)[0].name
    return tuple(_CONVERTER.structure({**rest, key: name}, row) for name, rest in table.items())


def _write_keyed(rows: Iterable[object]) -> dict[str, Any]:
    return {row.pop(next(iter(row))): row for row in map(_CONVERTER.unstructure, rows)}


def _converter() -> Converter:
    converter = Converter(detailed_validation=False, unstruct_collection_overrides={tuple: list})
    host_list = override(
        struct_hook=lambda text, _: tuple(expand_all(_exactly(text, str))),
        unstruct_hook=lambda hosts: ",".join(host_set_of(hosts).patterns),
    )
    by_field: dict[str, Any] = {
        "mode": override(
            omit_if_default=False,
            struct_hook=lambda text, _: int(text, 8),
            unstruct_hook="{:04o}".format,
        ),
        "hosts": host_list,
        "not_mounted_on": host_list,
        "mixed": override(struct_hook=_read_mixed, unstruct_hook=_write_mixed),
        "addresses": override(struct_hook=_read_addresses, unstruct_hook=_write_addresses),
        "interfaces": override(
            struct_hook=lambda tables, kind: {
                n: _read_addresses(t, kind) for n, t in tables.items()
            },
            unstruct_hook=lambda tables: {n: _write_addresses(t) for n, t in tables.items()},
        ),
        "folders": override(
            struct_hook=lambda table, _: {f.name: f for f in _read_keyed(table, ListedFolder)},
            unstruct_hook=lambda folders: _write_keyed(folders.values()),
        ),
    }
    converter.register_structure_hook_factory(
        has, lambda cls: make_dict_structure_fn(cls, converter, **by_field)
    )
    converter.register_unstructure_hook_factory(
        has,
        lambda cls: make_dict_unstructure_fn(
            cls, converter, _cattrs_omit_if_default=True, **by_field
        ),
    )

    def is_keyed(kind: Any) -> bool:
        return getattr(kind, "__origin__", None) is tuple and has(kind.__args__[0])

    converter.register_structure_hook_func(is_keyed, lambda t, k: _read_keyed(t, k.__args__[0]))
    converter.register_unstructure_hook_func(is_keyed, _write_keyed)
    converter.register_structure_hook_func(
        lambda kind: kind == tuple[str, ...],
        lambda texts, _: tuple(_exactly(text, str) for text in _exactly(texts, list)),
    )
    for scalar in (str, int, bool):
        converter.register_structure_hook(scalar, _exactly)
    converter.register_structure_hook(System, lambda name, _: SYSTEMS[name])
    converter.register_unstructure_hook(System, lambda system: system.name)
    converter.register_structure_hook(Version, lambda text, _: Version.parse(text))
    converter.register_unstructure_hook(Version, str)
    return converter


_CONVERTER = _converter()
