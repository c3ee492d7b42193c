"""The longest that each takeover lasts under the timeouts in effect, in seconds.

docs/failover.md has the reasoning. None means that it depends on something out of sight.
"""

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
    locks = [_lock(config) for config in layout.htcondor_on(queue.hosts)]
    times = [hold + poll if hold and poll else None for hold, poll in locks]
    return _longest(times)


def negotiator(layout: Layout, dead: str) -> int | None:
    managers = layout.hosts("managers")
    queues = [queue for queue in layout.queues if queue.fails_over and dead in queue.hosts]
    holds = [_lock(each)[0] for queue in queues for each in layout.htcondor_on(queue.hosts)]

    def on(config: Config) -> int | None:
        timeout = number(config, "HAD_CONNECTION_TIMEOUT", "HAD")
        if not timeout:
            return None
        election = election_time(len(managers), timeout)
        advertises = flag(config, "NEGOTIATOR_ADVERTISE_ACCOUNTING", "NEGOTIATOR", default=True)
        calls_collector = advertises and not config.version.at_least("24.6")
        calls_schedd = any(not hold or hold > election // 2 for hold in holds)
        return election + DEAD_COLLECTOR_WAIT * calls_collector + DEAD_SCHEDD_WAIT * calls_schedd

    return _longest([on(config) for config in layout.htcondor_on(managers - HostSet.of([dead]))])


def lease(layout: Layout, schedds: HostSet) -> int | None:
    """How long a running job and its schedd wait for each other, unless the job says otherwise."""
    configs = layout.htcondor_on(schedds)
    leases = {number(config, "JOB_DEFAULT_LEASE_DURATION", "SUBMIT") for config in configs}
    return leases.pop() if len(leases) == 1 else None


def _lock(config: Config) -> tuple[int | None, int | None]:
    def seconds(suffix: str, default: int) -> int | None:
        names = (f"HA_SCHEDD_{suffix}", f"HA_{suffix}")
        value = next(filter(None, (config.get(name, "MASTER") for name in names)), None)
        return value.integer if value else default

    return seconds("LOCK_HOLD_TIME", 3600), seconds("POLL_PERIOD", 300)


def _longest(times: list[int | None]) -> int | None:
    return None if None in times else max(filter(None, times), default=None)


def number(config: Config, name: str, daemon: str) -> int | None:
    value = config.get(name, daemon)
    return value.integer if value else None


def flag(config: Config, name: str, daemon: str, *, default: bool) -> bool:
    value = config.get(name, daemon)
    return default if not value or value.boolean is None else value.boolean
