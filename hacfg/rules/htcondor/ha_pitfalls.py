"""What goes wrong in an HA pool that follows the manual, and that one setting cures."""

from collections import defaultdict

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import elections, hosts_of, locks, queues
from hacfg.diagnostics import Span
from hacfg.htcondor.config import Config
from hacfg.htcondor.master import MasterHost
from hacfg.model.failover import election_time
from hacfg.model.htcondor import QUEUE_PORT
from hacfg.model.units import format_duration
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, htcondor_rule, note, rule, warning

_AVOIDANCE = "DEAD_COLLECTOR_MAX_AVOIDANCE_TIME"
_USUAL_UPDATE = 300


@htcondor_rule
def ha_schedd_boot_blackout(config: Config) -> Findings:
    """A schedd that fails over stands behind the shared port, which starts after it.

    At a boot that finds the lock free, the schedd publishes port 0 and the collectors drop its ad.
    `condor_q` and `condor_submit` fail for up to a minute. A failover is not affected.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        SCHEDD.USE_SHARED_PORT = FALSE
        SCHEDD_ARGS = -p 9619
    """
    for queue in queues(config):
        name = queue.daemon.name
        if config.whole and queue.daemon.shares_port:
            yield warning(
                f"{name} fails over, so it starts before the shared port (`USE_SHARED_PORT`) does",
                config.span_of(config.get(f"{name}.USE_SHARED_PORT"), queue.listed),
                consequence="after a boot, `condor_q` and `condor_submit` can fail for a minute",
                help=f"set `{name}.USE_SHARED_PORT = FALSE` and `{name}_ARGS = -p {QUEUE_PORT}`",
                option=f"{name}.USE_SHARED_PORT",
            )


@htcondor_rule
def ha_lock_untuned(config: Config) -> Findings:
    """HA_LOCK_HOLD_TIME is left at its default of an hour.

    The standby must wait for a dead host's lock to expire, so a failover takes up to 65 minutes.
    With a site, `htcondor-failover-too-slow` checks the times instead.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_HOLD_TIME = 120
        HA_POLL_PERIOD = 20
    """
    for lock in () if config.image.site else locks(config):
        if lock.hold and lock.poll and not lock.setting("LOCK_HOLD_TIME"):
            wait = format_duration(lock.hold + lock.poll)
            yield warning(
                f"{lock.daemon.name} fails over, but `HA_LOCK_HOLD_TIME` is left at an hour",
                lock.listed.span,
                consequence=f"after a crash, the standby will wait for up to {wait}",
                help="set `HA_LOCK_HOLD_TIME = 120` and `HA_POLL_PERIOD = 20`, or the like",
                option="HA_LOCK_HOLD_TIME",
            )


@htcondor_rule
def had_backoff_too_long(config: Config) -> Findings:
    """MASTER_HAD_BACKOFF_CONSTANT keeps a crashed HAD down for longer than an election takes.

    The manual advises 360. But from 9.12 the master brings the negotiator back after a second,
    and HAD only after that wait, in which the standby elects itself. The setting has no part in
    the failover of a host.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        MASTER_HAD_BACKOFF_CONSTANT = 360

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
    """
    for election in elections(config.master) if config.version.at_least("9.12") else ():
        option = f"MASTER_{election.had.name}_BACKOFF_CONSTANT"
        value = config.known(option, "MASTER")
        needed = election_time(len(election.candidates) or 2, election.timeout or 5)
        if value and value.given and (value.integer or 0) > needed:
            yield warning(
                f"`{option}` keeps HAD down for {value.integer} s, while its negotiator runs on",
                value.span,
                consequence="if HAD dies, the standby elects itself and two negotiators run",
                help="remove it, although the manual advises it",
                option=option,
            )


def _avoids_collectors(version: Version) -> bool:
    """Whether daemons hold back their updates from a collector that once timed out."""
    if version.series == (9, 0):
        return version.at_least("9.0.12")
    return version.at_least("9.4") and not version.at_least("24.5")


def _avoids_too_long(host: MasterHost, failover: int | None) -> int | None:
    config = host.config
    for kind, option in (("SCHEDD", "SCHEDD_INTERVAL"), ("STARTD", "UPDATE_INTERVAL")):
        seconds = config.number(_AVOIDANCE, kind) if host.running(kind) else None
        interval = config.number(option, kind) or _USUAL_UPDATE
        # It is avoided twice, as it refuses the first update for a stale session.
        if seconds and seconds >= interval and 2 * seconds >= (failover or 2 * _USUAL_UPDATE):
            return seconds
    return None


@rule
def returning_manager_shunned(deployment: Deployment) -> Findings:
    """The primary takes the negotiator back, while daemons still avoid its collector.

    A daemon sends nothing to a collector that timed out, by default for up to an hour. With
    HAD_USE_PRIMARY the negotiator then sees no jobs or slots. This holds from 9.4, and 9.0.12,
    until 24.5.

    Bad:

        ==> pool.conf
        CONDOR_HOST = cm1, cm2
        HAD_USE_PRIMARY = TRUE
        use ROLE : Submit

    Good:

        ==> pool.conf
        CONDOR_HOST = cm1, cm2
        HAD_USE_PRIMARY = TRUE
        DEAD_COLLECTOR_MAX_AVOIDANCE_TIME = 60
        use ROLE : Submit
    """
    failover = deployment.site.failover if deployment.site else None
    for pool in deployment.pools:
        managers = pool.running("HAD") or pool.hosts
        settings = (host.config.known("HAD_USE_PRIMARY", "HAD") for host in managers)
        primary = next((value for value in settings if value and value.boolean), None)
        affected: dict[tuple[Span, int], list[MasterHost]] = defaultdict(list)
        for host in pool.hosts if primary else ():
            exposed = len(host.collectors) > 1 and _avoids_collectors(host.config.version)
            if primary and exposed and (seconds := _avoids_too_long(host, failover)):
                value = host.config.get(_AVOIDANCE)
                span = value.span if value and value.given else primary.span
                affected[span, seconds].append(host)
        for (span, seconds), hosts in affected.items():
            yield warning(
                f"`HAD_USE_PRIMARY` is true, and `{_AVOIDANCE}` is {format_duration(seconds)}",
                span,
                consequence="a primary that returns may see no jobs or slots for that long",
                help=f"on every host, set `{_AVOIDANCE}` to half its update interval, 60 at most",
                hosts=hosts_of(hosts),
                option=_AVOIDANCE,
            )


@rule
def had_timeouts_in_step(deployment: Deployment) -> Findings:
    """A note: managers that start in the same second can both keep a negotiator.

    HAD sends its heartbeats with blocking calls on a fixed period. Two that call each other at
    once both time out, and do so again in every period. With a HAD_TIMEOUT_MULTIPLIER that differs
    by host, one gives up first and takes the other's call. This was seen on 23.9.

    Bad:

        ==> cm1, cm2: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618

    Good:

        ==> cm1, cm2: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
        HAD_TIMEOUT_MULTIPLIER = ifThenElse("$(HOSTNAME)" == "cm1", 2, 1)
    """
    option = "HAD_TIMEOUT_MULTIPLIER"
    for pool in deployment.pools:
        alike = defaultdict(list)
        for election in elections(*pool.hosts):
            value = election.had.get(option)
            if election.host.config.whole and (not value or value.integer is not None):
                alike[election.had.name, max((value and value.integer) or 1, 1)].append(election)
        for first, *others in alike.values():
            hosts, config = hosts_of(it.host for it in (first, *others)), first.host.config
            if len(hosts) > 1:
                yield note(
                    f"the managers have the same `{option}`",
                    config.span_of(first.had.get(option), first.listed),
                    consequence="if their HADs start in the same second, both may stay elected",
                    help=f"give each its own, the primary the highest: `{option} = 2` there",
                    hosts=hosts,
                    option=option,
                )
