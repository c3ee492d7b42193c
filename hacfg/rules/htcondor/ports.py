"""The ports of a host: who binds each, and who stands behind the shared one."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.diagnostics import NOWHERE, Label, Span
from hacfg.htcondor.config import Config
from hacfg.model.htcondor import QUEUE_PORT
from hacfg.native.image import Image
from hacfg.rules.deployment import Deployment
from hacfg.rules.htcondor.wiring import Daemon, MasterHost, flag, host_of
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.slurm.config import Config as SlurmConfig


@frozen
class _Listener:
    name: str
    ports: range
    option: str
    span: Span  # NOWHERE for a default
    certain: bool = True


def _port_option(host: MasterHost, daemon: Daemon, port: int) -> tuple[str, Span]:
    """The setting that gives a daemon its port."""
    option = "SHARED_PORT_PORT" if daemon.name == "SHARED_PORT" else "COLLECTOR_PORT"
    value = host.config.get(option, "MASTER")
    if daemon.own_port:
        option, value = f"{daemon.name}_ARGS", daemon.args
    elif not (value and value.integer == port) and host.collector_list:
        option, value = host.collector_list.name, host.collector_list
    return option, value.span if value and value.given else NOWHERE


def _htcondor_listeners(config: Config) -> Iterator[_Listener]:
    host = host_of(config)
    for daemon in host.daemons.values():
        ports = host.ports_of(daemon) if daemon.kind else None
        if ports and len(ports) == 1:
            (port,) = ports
            option, span = _port_option(host, daemon, port)
            certain = host.sharing_is_certain or bool(daemon.own_port and span != NOWHERE)
            yield _Listener(daemon.name, range(port, port + 1), option, span, certain)


def _slurm_services(config: SlurmConfig) -> set[str]:
    if config.image.services is not None:
        return set(config.image.services)
    names = {name for host in config.image.hosts for name in (host, host.partition(".")[0])}
    dbd_host = config.slurmdbd.get("DbdHost") if config.slurmdbd else None
    runs = {
        "slurmctld": any(controller.name in names for controller in config.controllers),
        "slurmd": any(name in config.node_lines for name in names),
        "slurmdbd": dbd_host and dbd_host.text in names,
    }
    return {service for service, does in runs.items() if does}


def _slurm_listeners(config: SlurmConfig) -> Iterator[_Listener]:
    services = _slurm_services(config)
    # A node's line may give it a port of its own.
    nodes = config.slurm.records("NodeName") if config.slurm and "slurmd" in services else ()
    if any(record.get("Port") for record in nodes):
        services.remove("slurmd")
    for service, file, option, default in (
        ("slurmctld", config.slurm, "SlurmctldPort", "6817"),
        ("slurmd", config.slurm, "SlurmdPort", "6818"),
        ("slurmdbd", config.slurmdbd, "DbdPort", "6819"),
    ):
        if not file or service not in services:
            continue
        value = file.get(option)
        text = value.text if value else default if file.whole else ""
        if found := re.fullmatch(r"\[?([0-9]{1,5})(?:-([0-9]{1,5}))?\]?", text):
            ports = range(int(found[1]), int(found[2] or found[1]) + 1)
            yield _Listener(service, ports, option, value.span if value else NOWHERE)


def _clashes(image: Image, listeners: list[_Listener], fallback: Span) -> Findings:
    by_port = sorted(listeners, key=lambda it: it.ports.start)
    reach = by_port[0]  # of those so far, the one whose ports go highest
    for listener in by_port[1:]:
        among_slurm = reach.name.startswith("slurm") and listener.name.startswith("slurm")
        if listener.ports.start in reach.ports and not among_slurm:  # see slurm-port-clash
            # The place to show first is the one that the user chose.
            one, other = sorted((reach, listener), key=lambda it: it.span == NOWHERE)
            fix = f"change `{one.option}` or `{other.option}`"
            if {one.name, other.name} == {"COLLECTOR", "SHARED_PORT"}:
                fix = "leave `USE_SHARED_PORT` and `COLLECTOR_USES_SHARED_PORT` true, or " + fix
            if image.generated and "SHARED_PORT" in (one.name, other.name):
                fix = f"change `port`, or the other; a queue that fails over takes {QUEUE_PORT}"
            yield (error if one.certain and other.certain else warning)(
                f"{one.name} (`{one.option}`) and {other.name} (`{other.option}`) both need port"
                f" {listener.ports.start}",
                fallback if one.span == NOWHERE else one.span,
                related=() if other.span == NOWHERE else (Label(other.span, other.name),),
                consequence="the one that starts second cannot bind it, and exits",
                help=fix,
                hosts=image.hosts,
                option=one.option,
            )
        reach = max(reach, listener, key=lambda it: it.ports.stop)


@rule
def port_clash(deployment: Deployment) -> Findings:
    """A daemon of HTCondor's needs the same port as another on its host, or as one of Slurm's.

    The one that starts second exits. A collector that leaves the shared port is a common case,
    since both then default to 9618. Ports that other programs hold show only on the host itself.

    Bad:

        ==> pool.conf
        use ROLE : CentralManager
        COLLECTOR_USES_SHARED_PORT = FALSE

    Good:

        ==> pool.conf
        use ROLE : CentralManager
        COLLECTOR_USES_SHARED_PORT = FALSE
        SHARED_PORT_PORT = 9620
    """
    clusters = {cluster.image: cluster for cluster in deployment.slurm}
    for config in deployment.htcondor:
        listeners = list(_htcondor_listeners(config))
        if listeners and (cluster := clusters.get(config.image)):
            listeners += _slurm_listeners(cluster)
        if listeners:
            span = config.place(config.get("COLLECTOR_USES_SHARED_PORT", "MASTER"))
            yield from _clashes(config.image, listeners, span)


@htcondor_rule
def socket_name_clash(config: Config) -> Findings:
    """Two daemons behind the shared port have the same `-sock` name.

    Callers can reach only one of them. The main collector's name is `collector`.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2_ARGS = -sock collector

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, COLLECTOR, COLLECTOR2
        COLLECTOR2 = $(COLLECTOR)
        COLLECTOR2_ARGS = -sock collector2
    """
    host = host_of(config)
    owners: dict[str, Daemon] = {}
    for daemon in host.daemons.values():
        sock = host.sock_of(daemon) if daemon.kind and daemon.shares_port else None
        if sock and (first := owners.setdefault(sock, daemon)) is not daemon:
            yield (error if host.sharing_is_certain else warning)(
                f"{first.name} and {daemon.name} both have the socket name `{sock}`",
                config.place(daemon.args, first.args),
                related=(Label(config.place(first.args), first.name),),
                consequence="only one of them can be reached through the shared port",
                help=f"give `{daemon.name}_ARGS` a `-sock` name of its own",
                option=f"{daemon.name}_ARGS",
            )


@htcondor_rule
def collector_declines_shared_port(config: Config) -> Findings:
    """The collector is told not to use the shared port, but the master still expects it to.

    The master does not see a setting with the collector's prefix. It gives the collector's port
    to the shared port daemon, and the collector lands on a random one.

    Bad:

        ==> pool.conf
        use ROLE : CentralManager
        COLLECTOR.USE_SHARED_PORT = FALSE

    Good:

        ==> pool.conf
        use ROLE : CentralManager
    """
    host = host_of(config)
    collector = host.daemons.get("COLLECTOR")
    if collector and host.collector_is_behind_shared_port and collector.shares_port is False:
        value = collector.get(collector.sharing_option)
        option = value.name if value else "USE_SHARED_PORT"
        yield (error if host.sharing_is_certain else warning)(
            f"`{option}` is false, while `COLLECTOR_USES_SHARED_PORT` is true",
            config.place(value),
            consequence="the collector will listen on a random port, where no host finds it",
            help="remove it; or set `COLLECTOR_USES_SHARED_PORT = FALSE`, and move"
            " `SHARED_PORT_PORT` off the collector's port",
            option=option,
        )


@htcondor_rule
def shared_port_not_started(config: Config) -> Findings:
    """A daemon is to stand behind the shared port, but the shared port daemon does not run.

    Nothing can connect to it. The master adds SHARED_PORT to its list only if its own
    USE_SHARED_PORT is true, and AUTO_INCLUDE_SHARED_PORT_IN_DAEMON_LIST too.

    Bad:

        ==> pool.conf
        use ROLE : Submit
        USE_SHARED_PORT = FALSE
        SCHEDD.USE_SHARED_PORT = TRUE

    Good:

        ==> pool.conf
        use ROLE : Submit
        USE_SHARED_PORT = TRUE
    """
    host, adding = host_of(config), "AUTO_INCLUDE_SHARED_PORT_IN_DAEMON_LIST"
    is_off = host.shares_port is False or flag(config, adding, "MASTER") is False
    if "SHARED_PORT" in host.daemons or not (host.lists_all and is_off):
        return
    # For HAD and REPLICATION, had-port-mismatch says it.
    daemons = (it for it in host.daemons.values() if it.kind not in (None, "HAD", "REPLICATION"))
    if daemon := next((it for it in daemons if it.shares_port), None):
        value = daemon.get(daemon.sharing_option)
        option = value.name if value else "USE_SHARED_PORT"
        yield (error if host.sharing_is_certain else warning)(
            f"`{option}` is true, but SHARED_PORT is not in `DAEMON_LIST`",
            config.place(value, config.get(adding, "MASTER")),
            consequence=f"nothing will be able to connect to {daemon.name}",
            help=f"leave `USE_SHARED_PORT` and `{adding}` true, or turn it off for every daemon",
            option=option,
        )
