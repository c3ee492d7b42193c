"""The longest that each takeover lasts under the timeouts in effect, in seconds.

docs/failover.md has the reasoning. None means that hacfg cannot work the time out.
"""

from hacfg.deployment.htcondor import peers
from hacfg.deployment.layout import Layout
from hacfg.htcondor.config import Config
from hacfg.model.failover import DEAD_COLLECTOR_WAIT, DEAD_SCHEDD_WAIT, election_time
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import Queue
from hacfg.slurm.services import SLURMDBD_CONF
from hacfg.slurm.values import c_integer

CONTROLLER_STARTS = 7
_KEEPALIVE = {"keepalivetime": 30, "keepaliveinterval": 30, "keepaliveprobes": 3}


def controller(layout: Layout) -> int | None:
    timeout = c_integer(layout.cluster.assumed("SlurmctldTimeout")) if layout.cluster else None
    return None if timeout is None else timeout + CONTROLLER_STARTS


def slurmdbd(layout: Layout) -> int | None:
    config = layout.deployment.slurm_of("slurmdbd")
    given = config.get("CommunicationParameters", SLURMDBD_CONF) if config else None
    flags = given.flags if given else {}
    idle, interval, probes = (c_integer(flags.get(k, str(v))) for k, v in _KEEPALIVE.items())
    return idle + interval * probes if idle and interval and probes else None


def schedd(layout: Layout, queue: Queue) -> int | None:
    locks = _locks(layout, queue)
    return _longest([it.hold + it.poll if it.hold and it.poll else None for it in locks])


def negotiator(layout: Layout, dead: str) -> int | None:
    managers = layout.hosts("managers")
    queues = [queue for queue in layout.queues if queue.fails_over and dead in queue.hosts]
    holds = [lock.hold for queue in queues for lock in _locks(layout, queue)]

    def on(config: Config) -> int | None:
        timeout = config.number("HAD_CONNECTION_TIMEOUT", "HAD")
        if not timeout:
            return None
        seconds = election = election_time(len(managers), timeout)
        advertises = config.known("NEGOTIATOR_ADVERTISE_ACCOUNTING", "NEGOTIATOR")
        if not (config.version.at_least("24.6") or (advertises and advertises.boolean is False)):
            seconds += DEAD_COLLECTOR_WAIT
        if any(not hold or hold > election // 2 for hold in holds):
            seconds += DEAD_SCHEDD_WAIT
        return seconds

    return _longest([on(config) for config in _configs(layout, managers - HostSet.of([dead]))])


def prefers_first_manager(layout: Layout) -> bool:
    configs = _configs(layout, layout.hosts("managers"))
    return all(config.flag("HAD_USE_PRIMARY", "HAD") for config in configs)


def lease(layout: Layout, schedds: HostSet) -> int | None:
    """How long a running job and its schedd wait for each other, unless the job says otherwise."""
    configs = _configs(layout, schedds)
    leases = {config.number("JOB_DEFAULT_LEASE_DURATION", "SUBMIT") for config in configs}
    return leases.pop() if len(leases) == 1 else None


def _configs(layout: Layout, hosts: HostSet) -> list[Config]:
    """It is assumed that no file outside the tree sets a timeout."""
    return [config.as_if_whole() for config in layout.htcondor_on(hosts)]


def _locks(layout: Layout, queue: Queue) -> list[peers.Lock]:
    return [lock for config in _configs(layout, queue.hosts) for lock in peers.queues(config)]


def _longest(times: list[int | None]) -> int | None:
    return None if None in times else max(filter(None, times), default=None)
