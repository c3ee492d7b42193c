"""HAD_LIST and REPLICATION_LIST: each daemon must find itself, and all must agree."""

import re
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import (
    Election,
    Peers,
    described,
    elections,
    hosts_of,
    same_hosts,
)
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import THIS_HOST, Endpoint, endpoints
from hacfg.htcondor.master import Daemon, MasterHost
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import is_loopback, same_host, short
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.rules.reporting import fix_for

_BOTH_WIN = "both may win the election"
_EXITS = {
    "HAD": "HAD will exit, and no negotiator will start here",
    "REPLICATION": "the replication daemon will exit, and user priorities will not be copied",
}


def _listed(host: MasterHost) -> Iterator[tuple[Daemon, str, Value | None, str]]:
    """Each daemon that looks for itself in a list, with the option, its value and the harm."""
    for kind, effect in _EXITS.items():
        for daemon in host.running(kind):
            yield daemon, f"{kind}_LIST", daemon.get(f"{kind}_LIST"), effect


def _problem(entries: tuple[Endpoint, ...]) -> str | None:
    seen = set()
    for entry in entries:
        if not entry.host:
            return f"`{entry.text}` has no host"
        if entry.port is None:
            return f"`{entry.text}` has no port"
        if is_loopback(entry.host) and not all(is_loopback(each.host) for each in entries):
            return f"`{entry.text}` is a loopback address"
        if (entry.host, entry.port) in seen:
            return f"`{entry.text}` is there twice"
        seen.add((entry.host, entry.port))
    return None


@htcondor_rule
def had_list_invalid(config: Config) -> Findings:
    """HAD_LIST or REPLICATION_LIST is missing, or does not give each manager once as `host:port`.

    The daemon cannot tell itself from its peers. Without a list, or a port, it exits at once.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1, cm2

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
    """
    for daemon, option, value, effect in _listed(config.master):
        fix = fix_for(config, option, "list each manager once, as `host:port`")
        if not value and config.whole:
            message = f"{daemon.name} is in `DAEMON_LIST`, but `{option}` is not set"
            yield error(message, config.span, consequence=effect, help=fix, option=option)
        elif problem := _problem(endpoints(value)):
            message, effect = f"in `{option}`, {problem}", "the managers will not find each other"
            yield error(message, config.span_of(value), consequence=effect, help=fix, option=option)


def _ports(host: MasterHost, daemon: Daemon) -> frozenset[int] | None:
    """Those that may be in its own address."""
    if not daemon.args_are_known or daemon.shares_port is None:
        return None
    own = frozenset(filter(None, [daemon.own_port]))
    if not daemon.shares_port:
        return own
    shared = host.shared_ports if host.config.version.at_least("8.5.7") else None
    return None if shared is None else own | shared


@htcondor_rule
def had_port_mismatch(config: Config) -> Findings:
    """HAD or the replication daemon does not listen on the port that its list gives.

    It looks for its own address in the list, and exits. Unlike other daemons, these two stay off
    the shared port unless HAD_USE_SHARED_PORT is true; otherwise each needs `-p` in its arguments.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
        HAD_USE_SHARED_PORT = TRUE
    """
    host = config.master
    for daemon, option, value, effect in _listed(host):
        entries, ports = endpoints(value), _ports(host, daemon)
        own = [entry for entry in entries if host.is_called(entry.host)] or entries
        wanted = {entry.port for entry in own if entry.port}
        if ports is None or not wanted or wanted & ports:
            continue
        port, switch = min(wanted), f"{daemon.kind}_USE_SHARED_PORT"
        fix = f"set `{daemon.name}_ARGS = -p {port}`, with `{switch}` false"
        if port in (host.shared_ports or ()):
            fix = f"that is the shared port: set `{switch} = TRUE`"
        elif ports:
            fix += f"; or list port {min(ports)}"
        actual = f"port {min(ports)}" if ports else "no fixed port"
        yield (error if host.sharing_is_certain or not ports else warning)(
            f"`{option}` has port {port}, but {daemon.name} listens on {actual}",
            config.span_of(value),
            consequence=effect,
            help=fix,
            option=option,
        )


def _pattern(name: str) -> str:
    return re.sub("[0-9]+", "0", short(name))


@rule
def host_not_in_had_list(deployment: Deployment) -> Findings:
    """A host runs HAD or the replication daemon, but is not in its list.

    The daemon exits. It is an error where every entry is known to be another host, and otherwise
    a warning, since an entry might be an alias.

    Bad:

        ==> cm1, cm2, cm3: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618

    Good:

        ==> cm1, cm2, cm3: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618, cm3:9618
    """
    everyone = Peers([config.master for config in deployment.htcondor])
    for host in everyone.hosts:
        own = host.config.image.hosts
        if host.running("HAD") and not own:
            deployment.caveats.skip("HAD_LIST against the managers: name a folder after each host")
        for daemon, option, value, effect in _listed(host) if own else ():
            names = [entry.host for entry in endpoints(value)]
            if not names or any(host.is_called(name) or is_loopback(name) for name in names):
                continue
            site = deployment.site
            sure = all(everyone.find(n, host) or (site and site.hosts_named([n])) for n in names)
            # A folder may be named after a role: only a name like the others is taken for a host's.
            alike = "." in own[0] or _pattern(own[0].lower()) in map(_pattern, names)
            if not (sure or (alike and not any(map(is_numeric, names)))):
                continue
            yield (error if sure else warning)(
                f"{described(host)} runs {daemon.name}, but is not in `{option}`",
                host.config.span_of(value),
                consequence=effect if sure else f"unless an entry is its alias, {effect}",
                help=f"add it to `{option}` on every manager, or take {daemon.name} off this host",
                hosts=hosts_of([host]),
                option=option,
            )


def _disagreements(first: Election, other: Election) -> Iterator[tuple[str, bool, str]]:
    """Each option on which they differ, whether harm is sure to follow, and that harm."""
    pairs = zip(first.candidates, other.candidates, strict=False)
    named = ((a, b) for a, b in pairs if a.host != THIS_HOST and same_host(a.host, b.host))
    if same_hosts(first.candidates, other.candidates) is False:
        yield "HAD_LIST", True, f"they will rank each other differently, and {_BOTH_WIN}"
    elif any(a.port != b.port for a, b in named):
        yield "HAD_LIST", True, f"one will call the other on the wrong port, and {_BOTH_WIN}"
    if first.timeout and other.timeout and first.timeout != other.timeout:
        yield "HAD_CONNECTION_TIMEOUT", False, "two negotiators may run at once"
    if {it.had.flag("HAD_USE_REPLICATION") for it in (first, other)} == {True, False}:
        yield "HAD_USE_REPLICATION", False, "user priorities will be lost at a failover"


@rule
def had_settings_differ(deployment: Deployment) -> Findings:
    """The managers of one pool disagree on HAD_LIST, or on how the election runs.

    A manager's rank is its place in the list, so even the order must be the same. Otherwise two
    negotiators run, with only a warning in a log.

    Bad:

        ==> cm1: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
        ==> cm2: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm2:9618, cm1:9618

    Good:

        ==> cm1, cm2: ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
    """
    for pool in deployment.pools:
        firsts: dict[str, Election] = {}
        for other in elections(*pool.hosts):
            first = firsts.setdefault(other.had.name, other)
            for option, sure, effect in _disagreements(first, other):
                here, there = (it.host.config.span_of(it.had.get(option)) for it in (other, first))
                yield (error if sure else warning)(
                    f"`{option}` differs between {described(first.host, other.host)}",
                    here,
                    f"on {described(other.host)}",
                    related=(Label(there, f"on {described(first.host)}"),),
                    consequence=effect,
                    help="give every manager the same value",
                    hosts=hosts_of([first.host, other.host]),
                    option=option,
                )
