"""gres.conf as each node reads it: device by device, however its lines divide them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from hacfg.model.hostnames import node_name
from hacfg.model.hostset import named
from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Comparable, differing
from hacfg.plan.compare.slurm import values
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation, texts_of
from hacfg.slurm.config import Config, GresLine
from hacfg.slurm.services import GRES_CONF

_LOCATION = OptionLocation(GRES_CONF, "gres")


def changes(comparison: Comparison) -> Iterator[Change]:
    before, after = comparison.before, comparison.after
    is_unseen = not before.gres and comparison.is_copy
    if is_unseen or texts_of(before.gres) == texts_of(after.gres):
        return
    lines = [_lines_by_node(each) for each in (before, after)]
    alike: dict[tuple[tuple[GresLine, ...], ...], list[str]] = defaultdict(list)
    hosts = named(comparison.still_running("slurmd", comparison.hosts))
    for node in sorted(map(node_name, hosts)):  # so that the changes come in a stable order
        old, new = before.node_lines.get(node), after.node_lines.get(node)
        if new and (old or not before.slurm) and (new.gres or (old and old.gres)):
            alike[tuple((*each[None], *each[node]) for each in lines)].append(node)
    for (old_lines, new_lines), nodes in alike.items():
        for difference in differing(_values(old_lines, before), _values(new_lines, after)):
            yield from comparison.option(_LOCATION, difference, comparison.hosts_of(nodes))


def _lines_by_node(config: Config) -> dict[str | None, list[GresLine]]:
    """The key None has the lines that apply to every node."""
    found: dict[str | None, list[GresLine]] = defaultdict(list)
    for line in config.gres_lines:
        for node in line.nodes if line.nodes is not None else [None]:
            found[node].append(line)
    return found


def _values(lines: Sequence[GresLine], config: Config) -> dict[str, Comparable]:
    records = (line.record for line in lines)
    own = [values.of_values("gres", (it.name, *it.values), config.version) for it in records]
    shared = values.of_values("gres", config.gres.settings if config.gres else (), config.version)
    found = {name: each[name] for each in (shared, *own) for name in each if name == "AutoDetect"}
    resources = [(line, options) for line, options in zip(lines, own, strict=True) if line.name]
    if resources:
        skipped = ("NodeName", "AutoDetect")
        texts = (
            " ".join(f"{name}={each.text}" for name, each in options.items() if name not in skipped)
            for _, options in resources
        )
        devices = frozenset(device for each in resources for device in _devices(*each))
        found["Name"] = Comparable(devices, "; ".join(texts))
    return found


def _devices(line: GresLine, options: dict[str, Comparable]) -> Iterator[Hashable]:
    skipped = ("NodeName", "AutoDetect", "File", "Files", "Count")
    rest = frozenset((name, each) for name, each in options.items() if name not in skipped)
    share = (line.count or 0) / (len(line.files) or 1)
    return ((rest, file, share) for file in line.files or [""])
