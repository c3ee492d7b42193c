"""The whole output, in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output import preflight
from hacfg.output.layout import ROLLOUT, TOP_FILES
from hacfg.output.manifest import write_manifest
from hacfg.output.overview import overview
from hacfg.output.rollout import rollout_files
from hacfg.slurm.accounts import ACCOUNTS_SCRIPT
from hacfg.slurm.accounts.script import script

_COLLAPSED = "linguist-generated gitlab-generated"


@frozen
class Tree:
    site: str
    files: Mapping[str, bytes]  # by path from the root, without the manifest
    manifest: bytes
    sources: frozenset[Path]  # of the companion files, which must not be written over


def assemble(
    site: Site, folders: Sequence[Folder], installed: dict[str, bytes], deployment: Deployment
) -> Tree:
    scripts = preflight.files(site, folders, installed, deployment)
    if site.slurm and (site.slurm.qos or site.slurm.accounts):
        scripts |= {ACCOUNTS_SCRIPT: script().encode()}
    attributes = "".join(f"{line}\n" for line in _git_attributes(folders, installed, scripts))
    files = installed | scripts | rollout_files(site, folders)
    files[".gitattributes"] = attributes.encode()
    files["README.md"] = overview(site, folders, deployment).encode()
    sources = frozenset(companion.origin.resolve() for companion in site.companions)
    return Tree(site.name, files, write_manifest(site, folders, files), sources)


def _git_attributes(
    folders: Sequence[Folder], files: Mapping[str, bytes], scripts: Collection[str]
) -> Iterator[str]:
    yield f"# {BANNER}. The manifest's checksums need every line ending left as it is."
    names = (*TOP_FILES, *scripts, *(f"{f.name}/**" for f in folders))
    yield from (f"/{name} -text" for name in names)
    yield "\n# These follow from the other files, and are collapsed in pull requests."
    yield from (f"/{path} {_COLLAPSED}" for path in (*ROLLOUT, *scripts))
    firsts: dict[bytes, str] = {}
    copies = [path for path, data in files.items() if firsts.setdefault(data, path) != path]
    if copies:
        yield "\n# Copies of a file in an earlier folder, collapsed in pull requests."
        yield from (f"/{path.replace(' ', '?')} {_COLLAPSED}" for path in copies)
