"""Collectors and sub-collectors: each must be where others look for it, and pass on its ads."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import hosts_of
from hacfg.diagnostics import Label, in_words
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import Endpoint, endpoints
from hacfg.htcondor.master import VIEW_SERVERS, Daemon, MasterHost
from hacfg.model.htcondor import DEFAULT_PORT
from hacfg.rules.registry import (
    Findings,
    error,
    htcondor_rule,
    note,
    rule,
    warning,
)
from hacfg.rules.reporting import fix_for


def _sub_collectors(host: MasterHost) -> list[Daemon]:
    main = ("COLLECTOR", *VIEW_SERVERS)
    return [daemon for daemon in host.running("COLLECTOR") if daemon.name not in main]


def _addresses(host: MasterHost) -> dict[tuple[int, str | None], Daemon] | None:
    """Each port and socket name at which a collector may answer. None if that is not known."""
    shared, found = host.shared_ports, dict[tuple[int, str | None], Daemon]()
    forwarded = host.config.get("TCP_FORWARDING_HOST")
    if shared is None or forwarded or not host.lists_all:
        return None
    default = host.config.get("SHARED_PORT_DEFAULT_ID", "SHARED_PORT")
    for daemon in host.running("COLLECTOR"):
        ports, sock = host.ports_of(daemon), host.sock_of(daemon)
        if ports is None or daemon.name in VIEW_SERVERS:
            return None
        found.update({(port, None): daemon for port in ports})
        for port in shared if sock else ():
            found[port, sock] = daemon
            if daemon.name == "COLLECTOR" or sock == (default.text if default else "collector"):
                found[port, None] = daemon
    return found


def _calls(host: MasterHost) -> Iterator[tuple[Value, Endpoint, int]]:
    """Each collector that it calls, with the option that says so, and the port."""
    config = host.config
    values = [host.collector_list, config.get("CCB_ADDRESS", "MASTER")]
    values += [daemon.get("CONDOR_VIEW_HOST") for daemon in _sub_collectors(host)]
    usual = config.number("COLLECTOR_PORT", "MASTER")
    if config.whole and not config.get("COLLECTOR_PORT"):
        usual = DEFAULT_PORT
    seen = set()
    for value in filter(None, values):
        for entry in endpoints(value):
            if (port := entry.port or usual) and entry not in seen:
                seen.add(entry)
                yield value, entry, port


def _spelt(port: int, sock: str | None) -> str:
    return f"{port}?sock={sock}" if sock else str(port)


@rule
def collector_port_mismatch(deployment: Deployment) -> Findings:
    """A host calls a manager on a port, or a socket name, at which no collector listens.

    Its ads never arrive. A manager takes its port from its own entry in COLLECTOR_HOST, while a
    name without a port means the caller's COLLECTOR_PORT. CCB_ADDRESS and a sub-collector's
    CONDOR_VIEW_HOST are checked too.

    Bad:

        ==> cm1: pool.conf
        COLLECTOR_HOST = cm1:9700
        use ROLE : CentralManager
        ==> n1: pool.conf
        CONDOR_HOST = cm1
        use ROLE : Execute

    Good:

        ==> cm1: pool.conf
        COLLECTOR_HOST = cm1:9700
        use ROLE : CentralManager
        ==> n1: pool.conf
        COLLECTOR_HOST = cm1:9700
        use ROLE : Execute
    """
    for pool in deployment.pools:
        served = {manager: _addresses(manager) for manager in pool.running("COLLECTOR")}
        for host in pool.hosts:
            for value, entry, port in _calls(host):
                manager = pool.find(entry.host, host)
                known = served.get(manager) if manager else None
                if not (manager and known) or (port, entry.sock) in known:
                    continue
                spelt = sorted(_spelt(*address) for address in known)
                wanted = _spelt(port, entry.sock)
                fix = f"its collectors are at {in_words(spelt[:6])}"
                yield (error if manager.sharing_is_certain else warning)(
                    f"`{value.name}` has `{entry.text}`, but no collector there is at {wanted}",
                    host.config.span_of(value),
                    related=(Label(manager.config.span_of(manager.collector_list), "the manager"),),
                    consequence="what is sent there will never arrive",
                    help=fix_for(host.config, value.name, fix),
                    hosts=hosts_of([host]),
                    option=value.name,
                )


@htcondor_rule
def sub_collector_unreachable(config: Config) -> Findings:
    """A second collector has no fixed address.

    It needs `-sock NAME` behind the shared port, or else `-p PORT`. Otherwise it listens somewhere
    at random, and no host can be told where.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2_ARGS = -sock collector2
        USE_SHARED_PORT = FALSE

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2_ARGS = -sock collector2
    """
    host = config.master
    for daemon in _sub_collectors(host):
        if daemon.own_port or not daemon.args_are_known:
            continue
        option = f"{daemon.name}_ARGS"
        if not daemon.sock:
            problem = f"`{option}` has neither `-sock` nor `-p`"
        elif daemon.shares_port is False:
            problem = f"`{option}` has no `-p`, and its `USE_SHARED_PORT` is false"
        else:
            continue
        yield (error if host.sharing_is_certain or not daemon.sock else warning)(
            f"{daemon.name} has no fixed address: {problem}",
            config.span_of(daemon.args, config.get(daemon.name)),
            consequence="no host will be able to report to it",
            help=f"use the shared port, with `{option} = -sock {daemon.name.lower()}`",
            option=option,
        )


@htcondor_rule
def sub_collector_not_forwarding(config: Config) -> Findings:
    """A second collector has no CONDOR_VIEW_HOST, so it keeps its ads to itself.

    The negotiator asks the main collector, and never sees the slots that report to this one. That
    is fine only for one that serves as a connection broker alone, or for another pool.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2.CONDOR_VIEW_HOST = $(FULL_HOSTNAME)
    """
    host, option = config.master, "CONDOR_VIEW_HOST"
    silent = [
        daemon
        for daemon in (_sub_collectors(host) if config.whole else ())
        if not (daemon.get(option) or daemon.environment_sets(option))
        if not daemon.get("KEEP_POOL_HISTORY")  # a view server, where ads are meant to end
    ]
    if silent and host.config.runs("COLLECTOR"):
        name = silent[0].name
        keys = (option, f"COLLECTOR.{option}", f"{name}.{option}")
        empty = [each.raw.span for each in config.in_effect if each.key in keys and each.given]
        yield warning(
            f"`{option}` is {'empty' if empty else 'not set'} for {_named(silent)}",
            empty[-1] if empty else config.span_of(config.get(name)),
            consequence="slots that report there will never reach the main collector",
            help=f"set `{name}.{option}` to the main collector on the same host",
            option=option,
        )


def _named(daemons: list[Daemon]) -> str:
    names = [daemon.name for daemon in daemons]
    return in_words(names if len(names) <= 3 else [names[0], f"{len(names) - 1} more"])


@htcondor_rule
def masters_not_forwarded(config: Config) -> Findings:
    """A note: a sub-collector passes on the ads of slots, but not those of masters.

    Jobs run, but `condor_off HOST` and `condor_reconfig HOST` cannot find a host that reports only
    to a sub-collector.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2.CONDOR_VIEW_HOST = $(FULL_HOSTNAME)

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2.CONDOR_VIEW_HOST = $(FULL_HOSTNAME)
        COLLECTOR2.CONDOR_VIEW_CLASSAD_TYPES = Machine, StartD, DaemonMaster
    """
    option = "CONDOR_VIEW_CLASSAD_TYPES"
    # Whoever has chosen the types has decided on this.
    partial = [
        daemon
        for daemon in (_sub_collectors(config.master) if config.whole else ())
        if daemon.get("CONDOR_VIEW_HOST") and not daemon.environment_sets(option)
        if not ((types := daemon.get(option)) and types.given)
    ]
    if partial:
        yield note(
            f"`{option}` is left at its default for {_named(partial)}",
            config.span_of(partial[0].get("CONDOR_VIEW_HOST")),
            consequence="`condor_off` and `condor_reconfig` will not find hosts that report there",
            help=f"set `{partial[0].name}.{option} = Machine, StartD, Submitter, DaemonMaster`",
            option=option,
        )
