"""The checks that follow from the topology and the manifest, whichever scheduler runs."""

from collections.abc import Iterator, Mapping

from hacfg.deployment.units import unit_started_with
from hacfg.model.topology import Facts
from hacfg.munge.services import MUNGE
from hacfg.native import secrets
from hacfg.native.configuration import Directory, File, NativeFile, Secret
from hacfg.native.image import CONDOR_DIR, SLURM_DIR
from hacfg.output.preflight.check import ANYBODY, FAIL, WARN, Check, fail_if
from hacfg.output.preflight.checked_group import CheckedGroup
from hacfg.slurm.services import SLURMDBD_CONF

_SECRET_FUNCTIONS = {
    secrets.MUNGE_KEY: "munge_key",
    secrets.SLURM_KEY: "slurm_key",
    secrets.JWT_KEY: "slurm_key",
    secrets.PASSWORD: "database_password",
    secrets.POOL_KEY: "pool_key",
    secrets.TOKEN: "token",
    secrets.FOREIGN_TOKEN: "token",
    secrets.SITE_SECRET: "private",
}
# hacfg writes these for some hosts only, and they stay in effect after a host's duties change.
_POSSIBLE_LEFTOVERS = (
    "/etc/default/slurmd",
    "/etc/sysconfig/slurmd",
    "/etc/tmpfiles.d/00-hacfg-condor.conf",
)
_UNIT_DIR = "/etc/systemd/system"


def of_group(checked: CheckedGroup, digests: Mapping[File, str]) -> Iterator[Check]:
    bundle, pool = checked.bundle, checked.htcondor
    yield "host_address", fail_if(not (pool and pool.get("TCP_FORWARDING_HOST")))
    yield from _accounts(checked)
    yield from (_installed(checked, file, digests[file]) for file in bundle.files)
    yield from (_directory(checked, directory) for directory in bundle.directories)
    yield from (_secret(checked, secret) for secret in bundle.secrets)
    yield from _unit_files(checked)
    yield from (("starts_at_boot", service) for service in bundle.services if bundle.is_image)
    yield "clock", fail_if(checked.slurm_services or checked.group.runs(MUNGE.name))


def of_host(checked: CheckedGroup, facts: Facts) -> Iterator[Check]:
    if facts.network and facts.network.subnet:
        bound = checked.htcondor and checked.htcondor.get("NETWORK_INTERFACE")
        is_advertised = checked.site.for_htcondor.seen_on in (None, facts.network)
        breaks = bound and bound.given and is_advertised and checked.group.runs("condor")
        yield "subnet", fail_if(breaks), str(facts.network.subnet)
    yield "system", facts.system.family.name.lower(), *([facts.os.name] if facts.os else [])


def _accounts(checked: CheckedGroup) -> Iterator[Check]:
    site, bundle = checked.site, checked.bundle
    owned: list[File | Secret | Directory] = [*bundle.files, *bundle.secrets, *bundle.directories]
    needed = {each.owner for each in owned}
    needed |= {s.account for s in checked.group.services.values() if s.needs_account}
    if site.slurm and checked.slurm:
        needed.add(site.slurm.run_as)  # every reader of slurm.conf looks it up
    of_services = {MUNGE.name, *(block.run_as for block in (site.slurm, site.htcondor) if block)}
    for name in (needed | (site.users.keys() - of_services)) - {"root"}:
        user = site.users.get(name)
        ids = (str(user.uid), str(user.effective_gid)) if user else ()
        yield "account", fail_if(name in needed), name, *ids


def _installed(checked: CheckedGroup, file: File, sha256: str) -> Check:
    # The schedulers' commands read these as whoever runs them.
    is_config = file.path.startswith((f"{CONDOR_DIR}/", f"{SLURM_DIR}/"))
    is_public = is_config and isinstance(file, NativeFile) and file.mode & 0o004
    modes = []
    if file.path == f"{SLURM_DIR}/{SLURMDBD_CONF}" and checked.slurm:
        modes = ["0600", "0640"] if checked.slurm.version.at_least("25.11") else ["0600"]
    reader = ANYBODY if is_public else file.owner
    return "installed", file.path, file.owner, f"{file.mode:04o}", sha256, reader, *modes


def _directory(checked: CheckedGroup, directory: Directory) -> Check:
    slurm, writer = checked.site.slurm, directory.owner
    accounts = {service.account for service in checked.group.services.values()}
    if directory.mode & 0o002:
        writer = ANYBODY
    elif slurm and writer == slurm.run_as and writer not in accounts:
        writer = "root"  # slurmd writes its log there as root
    # slurmd makes its own spool, which is the only such folder that root owns.
    missing = WARN if directory.owner == writer == "root" and checked.group.runs("slurmd") else FAIL
    return "directory", missing, directory.path, directory.owner, f"{directory.mode:04o}", writer


def _secret(checked: CheckedGroup, secret: Secret) -> Check:
    issuer = secret.identity and checked.htcondor and checked.htcondor.get("TRUST_DOMAIN")
    claims = (secret.identity, issuer.text) if issuer and issuer.certain else ()
    return _SECRET_FUNCTIONS[secret.kind], secret.path, secret.owner, f"{secret.mode:04o}", *claims


def _unit_files(checked: CheckedGroup) -> Iterator[Check]:
    services = checked.group.services
    drop_ins = (f"{_UNIT_DIR}/{service}.service.d/hacfg.conf" for service in services)
    yield from (("leftover", path) for path in {*_POSSIBLE_LEFTOVERS, *drop_ins} - checked.paths)
    for service in services:
        paths = {path for path in checked.paths if unit_started_with(path) == service}
        units = sorted(path for path in paths if path.startswith(_UNIT_DIR))
        yield from (("unit_file", path, f"{service}.service") for path in units)
        if paths.difference(units):  # it has an environment file
            yield "unit", service, *units
