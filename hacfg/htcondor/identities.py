"""Who each host's daemons are: the identity of its token, and the levels that the token is for."""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.model.hostset import HostSet, Member
from hacfg.native.profile import Profile
from hacfg.syntax.tree import Assign

MANAGER_ACCOUNT = "condor"
_EVERY_DAEMON = ("READ", "ADVERTISE_MASTER")
_MANAGER_ADS = ("ADVERTISE_SCHEDD", "ADVERTISE_STARTD")
_MANAGER = (*_EVERY_DAEMON, *_MANAGER_ADS, "WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR")
# What each duty adds. Claims and negotiation bring their own sessions, and so need no level.
_LEVELS = {
    "windows": "DAEMON",  # to ask the credd for the password of a job's owner
    "credd": "DAEMON",  # to advertise itself
    "submit": "ADVERTISE_SCHEDD",
    "execute": "ADVERTISE_STARTD",
}


@frozen
class Token:
    identity: str
    levels: tuple[str, ...]
    file: str  # in the folder of `hacfg keys`


@frozen(eq=False)
class Identities:
    """Managers share one identity. Any other host's is that of its duties and its role."""

    pool: Pool

    @property
    def domain(self) -> str:
        """Not the users' own, so that no entry for users admits a daemon."""
        return f"daemons.{self.pool.domain}"

    @property
    def _of_managers(self) -> str:
        return f"{MANAGER_ACCOUNT}@{self.pool.domain}"

    @cached_property
    def are_by_role(self) -> bool:
        """If the site drops the lists that admit them, only its scope limits a token."""
        options = (each for _, each in self.pool.block.flattened() if isinstance(each, Assign))
        last = {each.key.text.upper(): each for each in options}
        return not any(last[name].unsets for name in last if name.startswith("ALLOW_ADVERTISE_"))

    @cached_property
    def roles(self) -> dict[HostSet, str]:
        """The roles that have such hosts, each under a set that no other distinction uses."""
        named = {role for role, _ in self._kinds}
        return {HostSet.union([r.hosts]): r.name for r in self.pool.site.roles if r.name in named}

    def token_of(self, host: PoolHost) -> Token:
        if host.is_manager:
            return Token(self._of_managers, _MANAGER, "manager.token")
        has = (host.is_windows, host.has_credd, host.has_schedd, host.executes)
        duties = tuple(duty for duty, applies in zip(_LEVELS, has, strict=True) if applies)
        role = next((self.roles[hosts] for hosts in host.profile.sets if hosts in self.roles), "")
        return self._token(role, duties)

    def token_at(self, member: Member) -> Token:
        pool = self.pool
        sets = (*(hosts for _, hosts in pool.block.duties()), pool.credd_hosts, *self.roles)
        among = frozenset(hosts for hosts in sets if member in hosts or member in hosts.unnamed)
        return self.token_of(PoolHost(pool, Profile(pool.site.facts[member], among)))

    def with_duty(self, duty: str) -> list[str]:
        return sorted(self._token(*kind).identity for kind in self._kinds if duty in kind[1])

    def _token(self, role: str, duties: tuple[str, ...]) -> Token:
        name = f"{'-'.join(duties)}.{role}"
        levels = dict.fromkeys([*_EVERY_DAEMON, *(_LEVELS[duty] for duty in duties)])
        identity = f"{name}@{self.domain}" if self.are_by_role else self._of_managers
        return Token(identity, tuple(levels), f"{name}.token")

    @cached_property
    def _kinds(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each role and mix of duties that some host other than a manager has."""
        pool, block = self.pool, self.pool.block
        if not block.issues_tokens:
            return []
        alike = pool.site.by_facts(block.daemon_hosts).items() if pool.has_windows else ()
        windows = HostSet.union(hosts for facts, hosts in alike if facts.system.is_windows)
        having = (windows, pool.credd_hosts, block.schedds, block.execute)
        managers = block.managers.hosts
        # Kept apart, since dividing their union again would look at every host.
        groups: list[tuple[tuple[str, ...], HostSet]] = [
            ((), hosts - managers if hosts.meets(managers) else hosts)
            for hosts in (block.schedds, block.execute)
        ]
        for duty, members in zip(_LEVELS, having, strict=True):
            groups = [each for group in groups for each in _split(*group, duty, members)]
        roles = pool.site.roles
        kinds = (
            (r.name, duties) for duties, hosts in groups for r in roles if r.hosts.meets(hosts)
        )
        return list(dict.fromkeys(kinds))


def _split(
    duties: tuple[str, ...], hosts: HostSet, duty: str, members: HostSet
) -> Iterator[tuple[tuple[str, ...], HostSet]]:
    if not hosts.meets(members):
        yield duties, hosts
    elif not (rest := hosts - members):
        yield (*duties, duty), hosts
    else:
        yield (*duties, duty), hosts & members
        yield duties, rest
