"""Flocking: what this end needs so that jobs run in another pool, or another pool's run here.

The pool that runs the jobs lets the other's schedd read and advertise itself, and no more.
Negotiation and claims bring their own sessions, so no other daemon needs a credential.
"""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from hacfg.htcondor.exact_hosts import exact_entries
from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.htcondor.write import listing
from hacfg.model.hostnames import is_address
from hacfg.model.hostset import HostSet, Member
from hacfg.model.htcondor import Flock, RemoteHost
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.native.configuration import Setting

GUEST_LEVELS = ("READ", "ADVERTISE_SCHEDD")


@frozen
class Guest:
    """A submit host of another pool, and the token that this pool signs for it."""

    host: str
    identity: str
    file: str


def guests_of(site: Site) -> list[Guest]:
    """None unless the pool issues tokens."""
    pool = site.htcondor
    if not (pool and pool.flock and pool.issues_tokens):
        return []
    # Under a domain of its own, no entry for the pool's users or daemons admits a guest.
    domain = f"flock.{site.identity_domain}"
    names = (each.host for each in pool.flock.submit_hosts)
    return [Guest(name, f"{_plain(name)}@{domain}", token_file(name)) for name in names]


def token_file(submit_host: str) -> str:
    """Both ends call it this."""
    return f"flock.{_plain(submit_host)}.token"


def token_folder(other_pool: str) -> str:
    """Where the tokens that it has sent are kept, in the folder of `hacfg keys`."""
    return f"flock-to/{other_pool}"


def other_pools(flock: Flock) -> dict[str, list[RemoteHost]]:
    """Managers in one domain are taken to be one pool's, and so to accept the same tokens."""

    def domain(manager: RemoteHost) -> str:
        name = manager.host
        return _plain(name) if is_address(name) else name.partition(".")[2] or name

    return grouped_by(flock.managers, domain)


def known_as(site: Site, schedd: Member) -> str:
    """What the other pool lists in `from`. A token is tied to no address, so a role's name does."""
    if isinstance(schedd, str):
        return site.full_name(schedd).lower()
    return f"{schedd.role}.{site.identity_domain}".lower()


def _plain(host: str) -> str:
    """An IPv6 address has colons, which suit no file's name or identity."""
    return host.replace(":", "-")


@frozen(eq=False)
class Flocking:
    pool: Pool
    flock: Flock

    @cached_property
    def _token_holders(self) -> dict[HostSet, str]:
        """Each schedd's host has tokens of its own, so that the other end can refuse just one."""
        block = self.pool.block
        hosts = block.flocking_hosts.members if block.uses_tokens else ()
        return {HostSet.of_distinct([host]): known_as(self.pool.site, host) for host in hosts}

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        if self.flock.hosts is not None:
            yield "flock", self.flock.hosts
        yield from (("flock", hosts) for hosts in self._token_holders)

    def tokens(self, host: PoolHost) -> Iterator[tuple[str, str]]:
        """Each one's name on the host, and in the folder of `hacfg keys`."""
        for name in filter(None, map(self._token_holders.get, host.profile.sets)):
            for other in other_pools(self.flock):
                # HTCondor skips a file that ends as a script's does, and so may a domain.
                yield f"flock.{other}.pool", f"{token_folder(other)}/{token_file(name)}"

    def settings(self, host: PoolHost) -> Iterator[Setting]:
        flock = self.flock
        if not (flock.to and host.has_schedd):
            return
        if flock.hosts is not None and not host.profile.among(flock.hosts):
            return
        yield Setting("FLOCK_TO", ", ".join(each.text for each in flock.managers), flock.at["to"])
        if self.pool.block.host_based:
            reason = "The other pools' managers negotiate with this schedd, and no other daemon."
            yield listing("ALLOW_NEGOTIATOR_SCHEDD", ["$(ALLOW_NEGOTIATOR)", *self._theirs], reason)
        if host.version.at_least("9.9"):
            reason = "Or its ad would give the other pools' managers the right to administer it."
            yield Setting("SCHEDD.SEC_ENABLE_REMOTE_ADMINISTRATION", "FALSE", reason=reason)

    def admitting(self, host: PoolHost, rights: list[Setting]) -> list[Setting]:
        """The host's access lists, with the other pools' schedds where it is a manager."""
        if not (host.is_manager and self._guests):
            return rights
        lists = {each.name: each for each in rights}
        for level in GUEST_LEVELS:
            name = f"ALLOW_{level}"
            own = lists.get(name) or Setting(name, "$(ALLOW_DAEMON)", self.flock.at["from"])
            value = ", ".join([*self._guests, own.value])
            lists[name] = Setting(name, value, own.origin, own.reason)
        return list(lists.values())

    @cached_property
    def _guests(self) -> list[str]:
        site = self.pool.site
        if self.pool.block.host_based:
            return exact_entries(site, (each.host for each in self.flock.submit_hosts))
        return [guest.identity for guest in guests_of(site)]

    @cached_property
    def _theirs(self) -> list[str]:
        return exact_entries(self.pool.site, (each.host for each in self.flock.managers))
