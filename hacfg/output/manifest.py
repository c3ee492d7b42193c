"""manifest.toml: what each folder is for, and the checksum of every file that hacfg wrote."""

import hashlib
import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import toml
from attrs import frozen

from hacfg.model.hostlist import compact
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
        "folders": {folder.name: _folder(folder, files) for folder in folders},
    }
    document = _without_empty(document)
    text = f"# {BANNER}. Do not edit.\n" + "\n".join(_tables(document, ()))
    if tomllib.loads(text) != document:
        raise AssertionError("the manifest does not read back as it was meant")
    return text.encode()


def _folder(folder: Folder, files: Mapping[str, bytes]) -> dict[str, Any]:
    bundle = folder.bundle
    return {
        "role": folder.role,
        "hosts": compact(folder.hosts),
        "dynamic": folder.dynamic,
        "services": list(bundle.services),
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


@frozen
class Listing:
    """What an earlier build says that it wrote."""

    site: str
    digests: Mapping[str, str]  # by path from the root


class NewerFormat(ValueError):
    pass


def read_manifest(content: bytes) -> Listing:
    """Raises ValueError, with the reason, unless it is a sound manifest of hacfg's."""
    try:
        document = tomllib.loads(content.decode())
        if document["format"] != FORMAT:
            raise NewerFormat(f"it has format {document['format']!r}; this hacfg reads {FORMAT}")
        digests = dict(document["files"])
        for name, folder in document.get("folders", {}).items():
            digests |= {f"{name}/{path}": file["sha256"] for path, file in folder["files"].items()}
        listing = Listing(str(document["site"]), {path: str(sha) for path, sha in digests.items()})
    except NewerFormat:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise ValueError("it is damaged, or has merge conflicts") from None
    for path in listing.digests:
        if "\0" in path or any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")):
            raise ValueError(f"it lists {path!r}, which is outside the tree")
    return listing
