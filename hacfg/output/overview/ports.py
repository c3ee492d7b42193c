"""The tables of ports that a firewall must leave open."""

import re
from collections.abc import Iterator

from attrs import evolve

from hacfg.deployment.connections import Connection, Party
from hacfg.deployment.htcondor.calls import htcondor_connections, is_brokered
from hacfg.deployment.layout import Layout
from hacfg.deployment.listener import ANY
from hacfg.deployment.slurm.calls import slurm_connections
from hacfg.model.hostset import HostSet
from hacfg.output.overview.markdown import code, section, table
from hacfg.output.overview.naming import Names


def openings_of(layout: Layout) -> list[Connection]:
    """The connections between hosts, with those that one firewall rule covers merged."""
    every = (*slurm_connections(layout), *htcondor_connections(layout))
    openings: list[Connection] = []
    for opening in filter(_crosses_the_network, every):
        at = next((at for at, wider in enumerate(openings) if _covers(wider, opening)), None)
        if at is None:
            openings.append(opening)
        elif opening.purpose not in (purpose := openings[at].purpose):
            openings[at] = evolve(openings[at], purpose=f"{purpose}; {opening.purpose}")
    return openings


def _covers(wider: Connection, other: Connection) -> bool:
    if wider.ports == ANY or (wider.ports, wider.udp) != (other.ports, other.udp):
        return False
    parties = (wider.callers, wider.servers, other.callers, other.servers)
    if any(party.is_outside for party in parties):
        return False
    one, another = wider.servers.hosts, other.servers.hosts
    same = one.parts == another.parts or one.members == another.members
    return same and not other.callers.hosts - wider.callers.hosts


def _crosses_the_network(opening: Connection) -> bool:
    callers, servers = opening.callers, opening.servers
    if not all(party.hosts or party.is_outside for party in (callers, servers)):
        return False
    is_one_host = all(len(part) < 2 for part in callers.hosts.parts) and len(callers.hosts) == 1
    is_one_host &= not callers.hosts.dynamic
    return not (is_one_host and callers.hosts.members == servers.hosts.members)


def ports_section(layout: Layout, names: Names) -> Iterator[str]:
    openings = openings_of(layout)
    rows = (
        (_name(names, each.callers), _name(names, each.servers), _ports(each), each.purpose)
        for each in openings
    )
    remarks = _remarks(layout, names, openings) if openings else ()
    bullets = "\n".join(f"- {remark}" for remark in remarks)
    return section("Ports to open", table(("from", "to", "port", "for"), rows), bullets)


def _name(names: Names, party: Party) -> str:
    title = code(party.name) if party.name else party.title
    return title if party.is_outside else names.brief(party.hosts, title)


def _ports(opening: Connection) -> str:
    is_plain = re.fullmatch(rf"[0-9]+(-[0-9]+)?|{ANY}", opening.ports)
    ports = f"**{opening.ports}**" if is_plain else code(opening.ports)
    return f"{ports}, also UDP" if opening.udp else ports


def _remarks(layout: Layout, names: Names, openings: list[Connection]) -> Iterator[str]:
    site = layout.site
    about_any = f" **{ANY}** is a port that the kernel picks: by default 32768-60999 on Linux"
    if any(facts.system.is_windows for role in site.roles for facts in site.facts_of(role.hosts)):
        about_any += ", and 49152-65535 on Windows"
    has_any = any(each.ports == ANY for each in openings)
    yield f"Ports are TCP.{about_any}." if has_any else "Ports are TCP."
    configs = (config for config in layout.deployment.htcondor if is_brokered(config))
    if brokered := HostSet.union([config.image.host_set for config in configs]):
        yield (
            f"HTCondor on {names.brief(brokered)} takes no calls from other networks: the"
            " collectors tell it whom to call (CCB). Within one network, hosts call each other."
        )
    if site.slurm:
        networks = {facts.network for facts in site.for_slurm.facts_of(site.slurm.clients)}
        for facts in site.facts_of(site.slurm.nodes):
            networks -= {facts.network, *facts.interfaces}
        for name in sorted(each.name for each in networks if each and not each.inbound):
            yield f"Nothing can call back into {code(name)}: there `sbatch` works, and `srun` not."
    if site.htcondor and site.htcondor.flock:
        yield "Storage, DNS, time and ssh need ports of their own."
    else:
        yield "Storage, DNS, time, ssh and any flocking need ports of their own."
