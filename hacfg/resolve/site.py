"""Puts the top-level blocks together, in the order in which they depend on each other."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import pairwise
from typing import TypeVar

from hacfg.diagnostics import (
    Code,
    DiagnosticError,
    Report,
    Source,
    closest,
    did_you_mean,
    error,
    in_words,
)
from hacfg.model.declaration import (
    DbdServers,
    Declaration,
    Name,
    NameRange,
    Servers,
)
from hacfg.model.hostset import HostSet, Member
from hacfg.model.htcondor import HTCondor
from hacfg.model.munge import MUNGE_FIELDS, Munge
from hacfg.model.overrides import Override, conflicts
from hacfg.model.scalars import text_of
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.model.topology import Allow, Facts, File, Hardware, Network, SecretFile, Storage, User
from hacfg.resolve import hooks, servers
from hacfg.resolve.blocks import merged, name_of, unique
from hacfg.resolve.companions import Companions
from hacfg.resolve.constants import Constants
from hacfg.resolve.devices import repeated_devices
from hacfg.resolve.expansion import LimitedReport, written_out
from hacfg.resolve.groups import Group, Groups
from hacfg.resolve.hosts import FACTS, Addresses, Hosts, OnBlock, RoleBlock, SiteBlock, range_reader
from hacfg.resolve.names import Namespace
from hacfg.resolve.sandbox import ReadSandbox
from hacfg.resolve.secret_companions import without_secrets
from hacfg.resolve.structure import Structurer
from hacfg.syntax.tree import Assign, Block, Statement, Value

T = TypeVar("T")


TOP_LEVEL: Mapping[str, type[Declaration]] = {
    "site": SiteBlock,
    "role": RoleBlock,
    "on": OnBlock,
    "hardware": Hardware,
    "group": Group,
    "network": Network,
    "storage": Storage,
    "user": User,
    "file": File,
    "secret": SecretFile,
    "allow": Allow,
    "htcondor": HTCondor,
    "slurm": Slurm,
    "munge": Munge,
}


def resolve(source: Source, report: Report) -> Site | None:
    """The site, or None if a file of it could not be read.

    If the report has errors, the site has placeholders, and serves only to find more errors.
    Raises OverLimit.
    """
    findings = LimitedReport()
    constants = Constants(findings)
    try:
        if (statements := written_out(source, constants, TOP_LEVEL, findings)) is None:
            return None
        return _Resolver(source, statements, constants, findings).site()
    finally:
        report.extend(findings)


class _Resolver:
    def __init__(
        self, source: Source, statements: Iterable[Statement], constants: Constants, report: Report
    ) -> None:
        self._report, self._constants, self._sandbox = report, constants, ReadSandbox.of(source)
        self._source = source
        self._blocks = _by_keyword(statements, report)
        facts: dict[Member, Facts] = {}
        self._names = Namespace(facts, report)
        self._read = Structurer(report, self._names.ranked)
        self._read.register(NameRange, range_reader(hooks.host_names, "hosts"))
        self._read.register(Addresses, range_reader(hooks.addresses, "addresses"))
        self._read.register(HostSet, self._names.host_set)
        self._read.register(Servers, partial(servers.managers, self._names))
        self._read.register(DbdServers, partial(servers.accounting_hosts, self._names))

        self._hardware = self._read.all(self._blocks["hardware"], Hardware)
        report.extend(repeated_devices(self._blocks["hardware"], self._read))
        networks = self._read.all(self._blocks["network"], Network)
        by_name = {hardware.name: hardware for hardware in self._hardware}
        self._read.register(Hardware, partial(_find, "hardware", by_name))
        self._read.register(Network, partial(_find, "network", {n.name: n for n in networks}))

        self._head = self._read.only(self._blocks["site"], SiteBlock) or _no_site(source, report)
        self._hosts = Hosts(self._head, facts, self._names, report)
        roles = self._read.all(merged(self._blocks["role"]), RoleBlock)
        self._roles = tuple(map(self._hosts.add_role, roles))

    def site(self) -> Site:
        self._declare_names()
        self._hosts_by_hardware  # noqa: B018 - `on` blocks that change hardware come first
        self._names.settle()
        other_facts = [key for key in (*FACTS, "address") if key != "hardware"]
        self._hosts.apply(self._read.all(self._blocks["on"], OnBlock), other_facts)
        read, blocks = self._read, self._blocks
        files = list(Companions(self._sandbox, self._report).of(blocks["file"], read))
        return Site(
            name=self._head.name,
            at=self._head.at,
            domain=self._head.domain,
            admin=self._head.admin,
            failover=self._head.failover,
            roles=self._roles,
            facts=self._hosts.facts,
            addresses=self._hosts.addresses,
            address_spans=self._hosts.address_spans,
            interfaces=self._hosts.interfaces,
            named_sets=self._names.sets,
            hardware=self._hardware,
            storage=read.all(blocks["storage"], Storage),
            users={user.name: user for user in read.all(blocks["user"], User)},
            companions=tuple(without_secrets(files, self._source, self._report)),
            secrets=read.all(blocks["secret"], SecretFile),
            allows=read.all(blocks["allow"], Allow),
            htcondor=read.only(merged(blocks["htcondor"]), HTCondor),
            slurm=read.only(merged(blocks["slurm"]), Slurm),
            munge=self._munge(),
        )

    def _declare_names(self) -> None:
        declare = self._names.declare
        for role in self._roles:
            declare("role", role.name, role.span, partial(HostSet.union, [role.hosts]))
        for each in self._hardware:
            declare("hardware type", each.name, each.at.head, partial(self._having, each))
        groups = Groups(self._hosts.facts, self._blocks["on"], self._read, self._report)
        for block in unique(self._blocks["group"], self._report):
            declare("group", name_of(block) or "", block.head, partial(groups.hosts_of, block))
        for name, let in self._constants.declared.items():
            declare("constant", name, let.key.span)

    def _having(self, hardware: Hardware) -> HostSet:
        return self._hosts_by_hardware.get(hardware, HostSet())

    @cached_property
    def _hosts_by_hardware(self) -> Mapping[Hardware | None, HostSet]:
        blocks = [block for block in self._blocks["on"] if _sets(block, "hardware")]
        self._hosts.apply(self._read.all(blocks, OnBlock), ["hardware"])
        return self._hosts.by_hardware()

    def _munge(self) -> Munge:
        munge = self._read.only(merged(self._blocks["munge"]), Munge) or Munge()
        overrides = (
            Override(key, block.hosts, block.at[key])
            for block in munge.overrides
            for key in MUNGE_FIELDS
            if key in block.at
        )
        self._report.extend(conflicts(overrides))
        return munge


def _by_keyword(statements: Iterable[Statement], report: Report) -> dict[str, list[Block]]:
    blocks: dict[str, list[Block]] = defaultdict(list)
    for before, statement in pairwise((None, *statements)):
        assert isinstance(statement, Assign | Block)
        key = statement.key
        if _is_option(statement):
            if _is_option(before):  # a pasted file is one mistake
                continue
            message = f"the option `{key.text}` is set outside any block"
            fix = "move options into `slurm { … }` or `htcondor { … }`; "
            fix += "`hacfg import` turns whole native files into a site"
        elif isinstance(statement, Assign):
            message = f"`{key.text}` is set outside any block"
            fix = f"move it into its block, or write `let {key.text} = …` for a constant"
        elif key.text in TOP_LEVEL:
            blocks[key.text].append(statement)
            continue
        else:
            message = f"there is no top-level block `{key.text}`"
            fix = f"a site is made of {in_words(TOP_LEVEL)}"
            if meant := closest(key.text, TOP_LEVEL):
                fix = f"did you mean `{meant}`?"
                blocks[meant].append(statement)
        report.add(error(Code.UNKNOWN_FIELD, message, key.span, help=fix))
    return blocks


def _is_option(statement: Statement | None) -> bool:
    return isinstance(statement, Assign) and statement.is_option


def _no_site(source: Source, report: Report) -> SiteBlock:
    fix = "start with `site NAME { domain = …, os = … }`"
    report.add(error(Code.MISSING_FIELD, "there is no `site` block", source.span(0, 0), help=fix))
    return SiteBlock()


def _sets(block: Block, key: str) -> bool:
    return any(isinstance(each, Assign) and each.key.text == key for each in block.body)


def _find(kind: str, declared: Mapping[Name, T], value: Value) -> T:
    # A network may share its name with a constant, which then has been put in its place.
    is_written = value.span.text in declared and not value.span.sources
    name = value.span.text if is_written else text_of(value, f"a {kind}'s name")
    if name not in declared:
        fix = did_you_mean(name, declared, f"declare `{kind} {name} {{ … }}`")
        message = f"no {kind} is named `{name}`"
        raise DiagnosticError(error(Code.UNKNOWN_NAME, message, value.span, help=fix))
    return declared[Name(name)]
