"""Roles and their hosts, and the facts that each inherits: site, role, `hosts`, then `on`."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache, partial
from itertools import groupby, repeat
from typing import NewType

import attrs
from attrs import frozen

from hacfg.diagnostics import Code, Label, Report, Span, error, limits, plural
from hacfg.model.declaration import Declaration, Domain, Name, NameRange, label, members
from hacfg.model.failover import DEFAULT_FAILOVER
from hacfg.model.hostset import HostSet, Member, Unnamed
from hacfg.model.overrides import Override, breadth, conflicts
from hacfg.model.runs import grouped_by
from hacfg.model.site import InterfaceAddresses, Role
from hacfg.model.systems import System
from hacfg.model.topology import Facts, Hardware, Mailbox, Network
from hacfg.model.units import Seconds
from hacfg.model.version import Version
from hacfg.resolve.names import Namespace, evaluate
from hacfg.syntax.tree import Chain, Value

FACTS = tuple(attrs.fields_dict(Facts))

Addresses = NewType("Addresses", NameRange)


def range_reader(expand: Callable[[Value], list[str]], noun: str) -> Callable[[Value], NameRange]:
    """For the hosts of a site, or for its addresses. It counts them over all lines."""
    total = limits.Budget(
        limits.HOSTS, f"the site has more than {{}} {noun}", "check the ranges, or split the site"
    )

    def read(value: Value) -> NameRange:
        if isinstance(value, Chain):  # n[01-40] - n13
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
        self._site_facts = site.over(Facts())
        self._shared = cache(lambda facts: facts)  # so that comparing like hosts is quick
        self.addresses: dict[str, str] = {}
        self.address_spans: dict[str, Span] = {}
        self.interfaces: dict[Network, InterfaceAddresses] = {}
        self._refuse_address(site)

    def add_role(self, block: RoleBlock) -> Role:
        self._refuse_address(block)
        unnamed = Unnamed(block.name, block.dynamic)
        inherited = self.facts[unnamed] = block.over(self._site_facts)
        hosts: list[str] = []
        facts_by_statement: dict[object, Facts] = {}  # thousands of lines may say the same
        for line in block.lines:
            self._names.complete &= bool(line.hosts)
            if (stated := line.stated_facts) not in facts_by_statement:
                facts_by_statement[stated] = self._shared(line.over(inherited))
            for part in line.hosts:
                fresh = self._names.declare_hosts(part.names, part.span)
                self.facts.update(zip(fresh, repeat(facts_by_statement[stated])))
                hosts += fresh
            if "address" in line.at or line.interfaces:
                self._take_addresses(line, [name for part in line.hosts for name in part.names])
        return Role(block.name, HostSet(tuple(hosts), frozenset([unnamed])), unnamed, block.at.head)

    def apply(self, blocks: Sequence[OnBlock], keys: Sequence[str]) -> None:
        """Lays these keys of the `on` blocks over the table, the narrowest block last."""
        overrides = (
            Override(key, block.hosts, block.at[key])
            for block in blocks
            for key in keys
            if key in block.at and key not in block.at.appended
        )
        self._report.extend(conflicts(overrides))
        for block in sorted(blocks, key=lambda block: breadth(block.hosts), reverse=True):
            hosts = (*block.hosts, *block.hosts.unnamed)
            for facts, alike in grouped_by(hosts, self.facts.__getitem__).items():
                updated = block.over(facts, [key for key in keys if key in FACTS])
                self.facts.update(dict.fromkeys(alike, self._shared(updated)))
            if "address" in keys and ("address" in block.at or block.interfaces):
                self._take_addresses(block, list(block.hosts))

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
                table = self.interfaces.setdefault(network, InterfaceAddresses())
                self._enter(table, interface, hosts, block.at.head)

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
