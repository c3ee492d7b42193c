"""How the root differs from the site's own hosts, and whether it can stand in at all."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from hacfg.diagnostics import in_words
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts.rootfs import installed
from hacfg.drill.htcondor.unsupported import unknown_metaknobs
from hacfg.drill.selection import HostSelection
from hacfg.model.version import Version
from hacfg.native.image import CONDOR_DIR
from hacfg.output.listing import ListedFolder

_SYSTEM = "debian13"
_WITHOUT_CREDENTIALS = {"ssl", "kerberos", "scitokens", "scitoken", "gsi"}


def compare(root: Path, built: BuiltSite, selection: HostSelection) -> list[str]:
    """Raises DrillSetupError if the root lacks what the site needs."""
    packages, folders = installed(root), [each.folder for each in selection.hosts if each.folder]
    needed = {service for folder in folders for service in folder.services} - {"condor"}
    needed |= {"condor"} if selection.htcondor else set()
    needed |= {"slurm-client"} if selection.slurm else set()
    needed |= {"mariadb-server"} if selection.databases else set()
    if missing := sorted(needed - packages.keys()):
        fix = "install them there, or leave out --rootfs"
        raise DrillSetupError(
            f"`{root}` lacks packages that this site needs: {in_words(missing)}", fix
        )
    if selection.htcondor and (release := packages["condor"]):
        _check_metaknobs(built, folders, release)
    return list(_differences(packages, selection))


def _check_metaknobs(built: BuiltSite, folders: list[ListedFolder], release: Version) -> None:
    files = ((folder, file) for folder in folders for file in folder.files)
    texts = (built.content(f, file) for f, file in files if file.path.startswith(CONDOR_DIR))
    for name in unknown_metaknobs(b"\n".join(texts).decode(errors="replace"), release):
        fix = "give a root that has it with --rootfs, or drill without it"
        raise DrillSetupError(f"the root's HTCondor {release} would stop at `use {name}`", fix)


def _differences(packages: Mapping[str, Version | None], selection: HostSelection) -> Iterator[str]:
    folders = [each.folder for each in selection.hosts if each.folder]
    products = {
        ("HTCondor", "condor"): [
            v for f in folders for v in f.htcondor_versions if selection.htcondor
        ],
        ("Slurm", "slurm-client"): [v for f in folders for v in f.slurm_versions],
        ("munge", "munge"): [v for f in folders for v in f.munge_versions],
    }
    for (product, package), wanted in products.items():
        have = packages.get(package)
        others = {str(v) for v in wanted if have and have.numbers[: len(v.numbers)] != v.numbers}
        if others:
            yield f"the hosts run {product} {have}, where the site has {in_words(sorted(others))}"
    systems = {each.facts.system.name for each in selection.hosts if each.folder} - {_SYSTEM}
    if systems:
        yield f"Debian stands in for {in_words(sorted(systems))}"
    methods = (
        set(selection.htcondor.methods) & _WITHOUT_CREDENTIALS if selection.htcondor else set()
    )
    if methods:
        yield f"the drill has no credentials for {in_words(sorted(methods))}"
