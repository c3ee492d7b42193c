"""Which daemons call which, and what the two ends settle on."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from attrs import frozen

from hacfg.deployment.htcondor.peers import Peers
from hacfg.htcondor.config import Config
from hacfg.htcondor.endpoints import host_names
from hacfg.htcondor.security_policy import Choices, Need, Policy, is_established

# The caller, the called, the level, and what is lost when the call fails.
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


@frozen
class Link:
    """One kind of call. An end whose files were not given is taken to be set up like the other."""

    client: Policy
    server: Policy
    level: str
    loss: str
    remote: bool
    unseen: str | None = None  # "client" or "server"

    @property
    def established(self) -> bool:
        return not self.unseen and is_established(self.client.config, self.server.config)

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.client.config.image.hosts

    @property
    def offered(self) -> Choices:
        return self.client.methods("CLIENT")

    @property
    def accepted(self) -> Choices:
        return self.server.methods(self.level)

    @property
    def common(self) -> tuple[str, ...] | None:
        """The methods that both have, in the server's order, which is the one that counts."""
        offered, accepted = self.offered, self.accepted
        if offered.names is None or accepted.names is None:
            return None
        return tuple(name for name in accepted.names if name in offered)

    @property
    def usable(self) -> tuple[str, ...]:
        return tuple(name for name in self.common or () if not (self.remote and name == "FS"))

    def need(self, feature: str = "AUTHENTICATION") -> Need | None:
        """What the two ends make of a feature: with OPTIONAL or NEVER, it is not used."""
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


def links_of(pools: list[Peers]) -> list[Link]:
    """The surest first, since of findings that read alike only the first is kept."""
    return sorted(
        (link for pool in pools for link in _links(pool.configs)),
        key=lambda link: not link.established,
    )


def _links(pool: list[Config]) -> Iterator[Link]:
    for caller, called, level, loss in _ROUTES:
        clients = [config.policy(caller) for config in pool if config.runs(caller)]
        servers = [config.policy(called) for config in pool if config.runs(called)]
        if caller == "DEFRAG" and any(each.config.runs(caller) for each in servers):
            continue  # the manager's own does the work
        if called in ("SCHEDD", "STARTD"):
            servers = [each for each in servers if not _reached_by_match(each)]
        found = [link for pair in product(clients, servers) for link in _of(*pair, level, loss)]
        yield from found
        if called == "COLLECTOR" and not any(link.remote for link in found):
            yield from _with_unseen(clients, servers, level, loss)
    for config in pool:
        if config.runs("SCHEDD"):
            tool, schedd = config.policy("TOOL"), config.policy("SCHEDD")
            yield Link(tool, schedd, "WRITE", "users cannot submit jobs", remote=False)


def _reached_by_match(server: Policy) -> bool:
    """Whether its callers bring a session with them, and so need not authenticate."""
    exists = server.daemon == "STARTD" or server.since("8.9")
    return exists and server.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION") is not False


def _of(client: Policy, server: Policy, level: str, loss: str) -> Iterator[Link]:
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
