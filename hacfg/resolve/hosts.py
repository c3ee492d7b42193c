"""Roles and their hosts, and the facts that each inherits: site, role, `hosts`, then `on`."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby, repeat
from typing import NewType

import attrs
from attrs import frozen

from hacfg.diagnostics import Code, Label, Report, Source, Span, error, limits, plural
from hacfg.model.declaration import Declaration, Domain, Name, NameRange, label, members
from hacfg.model.failover import DEFAULT_FAILOVER
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import HostSet, Member, Unnamed
from hacfg.model.overrides import Override, breadth, conflicts
from hacfg.model.runs import grouped_by
from hacfg.model.site import InterfaceAddresses, Role
from hacfg.model.systems import System
from hacfg.model.topology import Facts, Hardware, Mailbox, Network
from hacfg.model.units import Seconds
from hacfg.model.version import Version
from hacfg.resolve.names import Namespace, evaluate
from hacfg.syntax.tree import Cell, Chain, Column, Value

FACTS = tuple(attrs.fields_dict(Facts))

Addresses = NewType("Addresses", NameRange)


def without_prefix(text: str) -> str:
    """An inventory gives an address with the length of its subnet's prefix."""
    return (
        found[1]
        if (found := re.fullmatch(r"([0-9a-fA-F]*[:.][0-9a-fA-F:.]+)/[0-9]{1,3}", text))
        else text
    )


class _SpansByHost(dict[str, Span]):
    def __getitem__(self, host: str) -> Span:
        return super().__getitem__(host).of_host(host)


def range_reader(expand: Callable[[Value], list[str]], noun: str) -> Callable[[Value], NameRange]:
    """For the hosts of a site, or for its addresses. It counts them over all lines."""
    total = limits.Budget(
        limits.HOSTS, f"the site has more than {{}} {noun}", "check the ranges, or split the site"
    )

    def read(value: Value) -> NameRange:
        if isinstance(value, Column):
            names = value.texts
        elif isinstance(value, Cell):
            names = expand(Cell(without_prefix(value.text), value.span))
        elif isinstance(value, Chain):  # n[01-40] - n13
            names = list(evaluate(value, lambda term: HostSet.of(expand(term))))
        else:
            names = expand(value)
        total.spend(len(names), value.span)
        return NameRange(names, value.span)

    return read


@frozen(kw_only=True, eq=False)
class Interface(Declaration):
    network: Network | None = label(None, "ib")
    address: tuple[Addresses, ...] = ()


@frozen(kw_only=True, eq=False)
class FactsBlock(Declaration):
    os: System | None = None
    hardware: Hardware | None = None
    network: Network | None = None
    image: bool = False
    switch: Name | None = None
    features: tuple[Name, ...] = ()
    domain: Domain | None = None
    htcondor_version: Version | None = None
    slurm_version: Version | None = None
    munge_version: Version | None = None
    address: tuple[Addresses, ...] = ()
    interfaces: tuple[Interface, ...] = members(interface=Interface)

    @property
    def networks(self) -> list[Network]:
        return [each.network for each in self.interfaces if each.network]

    @property
    def stated_facts(self) -> object:
        settings = [(key, getattr(self, key)) for key in self.at.settings if key in FACTS]
        return self.at.appended, *settings, *self.networks

    def over(self, facts: Facts, keys: Container[str] = FACTS) -> Facts:
        changes = {key: getattr(self, key) for key in self.at.settings if key in keys}
        if "features" in changes:
            inherited = facts.features if "features" in self.at.appended else ()
            changes["features"] = tuple(sorted({*inherited, *self.features}))
        if self.interfaces and "interfaces" in keys:
            networks = {*facts.interfaces, *self.networks}
            changes["interfaces"] = tuple(sorted(networks, key=lambda network: network.name))
        return attrs.evolve(facts, **changes) if changes else facts


@frozen(kw_only=True, eq=False)
class SiteBlock(FactsBlock):
    name: Name = label(Name(""), "hpc")
    admin: Mailbox | None = None
    failover: Seconds = Seconds(DEFAULT_FAILOVER)


@frozen(kw_only=True, eq=False)
class HostsBlock(FactsBlock):
    hosts: tuple[NameRange, ...] = label((), "node[01-16]")


@frozen(kw_only=True, eq=False)
class RoleBlock(FactsBlock):
    name: Name = label(Name(""), "compute")
    dynamic: bool = False
    lines: tuple[HostsBlock, ...] = members(hosts=HostsBlock)


@frozen(kw_only=True, eq=False)
class OnBlock(FactsBlock):
    hosts: HostSet = label(HostSet(), "node01")


class Hosts:
    """The table of facts and addresses, filled one layer at a time."""

    def __init__(
        self, site: SiteBlock, facts: dict[Member, Facts], names: Namespace, report: Report
    ) -> None:
        self.facts, self._names, self._report = facts, names, report
        self._site, self._site_facts = site, site.over(Facts())
        self._shared = cache(lambda facts: facts)  # so that comparing like hosts is quick
        self.addresses: dict[str, str] = {}
        self.address_spans = _SpansByHost()
        self.interfaces: dict[Network, InterfaceAddresses] = {}
        self._refuse_address(site)

    def add_role(self, block: RoleBlock) -> Role:
        self._refuse_address(block)
        unnamed = Unnamed(block.name, block.dynamic)
        inherited = self.facts[unnamed] = block.over(self._site_facts)
        hosts: list[str] = []
        facts_by_statement: dict[object, Facts] = {}  # thousands of lines may say the same
        for tables, lines in groupby(block.lines, _tables_of):
            declared: list[str] = []
            for line in lines:
                if (stated := line.stated_facts) not in facts_by_statement:
                    facts_by_statement[stated] = self._shared(line.over(inherited))
                declared += self._add_line(line, facts_by_statement[stated])
            hosts += natural_order(declared) if tables else declared
        self._note_bare(self._site, [unnamed])
        self._note_bare(block, [unnamed])
        return Role(block.name, HostSet(tuple(hosts), frozenset([unnamed])), unnamed, block.at.head)

    def _add_line(self, line: HostsBlock, facts: Facts) -> list[str]:
        self._names.complete &= bool(line.hosts)
        hosts: list[str] = []
        for part in line.hosts:
            fresh = self._names.declare_hosts(part.names, part.span)
            self.facts.update(zip(fresh, repeat(facts)))
            hosts += fresh
        if "address" in line.at or line.interfaces:
            self._take_addresses(line, [name for part in line.hosts for name in part.names])
            self._note_bare(line, hosts)
        return hosts

    def apply(self, blocks: Sequence[OnBlock], keys: Sequence[str]) -> None:
        """Lays these keys of the `on` blocks over the table, the narrowest block last."""
        overrides = (
            Override(key, block.hosts, block.at[key])
            for block in blocks
            for key in keys
            if key in block.at and key not in block.at.appended
        )
        self._report.extend(conflicts(overrides))
        if "address" in keys:
            self._report.extend(conflicts(_interface_addresses(blocks)))
        for block in sorted(blocks, key=lambda block: breadth(block.hosts), reverse=True):
            hosts = (*block.hosts, *block.hosts.unnamed)
            for facts, alike in grouped_by(hosts, self.facts.__getitem__).items():
                updated = block.over(facts, [key for key in keys if key in FACTS])
                self.facts.update(dict.fromkeys(alike, self._shared(updated)))
            if "address" in keys and ("address" in block.at or block.interfaces):
                self._take_addresses(block, list(block.hosts))
                self._note_bare(block, hosts)

    def by_hardware(self) -> Mapping[Hardware | None, HostSet]:
        groups: dict[Hardware | None, list[Member]] = {}
        for facts, run in groupby(self.facts, partial(next, iter(self.facts.values()))):
            groups.setdefault(facts.hardware, []).extend(run)
        return {hardware: HostSet.of_distinct(hosts) for hardware, hosts in groups.items()}

    def _take_addresses(self, block: FactsBlock, hosts: Sequence[str]) -> None:
        own = InterfaceAddresses(self.addresses, self.address_spans)
        self._enter(own, block, hosts, block.at.head)
        for interface in block.interfaces:
            if network := interface.network:
                self._enter(self._table_of(network), interface, hosts, block.at.head)

    def _note_bare(self, block: FactsBlock, hosts: Iterable[Member]) -> None:
        """Where an interface with no address was given."""
        for interface in block.interfaces:
            if interface.network and not interface.address:
                self._table_of(interface.network).bare.update(zip(hosts, repeat(interface.at.head)))

    def _table_of(self, network: Network) -> InterfaceAddresses:
        return self.interfaces.setdefault(network, InterfaceAddresses(spans=_SpansByHost()))

    def _enter(
        self,
        table: InterfaceAddresses,
        block: FactsBlock | Interface,
        hosts: Sequence[str],
        head: Span,
    ) -> None:
        addresses = [address for part in block.address for address in part.names]
        if len(addresses) == len(hosts):
            table.addresses.update(zip(hosts, addresses, strict=True))
            table.spans.update(dict.fromkeys(hosts, block.at["address"]))
        elif addresses and hosts:
            self._report.add(
                error(
                    Code.COUNT_MISMATCH,
                    f"{plural(len(addresses), 'address')} for {plural(len(hosts), 'host')}",
                    block.at["address"],
                    plural(len(addresses), "address"),
                    related=(Label(head, plural(len(hosts), "host")),),
                    help="give one for each host, in order, such as `10.0.0.[11-14]`",
                )
            )
        elif "address" in block.at:  # unset
            for host in hosts:
                table.addresses.pop(host, None)

    def _refuse_address(self, block: FactsBlock) -> None:
        for at in (block.at, *(interface.at for interface in block.interfaces)):
            if "address" in at:
                message, fix = "`address` is never inherited", "move it into the `hosts` block"
                self._report.add(error(Code.UNKNOWN_FIELD, message, at["address"], help=fix))


def _tables_of(line: HostsBlock) -> list[Source]:
    return [cell.source for cell in line.at.head.sources if cell.row]


def _interface_addresses(blocks: Iterable[OnBlock]) -> Iterator[Override]:
    for block in blocks:
        for each in block.interfaces:
            if each.network and "address" in each.at:
                yield Override(f"interface {each.network.name}", block.hosts, each.at["address"])
