"""gres.conf as each node reads it: device by device, however its lines divide them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from hacfg.model.hostnames import node_name
from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Meaning, Pair, differing
from hacfg.plan.compare.slurm import values
from hacfg.plan.compare.slurm.judge import Judge, OptionLocation
from hacfg.slurm.config import Config, File, GresLine


def changes(judge: Judge, pair: Pair) -> Iterator[Change]:
    before, after = judge.before, judge.after
    is_unseen = not before.gres and pair.old.files is None
    if is_unseen or (before.gres and before.gres.sources) == (after.gres and after.gres.sources):
        return
    lines = [_lines_by_node(each) for each in (before, after)]
    alike: dict[tuple[tuple[GresLine, ...], ...], list[str]] = defaultdict(list)
    for node in (node_name(h) for h in pair.hosts & judge.lasting("slurmd") if isinstance(h, str)):
        old, new = before.node_lines.get(node), after.node_lines.get(node)
        if new and (old or not before.slurm) and (new.gres or (old and old.gres)):
            alike[tuple((*each[None], *each[node]) for each in lines)].append(node)
    for (old_lines, new_lines), nodes in alike.items():
        for difference in differing(
            _meaning(old_lines, before.gres), _meaning(new_lines, after.gres)
        ):
            yield from judge.option(
                OptionLocation("gres.conf", "gres"), difference, judge.hosts_of(nodes)
            )


def _lines_by_node(config: Config) -> dict[str | None, list[GresLine]]:
    """Under None are those for every node."""
    found: dict[str | None, list[GresLine]] = defaultdict(list)
    for line in config.gres_lines:
        for node in line.nodes if line.nodes is not None else [None]:
            found[node].append(line)
    return found


def _meaning(lines: Sequence[GresLine], file: File | None) -> dict[str, Meaning]:
    own = [values.meanings("gres", (line.record.name, *line.record.values)) for line in lines]
    shared = values.meanings("gres", file.settings if file else ())
    found = {name: each[name] for each in (shared, *own) for name in each if name == "AutoDetect"}
    named = [(line, options) for line, options in zip(lines, own, strict=True) if line.name]
    if named:
        texts = (
            " ".join(
                f"{k}={v.text}" for k, v in options.items() if k not in ("NodeName", "AutoDetect")
            )
            for _, options in named
        )
        devices = frozenset(device for each in named for device in _devices(*each))
        found["Name"] = Meaning(devices, "; ".join(texts))
    return found


def _devices(line: GresLine, options: dict[str, Meaning]) -> Iterator[Hashable]:
    skipped = ("NodeName", "AutoDetect", "File", "Files", "Count")
    rest = frozenset((name, each) for name, each in options.items() if name not in skipped)
    share = (line.count or 0) / (len(line.files) or 1)
    return ((rest, file, share) for file in line.files or [""])
