"""The `htcondor` block."""

from collections.abc import Iterator
from functools import cached_property
from typing import NewType

from attrs import frozen

from hacfg.diagnostics import NOWHERE, Span
from hacfg.model.declaration import (
    Account,
    AnyPath,
    Declaration,
    Few,
    Identity,
    Name,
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
from hacfg.syntax.tree import Text, Word

HOST_BASED = "host_based"
DEFAULT_PORT = 9618
QUEUE_PORT = 9619  # where the schedd of a queue that fails over listens
_TOKENS = {"idtokens", "idtoken", "tokens", "token"}


@frozen(kw_only=True, eq=False)
class Queue(Declaration):
    name: Name = label(Name(""), "main")
    hosts: HostSet = required(HostSet(), "master")
    spool: AnyPath = required(AnyPath("/"), '"/shared/condor/spool"')
    clients: HostSet = host_set()
    auth_dir: PosixPath | None = None

    @property
    def fails_over(self) -> bool:
        return len(self.hosts) > 1


@frozen(kw_only=True, eq=False)
class Parallel(Declaration):
    scheduler: Word = required(Word("", NOWHERE), "main")
    hosts: HostSet | None = None  # by default, every execute host


@frozen
class RemoteHost:
    """A host of another pool."""

    text: str  # as HTCondor takes it, with any port
    host: str  # in lower case, and an IPv6 address without its brackets
    port: int | None
    span: Span


@frozen
class RemoteHosts:
    """What one name or range stands for."""

    each: tuple[RemoteHost, ...]


RemoteManagers = NewType("RemoteManagers", RemoteHosts)  # which may have a port


@frozen(kw_only=True, eq=False)
class Flock(Declaration):
    to: tuple[RemoteManagers, ...] = ()
    from_: tuple[RemoteHosts, ...] = ()
    hosts: HostSet | None = None  # by default, every host with a schedd

    @cached_property
    def managers(self) -> list[RemoteHost]:
        return _distinct(self.to)

    @cached_property
    def submit_hosts(self) -> list[RemoteHost]:
        return _distinct(self.from_)


def _distinct(items: tuple[RemoteHosts, ...]) -> list[RemoteHost]:
    return list({host.text.lower(): host for item in items for host in item.each}.values())


@frozen(kw_only=True, eq=False)
class Use(Declaration):
    metaknob: Text = label(Text("", NOWHERE), '"POLICY:Always_Run_Jobs"')


@frozen(kw_only=True, eq=False)
class HTCondorOn(Declaration):
    hosts: HostSet = label(HostSet(), "compute")
    statements: tuple[Option | Use | Verbatim, ...] = members(
        options=True, defines=True, use=Use, verbatim=Verbatim
    )


@frozen(kw_only=True, eq=False)
class HTCondor(Declaration):
    version: Version = required(UNKNOWN_VERSION, '"24.0"')
    managers: Servers = required(Servers(HostSet()), "master")
    execute: HostSet = host_set()
    submit: HostSet = host_set()
    clients: HostSet = host_set()
    network: Network | None = None
    collectors: Few = Few(0)
    auth: tuple[Word, ...] = (Word("fs", NOWHERE), Word("idtokens", NOWHERE))
    run_as: Account = Account("condor")
    admins: tuple[Identity, ...] = ()
    port: Port = Port(DEFAULT_PORT)
    queues: tuple[Queue, ...] = members(queue=Queue)
    parallel: Parallel | None = member(parallel=Parallel)
    flock: Flock | None = member(flock=Flock)
    statements: tuple[Option | Use | Verbatim | HTCondorOn, ...] = members(
        options=True, defines=True, use=Use, verbatim=Verbatim, on=HTCondorOn
    )

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method.text.lower() for method in self.auth))

    @property
    def host_based(self) -> bool:
        return HOST_BASED in self.methods

    @property
    def uses_tokens(self) -> bool:
        return not _TOKENS.isdisjoint(self.methods)

    @property
    def issues_tokens(self) -> bool:
        """Whether its daemons' tokens are the site's own, and not another site's."""
        return self.uses_tokens and not self.managers.foreign

    @property
    def daemon_methods(self) -> list[str]:
        """Where daemons have tokens, FS_REMOTE is for users only."""
        return [each for each in self.methods if each != "fs_remote" or not self.uses_tokens]

    @property
    def elects_negotiator(self) -> bool:
        return len(self.managers.hosts) > 1

    @cached_property
    def schedds(self) -> HostSet:
        return HostSet.union([self.submit, *(queue.hosts for queue in self.queues)])

    @cached_property
    def daemon_hosts(self) -> HostSet:
        return HostSet.union([self.managers.hosts, self.schedds, self.execute])

    @cached_property
    def flocking_hosts(self) -> HostSet:
        """Those whose schedds send jobs to other pools."""
        if not (self.flock and self.flock.to):
            return HostSet()
        return self.schedds if self.flock.hosts is None else self.schedds & self.flock.hosts

    def flattened(self) -> Iterator[tuple[HTCondorOn | None, Option | Use | Verbatim]]:
        """Each statement, with the `on` block that it stands in."""
        for statement in self.statements:
            if isinstance(statement, HTCondorOn):
                yield from ((statement, inner) for inner in statement.statements)
            else:
                yield None, statement

    def duties(self) -> Iterator[tuple[str, HostSet]]:
        yield "manager", self.managers.hosts
        yield "execute", self.execute
        yield "submit", self.submit
        yield "htcondor-client", self.clients
        for queue in self.queues:
            yield f"queue-{queue.name}", queue.hosts
            yield f"{queue.name}-client", queue.clients

    @cached_property
    def hosts(self) -> HostSet:
        return HostSet.union(hosts for _, hosts in self.duties())
