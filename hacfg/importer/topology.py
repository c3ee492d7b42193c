"""Sorts a draft's hosts into roles, writes the topology, and names sets of hosts."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from operator import attrgetter

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Line, Setting, one_or_list
from hacfg.importer.draft import Draft, DraftHost, Duty, first_duty
from hacfg.importer.families import MIN_ROWS
from hacfg.importer.hostsets import HostSets, sum_of
from hacfg.importer.tables import tabulated
from hacfg.model.hostlist import expand, fold, natural_order

_RANKED = {Duty.CONTROLLER, Duty.MANAGER, Duty.ACCOUNTING}
_SERVERS = {*_RANKED, Duty.SUBMIT}
_SITE_FACTS = ("os", "network", "munge_version")
_MAX_ADDRESS_RANGES = 3  # on one `hosts` line
_OVERRIDABLE_FACTS = ("os", "hardware")
# Folders that are never a mount point themselves.
_SYSTEM_FOLDERS = (
    *("/var", "/var/lib", "/var/spool", "/var/run", "/var/log"),
    *("/usr", "/usr/local", "/etc", "/opt", "/mnt", "/srv", "/tmp", "/run"),
)


class Topology:
    """Make it only after every host has its duties."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._roles = _roles(draft)
        self._ranked = {role: [host.name for host in hosts] for role, hosts in self._roles.items()}
        self._role_by_hosts = {tuple(hosts): role for role, hosts in self._ranked.items()}
        self._sets = HostSets(self._ranked)

    def in_order(self, hosts: Sequence[str]) -> str:
        """An expression that keeps their order, for servers of which the first is the primary."""
        return self._role_by_hosts.get(tuple(hosts)) or " + ".join(literals.ranges(hosts))

    def set_of(self, hosts: Iterable[str]) -> str:
        """The simplest expression for the hosts of a duty, which a role's new hosts will share."""
        return self._sets.simplest(hosts, ())

    def nodes(self, hosts: Iterable[str]) -> str:
        """All of Slurm's nodes. That a controller is one does not make the next controller one."""
        firsts = {role: members[0] for role, members in self._roles.items()}
        others = {
            n for n, it in firsts.items() if not it.role and first_duty(it.duties) != Duty.NODE
        }
        return self._sets.simplest(hosts, others)

    def listed(self, hosts: Iterable[str]) -> str:
        """Hosts that the files name one by one. Only a role that a manifest tells of stands in."""
        names = natural_order(set(hosts))
        role = self._role_by_hosts.get(tuple(names))
        return role if role and self._roles[role][0].role else sum_of(literals.ranges(names))

    def items(self) -> Iterator[Item]:
        draft = self._draft
        common = _common(list(draft.hosts.values()), _SITE_FACTS)
        fields = {**draft.fields, **common}
        order = ("domain", "admin", "os", "network", "failover", "munge_version")
        marks = {**draft.marks, "os": _os_mark(draft, fields)}
        settings = [Setting(k, fields[k], comments=marks.get(k, ())) for k in order if k in fields]
        head = f"site {literals.word(draft.name or 'imported')}"
        yield Block(head, [*settings], comments=draft.comments)
        yield from (*draft.networks, *draft.users, *draft.hardware.values())
        for name, hosts in self._roles.items():
            role = _role(name, hosts, common, draft.own_facts)
            if _RANKED.isdisjoint(_duties(hosts)):
                is_nodes = Duty.NODE in hosts[0].duties
                role.items = tabulated(role.items, draft, "nodes" if is_nodes else name)
            yield role
        yield from self._storage()

    def _storage(self) -> Iterator[Block]:
        mounts: dict[str, list[str]] = defaultdict(list)
        for path, hosts in self._draft.shared.items():
            mounts[_mount_point(path)] += hosts
        for path, hosts in mounts.items():
            where = self.set_of(hosts)
            mark = self._draft.assume(f"{path} is a shared file system, mounted on {where}")
            name = self._draft.unique_name(posixpath.basename(path))
            settings = Setting("path", literals.string(path)), Setting("mounted_on", where)
            yield Block(f"storage {name}", [*settings], comments=mark)


def _os_mark(draft: Draft, fields: dict[str, str]) -> list[str]:
    if "os" in fields or all("os" in host.facts for host in draft.hosts.values()):
        return []
    fields["os"] = draft.likely_os
    return draft.assume(f"the hosts run {draft.likely_os}")


def _mount_point(path: str) -> str:
    """The highest folder of a path that could be one."""
    parts = posixpath.normpath(path).split("/")
    folders = ("/".join(parts[:depth]) for depth in range(2, len(parts) + 1))
    return next((each for each in folders if each not in _SYSTEM_FOLDERS), path)


def _roles(draft: Draft) -> dict[str, list[DraftHost]]:
    wanted: dict[str, list[DraftHost]] = defaultdict(list)
    by_duty: dict[Duty | None, list[DraftHost]] = defaultdict(list)
    for duties, run in groupby(draft.hosts.values(), attrgetter("duties")):
        by_duty[first_duty(duties)] += run
    for duty in (*Duty, None):
        usual = (duty or Duty.CLIENT).value
        for host in by_duty[duty]:
            wanted[host.role or usual].append(host)
    roles = {}
    for name, hosts in wanted.items():
        dynamic = [host for host in hosts if host.is_dynamic]
        if not _has_servers(hosts):
            by_name = {host.name: host for host in hosts}
            hosts[:] = [by_name[each] for each in natural_order(by_name)]
        is_named_after_it = dynamic or [host.name for host in hosts] == [name]
        roles[(dynamic or hosts)[0].name if is_named_after_it else draft.unique_name(name)] = hosts
    return roles


def _duties(hosts: Iterable[DraftHost]) -> set[Duty]:
    return set(chain.from_iterable(map(attrgetter("duties"), hosts)))


def _has_servers(hosts: Iterable[DraftHost]) -> bool:
    return not _SERVERS.isdisjoint(_duties(hosts))


def _runs_by_facts(hosts: Iterable[DraftHost]) -> list[list[DraftHost]]:
    """Neighbours nearly always have the same facts, so the rest looks at one of each run."""
    return [list(run) for _, run in groupby(hosts, attrgetter("facts"))]


def _common(hosts: Sequence[DraftHost], keys: Iterable[str]) -> dict[str, str]:
    """The facts to declare once for these hosts. A host can override one, but not unset it."""
    common, runs = {}, _runs_by_facts(hosts)
    unnamed = [host for host in hosts if host.is_dynamic]
    for key in keys:
        counts = Counter[str | None]()
        for run in runs:
            counts[run[0].facts.get(key)] += len(run)
        for value, count in counts.most_common(1):
            is_usual = key in _OVERRIDABLE_FACTS and None not in counts and 2 * count > len(hosts)
            is_usual &= key == "os" or len(runs) < MIN_ROWS  # a table has it in every row
            # Unnamed hosts have no line on which to be an exception.
            suits_unnamed = all(host.facts.get(key) == value for host in unnamed)
            if value and (len(counts) == 1 or is_usual) and suits_unnamed:
                common[key] = value
    return common


def _role(
    name: str, hosts: Sequence[DraftHost], site_facts: Mapping[str, str], own: Container[str]
) -> Block:
    keys = dict.fromkeys(key for run in _runs_by_facts(hosts) for key in run[0].facts)
    inherited = {**site_facts, **_common(hosts, (key for key in keys if key not in own))}
    items: list[Item] = [Setting("dynamic", "true")] if any(h.is_dynamic for h in hosts) else []
    items += [Setting(k, value) for k, value in inherited.items() if site_facts.get(k) != value]

    def own_facts(host: DraftHost) -> dict[str, str]:
        given = ((key, host.facts[key]) for key in keys if key in host.facts)
        return {key: value for key, value in given if inherited.get(key) != value}

    named = [host for host in hosts if not host.is_dynamic]
    alike: dict[object, list[DraftHost]] = defaultdict(list)
    for run in _runs_by_facts(named):
        for networks, part in groupby(run, lambda host: (bool(host.address), *host.interfaces)):
            alike[*own_facts(run[0]).items(), networks] += part
    groups = list(alike.values())
    if _has_servers(hosts) and [*chain(*groups)] != named:
        groups = [[host] for host in named]  # their order is their rank
    items += [line for group in groups for line in _hosts_lines(group, own_facts(group[0]))]
    return Block(f"role {name}", items)


def _hosts_lines(hosts: Sequence[DraftHost], facts: Mapping[str, str]) -> Iterator[Item]:
    by_name = {host.name: host for host in hosts}
    for pattern in fold(by_name):
        named = [by_name[name] for name in expand(pattern)]
        given = fold(host.address for host in named if host.address)
        if len(given) > _MAX_ADDRESS_RANGES:  # nobody could tell which host has which
            rest = iter(named)
            for each in given:
                yield from _hosts_lines(list(islice(rest, len(expand(each)))), facts)
            continue
        notes = list(dict.fromkeys(line for host in named for line in host.comments))
        items = [*_address(given), *(Setting(key, value) for key, value in facts.items())]
        for network in named[0].interfaces:
            addresses = fold(host.interfaces[network] for host in named)
            items.append(Block(f"interface {network}", _address(addresses)))
        head = f"hosts {literals.hosts(pattern)}"
        yield Block(head, items, comments=notes) if items else Line(head, comments=notes)


def _address(patterns: Sequence[str]) -> list[Item]:
    return [Setting("address", one_or_list([*map(literals.hosts, patterns)]))] if patterns else []
