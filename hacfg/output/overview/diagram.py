"""The Mermaid diagram: a box for each role or, if there are many, for each kind of role."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from attrs import frozen

from hacfg.deployment.layout import Layout
from hacfg.diagnostics import plural
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.model.site import Role
from hacfg.model.topology import Storage
from hacfg.output.overview.failures import Failure
from hacfg.output.overview.markdown import WARNING_SIGN
from hacfg.output.overview.naming import Names, is_whole, ranges
from hacfg.output.overview.outages import is_redundant

T = TypeVar("T")

_MOST_ROLES, _MOST_STORAGE, _LONGEST_TEXT = 8, 4, 40
# Who hands work to whom. Drawn downwards, that puts users on top and workers below.
_FLOWS = (
    ("slurm-client", "controller", "Slurm"),
    ("rest", "controller", "Slurm"),
    ("controller", "accounting", "accounting"),
    ("controller", "node", "Slurm"),
    ("clients", "schedds", "HTCondor"),
    ("schedds", "managers", "HTCondor"),
    ("managers", "execute", "HTCondor"),
)
_FOREIGN, _DATABASE, _SLURMDBD = "foreign_managers", "outside_database", "foreign_slurmdbd"
_FLOCK_TO, _FLOCK_FROM = "flock_to", "flock_from"


@frozen
class _Box:
    key: str
    lines: Sequence[str]
    shape: str = "[]"
    is_single_point: bool = False

    def __str__(self) -> str:
        title, *rest = self.lines
        sign = f"{WARNING_SIGN} " if self.is_single_point else ""
        label = "<br>".join([f"{sign}<b>{title}</b>", *rest])
        half = len(self.shape) // 2
        return f'{self.key}{self.shape[:half]}"{label}"{self.shape[half:]}'


def diagram(layout: Layout, names: Names, failures: Sequence[Failure]) -> str:
    picture = _Diagram(layout, names, HostSet.union(f.hosts for f in failures if f.is_single_point))
    boxes = [*picture.role_boxes(), *picture.outside_boxes(), *picture.storage_boxes()]
    if not boxes:
        return ""
    lines = [*map(str, boxes), *picture.arrows()]
    if marked := [box.key for box in boxes if box.is_single_point]:
        lines.append("classDef single stroke:#d1242f,stroke-width:2px")  # shows in either theme
        lines += [f"class {key} single" for key in marked]
    return "\n".join(["```mermaid", "flowchart TB", *(f"  {line}" for line in lines), "```"])


class _Diagram:
    def __init__(self, layout: Layout, names: Names, single_points: HostSet) -> None:
        self._layout, self._by_role, site = layout, names.by_role, layout.site
        self._single_points = self._by_role(single_points)
        roles = sorted((role for role in site.roles if role.hosts), key=lambda role: role.name)
        self._roles = _grouped(roles, _MOST_ROLES, self._duties_and_storage, self._duties)
        self._box_of = {
            role.name: _node_id("role", group[0].name) for group in self._roles for role in group
        }
        storage = sorted(site.storage, key=lambda storage: storage.name)
        self._storage = _grouped(storage, _MOST_STORAGE, self._links, self._state, is_redundant)

    def _duties(self, role: Role) -> Hashable:
        duties = self._layout.duties.items()
        return tuple(key for key, duty in duties if role.name in self._by_role(duty.hosts))

    def _duties_and_storage(self, role: Role) -> Hashable:
        storage = self._layout.site.storage
        sets = (hosts for each in storage for hosts in (each.mounted_on, each.served_by))
        mounts = tuple(role.name in self._by_role(hosts) for hosts in sets)
        return self._duties(role), mounts, self._has_no_inbound(role.hosts)

    def _has_no_inbound(self, hosts: HostSet) -> bool:
        networks = (facts.network for facts in self._layout.site.facts_of(hosts))
        return all(network and not network.inbound for network in networks)

    def _boxes_of(self, hosts: HostSet) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._box_of[role] for role in self._by_role(hosts)))

    def role_boxes(self) -> Iterator[_Box]:
        for roles in self._roles:
            lines = [*_heading(roles), *self._programs(roles)]
            if all(self._has_no_inbound(role.hosts) for role in roles):
                lines.append("<i>no inbound connections</i>")
            marked = any(role.name in self._single_points for role in roles)
            yield _Box(self._box_of[roles[0].name], lines, is_single_point=marked)

    def _programs(self, roles: Sequence[Role]) -> Iterator[str]:
        for duty in self._layout.duties.values():
            parts = [self._by_role(duty.hosts).get(role.name, []) for role in roles]
            if all(map(is_whole, roles, parts)):
                yield duty.program
            elif hosts := [host for part in parts for host in part]:
                few = len(hosts) <= 100 and all(isinstance(host, str) for host in hosts)
                where = ", ".join(ranges(hosts)) if few else ""
                yield f"{duty.program} on {_escaped(where) or 'some'}"

    def outside_boxes(self) -> Iterator[_Box]:
        pool, database = self._layout.site.htcondor, self._layout.database
        if pool and (foreign := pool.managers.foreign):
            lines = ["another site's managers", *(_escaped(name.text) for name in foreign[:3])]
            yield _Box(_FOREIGN, lines, "([])", is_single_point=len(foreign) == 1)
        if pool and (flock := pool.flock):
            ends = (
                (_FLOCK_TO, "managers", flock.managers),
                (_FLOCK_FROM, "schedds", flock.submit_hosts),
            )
            for key, what, hosts in (end for end in ends if end[2]):
                names = [_escaped(each.host) for each in hosts[:3]]
                yield _Box(key, [f"other pools' {what}", *names], "([])")
        if others := self._layout.foreign_slurmdbd:
            lines = ["another site's slurmdbd", *map(_escaped, others)]
            yield _Box(_SLURMDBD, lines, "([])", is_single_point=len(others) == 1)
        if database and database.name and not database.hosts:
            lines = ["database", _escaped(database.name)]
            yield _Box(_DATABASE, lines, "([])", is_single_point=not database.has_backup)

    def storage_boxes(self) -> Iterator[_Box]:
        for group in self._storage:
            first = group[0]
            lines = [_escaped(first.name), _escaped(first.path)]
            if len(group) > 1:
                names = _first_to_last(each.name for each in group)
                lines = [plural(len(group), "file system"), names]
            if all(map(self._is_everywhere, group)):
                lines.append("mounted in every role")
            marked = not all(map(is_redundant, group))
            yield _Box(_node_id("storage", first.name), lines, "[()]", marked)

    def _is_everywhere(self, storage: Storage) -> bool:
        """Such storage gets no line from each role, since those would hide the other lines."""
        return len(self._by_role(storage.mounted_on)) == len(self._box_of) > 2

    def _state(self, storage: Storage) -> tuple[tuple[str, str], ...]:
        """Each box that keeps a service's state there, and which."""
        layout = self._layout
        uses = [(layout.slurm_state, "Slurm's state")]
        uses += [(layout.spool(queue), "job queue") for queue in layout.queues]
        held = [(path.hosts, what) for path, what in uses if path and path.storage is storage]
        return tuple((box, what) for hosts, what in held for box in self._boxes_of(hosts))

    def _links(self, storage: Storage) -> tuple[tuple[str, str], ...]:
        mounting = () if self._is_everywhere(storage) else self._boxes_of(storage.mounted_on)
        return (
            *((box, "serves") for box in self._boxes_of(storage.served_by)),
            *self._state(storage),
            *((box, "") for box in mounting),
        )

    def arrows(self) -> Iterator[str]:
        yield from _joined("-->", self._flows())
        links = (
            (box, _node_id("storage", group[0].name), what)
            for group in self._storage
            for storage in group
            for box, what in self._links(storage)
        )
        yield from _joined("-.-", links)

    def _flows(self) -> Iterator[tuple[str, str, str]]:
        layout, pool = self._layout, self._layout.site.htcondor
        boxes: dict[str, tuple[str, ...]] = defaultdict(tuple)
        boxes.update((key, self._boxes_of(duty.hosts)) for key, duty in layout.duties.items())
        if pool and pool.managers.foreign:
            boxes["managers"] = (_FOREIGN,)
        if layout.foreign_slurmdbd:
            boxes["accounting"] = (_SLURMDBD,)
        flows = [*_FLOWS]
        if pool and pool.flock:
            boxes["flocking"], boxes[_FLOCK_TO] = self._boxes_of(pool.flocking_hosts), (_FLOCK_TO,)
            boxes[_FLOCK_FROM] = (_FLOCK_FROM,) if pool.flock.from_ else ()
            flows += [("flocking", _FLOCK_TO, "flocking"), (_FLOCK_FROM, "managers", "flocking")]
        if not boxes["schedds"]:
            flows.append(("clients", "managers", "HTCondor"))
        if layout.database and layout.database.name:
            boxes["database"] = boxes["database"] or (_DATABASE,)
            flows.append(("accounting", "database", "SQL"))
        site = layout.site
        blocks = {"Slurm": site.slurm, "accounting": site.slurm, "HTCondor": pool}
        for source, target, label in flows:
            if (block := blocks.get(label)) and (network := block.network):
                ends = layout.hosts(source) | layout.hosts(target)
                if target in layout.duties and not site.lacking(network, ends):
                    label += f" on {_escaped(network.name)}"
            pairs = ((a, b) for a in boxes[source] for b in boxes[target])
            yield from ((a, b, label) for a, b in pairs if a != b)


def _grouped(items: Sequence[T], most: int, *keys: Callable[[T], Hashable]) -> list[list[T]]:
    """Each on its own if they are few, or else grouped by the first key that gives few groups."""
    groups = [[item] for item in items]
    for key in keys:
        if len(groups) > most:
            groups = list(grouped_by(items, key).values())
    return groups


def _heading(roles: Sequence[Role]) -> Iterator[str]:
    count, first = sum(len(role.hosts) for role in roles), roles[0]
    if len(roles) > 1:
        yield plural(len(roles), "role")
        yield _first_to_last(role.name for role in roles)
    else:
        yield _escaped(first.name)
    few = len(roles) == 1 and count <= 4 and ", ".join(ranges(list(first.hosts)))
    hosts = [_escaped(few) if few else plural(count, "host")] if count else []
    hosts += ["dynamic hosts"] if any(role.unnamed.dynamic for role in roles) else []
    yield f"<i>{' and '.join(hosts)}</i>"


def _first_to_last(names: Iterable[str]) -> str:
    first, *middle, last = map(_escaped, natural_order(names))
    return f"{first} … {last}" if len(middle) > 1 else ", ".join([first, *middle, last])


def _joined(line: str, links: Iterable[tuple[str, str, str]]) -> Iterator[str]:
    """One line between any two boxes, with all their labels."""
    labels: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for source, target, label in links:
        labels[source, target][label] = None
    for (source, target), words in labels.items():
        label = ", ".join(filter(None, words))
        yield f'{source} {line}|"{label}"| {target}' if label else f"{source} {line} {target}"


def _node_id(kind: str, name: str) -> str:
    """An id that is not a keyword of Mermaid's, and does not depend on the rest of the site."""
    return f"{kind}_" + re.sub(r"[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):x}_", name)


def _escaped(text: str) -> str:
    """Labels are read as Markdown and as HTML, and even a blank can complete a directive."""
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}…{text[-_LONGEST_TEXT // 2 :]}"
    # Formulas and icons are looked for after decoding, so only an unseen character breaks them.
    text = re.sub(r"\$(?=\$)|:(?=fa-)", "\\g<0>\N{WORD JOINER}", text)
    special = r"[^A-Za-z0-9/,.\[\]… -]|(?<!,) |(?<=[wW]{3})\."
    return re.sub(special, lambda found: f"#{ord(found[0])};", text)
