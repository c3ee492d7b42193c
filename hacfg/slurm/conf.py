"""slurm.conf: one file for every host, since Slurm complains of any difference."""

from collections.abc import Iterator

from hacfg.model.hostset import HostSet
from hacfg.model.slurm import SlurmAuth
from hacfg.native.configuration import NativeFile, Section, Setting, optional
from hacfg.slurm import gres, records
from hacfg.slurm.cluster import Cluster, pid_file, short
from hacfg.slurm.overlay import overlay, overlay_sections
from hacfg.slurm.write import conf_file

Settings = Iterator[Setting | None]
_DEFAULT_MESSAGE_TIMEOUT = 10


def slurm_conf(cluster: Cluster) -> NativeFile:
    defaults = [
        Section("The cluster and its controllers", _controllers(cluster)),
        Section("Authentication", _authentication(cluster)),
        Section("Files", _files(cluster)),
        Section("Scheduling", _scheduling(cluster)),
        Section("Running jobs", _running()),
        Section("Accounting", _accounting(cluster)),
    ]
    sections = [
        *overlay_sections(defaults, cluster.options.of(cluster.block)),
        Section("Nodes", records.nodes(cluster)),
        Section("Partitions", records.partitions(cluster)),
        Section("From the site's verbatim text", cluster.options.lines),
    ]
    return conf_file("slurm.conf", sections)


def _controllers(cluster: Cluster) -> Settings:
    site, slurm = cluster.site, cluster.block
    yield Setting("ClusterName", site.name.lower(), site.at.head)
    for host in slurm.controllers:
        address = cluster.address(host) or (host if "." in host else None)
        value = f"{short(host)}({address})" if address else host
        yield Setting("SlurmctldHost", value, slurm.at["controllers"])
    yield Setting("StateSaveLocation", slurm.state or cluster.spool("slurmctld"), slurm.at["state"])
    if len(slurm.controllers) > 1:
        timers, origin = site.timers, site.at["failover"]
        yield Setting("SlurmctldTimeout", str(timers.slurmctld_timeout), origin)
        if timers.message_timeout < _DEFAULT_MESSAGE_TIMEOUT:
            yield Setting("MessageTimeout", str(timers.message_timeout), origin)
    if slurm.configless:
        yield Setting("SlurmctldParameters", "enable_configless", slurm.at["configless"])
    if _uses_ipv6(cluster):
        yield Setting("CommunicationParameters", "EnableIPv6")


def _uses_ipv6(cluster: Cluster) -> bool:
    site, hosts = cluster.site, cluster.block.hosts
    networks = (facts.network for facts in site.facts_of(hosts))
    if any(network and network.subnet and network.subnet.version == 6 for network in networks):
        return True
    return any(":" in address and host in hosts for host, address in site.addresses.items())


def _authentication(cluster: Cluster) -> Settings:
    slurm = cluster.block
    yield Setting("SlurmUser", slurm.run_as, slurm.at["run_as"])
    yield Setting("AuthType", f"auth/{slurm.auth.value}", slurm.at["auth"])
    yield Setting("CredType", f"cred/{slurm.auth.value}", slurm.at["auth"])
    munge = cluster.site.munge.source_for("socket", slurm.controllers.first)
    if slurm.auth is SlurmAuth.MUNGE and munge.socket:
        yield Setting("AuthInfo", f"socket={munge.socket}", munge.at["socket"])
        if slurm.accounting:
            reason = "No password: calls to slurmdbd take munge's socket from here."
            yield Setting("AccountingStoragePass", munge.socket, munge.at["socket"], reason)


def _files(cluster: Cluster) -> Settings:
    def units_drop_root(hosts: HostSet) -> bool:
        versions = (f.slurm_version or cluster.block.version for f in cluster.site.facts_of(hosts))
        return all(version.at_least("23.11") for version in versions)

    slurm = cluster.block
    yield Setting("SlurmdSpoolDir", cluster.spool("slurmd"))
    yield Setting(
        "SlurmctldPidFile", pid_file("slurmctld", own_folder=units_drop_root(slurm.controllers))
    )
    yield Setting("SlurmdPidFile", pid_file("slurmd", own_folder=units_drop_root(slurm.nodes)))
    yield Setting("SlurmctldLogFile", "/var/log/slurm/slurmctld.log")
    yield Setting("SlurmdLogFile", "/var/log/slurm/slurmd.log")


def _scheduling(cluster: Cluster) -> Settings:
    yield Setting("SchedulerType", "sched/backfill")
    yield Setting("PriorityType", "priority/multifactor")
    yield from _selection(cluster)
    yield optional("GresTypes", ",".join(gres.names(cluster)))
    yield optional("TopologyPlugin", cluster.has_switches and "topology/tree")


def _selection(cluster: Cluster) -> Settings:
    plugin = Setting("SelectType", "select/cons_tres")
    yield plugin
    built_in = "select/cons_tres" if cluster.all_have("23.11") else "select/linear"
    if (_outcome(cluster, plugin) or built_in) == "select/linear":
        return
    shared = "CR_Core_Memory" if cluster.memory_is_known else "CR_Core"
    parameters = Setting("SelectTypeParameters", shared)
    yield parameters
    if cluster.memory_is_known and "memory" in (_outcome(cluster, parameters) or shared).lower():
        yield _default_memory(cluster)


def _outcome(cluster: Cluster, default: Setting) -> str | None:
    """What is left of a default after the site's `=`, `+=` and `unset`."""
    changes = (each for each in cluster.options.of(cluster.block) if each.name == default.name)
    return next((setting.value for setting in overlay([default], changes)), None)


def _default_memory(cluster: Cluster) -> Setting | None:
    if cluster.given("DefMemPerNode"):
        return None
    shares = [(h.memory_mib or 0) // (h.cpu_count or 1) for h in cluster.nodes_by_hardware]
    most_cpus = max(hardware.cpu_count or 1 for hardware in cluster.nodes_by_hardware)
    for block in (cluster.block, *cluster.block.partitions):
        for name, cpus in (("MaxMemPerCPU", 1), ("MaxMemPerNode", most_cpus)):
            limit = cluster.options.value(block, name) or ""
            shares += [int(limit) // cpus] if limit.isdigit() and int(limit) else []
    reason = "Without a default, a job that names no memory takes all of its node's."
    return optional("DefMemPerCPU", min(shares), reason=reason)


def _running() -> Settings:
    yield Setting("ProctrackType", "proctrack/cgroup")
    yield Setting("TaskPlugin", "task/cgroup,task/affinity")
    yield Setting("ReturnToService", "1")


def _accounting(cluster: Cluster) -> Settings:
    accounting = cluster.block.accounting
    if not accounting:
        return
    yield Setting("AccountingStorageType", "accounting_storage/slurmdbd", accounting.at.head)
    names = ("AccountingStorageHost", "AccountingStorageBackupHost")
    for name, host in zip(names, accounting.hosts, strict=False):
        yield Setting(name, cluster.host_name(host), accounting.at["hosts"])
    yield optional("AccountingStoragePort", cluster.options.value(accounting, "DbdPort"))
    yield optional("AccountingStorageTRES", "gpu" in gres.names(cluster) and "gres/gpu")
    tracked_by_cgroup = cluster.given("ProctrackType") in (None, "proctrack/cgroup")
    yield Setting(
        "JobAcctGatherType", f"jobacct_gather/{'cgroup' if tracked_by_cgroup else 'linux'}"
    )
