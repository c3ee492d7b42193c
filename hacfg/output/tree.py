"""The whole output, in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.diagnostics import Code, Report, error, limits
from hacfg.model.site import Site
from hacfg.native.configuration import CopiedFile, Folder, NativeFile
from hacfg.native.render import BANNER, Rendered
from hacfg.output import preflight, rollout, secret_paths
from hacfg.output.manifest import write_manifest
from hacfg.output.overview import overview

_TOP_FILES = (".gitattributes", "README.md", "manifest.toml", *rollout.NAMES)
_COLLAPSED = "linguist-generated gitlab-generated"


@frozen
class Tree:
    site: str
    files: Mapping[str, bytes]  # by path from the root, without the manifest
    manifest: bytes
    sources: frozenset[Path]  # of the companion files, which must not be written over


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


def assemble(
    site: Site, folders: Sequence[Folder], installed: dict[str, bytes], deployment: Deployment
) -> Tree:
    scripts = preflight.files(site, folders, installed, deployment)
    attributes = "".join(f"{line}\n" for line in _git_attributes(folders, installed, scripts))
    files = installed | scripts | rollout.rollout_files(site, folders, installed, deployment)
    files[".gitattributes"] = attributes.encode()
    files["README.md"] = overview(site, folders, deployment).encode()
    sources = frozenset(companion.origin.resolve() for companion in site.companions)
    return Tree(site.name, files, write_manifest(site, folders, files), sources)


def check_layout(site: Site, folders: Sequence[Folder], report: Report) -> None:
    """No two things may want one place in the tree."""
    _check_folder_names(site, report)
    report.extend(secret_paths.clashes(site, folders))
    for folder in folders:
        _check_paths(folder, report)


def _check_folder_names(site: Site, report: Report) -> None:
    """Case-blind, for the file systems that the tree may be checked out on."""
    taken = {name.lower(): f"the file {name}" for name in (*_TOP_FILES, preflight.NAME)}
    for role in site.roles:
        own = f"the role `{role.name}`"
        if (rival := taken.setdefault(role.name.lower(), own)) != own:
            message = f"the folder of {own} would take the place of {rival}"
            report.add(error(Code.FILE_CLASH, message, role.span, help="rename the role"))


def _check_paths(folder: Folder, report: Report) -> None:
    """A companion file must not take the place of another file, a folder or a secret."""
    files, secrets = folder.bundle.files, {secret.path for secret in folder.bundle.secrets}
    for at, file in enumerate(files):
        if not isinstance(file, CopiedFile):
            continue
        if file.path in secrets:
            message = f"{file.path} is a secret, which must stay out of version control"
            fix = "delete this block; a secret is installed from the folder of `hacfg keys`"
            report.add(error(Code.SECRET_IN_FILE, message, file.origin, help=fix))
        for other in files[:at]:
            mine, theirs = f"{file.stored_as}/".lower(), f"{other.stored_as}/".lower()
            if mine.startswith(theirs) or theirs.startswith(mine):
                whose = "another `file` block" if isinstance(other, CopiedFile) else "hacfg"
                message = f"{whose} already writes {other.path} for some of these hosts"
                fix = "choose another path, or other hosts"
                report.add(
                    error(Code.FILE_CLASH, message, file.origin, help=fix, hosts=folder.hosts)
                )
                break


def _git_attributes(
    folders: Sequence[Folder], files: Mapping[str, bytes], scripts: Collection[str]
) -> Iterator[str]:
    yield f"# {BANNER}. The manifest's checksums need every line ending left as it is."
    names = (*_TOP_FILES, *scripts, *(f"{f.name}/**" for f in folders))
    yield from (f"/{name} -text" for name in names)
    yield "\n# These follow from the other files, and are collapsed in pull requests."
    yield from (f"/{path} {_COLLAPSED}" for path in (*rollout.NAMES, *scripts))
    firsts: dict[bytes, str] = {}
    copies = [path for path, data in files.items() if firsts.setdefault(data, path) != path]
    if copies:
        yield "\n# Copies of a file in an earlier folder, collapsed in pull requests."
        yield from (f"/{path.replace(' ', '?')} {_COLLAPSED}" for path in copies)
