"""Which hosts call which, and on what port, under the configuration in effect."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from attrs import frozen

from hacfg.diagnostics import in_words
from hacfg.htcondor.config import Config
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import DEFAULT_PORT
from hacfg.model.overrides import breadth
from hacfg.output.overview.layout import Layout, flag, number, text
from hacfg.output.overview.markdown import code

ANY = "any"  # of the kernel's choosing
_HOW_TO_NARROW = ". `LOWPORT` and `HIGHPORT` narrow this"


@frozen
class Party:
    hosts: HostSet
    title: str  # for when it has too many roles to list, or lies outside the site
    is_outside: bool = False


@frozen
class Opening:
    callers: Party
    listeners: Party
    ports: str  # one, a range, or ANY
    purpose: str
    udp: bool = False  # as well as TCP


def _party(layout: Layout, *duties: str) -> Party:
    present = [layout.duties[duty] for duty in duties if duty in layout.duties]
    if len(present) == 1:
        return Party(present[0].hosts, present[0].title)
    titles = [duty.title.partition(" ")[2] if at else duty.title for at, duty in enumerate(present)]
    return Party(HostSet.union(duty.hosts for duty in present), in_words(titles))


def _some_of(party: Party, hosts: HostSet) -> Party:
    return party if breadth(hosts) == breadth(party.hosts) else Party(hosts, "")


def slurm_openings(layout: Layout) -> Iterator[Opening]:
    slurm, database, option = layout.site.slurm, layout.database, layout.slurm_option
    if not slurm:
        return
    everyone = Party(slurm.hosts, "every Slurm host")
    controllers, nodes = _party(layout, "controllers"), _party(layout, "nodes")
    users, accounting = (
        _party(layout, "logins", "controllers", "nodes"),
        _party(layout, "accounting"),
    )
    own, fetch = option("SlurmctldPort", "6817"), ", configless nodes" * slurm.configless
    backups = ", its backups" * (len(slurm.controllers) > 1)
    yield Opening(users, controllers, own, f"slurmctld: commands, slurmd{fetch}{backups}")
    for port, hosts in _node_ports(layout).items():
        purpose = "slurmd: the controller, `srun`, and nodes that pass messages on"
        yield Opening(users, _some_of(nodes, hosts), port, purpose)
    if database:
        port = option("AccountingStoragePort", "6819")
        yield Opening(everyone, accounting, port, "slurmdbd: the controller, `sacct`, `sacctmgr`")
        yield Opening(accounting, controllers, own, "slurmctld: slurmdbd calls back with changes")
    if database and database.name:
        server = Party(database.hosts, code(database.name), is_outside=not database.hosts)
        yield Opening(accounting, server, database.port, "the database")
    if slurm.nodes:
        ports = option("SrunPortRange", ANY)
        purpose = "`srun` and `salloc`, wherever they run, are called back"
        purpose += ". `SrunPortRange` narrows this" * (ports == ANY)
        yield Opening(_party(layout, "controllers", "nodes"), users, ports, purpose)
        yield Opening(nodes, nodes, ANY, "jobs on several nodes: MPI and PMI")


def _node_ports(layout: Layout) -> dict[str, HostSet]:
    """A node's own `Port` is one for its whole line, or a range with one for each node."""
    usual, nodes = layout.slurm_option("SlurmdPort", "6818"), layout.hosts("nodes")
    own: dict[str, list[str]] = defaultdict(list)
    for line in layout.cluster.nodes if layout.cluster else ():
        if port := line.get("Port"):
            own[port.text.strip("[]")] += (name for name in line.names if name in nodes)
    others = HostSet.of(name for names in own.values() for name in names)
    special = {port: HostSet.of(own[port]) for port in sorted(own)}
    return {usual: nodes - others | special.pop(usual, HostSet()) if own else nodes, **special}


def htcondor_openings(layout: Layout) -> Iterator[Opening]:
    pool = layout.site.htcondor
    if not pool:
        return
    everyone, managers = Party(pool.hosts, "every HTCondor host"), _party(layout, "managers")
    if pool.managers.foreign:
        managers = Party(HostSet(), "the other site's managers", is_outside=True)
    for name in pool.managers.foreign:
        found = re.fullmatch(r"(.*?)(?::([0-9]+))?(?:\?.*)?", name.text)
        assert found
        manager = Party(HostSet(), code(found[1]), is_outside=True)
        yield Opening(
            everyone, manager, found[2] or str(DEFAULT_PORT), "the other site's collector"
        )
    yield from _to_managers(layout, everyone)
    yield from _to_schedds(layout, everyone, managers)
    execute = _party(layout, "execute")
    callers = _party(layout, "managers", "schedds")
    yield from _to(layout, callers, execute, "STARTD", "the startd: claims, jobs, administration")
    if managers.is_outside:
        yield from _to(layout, managers, execute, "STARTD", "the startd: news of a match")
    if pool.parallel:
        hosts = execute if pool.parallel.hosts is None else _some_of(execute, pool.parallel.hosts)
        yield Opening(hosts, hosts, ANY, "parallel jobs: MPI, or whatever else they use")
    yield from _to(layout, everyone, _party(layout, "credd"), "CREDD", "the credd")


def _to_managers(layout: Layout, everyone: Party) -> Iterator[Opening]:
    managers, schedds = _party(layout, "managers"), _party(layout, "schedds")
    configs = layout.htcondor_on(managers.hosts)
    behind_one_port = all(_shares_port(config, "NEGOTIATOR") for config in configs)
    uses = ["the collectors" if len(managers.hosts) > 1 else "the collector"]
    uses += ["CCB"] * any(config.get("CCB_ADDRESS") for config in layout.configs.htcondor)
    uses += ["the negotiator"] * behind_one_port
    uses += ["the election, replication"] * (len(managers.hosts) > 1)
    udp = any(
        not flag(config, "UPDATE_COLLECTOR_WITH_TCP", "STARTD", default=True)
        for config in layout.configs.htcondor
    )
    for (port, _), hosts in _by_port(layout, managers.hosts, _collector_port).items():
        yield Opening(everyone, _some_of(managers, hosts), port, ", ".join(uses), udp)
    if not behind_one_port:
        yield from _to(layout, schedds, managers, "NEGOTIATOR", "the negotiator")


def _to_schedds(layout: Layout, everyone: Party, managers: Party) -> Iterator[Opening]:
    schedds = _party(layout, "schedds")
    yield from _to(layout, everyone, schedds, "SCHEDD", "the schedd: commands, matches, claims")
    if managers.is_outside:
        yield from _to(layout, managers, schedds, "SCHEDD", "the schedd: negotiation")
    apart = [c for c in layout.htcondor_on(schedds.hosts) if not _shares_port(c, "SCHEDD")]
    hosts = HostSet.union(config.image.host_set for config in apart)
    callers, purpose = _party(layout, "managers", "execute"), "each job's shadow"
    yield from _to(layout, callers, _some_of(schedds, hosts), "SHADOW", purpose)
    for queue in layout.queues:
        # The address of that port lies in the shared spool, so a standby takes it for its own.
        for (ports, _), some in _by_port(layout, queue.hosts & hosts, _free_port).items():
            purpose = "root's commands on a standby, which use the schedd's second port"
            purpose += _HOW_TO_NARROW * (ports == ANY)
            yield Opening(Party(queue.hosts, ""), Party(some, ""), ports, purpose)


def _to(
    layout: Layout, callers: Party, listeners: Party, daemon: str, purpose: str
) -> Iterator[Opening]:
    by_port = _by_port(layout, listeners.hosts, lambda config: _command_port(config, daemon))
    for (ports, udp), hosts in by_port.items():
        advice = _HOW_TO_NARROW * (ports == ANY)
        yield Opening(callers, _some_of(listeners, hosts), ports, purpose + advice, udp)


def _by_port(
    layout: Layout, hosts: HostSet, port_of: Callable[[Config], tuple[str, bool]]
) -> dict[tuple[str, bool], HostSet]:
    """Hosts that are reached through CCB take no calls."""
    found, configs = defaultdict(list), layout.htcondor_on(hosts)
    for config in configs:
        if not config.get("CCB_ADDRESS"):
            found[port_of(config)].append(config.image.host_set)
    if [len(some) for some in found.values()] == [len(configs)]:
        return dict.fromkeys(found, hosts)
    return {port: hosts & HostSet.union(found[port]) for port in sorted(found)}


def _shares_port(config: Config, daemon: str) -> bool:
    usual = flag(config, "USE_SHARED_PORT", daemon, default=False)
    return flag(config, f"{daemon}_USE_SHARED_PORT", daemon, default=usual)


def _command_port(config: Config, daemon: str) -> tuple[str, bool]:
    """With whether it takes UDP too, which the shared port does not."""
    if _shares_port(config, daemon):
        return _port(config, "SHARED_PORT_PORT"), False
    own = re.search(r"(?:^|\s)-p(?:ort)?\s+([0-9]+)", text(config, f"{daemon}_ARGS"))
    udp = flag(config, "WANT_UDP_COMMAND_SOCKET", daemon, default=True)
    return own[1] if own else _range(config, daemon), udp


def _collector_port(config: Config) -> tuple[str, bool]:
    behind = _shares_port(config, "COLLECTOR")
    return _port(config, "SHARED_PORT_PORT" if behind else "COLLECTOR_PORT"), False


def _free_port(config: Config) -> tuple[str, bool]:
    return _range(config, "SCHEDD"), False


def _port(config: Config, name: str) -> str:
    port = number(config, name)
    return text(config, name) if port is None else str(port or ANY)


def _range(config: Config, daemon: str) -> str:
    for prefix in ("IN_", ""):
        low, high = (number(config, f"{prefix}{end}PORT", daemon) for end in ("LOW", "HIGH"))
        if low and high:
            return f"{low}-{high}"
    return ANY
