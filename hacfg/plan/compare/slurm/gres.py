"""gres.conf as each node reads it: device by device, however its lines divide them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from hacfg.model.hostnames import node_name
from hacfg.model.hostset import name_of
from hacfg.model.runs import grouped_by
from hacfg.native.effect import Action, Effect
from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Comparable
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation, texts_of
from hacfg.plan.compare.slurm.options import Options, differences
from hacfg.slurm.config import Config, GresLine
from hacfg.slurm.services import GRES_CONF

_LOCATION = OptionLocation(GRES_CONF, "gres")
_SORTED_BY_FILE = "gpu"  # other resources are numbered in the order of their lines
_RENUMBERED = Effect(
    Action.DRAIN,
    ("slurmctld", "slurmd"),
    reason="a running job holds its devices by number, and the numbers now mean others",
)


def changes(comparison: Comparison) -> Iterator[Change]:
    before, after = comparison.before, comparison.after
    is_unseen = not before.gres and comparison.is_copy
    if is_unseen or texts_of(before.gres) == texts_of(after.gres):
        return
    lines = [_lines_by_node(each) for each in (before, after)]
    alike = defaultdict(list)
    for host in sorted(comparison.still_running("slurmd", comparison.hosts), key=name_of):
        node = node_name(name_of(host))
        if _may_have_gres(before, after, node):
            alike[tuple(_read_by(node, each) for each in lines)].append(host)
    for (old_lines, new_lines), hosts in alike.items():
        old, new = _options(old_lines, before), _options(new_lines, after)
        was, now = _files(old_lines), _files(new_lines)
        is_renumbered = any(files != now.get(name, files) for name, files in was.items())
        for difference in differences(old, new):
            change = comparison.option(_LOCATION, difference, frozenset(hosts))
            drains = is_renumbered and difference.key == "Name"
            yield comparison.with_effect(change, _RENUMBERED) if drains else change


def _may_have_gres(before: Config, after: Config, node: str) -> bool:
    """A node that slurm.conf does not list may bring any."""
    old, new = before.node_lines.get(node), after.node_lines.get(node)
    if not new:
        return not old
    return bool((old or not before.slurm) and (new.gres or (old and old.gres)))


def _lines_by_node(config: Config) -> dict[str | None, list[tuple[int, GresLine]]]:
    """With their numbers. The key None has the lines that apply to every node."""
    found: dict[str | None, list[tuple[int, GresLine]]] = defaultdict(list)
    for number, line in enumerate(config.gres_lines):
        for node in line.nodes if line.nodes is not None else [None]:
            found[node].append((number, line))
    return found


def _read_by(
    node: str, lines: dict[str | None, list[tuple[int, GresLine]]]
) -> tuple[GresLine, ...]:
    return tuple(line for _, line in sorted((*lines[None], *lines[node])))


def _options(lines: Sequence[GresLine], config: Config) -> Options:
    """`Name` stands for all the node's resources."""
    own = {
        line: Options.of_values("gres", (line.record.name, *line.record.values), config.version)
        for line in lines
    }
    options = Options.of_values("gres", config.gres.settings if config.gres else (), config.version)
    for each in own.values():
        options = options.besides({k: v for k, v in each.given.items() if k == "AutoDetect"})
    resources = {it: each.without("NodeName", "AutoDetect") for it, each in own.items() if it.name}
    if not resources:
        return options
    devices = frozenset(
        (name, _in_order(name, [device for it in same for device in _devices(it, resources[it])]))
        for name, same in grouped_by(resources, lambda line: line.name).items()
    )
    text = "; ".join(each.summary for each in resources.values())
    return options.besides({"Name": Comparable(devices, text)})


def _devices(line: GresLine, options: Options) -> Iterator[tuple[str, Hashable]]:
    rest = frozenset(options.without("File", "Count").given.items())
    count = (
        options.given.get("Count") if line.count is None else line.count / (len(line.files) or 1)
    )
    return ((file, (rest, count)) for file in line.files or [""])


def _in_order(name: str | None, devices: list[tuple[str, Hashable]]) -> tuple[Hashable, ...]:
    return tuple(sorted(devices, key=lambda it: it[0]) if name == _SORTED_BY_FILE else devices)


def _files(lines: Sequence[GresLine]) -> dict[str | None, Hashable]:
    by_name = grouped_by((line for line in lines if line.files), lambda line: line.name)
    return {
        name: _in_order(name, [(file, line.type) for line in same for file in line.files])
        for name, same in by_name.items()
    }
