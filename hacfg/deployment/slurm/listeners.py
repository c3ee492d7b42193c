"""The ports of Slurm's daemons."""

from collections.abc import Iterator
from functools import lru_cache

from attrs import evolve

from hacfg.deployment.listener import Basis, Listener, port_range
from hacfg.deployment.slurm.daemons import controller_names, node_on, storage_option, uses_slurmdbd
from hacfg.diagnostics import NOWHERE
from hacfg.model.hostnames import is_loopback, short
from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.slurm.config import Config, File, NodeLine
from hacfg.slurm.nodes import inventory
from hacfg.slurm.services import SERVICES, SLURM_CONF, SLURMDBD_CONF, SlurmService


def listeners(config: Config, service: SlurmService, hosts: HostSet) -> list[Listener]:
    if not service.port:
        return []
    usual = _listener(config, service.name, hosts, service.port, service.file)
    if service.name != "slurmd" or not _has_node_ports(config.slurm):
        return [usual]
    alike = grouped_by(hosts, lambda host: _of_node(config, short(host), usual))
    others = HostSet.of(alike.pop(usual, ()), hosts.unnamed)
    own = [evolve(listener, hosts=HostSet.of(names)) for listener, names in alike.items()]
    return [evolve(usual, hosts=others), *own] if others or not own else own


def _listener(
    config: Config, program: str, hosts: HostSet, option: str, file: str = SLURM_CONF
) -> Listener:
    given, text = config.get(option, file), config.assumed(option, file)
    return Listener(
        program=program,
        hosts=hosts,
        ports=text.strip("[]"),
        bound=port_range(text),
        option=option,
        span=given.span if given else NOWHERE,
        basis=Basis.ASSUMED if config.option(option, file) is None else Basis.CERTAIN,
    )


@lru_cache(maxsize=16)
def _has_node_ports(file: File | None) -> bool:
    return any(line.get("Port") for line in inventory(file).nodes)


def _of_node(config: Config, host: str, usual: Listener) -> Listener:
    """A line's `Port` is one for all of its nodes, or a range with one for each."""
    line = node_on(config, host)
    if not (line and (given := line.get("Port"))):
        return usual
    bound = port_range(given.text)
    if len(bound) > 1:
        at = _positions(line).get(host, len(bound))
        bound = bound[at : at + 1]
    ports, basis = given.text.strip("[]"), Basis.CERTAIN
    return evolve(usual, ports=ports, bound=bound, option="Port", span=given.span, basis=basis)


@lru_cache(maxsize=16)
def _positions(line: NodeLine) -> dict[str, int]:
    return {short(host): at for at, host in enumerate(line.hostnames)}


def database_listener(config: Config, hosts: HostSet) -> Listener:
    return _listener(config, "the database", hosts, "StoragePort", SLURMDBD_CONF)


def server_listeners(config: Config) -> Iterator[tuple[str, list[Listener]]]:
    """Each host that the files name for slurmctld or slurmdbd, with all that listens there.

    These need not be hosts whose own files were given.
    """
    controllers, accounting = controller_names(config), _accounting_names(config)
    for name in sorted(controllers | accounting):
        hosts = HostSet.of([name])
        found = listeners(config, SERVICES["slurmctld"], hosts) if name in controllers else []
        if name in accounting:
            found.append(_listener(config, "slurmdbd", hosts, "AccountingStoragePort"))
        nodes = (name, "localhost") if name in controllers else (name,)
        if node := next((each for each in nodes if node_on(config, each)), None):
            found += listeners(config, SERVICES["slurmd"], HostSet.of([node]))
        yield name, found
    server, own = (config.get(option, SLURMDBD_CONF) for option in ("StorageHost", "DbdHost"))
    if not (server and own and config.slurmdbd and config.slurmdbd.whole):
        return
    is_beside = is_loopback(server.text) or short(server.text) == short(own.text)
    if is_beside and server.text != "localhost":  # which means a socket
        hosts = HostSet.of([own.text])
        found = listeners(config, SERVICES["slurmdbd"], hosts)
        yield own.text, [*found, database_listener(config, hosts)]


def _accounting_names(config: Config) -> set[str]:
    if not uses_slurmdbd(config):
        return set()
    host, backup = storage_option(config, "Host"), config.get("AccountingStorageBackupHost")
    if is_loopback(host.text if host else config.option("AccountingStorageHost") or ""):
        return controller_names(config)
    return {short(each.text) for each in (host, backup) if each}
