"""What goes where in the tree. No two things may want one place there, or on a host."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, combinations, filterfalse

from hacfg.diagnostics import Code, Diagnostic, error, limits
from hacfg.model.site import Site
from hacfg.native.configuration import CopiedFile, File, Folder, NativeFile, Secret, mirrored
from hacfg.native.image import SLURM_DIR
from hacfg.native.render import Rendered
from hacfg.native.secrets import JWT_KEY, SITE_SECRET, SecretLowering, file_name
from hacfg.slurm.accounts import ACCOUNTS_SCRIPT
from hacfg.slurm.services import OPTION_FILES

ROLLOUT = INVENTORY, PLAYBOOK, CLUSTERSHELL = "inventory.yml", "playbook.yml", "clustershell.yaml"
TOP_FILES = (".gitattributes", "README.md", "manifest.toml", *ROLLOUT)  # that every tree has
PREFLIGHT = "preflight.sh"

_ELSEWHERE = "choose another path, or other hosts"


def folder_files(
    site: Site, folders: Sequence[Folder], rendered: Mapping[NativeFile, Rendered]
) -> dict[str, bytes]:
    """What hosts install, by path in the tree. Copies share memory, but each takes up disk."""
    encoded = {file: rendering.source.text.encode() for file, rendering in rendered.items()}
    spans = {role.name: role.span for role in site.roles}
    disk = limits.Budget(
        limits.OUTPUT_BYTES,
        "the files of all folders come to more than {} bytes",
        f"each of the {len(folders):,} folders has its own copies: have fewer roles and fewer "
        "differences among a role's hosts, or give large files to fewer hosts",
    )
    files: dict[str, bytes] = {}
    for folder in folders:
        for file in sorted(folder.bundle.files, key=lambda file: file.stored_as):
            content = file.content if isinstance(file, CopiedFile) else encoded[file]
            disk.spend(len(content), spans[folder.role])
            files[f"{folder.name}/{file.stored_as}"] = content
    return files


def clashes(site: Site, folders: Sequence[Folder]) -> Iterator[Diagnostic]:
    """Case-blind, as Windows hosts and some admins' file systems are."""
    taken = {name.lower(): f"the file {name}" for name in (*TOP_FILES, PREFLIGHT, ACCOUNTS_SCRIPT)}
    for role in site.roles:
        own = f"the role `{role.name}`"
        if (rival := taken.setdefault(role.name.lower(), own)) != own:
            message = f"the folder of {own} would take the place of {rival}"
            yield error(Code.FILE_CLASH, message, role.span, help="rename the role")
    yield from _secret_clashes(site, folders)
    yield from _jwt_key_clashes(site, folders)
    for folder in folders:
        yield from _companion_clashes(folder)


def _jwt_key_clashes(site: Site, folders: Sequence[Folder]) -> Iterator[Diagnostic]:
    """The site can move that key with an option, to any path."""
    if not (rest := site.slurm and site.slurm.rest):
        return
    for bundle in (folder.bundle for folder in folders):
        taken = {it.path for it in bundle.files if not isinstance(it, CopiedFile)}
        taken |= {it.path for it in bundle.secrets if it.kind not in (JWT_KEY, SITE_SECRET)}
        for key in (it for it in bundle.secrets if it.kind == JWT_KEY and it.path in taken):
            message = f"the key of `rest` would take the place of {key.path}"
            fix = "give `jwt_key` in `AuthAltParameters` a path of its own"
            yield error(Code.FILE_CLASH, message, rest.at.head, help=fix)
            return


def _companion_clashes(folder: Folder) -> Iterator[Diagnostic]:
    """A companion file must not take the place of another file, a folder or a secret."""
    files, secrets = folder.bundle.files, {secret.path for secret in folder.bundle.secrets}
    reported = set()  # a glob's files all have one origin
    for file, other in _with_rivals(files):
        if not isinstance(file, CopiedFile):
            continue
        if file.path in secrets:
            message = f"{file.path} is a secret, which must stay out of version control"
            fix = "delete this block; a secret is installed from the folder of `hacfg keys`"
            yield error(Code.SECRET_IN_FILE, message, file.origin, help=fix)
        if other and file.origin not in reported:
            reported.add(file.origin)
            message, fix = _clash(file, other)
            yield error(Code.FILE_CLASH, message, file.origin, help=fix, hosts=folder.hosts)


def _with_rivals(files: Iterable[File]) -> Iterator[tuple[File, File | None]]:
    """Each file, and an earlier one at its path, at one of its folders, or below it."""
    at: dict[str, File] = {}
    below: dict[str, File] = {}
    for file in files:
        *folders, path = accumulate(mirrored(file.stored_as).lower().split("/"), posixpath.join)
        yield file, next(filter(None, (below.get(path), *map(at.get, (*folders, path)))), None)
        at.setdefault(path, file)
        below.update(dict.fromkeys(filterfalse(below.__contains__, folders), file))


def _clash(file: CopiedFile, other: File) -> tuple[str, str]:
    taken = f"already writes {other.path} for some of these hosts"
    if not isinstance(other, CopiedFile):
        blocks = (it for it, own in OPTION_FILES.items() if file.path == f"{SLURM_DIR}/{own.name}")
        if block := next(blocks, None):
            message = f"hacfg {taken}, from the `{block}` block"
            return message, f"keep either {file.source} or `{block} {{ … }}`"
        return f"hacfg {taken}", _ELSEWHERE
    if other.origin == file.origin:
        return f"{other.source} and {file.source} differ only in case", "rename one"
    return f"another `file` block {taken}", _ELSEWHERE


def _secret_clashes(site: Site, folders: Sequence[Folder]) -> Iterator[Diagnostic]:
    """A `secret` block needs a path of its own, on its hosts and in the folder of `hacfg keys`."""
    secrets = SecretLowering(site).secrets
    for first, second in combinations(secrets, 2):
        if first.hosts.meets(second.hosts) and _overlap(first.path, second.path):
            message = f"another `secret` block already gives {first.path} to some of these hosts"
            yield error(Code.FILE_CLASH, message, second.at.head, help=_ELSEWHERE)
        elif second.hosts and _overlap(name := secrets[first].file, secrets[second].file):
            message = f"in the folder of `hacfg keys`, this would take the place of {name}"
            yield error(Code.FILE_CLASH, message, second.at.head, help="choose another path")
    spans = {secret: block.at.head for block, secret in secrets.items()}
    for folder in folders:
        for secret in sorted(folder.bundle.secrets & spans.keys()):
            for message, fix in _conflicts(secret, folder):
                yield error(Code.FILE_CLASH, message, spans[secret], help=fix, hosts=folder.hosts)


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


def _overlap(one: str, other: str) -> bool:
    return _holds(one, other) or _holds(other, one)


def _holds(outer: str, inner: str) -> bool:
    return f"{mirrored(inner)}/".lower().startswith(f"{mirrored(outer)}/".lower())
