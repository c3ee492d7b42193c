"""Checks that the root has what a site needs, and notes how it differs from the site's hosts."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from hacfg.diagnostics import in_words
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.errors import OTHER_ROOT, DrillSetupError
from hacfg.drill.hosts.rootfs import cache_folder, installed, release_of
from hacfg.drill.selection import HostSelection
from hacfg.htcondor.metaknobs import calls
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.services import CONDOR
from hacfg.model.version import Version
from hacfg.native.image import CONDOR_DIR
from hacfg.output.listing import ListedFolder
from hacfg.syntax.files import decode

_UNITS = "lib/systemd/system"
_WITHOUT_CREDENTIALS = {"ssl", "kerberos", "scitokens", "scitoken", "gsi"}


def compare(root: Path, built: BuiltSite, selection: HostSelection) -> list[str]:
    """Raises DrillSetupError if the root lacks what the site needs."""
    packages, folders = installed(root), [each.folder for each in selection.hosts if each.folder]
    services = {name for host in selection.hosts if host.group for name in host.group.services}
    services |= {"slurmdbd"} if selection.databases else set()  # it may be a stand-in
    # Debian names a service's package as its unit. One that was built by hand has only the unit.
    others = services - {CONDOR.name}
    needed = {name for name in others if not (root / _UNITS / f"{name}.service").exists()}
    needed |= {CONDOR.name} if selection.htcondor else set()
    needed |= {"slurm-client"} if selection.slurm else set()
    needed |= {"mariadb-server"} if selection.databases else set()
    if missing := sorted(needed - packages.keys()):
        message = f"`{root}` lacks packages that this site needs: {in_words(missing)}"
        if root.parent == cache_folder():
            fix = "an earlier hacfg made it: delete it, and the next drill makes a whole one"
            raise DrillSetupError(message, fix)
        raise DrillSetupError(message, "install them there, or leave out --rootfs")
    if "systemd" not in packages:
        fix = "install systemd and dbus there, or leave out --rootfs"
        raise DrillSetupError(f"`{root}` lacks systemd, which boots the hosts", fix)
    if selection.htcondor and (release := packages[CONDOR.name]):
        _check_metaknobs(built, folders, release)
    return list(_differences(release_of(root).system, packages, built, selection))


def check_for_an_admin(root: Path) -> None:
    """A rehearsal comes in by ssh, and runs Ansible's modules by sudo."""
    if missing := sorted({"openssh-server", "sudo", "python3"} - installed(root).keys()):
        message = f"`{root}` lacks packages that a rehearsal needs: {in_words(missing)}"
        raise DrillSetupError(message, "install them there, or leave out --rootfs")


def _check_metaknobs(built: BuiltSite, folders: list[ListedFolder], release: Version) -> None:
    """A metaknob that the release lacks stops HTCondor, unlike an unknown option."""
    files = ((folder, file) for folder in folders for file in folder.files)
    texts = (built.content(f, file) for f, file in files if file.path.startswith(CONDOR_DIR))
    text = decode("", b"\n".join(texts)).text
    for category, names in re.findall(r"(?im)^[ \t]*use[ \t]+(\w+)[ \t]*:(.*)$", text):
        for name, _ in calls(names):
            spec = CATALOG.table("metaknobs").get(f"{category}:{name}")
            if spec and not spec.known_to(release):
                message = f"the root's HTCondor {release} would stop at `use {spec.name}`"
                raise DrillSetupError(message, OTHER_ROOT)


def _differences(
    system: str, packages: Mapping[str, Version | None], built: BuiltSite, selection: HostSelection
) -> Iterator[str]:
    folders = [each.folder for each in selection.hosts if each.folder]
    htcondor = [v for f in folders for v in f.htcondor_versions] if selection.htcondor else []
    products = {
        ("HTCondor", CONDOR.name): htcondor,
        ("Slurm", "slurm-client"): [v for f in folders for v in f.slurm_versions],
        ("munge", "munge"): [v for f in folders for v in f.munge_versions],
    }
    for (product, package), wanted in products.items():
        have = packages.get(package)
        others = {str(v) for v in wanted if have and have.numbers[: len(v.numbers)] != v.numbers}
        if others:
            yield f"the hosts run {product} {have}, where the site has {in_words(sorted(others))}"
    if systems := selection.systems - {system}:
        yield f"the hosts run {system}, where the site has {in_words(sorted(systems))}"
    pool = built.site.htcondor if selection.htcondor else None
    if pool and (methods := _WITHOUT_CREDENTIALS.intersection(pool.methods)):
        yield f"the drill has no credentials for {in_words(sorted(methods))}"
