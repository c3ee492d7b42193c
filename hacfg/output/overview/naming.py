"""Short names for sets of hosts, however many they hold."""

from collections.abc import Sequence
from functools import cache
from itertools import repeat

from hacfg.diagnostics import plural
from hacfg.model.hostset import HostSet, Member, host_set_of, named
from hacfg.model.runs import grouped_by
from hacfg.model.site import Role, Site
from hacfg.output.overview.markdown import code, codes

_MOST_PATTERNS, MOST_ROLES = 4, 6


class Names:
    def __init__(self, site: Site) -> None:
        self._roles = {role.name: role for role in site.roles}
        self._whole = {role.hosts: role.name for role in site.roles}
        self._known: dict[Member, str] = {}
        self._not_indexed = sorted(site.roles, key=lambda role: -len(role.hosts))
        self.by_role = cache(self._by_role)

    def _role_of(self, host: Member) -> str:
        """Most hosts that are asked about are servers, so the large roles are indexed last."""
        while host not in self._known:
            role = self._not_indexed.pop()
            self._known.update(zip(role.hosts.members, repeat(role.name)))
        return self._known[host]

    def _by_role(self, hosts: HostSet) -> dict[str, list[Member]]:
        """Sorted by name, so that moving a block in the site changes nothing."""
        others = HostSet.union(part for part in hosts.parts if part not in self._whole)
        parts = grouped_by(others.members, self._role_of)
        parts |= {self._whole[it]: it.members for it in hosts.parts if it and it in self._whole}
        return dict(sorted(parts.items()))

    def all(self, hosts: HostSet) -> str:
        """Whole roles go by their names, which last when hosts come and go."""
        return ", ".join(self._parts(hosts))

    def brief(self, hosts: HostSet, otherwise: str = "") -> str:
        parts = self._parts(hosts)
        if len(parts) <= MOST_ROLES:
            return ", ".join(parts)
        return otherwise or f"{', '.join(parts[:3])} and {plural(len(parts) - 3, 'more role')}"

    def _parts(self, hosts: HostSet) -> list[str]:
        return [_part(self._roles[name], some) for name, some in self.by_role(hosts).items()]


def is_whole(role: Role, some: Sequence[Member]) -> bool:
    return len(some) == len(role.hosts) + role.unnamed.dynamic


def ranges(hosts: Sequence[Member]) -> tuple[str, ...]:
    """The ranges of the named hosts. Empty if there are too many ranges to take in at a glance."""
    patterns = host_set_of(named(hosts)).patterns
    return patterns if len(patterns) <= _MOST_PATTERNS else ()


def _part(role: Role, some: Sequence[Member]) -> str:
    if is_whole(role, some):
        return code(role.name)
    if role.unnamed not in some and (patterns := ranges(some)):
        return codes(patterns)
    return f"part of {code(role.name)}"
