"""The ports of a host: which daemon binds each, and which use the shared port."""

from hacfg.deployment import Deployment
from hacfg.deployment.listener import Basis, Listener
from hacfg.diagnostics import NOWHERE, Diagnostic, Label, Span
from hacfg.htcondor.config import Config
from hacfg.htcondor.master import Daemon
from hacfg.model.htcondor import QUEUE_PORT
from hacfg.native.image import Image
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.slurm.services import SERVICES


def _clash(image: Image, pair: tuple[Listener, Listener], fallback: Span) -> Diagnostic:
    # The place to show first is the one that the user chose.
    one, other = sorted(pair, key=lambda it: (it.span == NOWHERE, it.bound.start))
    fix = f"change `{one.option}` or `{other.option}`"
    if {one.program, other.program} == {"COLLECTOR", "SHARED_PORT"}:
        fix = "leave `USE_SHARED_PORT` and `COLLECTOR_USES_SHARED_PORT` true, or " + fix
    if image.generated and "SHARED_PORT" in (one.program, other.program):
        fix = f"change `port`, or the other daemon's; a queue that fails over uses {QUEUE_PORT}"
    return (error if one.basis is other.basis is Basis.CERTAIN else warning)(
        f"{one.program} (`{one.option}`) and {other.program} (`{other.option}`) both need port"
        f" {max(one.bound.start, other.bound.start)}",
        fallback if one.span == NOWHERE else one.span,
        related=() if other.span == NOWHERE else (Label(other.span, other.program),),
        consequence="the one that starts second cannot bind it, and exits",
        help=fix,
        hosts=min(one.hosts.names, other.hosts.names, key=len),
        option=one.option,
    )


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
    for group in deployment.groups:
        if not (config := group.htcondor):
            continue
        known = [each for each in group.listeners if each.bound and each.basis is not Basis.ASSUMED]
        of_slurm = [each for each in known if each.program in SERVICES]
        holders: dict[int, Listener] = {}
        # Two of Slurm's are left to slurm-port-clash. Each of HTCondor's has one port.
        for listener in (each for each in known if each.program not in SERVICES):
            port = listener.bound.start
            rivals = (each for each in of_slurm if port in each.bound)
            if rival := holders.get(port) or next(rivals, None):
                span = config.span_of(config.get("COLLECTOR_USES_SHARED_PORT", "MASTER"))
                yield _clash(group.image, (rival, listener), span)
            holders.setdefault(port, listener)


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
    host = config.master
    owners: dict[str, Daemon] = {}
    for daemon in host.daemons.values():
        sock = host.sock_of(daemon) if daemon.kind and daemon.shares_port else None
        if sock and (first := owners.setdefault(sock, daemon)) is not daemon:
            yield (error if host.sharing_is_certain else warning)(
                f"{first.name} and {daemon.name} both have the socket name `{sock}`",
                config.span_of(daemon.args, first.args),
                related=(Label(config.span_of(first.args), first.name),),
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
    host = config.master
    collector = host.daemons.get("COLLECTOR")
    if collector and host.collector_is_behind_shared_port and collector.shares_port is False:
        value = collector.get(collector.sharing_option)
        option = value.name if value else "USE_SHARED_PORT"
        yield (error if host.sharing_is_certain else warning)(
            f"`{option}` is false, while `COLLECTOR_USES_SHARED_PORT` is true",
            config.span_of(value),
            consequence="the collector will listen on a random port, where no host finds it",
            help="remove it; or set `COLLECTOR_USES_SHARED_PORT = FALSE`, and move"
            " `SHARED_PORT_PORT` off the collector's port",
            option=option,
        )


@htcondor_rule
def shared_port_not_started(config: Config) -> Findings:
    """A daemon is set to use the shared port, but the shared port daemon does not run.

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
    host, adding = config.master, "AUTO_INCLUDE_SHARED_PORT_IN_DAEMON_LIST"
    is_off = host.shares_port is False or config.flag(adding, "MASTER") is False
    if "SHARED_PORT" in host.daemons or not (host.lists_all and is_off):
        return
    # For HAD and REPLICATION, had-port-mismatch says it.
    daemons = (it for it in host.daemons.values() if it.kind not in (None, "HAD", "REPLICATION"))
    if daemon := next((it for it in daemons if it.shares_port), None):
        value = daemon.get(daemon.sharing_option)
        option = value.name if value else "USE_SHARED_PORT"
        yield (error if host.sharing_is_certain else warning)(
            f"`{option}` is true, but SHARED_PORT is not in `DAEMON_LIST`",
            config.span_of(value, config.get(adding, "MASTER")),
            consequence=f"nothing will be able to connect to {daemon.name}",
            help=f"leave `USE_SHARED_PORT` and `{adding}` true, or turn it off for every daemon",
            option=option,
        )
