"""slurm.conf: one file for every host, since Slurm complains of any difference."""

from collections.abc import Iterator

from hacfg.model.hostnames import node_name
from hacfg.model.slurm import Accounting, SlurmAuth
from hacfg.model.topology import is_ipv6
from hacfg.native.configuration import NativeFile, Section, Setting, optional
from hacfg.slurm import foreign_slurmdbd, gres, memory, records, rest
from hacfg.slurm.accounts import derived as accounts
from hacfg.slurm.cluster import Cluster, pid_file
from hacfg.slurm.defaults import default
from hacfg.slurm.overlay import overlay, overlay_sections
from hacfg.slurm.placed_includes import around
from hacfg.slurm.plugins import gathered_resources, plugin_settings
from hacfg.slurm.restrictions import ENFORCED_BY, enforced, names_any
from hacfg.slurm.services import ENABLE_CONFIGLESS, SLURM_CONF
from hacfg.slurm.topology import topology_plugin
from hacfg.slurm.write import conf_file

Settings = Iterator[Setting | None]


def slurm_conf(cluster: Cluster) -> NativeFile:
    defaults = [
        Section("The cluster and its controllers", _controllers(cluster)),
        Section("Authentication", _authentication(cluster)),
        Section("Files", _files(cluster)),
        Section("Scheduling", _scheduling(cluster)),
        Section("Running jobs", _running(cluster)),
        Section("Accounting", _accounting(cluster)),
    ]
    sections = [
        *overlay_sections(defaults, cluster.options.of(cluster.block)),
        Section("Nodes", records.nodes(cluster)),
        Section("Partitions", records.partitions(cluster)),
    ]
    verbatim = Section("From the site's verbatim text", cluster.options.lines)
    return conf_file(SLURM_CONF, [*around(cluster.options.includes, sections), verbatim])


def _controllers(cluster: Cluster) -> Settings:
    site, slurm = cluster.site, cluster.block
    yield Setting("ClusterName", site.name.lower(), site.at.head)
    for host in slurm.controllers:
        address = cluster.address(host) or (host if "." in host else None)
        value = f"{node_name(host)}({address})" if address else host
        yield Setting("SlurmctldHost", value, slurm.at["controllers"])
    yield Setting("StateSaveLocation", slurm.state or cluster.spool("slurmctld"), slurm.at["state"])
    if len(slurm.controllers) > 1:
        timers, origin = site.timers, site.at["failover"]
        yield Setting("SlurmctldTimeout", str(timers.slurmctld_timeout), origin)
        if timers.message_timeout < int(default("slurm", "MessageTimeout", slurm.version)):
            yield Setting("MessageTimeout", str(timers.message_timeout), origin)
    if slurm.configless:
        yield Setting("SlurmctldParameters", ENABLE_CONFIGLESS, slurm.at["configless"])
    if _uses_ipv6(cluster):
        yield Setting("CommunicationParameters", "EnableIPv6")


def _uses_ipv6(cluster: Cluster) -> bool:
    site, hosts = cluster.site, cluster.block.hosts
    networks = (facts.network for facts in site.facts_of(hosts))
    if any(map(is_ipv6, networks)):
        return True
    if any(":" in each.host for each in foreign_slurmdbd.endpoints(cluster.block)):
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
    yield from rest.token_settings(slurm.rest) if slurm.rest else ()


def _files(cluster: Cluster) -> Settings:
    site, slurm = cluster.site, cluster.block
    yield Setting("SlurmdSpoolDir", cluster.spool("slurmd"))
    yield Setting("SlurmctldPidFile", pid_file("slurmctld", site.slurm_versions(slurm.controllers)))
    yield Setting("SlurmdPidFile", pid_file("slurmd", site.slurm_versions(slurm.nodes)))
    yield Setting("SlurmctldLogFile", "/var/log/slurm/slurmctld.log")
    yield Setting("SlurmdLogFile", "/var/log/slurm/slurmd.log")


def _scheduling(cluster: Cluster) -> Settings:
    yield Setting("SchedulerType", "sched/backfill")
    yield Setting("PriorityType", "priority/multifactor")
    yield from accounts.scheduling(cluster)
    yield from _selection(cluster)
    yield optional("GresTypes", ",".join(gres.names(cluster)))
    yield optional("TopologyPlugin", topology_plugin(cluster))


def _selection(cluster: Cluster) -> Settings:
    plugin = Setting("SelectType", "select/cons_tres")
    yield plugin
    chosen, versions = _after_site_changes(cluster, plugin), cluster.options.versions
    if any((chosen or default("slurm", "SelectType", it)) == "select/linear" for it in versions):
        return
    is_known = memory.is_known(cluster)
    parameters = Setting("SelectTypeParameters", "CR_Core_Memory" if is_known else "CR_Core")
    yield parameters
    resources = _after_site_changes(cluster, parameters) or parameters.value
    if is_known and "memory" in resources.lower() and not cluster.given("DefMemPerNode"):
        reason = "Without a default, a job that names no memory takes all of its node's."
        yield optional("DefMemPerCPU", memory.per_cpu(cluster), reason=reason)


def _after_site_changes(cluster: Cluster, setting: Setting) -> str | None:
    """What is left of a default after the site's `=`, `+=` and `unset`."""
    changes = (each for each in cluster.options.of(cluster.block) if each.name == setting.name)
    return next((each.value for each in overlay([setting], changes)), None)


def _running(cluster: Cluster) -> Settings:
    cgroups = cluster.has_cgroups
    yield Setting("ProctrackType", "proctrack/cgroup" if cgroups else "proctrack/linuxproc")
    yield Setting("TaskPlugin", "task/cgroup,task/affinity" if cgroups else "task/affinity")
    yield Setting("ReturnToService", "1")
    yield from plugin_settings(cluster)


def _accounting(cluster: Cluster) -> Settings:
    if accounting := cluster.block.accounting:
        yield Setting("AccountingStorageType", "accounting_storage/slurmdbd", accounting.at.head)
        yield from _slurmdbd(cluster, accounting)
        gpus = ["gres/gpu"] if "gpu" in gres.names(cluster) else []
        yield optional("AccountingStorageTRES", ",".join((*gpus, *gathered_resources(cluster))))
        yield _enforcement(cluster)
    if accounting or cluster.polls_memory or cluster.block.acct_gather:
        yield Setting("JobAcctGatherType", _gather_plugin(cluster))


def _slurmdbd(cluster: Cluster, accounting: Accounting) -> Settings:
    foreign, origin = foreign_slurmdbd.endpoints(cluster.block), accounting.at["hosts"]
    hosts = [*map(cluster.host_name, accounting.own), *(each.host for each in foreign)]
    names = ("AccountingStorageHost", "AccountingStorageBackupHost")
    yield from (Setting(name, host, origin) for name, host in zip(names, hosts, strict=False))
    if port := next((each.port for each in foreign if each.port), None):
        yield Setting("AccountingStoragePort", str(port), origin)
    else:
        yield optional("AccountingStoragePort", cluster.options.value(accounting, "DbdPort"))


def _enforcement(cluster: Cluster) -> Setting | None:
    lines = records.partition_values(cluster)
    restricting = ENFORCED_BY.items()
    needed = [flag for key, flag in restricting if any(names_any(p.get(key, "")) for p in lines)]
    what = "The partitions' restrictions" if needed else "The QOS and accounts"
    reason = f"{what} need this. It refuses users who are not in the database."
    needed += accounts.enforcement(cluster)
    return optional("AccountingStorageEnforce", ",".join(sorted(enforced(needed))), reason=reason)


def _gather_plugin(cluster: Cluster) -> str:
    tracker = cluster.given("ProctrackType") or "proctrack/cgroup"
    is_tracked = cluster.has_cgroups and tracker == "proctrack/cgroup"
    needs_proc = cluster.given_flags("JobAcctGatherParams") & {"usepss", "noshared"}
    return "jobacct_gather/cgroup" if is_tracked and not needs_proc else "jobacct_gather/linux"
