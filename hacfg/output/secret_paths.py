"""A `secret` block needs a path of its own, on its hosts and in the folder of `hacfg keys`."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from hacfg.diagnostics import Code, Diagnostic, error
from hacfg.model.site import Site
from hacfg.model.topology import SecretFile
from hacfg.native.configuration import CopiedFile, Folder, Secret, mirrored
from hacfg.native.secrets import SITE_SECRET, file_name
from hacfg.native.site_secrets import SecretLowering

_ELSEWHERE = "choose another path, or other hosts"


def clashes(site: Site, folders: Sequence[Folder]) -> Iterator[Diagnostic]:
    secrets = SecretLowering(site).secrets
    for first, second in combinations(secrets, 2):
        if first.hosts.meets(second.hosts) and _overlap(first.path, second.path):
            message = f"another `secret` block already gives {first.path} to some of these hosts"
            yield error(Code.FILE_CLASH, message, second.at.head, help=_ELSEWHERE)
        elif second.hosts and _overlap(name := secrets[first].file, secrets[second].file):
            message = f"in the folder of `hacfg keys`, this would take the place of {name}"
            yield error(Code.FILE_CLASH, message, second.at.head, help="choose another path")
    blocks = {secret: block for block, secret in secrets.items()}
    for folder in folders:
        for secret in sorted(folder.bundle.secrets & blocks.keys()):
            for message, fix in _conflicts(secret, folder):
                yield _clash(blocks[secret], folder, message, fix)


def _conflicts(secret: Secret, folder: Folder) -> Iterator[tuple[str, str]]:
    for own in sorted(folder.bundle.secrets):
        if own.kind != SITE_SECRET and _overlap(own.path, secret.path):
            fix = f"delete this block, and put yours in the keys folder as `{file_name(own)}`"
            yield f"{own.path} is already one of hacfg's own secrets", fix
    for file in folder.bundle.files:
        is_copied = isinstance(file, CopiedFile)
        # If the paths are equal, the error is reported at the `file` block.
        if _overlap(file.path, secret.path) and not (is_copied and file.path == secret.path):
            whose = "a `file` block" if is_copied else "hacfg"
            yield f"{whose} already writes {file.path} for some of these hosts", _ELSEWHERE
    for directory in sorted(folder.bundle.directories):
        if _holds(secret.path, directory.path):
            yield f"{directory.path} is a directory on some of these hosts", _ELSEWHERE


def _clash(block: SecretFile, folder: Folder, message: str, fix: str) -> Diagnostic:
    return error(Code.FILE_CLASH, message, block.at.head, help=fix, hosts=folder.hosts)


def _overlap(one: str, other: str) -> bool:
    return _holds(one, other) or _holds(other, one)


def _holds(outer: str, inner: str) -> bool:
    """Case-blind, as Windows hosts and some admins' file systems are."""
    return f"{mirrored(inner)}/".lower().startswith(f"{mirrored(outer)}/".lower())
