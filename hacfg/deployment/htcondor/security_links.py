"""Which daemons call which, and what security the two ends negotiate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product

from attrs import evolve, frozen

from hacfg.deployment.htcondor.peers import Peers
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import host_names
from hacfg.htcondor.security_policy import FEATURES, Choices, Need, Policy

# The client, the server, the level, and what is lost when the call fails.
_ROUTES = (
    ("STARTD", "COLLECTOR", "ADVERTISE_STARTD", "execute hosts cannot join the pool"),
    ("SCHEDD", "COLLECTOR", "ADVERTISE_SCHEDD", "the schedd cannot join the pool, so jobs idle"),
    ("MASTER", "COLLECTOR", "ADVERTISE_MASTER", "the collector gets no ad from the master"),
    ("NEGOTIATOR", "COLLECTOR", "NEGOTIATOR", "the negotiator can match no job"),
    ("NEGOTIATOR", "SCHEDD", "NEGOTIATOR", "the negotiator can match no job of this schedd"),
    ("SCHEDD", "STARTD", "DAEMON", "the schedd cannot claim the slots that it is matched with"),
    ("DEFRAG", "COLLECTOR", "ADMINISTRATOR", "it can drain no host"),
    ("HAD", "HAD", "DAEMON", "the managers cannot hold an election, so each runs a negotiator"),
)


@frozen(eq=False)
class Link:
    """One kind of call. An end whose files were not given is taken to be set up like the other."""

    client: Policy
    server: Policy
    level: str
    loss: str
    remote: bool
    unseen: str | None = None  # "client" or "server"
    alike: Link | None = None  # an earlier one with the same settings, and so the same outcome

    @property
    def is_fully_known(self) -> bool:
        ends = (self.client.config, self.server.config)
        return not self.unseen and all(end.is_fully_known for end in ends)

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.client.config.image.hosts

    @property
    def offered(self) -> Choices:
        return self.client.methods("CLIENT")

    @property
    def accepted(self) -> Choices:
        return self.server.methods(self.level)

    @cached_property
    def common(self) -> tuple[str, ...] | None:
        """The methods that both have, in the server's order, which is the one that counts."""
        if self.alike:
            return self.alike.common
        offered, accepted = self.offered, self.accepted
        if offered.names is None or accepted.names is None:
            return None
        return tuple(name for name in accepted.names if name in offered)

    @cached_property
    def usable(self) -> tuple[str, ...]:
        return tuple(name for name in self.common or () if not (self.remote and name == "FS"))

    @cached_property
    def lacks_common_cipher(self) -> bool:
        if self.alike:
            return self.alike.lacks_common_cipher
        offered = self.client.ciphers("CLIENT").names
        accepted = self.server.ciphers(self.level).names
        return bool(offered and accepted and set(offered).isdisjoint(accepted))

    @cached_property
    def clash(self) -> tuple[Value, Value] | None:
        """A feature that one end forbids, and the other's setting that requires it."""
        if self.alike and not self.alike.clash:
            return None
        if self.client.contradiction("CLIENT") or self.server.contradiction(self.level):
            return None
        for feature in FEATURES:
            ends = self.client.demand("CLIENT", feature), self.server.demand(self.level, feature)
            off, wanted = sorted(ends, key=lambda each: each.need or 0)
            if off.need is Need.NEVER and wanted.need is Need.REQUIRED:
                return (off.value, wanted.value) if off.value and wanted.value else None
        return None

    def need(self, feature: str = "AUTHENTICATION") -> Need | None:
        """The negotiated need for a feature: with OPTIONAL or NEVER, it is not used."""
        if self.alike:
            return self.alike.need(feature)
        client = self.client.demand("CLIENT", feature).need
        server = self.server.demand(self.level, feature).need
        if client is None or server is None:
            return None
        if Need.NEVER in (client, server):
            return None if Need.REQUIRED in (client, server) else Need.NEVER
        return max(client, server)

    @property
    def authenticates(self) -> bool:
        return self.need() in (Need.PREFERRED, Need.REQUIRED)


def links_of(pools: list[Peers], first_alike: Mapping[Config, Config]) -> list[Link]:
    """The most certain come first, since of findings that read alike only the first is kept."""
    firsts: dict[object, Link] = {}
    links = []
    for link in (each for pool in pools for each in _links(pool.configs)):
        ends = ((first_alike[end.config], end.daemon) for end in (link.client, link.server))
        first = firsts.setdefault((*ends, link.level), link)
        links.append(link if first is link else evolve(link, alike=first))
    return sorted(links, key=lambda link: not link.is_fully_known)


def _links(pool: list[Config]) -> Iterator[Link]:
    for caller, called, level, loss in _ROUTES:
        clients = [config.policy(caller) for config in pool if config.runs(caller)]
        servers = [config.policy(called) for config in pool if config.runs(called)]
        if caller == "DEFRAG" and any(each.config.runs(caller) for each in servers):
            continue  # the manager's own DEFRAG daemon does the draining
        if called in ("SCHEDD", "STARTD"):
            servers = [each for each in servers if not _has_match_session(each)]
        pairs = product(clients, servers)
        found = [link for pair in pairs for link in _between(*pair, level, loss)]
        yield from found
        if called == "COLLECTOR" and not any(link.remote for link in found):
            yield from _with_unseen(clients, servers, level, loss)
    for config in pool:
        if config.runs("SCHEDD"):
            tool, schedd = config.policy("TOOL"), config.policy("SCHEDD")
            yield Link(tool, schedd, "WRITE", "users cannot submit jobs", remote=False)


def _has_match_session(server: Policy) -> bool:
    """Whether its callers bring a session with them, and so need not authenticate."""
    exists = server.daemon == "STARTD" or server.since("8.9")
    return exists and server.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION") is not False


def _between(client: Policy, server: Policy, level: str, loss: str) -> Iterator[Link]:
    config = client.config
    if config is not server.config or config.image.unnamed or len(config.image.hosts) > 1:
        yield Link(client, server, level, loss, remote=True)
    elif client.daemon == "HAD":
        if len(host_names(config.get("HAD_LIST"))) > 1:
            yield Link(client, server, level, loss, remote=True)
    elif not (client.since("8.9") and client.flag("SEC_USE_FAMILY_SESSION")):
        yield Link(client, server, level, loss, remote=False)


def _with_unseen(
    clients: list[Policy], servers: list[Policy], level: str, loss: str
) -> Iterator[Link]:
    if level == "ADVERTISE_STARTD":
        for server in servers:
            if not server.config.image.site:  # a site shows every host
                startd = server.config.policy("STARTD")
                yield Link(startd, server, level, loss, remote=True, unseen="client")
    for client in () if servers else clients:
        if client.config.master.other_hosts("COLLECTOR_HOST"):
            collector = client.config.policy("COLLECTOR")
            yield Link(client, collector, level, loss, remote=True, unseen="server")
