"""From a pool's topology to the files of one class of hosts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hacfg.diagnostics import Report
from hacfg.htcondor import ha, jobs, network
from hacfg.htcondor.options import Statement, check_options
from hacfg.htcondor.overlay import Layers, assigned_by, overlay
from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.htcondor.security import Security
from hacfg.htcondor.services import CONDOR
from hacfg.htcondor.write import CONFIG, listing
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import HTCondor
from hacfg.model.site import Site
from hacfg.native.configuration import Bundle, Directory, NativeFile, Passage, Section, Setting
from hacfg.native.profile import Profile
from hacfg.native.system import system_file

_PACKAGED_ACCOUNT = "condor"
_VOLATILE = ("/run/condor", "/var/lock/condor")


class HTCondorLowering:
    def __init__(self, site: Site, block: HTCondor, report: Report) -> None:
        """Checks the block's names and options. Lowering itself cannot fail."""
        self._statements = check_options(site, block, report)
        self._pool = Pool(site, block, any("UID_DOMAIN" in s.names for s in self._statements))
        self._security = Security(self._pool)
        self._positions: dict[HostSet | None, list[int]] = defaultdict(list)
        for position, statement in enumerate(self._statements):
            self._positions[statement.block.hosts if statement.block else None].append(position)
        with report.recovering():
            _ = self._pool.dedicated_scheduler

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        block = self._pool.block
        yield from block.duties()
        yield "credd", self._pool.credd_hosts
        yield "dedicated", self._pool.dedicated_hosts
        if private := self._pool.private_network:
            yield private.name, self._pool.private_hosts
        if block.parallel and block.parallel.hosts is not None:
            yield "parallel", block.parallel.hosts
        for storage in self._pool.job_storage:
            yield storage.name, storage.mounted_on
        yield from (("on", hosts) for hosts in self._positions if hosts is not None)
        yield from self._security.distinctions()

    def lower(self, profile: Profile) -> Bundle:
        host = PoolHost(self._pool, profile)
        if not (host.has_daemons or host.is_client):
            return Bundle.of()
        layers = overlay(self.defaults_for(profile), self.statements_for(profile))
        local = _config_file(host, "condor_config.local", layers.local)
        files = [local, _config_file(host, "config.d/ha.conf", layers.ha), *_tmpfiles(host)]
        return Bundle.of(
            files=[file for file in files if file.sections],
            services=[CONDOR.name] if host.has_daemons else [],
            secrets=self._security.secrets(host, local),
            directories=_directories(host, local),
        )

    def defaults_for(self, profile: Profile) -> Layers:
        """What hacfg would write, before the site's own statements."""
        host = PoolHost(self._pool, profile, assigned_by(self.statements_for(profile)))
        lone_queue = host.queue if host.queue and not host.queue.fails_over else None
        local = [
            Section("The pool", [*network.managers(host), *_identity(host)]),
            Section("This host", [*_daemons(host), *network.reachability(host)]),
            Section("The queue", ha.queue_identity(host, lone_queue) if lone_queue else ()),
            *self._security.sections(host),
            Section("Following a failover", ha.recovery(host)),
            network.sub_collectors(host),
            Section("What jobs may use", jobs.resources(host)),
            Section("The parallel universe", jobs.parallel_universe(host)),
            Section("Running jobs as their owners", jobs.windows_credentials(host)),
        ]
        return Layers(list(ha.ha_sections(host)), local)

    def statements_for(self, profile: Profile) -> list[Statement]:
        positions = (self._positions.get(hosts, ()) for hosts in (None, *profile.sets))
        return [self._statements[at] for at in sorted(at for each in positions for at in each)]


def _identity(host: PoolHost) -> Iterator[Setting]:
    pool, site = host.pool, host.pool.site
    yield Setting("UID_DOMAIN", pool.domain, site.at["domain"])
    yield Setting("TRUST_DOMAIN", pool.domain, site.at["domain"])
    if host.executes and pool.submits_from_elsewhere:
        reason = "Not every schedd's host name is in UID_DOMAIN; jobs still run as their owners."
        yield Setting("TRUST_UID_DOMAIN", "TRUE", reason=reason)
    elif host.is_on_pools_network and host.executes and pool.submits_from_nameless_addresses:
        reason = "Or a job runs as nobody unless reverse DNS has its schedd's address there."
        yield Setting("TRUST_UID_DOMAIN", "TRUE", pool.block.at["network"], reason)
    mounts = [host.profile.among(storage.mounted_on) for storage in pool.job_storage]
    if mounts and all(mounts):
        yield Setting("FILESYSTEM_DOMAIN", pool.domain, pool.job_storage[0].at["mounted_on"])
    elif host.executes or host.has_schedd:
        reason = "No storage is shared with the rest, so jobs transfer their files."
        yield Setting("FILESYSTEM_DOMAIN", "$(FULL_HOSTNAME)", reason=reason)
    if host.facts.domain:
        yield Setting("DEFAULT_DOMAIN_NAME", host.facts.domain)
    if site.admin and host.has_daemons:
        yield Setting("CONDOR_ADMIN", site.admin, site.at["admin"])


def _daemons(host: PoolHost) -> Iterator[Setting]:
    block = host.pool.block
    daemons = {
        "MASTER": True,
        "COLLECTOR": host.is_manager,
        **dict.fromkeys(network.sub_collector_names(host), True),
        "NEGOTIATOR": host.is_manager,
        "HAD": host.is_candidate,
        "REPLICATION": host.is_candidate,
        "SCHEDD": host.has_schedd and not (host.queue and host.queue.fails_over),
        "STARTD": host.executes,
        "CREDD": host.has_credd,
    }
    reason = "" if host.has_daemons else "Tools only: the condor service need not run here."
    if host.queue and host.queue.fails_over:
        reason = "The schedd is started by its lock: see ha.conf."
    yield listing("DAEMON_LIST", (name for name, runs in daemons.items() if runs), reason)
    if _has_own_account(host) and (user := host.pool.site.users.get(block.run_as)):
        yield Setting("CONDOR_IDS", f"{user.uid}.{user.effective_gid}", block.at["run_as"])
    if host.submits and not (host.queue or host.facts.domain) and (block.clients or block.parallel):
        reason = "Other hosts name this schedd, and do not know the domain of its default name."
        yield Setting("SCHEDD_NAME", "$(HOSTNAME)@", reason=reason)
    if len(host.remote_schedds) == 1 and not host.has_schedd:
        yield Setting("SCHEDD_HOST", host.pool.schedd_name(host.remote_schedds[0]))


def _has_own_account(host: PoolHost) -> bool:
    return host.pool.block.run_as != _PACKAGED_ACCOUNT and host.has_daemons and not host.is_windows


def _config_file(host: PoolHost, name: str, sections: Sequence[Section]) -> NativeFile:
    path, owner = f"/etc/condor/{name}", "root"
    if host.is_windows:
        path, owner = "C:\\condor\\" + name.replace("config.d/", "config\\"), "SYSTEM"
    stored_as = f"etc/condor/{name}"
    return NativeFile(path=path, stored_as=stored_as, owner=owner, format=CONFIG, sections=sections)


def _tmpfiles(host: PoolHost) -> Iterator[NativeFile]:
    if _has_own_account(host):
        account = host.pool.block.run_as
        title = f"Read before the package's file, which hands these to {_PACKAGED_ACCOUNT} at boot"
        lines = [Passage(f"d {path} 0775 {account} - -") for path in _VOLATILE]
        yield system_file("/etc/tmpfiles.d/00-hacfg-condor.conf", title, lines)


def _directories(host: PoolHost, local: NativeFile) -> Iterator[Directory]:
    if not host.has_daemons:
        return
    owner = "SYSTEM" if host.is_windows else host.pool.block.run_as
    packaged = {"SPOOL": host.local_spool}
    if not host.is_windows:
        packaged["LOG"] = "/var/log/condor"
        if host.executes:
            packaged["EXECUTE"] = "/var/lib/condor/execute"
        if moved := local.value("LOCAL_DIR"):  # the package names all of these by it
            packaged |= {"RUN": "/var/run/condor", "LOCK": "/var/lock/condor"}
            base = moved.rstrip("/")
            packaged = {name: base + path.removeprefix("/var") for name, path in packaged.items()}
    if host.queue:
        packaged["SPOOL"] = host.queue.spool
    for name, default in packaged.items():
        path = local.value(name) or default
        if "$" not in path:
            yield Directory(path, owner)
    if host.queue and host.is_manager:
        yield Directory(host.local_spool, owner)
    if host.queue and host.queue.auth_dir and not host.is_windows:
        yield Directory(host.queue.auth_dir, "root", 0o1777)
