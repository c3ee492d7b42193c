"""Timers that contradict each other, or the site's `failover`."""

from collections import defaultdict
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import Peers, elections, hosts_of, locks
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.master import MasterHost
from hacfg.model.failover import SHORTEST_FOR_QUEUE, election_time
from hacfg.model.site import Site
from hacfg.model.units import format_duration
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning

_USUAL_LIFETIME, _USUAL_INTERVAL = 900, 300
# Each daemon's interval, and what the pool lacks without its ad.
_UPDATES = {
    "STARTD": ("UPDATE_INTERVAL", "slots will keep vanishing from the pool"),
    "SCHEDD": ("SCHEDD_INTERVAL", "the schedd and its jobs will keep vanishing from the pool"),
    "NEGOTIATOR": ("NEGOTIATOR_UPDATE_INTERVAL", "at times no tool will find the negotiator"),
    "MASTER": ("MASTER_UPDATE_INTERVAL", "at times `condor_off` will not find the host"),
}


@htcondor_rule
def ha_poll_too_slow(config: Config) -> Findings:
    """HA_POLL_PERIOD is not below HA_LOCK_HOLD_TIME.

    The holder renews its lock once in each period, so the lock expires in between. The standby
    takes it, and two schedds write one queue; the first never notices. Lowering the hold time
    alone does this, as the period is 300 by default.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_HOLD_TIME = 60

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_HOLD_TIME = 60
        HA_POLL_PERIOD = 10
    """
    for lock in locks(config):
        hold, poll = lock.hold, lock.poll
        if hold is None or poll is None or 0 < poll < hold:
            continue
        values = [it for it in map(lock.setting, ("POLL_PERIOD", "LOCK_HOLD_TIME")) if it]
        renewed = f"every {poll} s" if poll else "never"
        yield (warning if poll == hold else error)(
            f"the lock lasts {hold} s (`HA_LOCK_HOLD_TIME`), but is renewed {renewed}"
            " (`HA_POLL_PERIOD`)",
            config.span_of(*values),
            related=tuple(Label(value.span, "the hold time") for value in values[1:]),
            consequence=f"it can expire while held, and two hosts then run the {lock.daemon.name}",
            help=f"set `HA_POLL_PERIOD = {max(hold // 5, 1)}`, or hold the lock for longer",
            option="HA_POLL_PERIOD",
        )


def _too_slow(config: Config, site: Site) -> Iterator[tuple[str, str, int, list[Value | None]]]:
    """Each takeover that could fit `failover`: what it is, its options, and how long it takes."""
    for lock in locks(config) if site.failover >= SHORTEST_FOR_QUEUE else ():
        if lock.hold and lock.poll:
            values = [lock.setting("LOCK_HOLD_TIME"), lock.setting("POLL_PERIOD")]
            values.sort(key=lambda value: not _is_tuned(value, site))
            what = f"moving the {lock.daemon.name}"
            yield what, "HA_LOCK_HOLD_TIME", lock.hold + lock.poll, [*values, lock.listed]
    for election in elections(config.master):
        managers, option = len(election.candidates), "HAD_CONNECTION_TIMEOUT"
        if election.timeout and managers > 1 and election_time(managers) <= site.failover:
            seconds = election_time(managers, election.timeout)
            yield "an election", option, seconds, [election.had.get(option), election.listed]


def _is_tuned(value: Value | None, site: Site) -> bool:
    managers = len(site.htcondor.managers) if site.htcondor else 1
    return bool(value and value.integer not in (*site.timers.lock(), *site.timers.lock(managers)))


@htcondor_rule
def htcondor_failover_too_slow(config: Config) -> Findings:
    """HTCondor's timeouts allow a failover to take longer than the site's `failover`.

    A schedd moves within HA_LOCK_HOLD_TIME plus HA_POLL_PERIOD. An election among n managers
    takes up to 6(2tn + 1) seconds, where t is HAD_CONNECTION_TIMEOUT.

    Bad:

        htcondor { version = "24.0", managers = head, HAD_CONNECTION_TIMEOUT = 30 }

    Good:

        htcondor { version = "24.0", managers = head, HAD_CONNECTION_TIMEOUT = 10 }
    """
    site = config.image.site
    for what, option, seconds, values in _too_slow(config, site) if site else ():
        if site and seconds > site.failover:
            names = f"`{option}`" + (" and `HA_POLL_PERIOD`" if "LOCK" in option else "")
            instead = "leave out" if config.image.generated else "lower"
            yield error(
                f"with this {names}, {what} can take {format_duration(seconds)}",
                config.span_of(*values),
                related=(Label(site.at["failover"], "the time allowed"),),
                consequence=f"`failover` is only {format_duration(site.failover)}",
                help=f"{instead} {names}, or raise `failover`",
                option=option,
            )


def _lifetime(pool: Peers) -> tuple[int, Value | None] | None:
    """The shortest for which one of the pool's collectors keeps an ad."""
    found = []
    for collector in (it for host in pool.hosts for it in host.running("COLLECTOR")):
        value = collector.get("CLASSAD_LIFETIME")
        if not value and collector.config.whole:
            found.append((_USUAL_LIFETIME, value))
        elif value and value.integer and value.integer > 0:
            found.append((value.integer, value))
    return min(found, key=lambda each: each[0], default=None)


def _intervals(host: MasterHost) -> Iterator[tuple[str, int, Value | None]]:
    for kind, (option, _) in _UPDATES.items():
        # An ad may state a lifetime of its own.
        for daemon in (it for it in host.running(kind) if not it.get("ClassAdLifetime")):
            value = daemon.get(option)
            unset = _USUAL_INTERVAL if host.config.whole and not value else None
            if seconds := daemon.number(option) or unset:
                yield kind, seconds, value if value and value.given else None


@rule
def ads_expire_early(deployment: Deployment) -> Findings:
    """A daemon renews its ad less often than the collector's CLASSAD_LIFETIME.

    The collector drops the ad between two updates. Slots and schedds come and go in
    `condor_status`, and cannot be matched while they are gone.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, STARTD
        CLASSAD_LIFETIME = 120

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, STARTD
        CLASSAD_LIFETIME = 600
    """
    for pool in deployment.pools:
        lifetime, limit = _lifetime(pool) or (None, None)
        late: dict[tuple[str, int, Value | None], list[MasterHost]] = defaultdict(list)
        for host in pool.hosts if lifetime else ():
            for kind, seconds, value in _intervals(host):
                if lifetime and seconds > lifetime:
                    late[kind, seconds, value].append(host)
        for (kind, seconds, value), hosts in late.items():
            option, effect = _UPDATES[kind]
            yield (error if kind in ("STARTD", "SCHEDD") else warning)(
                f"`{option}` is {seconds} s, but `CLASSAD_LIFETIME` keeps an ad for {lifetime} s",
                hosts[0].config.span_of(value, limit),
                related=(Label(limit.span, "on the collector"),) if limit and value else (),
                consequence=effect,
                help=f"keep `CLASSAD_LIFETIME` at about three times `{option}`",
                hosts=hosts_of(hosts),
                option=option if value else "CLASSAD_LIFETIME",
            )
