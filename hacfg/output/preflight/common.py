"""The checks that follow from the topology and the manifest, whichever scheduler runs."""

from collections.abc import Iterator

from hacfg.model.topology import Facts
from hacfg.native import secrets
from hacfg.native.configuration import Directory, File, NativeFile, Secret
from hacfg.native.image import CONDOR_DIR, SLURM_DIR
from hacfg.output.manifest import digest
from hacfg.output.preflight.check import ANYBODY, FAIL, WARN, Check, Group, level
from hacfg.output.preflight.subject import Subject

_DBD_CONF = f"{SLURM_DIR}/slurmdbd.conf"
_SECRETS = {
    secrets.MUNGE_KEY: "munge_key",
    secrets.SLURM_KEY: "slurm_key",
    secrets.PASSWORD: "database_password",
    secrets.POOL_KEY: "pool_key",
    secrets.TOKEN: "token",
    secrets.FOREIGN_TOKEN: "token",
    secrets.SITE_SECRET: "site_secret",
}
# What hacfg writes for some hosts only, and would go on acting after a host's duties change.
_OCCASIONAL = (
    "/etc/default/slurmd",
    "/etc/sysconfig/slurmd",
    "/etc/tmpfiles.d/00-hacfg-condor.conf",
)


def of_folder(subject: Subject) -> Iterator[Check]:
    bundle = subject.folder.bundle
    yield Group.HOST("host_address", level(not _is_forwarded(subject)))
    yield from _accounts(subject)
    for file in sorted(bundle.files, key=lambda file: file.path):
        yield _installed(subject, file)
    yield from (_directory(subject, directory) for directory in sorted(bundle.directories))
    yield from (_secret(subject, secret) for secret in sorted(bundle.secrets))
    yield from _strays(subject)
    signs = subject.runs("munge", "slurmctld", "slurmdbd", "slurmd", "sackd")
    yield Group.CLOCK("clock", level(signs))


def of_host(subject: Subject, facts: Facts) -> Iterator[Check]:
    if facts.network and facts.network.subnet:
        bound = subject.htcondor and subject.htcondor.get("NETWORK_INTERFACE")
        breaks = bound and bound.given and subject.runs("condor")
        yield Group.HOST("subnet", level(breaks), facts.network.subnet)
    family = facts.system.family.name.lower()
    yield Group.SOFTWARE("system", family, *([facts.os.name] if facts.os else []))


def _is_forwarded(subject: Subject) -> bool:
    return bool(subject.htcondor and subject.htcondor.get("TCP_FORWARDING_HOST"))


def _accounts(subject: Subject) -> Iterator[Check]:
    site, bundle = subject.site, subject.folder.bundle
    owned: list[File | Secret | Directory] = [*bundle.files, *bundle.secrets, *bundle.directories]
    needed = {each.owner for each in owned}
    if site.slurm and subject.slurm:
        needed.add(site.slurm.run_as)  # every reader of slurm.conf looks it up
    if site.htcondor and subject.runs("condor"):
        needed.add(site.htcondor.run_as)
    services = {"munge", *(block.run_as for block in (site.slurm, site.htcondor) if block)}
    for name in sorted((needed | (site.users.keys() - services)) - {"root"}):
        user = site.users.get(name)
        ids = (user.uid, user.effective_gid) if user else ()
        yield Group.ACCOUNTS("account", level(name in needed), name, *ids)


def _installed(subject: Subject, file: File) -> Check:
    # The schedulers' commands read these as whoever runs them.
    is_config = file.path.startswith((f"{CONDOR_DIR}/", f"{SLURM_DIR}/"))
    is_public = is_config and isinstance(file, NativeFile) and file.mode & 0o004
    modes = []
    if file.path == _DBD_CONF and subject.slurm:
        modes = ["0600", *["0640"] * subject.slurm.version.at_least("25.11")]
    sha256, reader = digest(subject.contents[file.path]), ANYBODY if is_public else file.owner
    mode = f"{file.mode:04o}"
    return Group.FILES("installed", file.path, file.owner, mode, sha256, reader, *modes)


def _directory(subject: Subject, directory: Directory) -> Check:
    slurm, pool, writer = subject.site.slurm, subject.site.htcondor, directory.owner
    if directory.mode & 0o002:
        writer = ANYBODY
    elif slurm and writer == slurm.run_as and not subject.runs("slurmctld", "slurmdbd"):
        is_shared = pool and pool.run_as == writer and subject.runs("condor")
        writer = writer if is_shared else "root"  # as which slurmd writes its log
    # slurmd makes its own spool, which is the only such folder of root's.
    missing = WARN if directory.owner == writer == "root" and subject.runs("slurmd") else FAIL
    mode = f"{directory.mode:04o}"
    return Group.FILES("directory", missing, directory.path, directory.owner, mode, writer)


def _secret(subject: Subject, secret: Secret) -> Check:
    issuer = secret.identity and subject.htcondor and subject.htcondor.get("TRUST_DOMAIN")
    claims = (secret.identity, issuer.text) if issuer and issuer.certain else ()
    mode = f"{secret.mode:04o}"
    return Group.SECRETS(_SECRETS[secret.kind], secret.path, secret.owner, mode, *claims)


def _strays(subject: Subject) -> Iterator[Check]:
    services, paths = subject.folder.bundle.services, sorted(subject.contents)
    drop_ins = (f"/etc/systemd/system/{service}.service.d/hacfg.conf" for service in services)
    if unwanted := [path for path in (*_OCCASIONAL, *drop_ins) if path not in paths]:
        yield Group.FILES("leftovers", *unwanted)
    for service in services:
        if {f"/etc/default/{service}", f"/etc/sysconfig/{service}"} & subject.provided:
            own = (path for path in paths if path.startswith(f"/etc/systemd/system/{service}."))
            yield Group.FILES("unit", service, *own)
