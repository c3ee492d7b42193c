"""What an execute host offers, and to whom."""

from collections.abc import Iterator

from hacfg.htcondor.pool import PoolHost
from hacfg.native.configuration import Entry, Passage, Setting


def resources(host: PoolHost) -> Iterator[Entry]:
    hardware = host.facts.hardware
    if not host.executes or not hardware:
        return
    if hardware.cpu_count:
        yield Setting("NUM_CPUS", str(hardware.cpu_count), hardware.at["cpus"])
    if hardware.memory_mib:
        yield Setting("MEMORY", str(hardware.memory_mib), hardware.at["memory"])
    if hardware.gpus:
        yield Passage("use FEATURE : GPUs", hardware.gpus[0].at.head)
    for gres in sorted(hardware.gres, key=lambda gres: gres.name):
        name = gres.name.replace("-", "_").replace(".", "_")
        yield Setting(f"MACHINE_RESOURCE_{name}", str(gres.count), gres.at["count"])


def parallel_universe(host: PoolHost) -> Iterator[Setting]:
    parallel, scheduler = host.pool.block.parallel, host.pool.dedicated_scheduler
    if not (host.executes and parallel and scheduler):
        return
    if parallel.hosts is None or host.profile.among(parallel.hosts):
        name = f'"DedicatedScheduler@{host.pool.schedd_name(scheduler)}"'
        yield Setting("DedicatedScheduler", name, parallel.at["scheduler"])
        yield Setting("STARTD_ATTRS", "$(STARTD_ATTRS), DedicatedScheduler", parallel.at.head)


def windows_credentials(host: PoolHost) -> Iterator[Setting]:
    credds = host.pool.credd_hosts
    if not host.is_windows or not credds:
        return
    yield Setting("CREDD_HOST", host.pool.site.full_name(credds.first))
    if host.has_daemons:
        yield Setting("CREDD_CACHE_LOCALLY", "TRUE")
    if host.executes:
        yield Setting("STARTER_ALLOW_RUNAS_OWNER", "TRUE")
