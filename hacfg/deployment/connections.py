"""Who calls which listener, and why."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.deployment.layout import Layout
from hacfg.deployment.listener import Listener
from hacfg.diagnostics import in_words
from hacfg.model.hostset import HostSet
from hacfg.model.overrides import breadth
from hacfg.model.runs import grouped_by


@frozen
class Party:
    hosts: HostSet
    title: str = ""  # for when it has too many roles to list, or lies outside the site
    is_outside: bool = False
    name: str = ""  # of one host outside the site


@frozen
class Connection:
    callers: Party
    servers: Party
    ports: str  # as a listener has them
    purpose: str
    udp: bool = False  # as well as TCP


def party_of(layout: Layout, *duties: str) -> Party:
    present = [layout.duties[duty] for duty in duties if duty in layout.duties]
    titles = [duty.title.partition(" ")[2] if at else duty.title for at, duty in enumerate(present)]
    return Party(HostSet.union(duty.hosts for duty in present), in_words(titles))


def some_of(party: Party, hosts: HostSet) -> Party:
    return party if breadth(hosts) == breadth(party.hosts) else Party(hosts)


def calls_to(
    callers: Party, servers: Party, listeners: Iterable[Listener], purpose: str, *, all_listen: bool
) -> Iterator[Connection]:
    """One for each distinct port. `all_listen` says that every server has one of the listeners."""
    alike = grouped_by(listeners, lambda listener: (listener.ports, listener.udp))
    for ports, udp in sorted(alike):
        hosts = servers.hosts
        if len(alike) > 1 or not all_listen:
            hosts &= HostSet.union(listener.hosts for listener in alike[ports, udp])
        yield Connection(callers, some_of(servers, hosts), ports, purpose, udp)
