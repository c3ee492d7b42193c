"""The names that options of slurm.conf refer to. names.toml says which option names what."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import closest
from hacfg.model.hostnames import short
from hacfg.slurm.config import Config, Value
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.plugin_files.topologies import topologies
from hacfg.slurm.readings import Option, lines_of
from hacfg.slurm.values import expand_hosts

MOST_COMPARED = 2_000  # names, for a suggestion
_MOST_REPORTED = 200
_UNITS = ("block", "ring", "switch", "torus")
_FUNCTIONS = ("feature", *_UNITS, *(f"{unit}with" for unit in _UNITS))  # in a list of nodes


@frozen
class Kind:
    defined_by: str  # for messages: "which no ... has"
    names: Callable[[Config], Iterable[str]]
    any_case: bool = False
    may_grow: Callable[[Config], object] = lambda _: False  # beyond what the files define


def sets_in_use(config: Config) -> set[str]:
    """The names of the node sets that a partition lists."""
    names = {each.name for each in config.node_sets}
    lists = config.partition_values("Nodes") if names else ()
    return {name for value in lists for name in names.intersection(hosts_of(value))}


def kept_awake(config: Config) -> Sequence[str]:
    """The nodes and sets in SuspendExcNodes, without its counts."""
    try:
        return expand_hosts(re.sub(r":[0-9]*", "", config.assumed("SuspendExcNodes")))
    except ValueError:
        return ()


def _items(config: Config, option: str) -> Iterator[str]:
    value = config.get(option)
    return (item.partition(":")[0] for item in (value.items if value else ()))


def _power_actions(config: Config, *, but_on: str = "") -> Iterator[str]:
    for line in lines_of(config, "poweraction"):
        if not ((location := line.get("Location")) and location.text.lower() == but_on):
            yield line.name.text


def _site_hosts(config: Config) -> Iterator[str]:
    """Only a site lists the hosts where people log in."""
    if site := config.image.site:
        for host in (each for each in site.facts if isinstance(each, str)):
            yield from (host, short(host), site.full_name(host))


KINDS = {
    "host": Kind("role of the site", _site_hosts, any_case=True),
    "partition": Kind("`PartitionName` line", lambda c: (each.name for each in c.partitions)),
    "node": Kind(
        "`NodeName` line",
        lambda c: c.node_lines,
        may_grow=lambda c: c.has_dynamic_nodes or not c.knows_all_nodes,
    ),
    "function": Kind("release of Slurm", lambda _: _FUNCTIONS),
    "part of the topology": Kind(
        "topology",
        lambda c: (unit.name.text for each in topologies(c) for unit in each.units),
        may_grow=lambda c: not c.image.complete or not all(it.whole for it in topologies(c)),
    ),
    "feature": Kind(
        "node's `Features`",
        lambda c: (name for line in c.nodes for name in line.features),
        may_grow=lambda c: c.has_dynamic_nodes or c.flags("NodeFeaturesPlugins"),
    ),
    "resource": Kind("item of `GresTypes`", lambda c: _items(c, "GresTypes"), any_case=True),
    "type of resource": Kind(
        "node's `Gres`",
        lambda c: (each.type for line in c.nodes for each in line.gres if each.type),
        any_case=True,
    ),
    "licence": Kind("item of `Licenses`", lambda c: _items(c, "Licenses"), any_case=True),
    "power action": Kind("`PowerAction` line", _power_actions, any_case=True),
    "waking action": Kind(
        "`PowerAction` with `Location=slurmctld`",
        lambda c: _power_actions(c, but_on="slurmd"),
        any_case=True,
    ),
}


@frozen
class Undefined:
    value: Value
    name: str
    near: str | None  # the name that may be meant


@frozen(kw_only=True)
class Reference:
    options: Sequence[str]
    pattern: str | None = None
    is_host_list: bool = False
    kind: str
    typo_only: bool = False
    since: str = "0.0"
    then: str

    def undefined(self, config: Config) -> Iterator[Undefined]:
        """Each name once, where it is first used."""
        uses: dict[str, Value] = {}
        for value in self._values(config):
            for name in self._names(value):
                uses.setdefault(name, value)
        if not uses or not config.is_whole or not config.since(self.since):
            return
        kind = KINDS[self.kind]
        fold = str.lower if kind.any_case else str
        known = {fold(name): name for name in kind.names(config)}
        typo_only = self.typo_only or kind.may_grow(config)
        # Beside `a100`, `v100` is another type, and no slip for it.
        used = set(map(fold, uses)) if typo_only else ()
        candidates = list(islice((known[key] for key in known if key not in used), MOST_COMPARED))
        missing = (name for name in uses if fold(name) not in known)
        for name in islice(missing, _MOST_REPORTED):
            near = closest(name, candidates)
            if near or not typo_only:
                yield Undefined(uses[name], name, near)

    def _names(self, value: Value) -> Sequence[str]:
        if self.pattern:
            return re.findall(self.pattern, value.text)
        return hosts_of(value) if self.is_host_list else value.items

    def _values(self, config: Config) -> Iterator[Value]:
        for option in map(Option.parse, self.options):
            lines = lines_of(config, option.table) if option.is_on_lines else ()
            if option.table == "nodeset":  # a spare one may well be empty
                used = sets_in_use(config)
                lines = [line for line in lines if line.name.text in used]
            values = (each.get(option.name) for each in (lines if option.is_on_lines else [config]))
            yield from filter(None, dict.fromkeys(values))


@cache
def references() -> Mapping[str, Sequence[Reference]]:
    """By the name of their rule."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {rule: [Reference(**row) for row in rows] for rule, rows in tables.items()}
