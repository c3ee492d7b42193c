"""The ports of HTCondor's daemons."""

from attrs import evolve

from hacfg.deployment.listener import ANY, Basis, Listener, port_range
from hacfg.diagnostics import NOWHERE
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.master import Daemon, MasterHost

SHARED_PORT = "SHARED_PORT"


def listeners(config: Config) -> list[Listener]:
    """Of the daemons that the master starts. Those behind the shared port have its listener."""
    certain, found = config.master.daemons, []
    for name, daemon in {**certain, **config.as_if_whole().master.daemons}.items():
        if daemon.kind and (listener := listener_of(config, name)).program == name:
            found.append(listener if name in certain else evolve(listener, basis=Basis.ASSUMED))
    return found


def listener_of(config: Config, name: str) -> Listener:
    """Where a daemon takes calls. It may be one that the master does not start, as SHADOW is."""
    if found := _known(config.master, name):
        return found
    host = config.as_if_whole().master
    return evolve(_known(host, name) or _unknown(host, name), basis=Basis.ASSUMED)


def free_listener(config: Config, name: str) -> Listener:
    """That of a daemon which has no port of its own, and is not behind the shared one."""
    daemon, hosts = _daemon(config.master, name), config.image.host_set
    for prefix in ("IN_", ""):
        low, high = (daemon.get(f"{prefix}{end}PORT") for end in ("LOW", "HIGH"))
        if low and high and low.integer and high.integer:
            ports = f"{low.integer}-{high.integer}"
            return Listener(program=name, hosts=hosts, ports=ports, option=low.name, span=low.span)
    return Listener(program=name, hosts=hosts, ports=ANY, option="LOWPORT")


def _daemon(host: MasterHost, name: str) -> Daemon:
    return host.daemons.get(name) or Daemon(host.config, name, name)


def _known(host: MasterHost, name: str) -> Listener | None:
    daemon = _daemon(host, name)
    ports = host.ports_of(daemon)
    if ports is None or len(ports) > 1:
        return None
    if ports:
        return _fixed(host, daemon, *ports)
    is_fronted = name == "COLLECTOR" and host.collector_is_behind_shared_port
    shares = False if name == SHARED_PORT else is_fronted or daemon.shares_port
    if shares is None:
        return None
    if shares:
        return _known(host, SHARED_PORT) if SHARED_PORT in host.daemons else None
    return evolve(free_listener(host.config, name), udp=_takes_udp(daemon))


def _fixed(host: MasterHost, daemon: Daemon, port: int) -> Listener:
    option, value = _port_option(host, daemon)
    if not daemon.own_port and not (value and value.integer == port) and host.collector_list:
        option, value = host.collector_list.name, host.collector_list
    span = value.span if value and value.given else NOWHERE
    is_certain = host.sharing_is_certain or (daemon.own_port and span != NOWHERE)
    return Listener(
        program=daemon.name,
        hosts=host.config.image.host_set,
        ports=str(port),
        bound=range(port, port + 1),
        udp=_takes_udp(daemon),
        option=option,
        span=span,
        basis=Basis.CERTAIN if is_certain else Basis.INFERRED_RELEASE,
    )


def _unknown(host: MasterHost, name: str) -> Listener:
    """Goes by the text of the option that is likeliest to decide."""
    daemon = _daemon(host, name)
    if name != SHARED_PORT and daemon.shares_port is not False:
        return _known(host, SHARED_PORT) or _unknown(host, SHARED_PORT)
    if name not in (SHARED_PORT, "COLLECTOR"):
        return evolve(free_listener(host.config, name), udp=_takes_udp(daemon))
    option, value = _port_option(host, daemon)
    text = str(value.integer or value.text) if value else ANY
    hosts = host.config.image.host_set
    return Listener(program=name, hosts=hosts, ports=text, bound=port_range(text), option=option)


def _port_option(host: MasterHost, daemon: Daemon) -> tuple[str, Value | None]:
    if daemon.own_port:
        return f"{daemon.name}_ARGS", daemon.args
    option = "SHARED_PORT_PORT" if daemon.name == SHARED_PORT else "COLLECTOR_PORT"
    return option, host.config.get(option, "MASTER")


def _takes_udp(daemon: Daemon) -> bool:
    value = daemon.get("WANT_UDP_COMMAND_SOCKET")
    return daemon.name != SHARED_PORT and (not value or value.boolean is not False)
