"""The two trees of a rehearsal, whole and as far as they are booted."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from attrs import evolve, frozen

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.duties import PoolDuties, SlurmDuties
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.rehearsal.request import Request
from hacfg.drill.selection import HostSelection
from hacfg.model.hostset import name_of
from hacfg.model.site import Site
from hacfg.output import manifest as manifest_file
from hacfg.output.listing import FORMAT, ListedFolder, Manifest, as_tables
from hacfg.plan import Plan, plan
from hacfg.plan.baseline import baseline
from hacfg.plan.state import State

TREE = Path("tree")  # where the new one is, from the admin's folder


@frozen(eq=False)
class Trees:
    old: BuiltSite
    new: BuiltSite
    plan: Plan  # for all the hosts

    @classmethod
    def of(cls, request: Request) -> Trees:
        new, against = BuiltSite.of(request.compiled), request.against
        output = request.output or Path("generated", new.site.name)
        state = baseline(against, output, new.site, _state(new))
        if not state.groups:
            fix = (
                "name a commit that has the output, or its folder with -o; or drill the site alone"
            )
            raise DrillSetupError(f"{against} has no {output}, so there is nothing to boot", fix)
        if any(side.is_copy for side in state.groups):
            message = f"{against} has no manifest.toml, so its hosts cannot be booted"
            fix = "make a site of those files with `hacfg import`, and rehearse against its tree"
            raise DrillSetupError(message, fix)
        made = plan(request.compiled, request.source, against, output, request.rotating)
        return cls(_built(state, new.site), new, made)

    def write_booted(
        self, request: Request, before: HostSelection, after: HostSelection, folder: Path
    ) -> Plan:
        """Writes both trees with manifests that list only these hosts, and plans between them.

        Every other file is as it was built, so the daemons still know of all the hosts.
        """
        old, new = _narrowed(self.old.manifest, before), _narrowed(self.new.manifest, after)
        _write(old, self.old.files, folder / "earlier")
        listing = _write(new, self.new.files, folder / TREE)
        assert request.compiled.tree
        compiled = evolve(
            request.compiled,
            tree=evolve(request.compiled.tree, manifest=listing),
            deployment=State.of_tree(new, self.new.files).deployment,
        )
        source = request.source.absolute()
        return plan(compiled, source, str(folder / "earlier"), TREE, request.rotating)


def _state(built: BuiltSite) -> State:
    return State.of_tree(built.manifest, built.files, built.deployment)


def _built(state: State, site: Site) -> BuiltSite:
    folders = {side.folder.name: side.folder for side in state.groups}
    files = {
        f"{side.folder.name}/{file.stored_as}": (side.files or {})[file.path]
        for side in state.groups
        for file in side.folder.files
    }
    # A manifest must list one of the files that no host gets.
    others = {"README.md": manifest_file.digest(b"")}
    manifest = Manifest(
        format=FORMAT, site=site.name, users=state.users, folders=folders, files=others
    )
    slurm, pool = (
        SlurmDuties.of_tree(state.deployment),
        PoolDuties.of_tree(state.deployment, manifest),
    )
    return BuiltSite(site, manifest, files, state.deployment, slurm, pool)


def _narrowed(manifest: Manifest, selection: HostSelection) -> Manifest:
    """A dynamic role's hosts have names here."""

    def narrowed(folder: ListedFolder) -> ListedFolder:
        hosts = {
            h.name: name_of(h.member) for h in selection.hosts if h.member and h.folder is folder
        }
        return folder.for_hosts(hosts)

    folders = map(narrowed, manifest.folders.values())
    return evolve(manifest, folders={folder.name: folder for folder in folders if folder.hosts})


def _write(manifest: Manifest, files: Mapping[str, bytes], root: Path) -> bytes:
    """Returns the manifest's text."""
    listing = manifest_file.as_toml(as_tables(manifest)).encode()
    listed = {name: files[name] for name in manifest.checksums if name in files}
    for name, content in {**listed, manifest_file.NAME: listing}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return listing
