"""The `slurm` block."""

from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from attrs import frozen

from hacfg.model.declaration import (
    Account,
    DbdServers,
    Declaration,
    Name,
    NameRange,
    Option,
    Port,
    PosixPath,
    Servers,
    Verbatim,
    host_set,
    label,
    member,
    members,
    required,
)
from hacfg.model.hostset import HostSet
from hacfg.model.topology import Network
from hacfg.model.version import UNKNOWN_VERSION, Version


class SlurmAuth(Enum):
    MUNGE = "munge"
    SLURM = "slurm"


@frozen(kw_only=True, eq=False)
class Partition(Declaration):
    extendable = True

    name: Name = label(Name(""), "batch")
    nodes: HostSet | None = None  # without nodes it is only a template
    options: tuple[Option, ...] = members(options=True)


@frozen(kw_only=True, eq=False)
class Accounting(Declaration):
    hosts: DbdServers = required(DbdServers(Servers(HostSet())), "db1")
    password_file: PosixPath | None = None
    options: tuple[Option, ...] = members(options=True)

    @property
    def own(self) -> HostSet:
        """The hosts on which this site runs slurmdbd."""
        return self.hosts.hosts


@frozen(kw_only=True, eq=False)
class Qos(Declaration):
    name: Name = label(Name(""), "short")
    options: tuple[Option, ...] = members(options=True)


@frozen(kw_only=True, eq=False)
class SlurmAccount(Declaration):
    name: Name = label(Name(""), "physics")
    parent: Name = Name("root")
    options: tuple[Option, ...] = members(options=True)


@frozen(kw_only=True, eq=False)
class Rest(Declaration):
    hosts: HostSet = required(HostSet(), "login1")
    port: Port = Port(6820)


@frozen(kw_only=True, eq=False)
class Switch(Declaration):
    name: Name = label(Name(""), "spine")
    switches: tuple[NameRange, ...] = required((), "[east, west]")

    @property
    def children(self) -> list[str]:
        return [name for part in self.switches for name in part.names]


@frozen(kw_only=True, eq=False)
class NodeBlock(Declaration):
    name: Name = label(Name(""), "rack1")
    nodes: HostSet = required(HostSet(), "node[01-18]")


# A block whose options are one of Slurm's files, such as cgroup.conf.
@frozen(kw_only=True, eq=False)
class OptionFile(Declaration):
    options: tuple[Option, ...] = members(options=True)


@frozen(kw_only=True, eq=False)
class SlurmOn(Declaration):
    hosts: HostSet = label(HostSet(), "compute")
    options: tuple[Option, ...] = members(options=True)


@frozen(kw_only=True, eq=False)
class Slurm(Declaration):
    version: Version = required(UNKNOWN_VERSION, '"24.11"')
    controllers: HostSet = required(HostSet(), "master")
    state: PosixPath | None = None
    nodes: HostSet = host_set()
    clients: HostSet = host_set()
    network: Network | None = None
    auth: SlurmAuth = SlurmAuth.MUNGE
    configless: bool = False
    run_as: Account = Account("slurm")
    partitions: tuple[Partition, ...] = members(partition=Partition)
    accounting: Accounting | None = member(accounting=Accounting)
    qos: tuple[Qos, ...] = members(qos=Qos)
    accounts: tuple[SlurmAccount, ...] = members(account=SlurmAccount)
    rest: Rest | None = member(rest=Rest)
    switches: tuple[Switch, ...] = members(switch=Switch)
    blocks: tuple[NodeBlock, ...] = members(block=NodeBlock)
    cgroup: OptionFile | None = member(cgroup=OptionFile)
    job_container: OptionFile | None = member(job_container=OptionFile)
    acct_gather: OptionFile | None = member(acct_gather=OptionFile)
    oci: OptionFile | None = member(oci=OptionFile)
    mpi: OptionFile | None = member(mpi=OptionFile)
    overrides: tuple[SlurmOn, ...] = members(on=SlurmOn)
    verbatim: tuple[Verbatim, ...] = members(verbatim=Verbatim)
    options: tuple[Option, ...] = members(options=True)

    def duties(self) -> Iterator[tuple[str, HostSet]]:
        yield "controller", self.controllers
        if self.accounting:
            yield "accounting", self.accounting.own
        yield "node", self.nodes
        yield "slurm-client", self.clients
        if self.rest:
            yield "rest", self.rest.hosts

    def option_file(self, block: str) -> OptionFile | None:
        given: OptionFile | None = getattr(self, block)
        return given

    @cached_property
    def hosts(self) -> HostSet:
        return HostSet.union(hosts for _, hosts in self.duties())
