"""A node's `Gres=` and its lines of gres.conf, as `gpu` and `gres` blocks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from attrs import field, frozen

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting, one_or_list
from hacfg.importer.slurm.modernise import Option
from hacfg.importer.slurm.names import is_device, is_name
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.model.hostlist import describe, fold
from hacfg.model.hostnames import node_name
from hacfg.model.runs import grouped_by
from hacfg.slurm.config import File, Gres, GresLine

_OWN_FIELDS = ("Name", "Type", "Count", "File", "AutoDetect")

Options = tuple[tuple[str, str], ...]


class CannotExpress(Exception):
    """`gpu` and `gres` blocks cannot express this gres.conf. The message says why."""


@frozen
class Resource:
    gres: Gres
    devices: tuple[str, ...] = ()
    options: Options = ()
    parts: tuple[tuple[tuple[str, ...], Options], ...] = ()  # devices with options of their own
    is_guessed: bool = False  # no gres.conf says which devices it has
    lines: tuple[GresLine, ...] = field(default=(), eq=False)  # for their comments

    def block(self, writer: StatementWriter) -> Block:
        name, kind, count = self.gres.name, self.gres.type, self.gres.count or 0
        is_a_size = count >= 2**20 and count % 2**20 == 0
        items: list[Item] = [Setting("count", literals.size(count) if is_a_size else str(count))]
        if self.parts:
            items = []  # the count follows from them
        elif paths := [literals.string(pattern) for pattern in fold(self.devices)]:
            key = "devices" if name == "gpu" else "File"
            items.append(Setting(key, one_or_list(paths)))
        options = (("Type", kind), *self.options) if kind and name != "gpu" else self.options
        items += [writer.setting("gres", Option(key, (text,))) for key, text in options]
        for devices, pairs in self.parts:
            for pattern in fold(devices):
                settings: list[Item] = [writer.setting("gres", Option(k, (v,))) for k, v in pairs]
                items.append(Block(f"device {literals.string(pattern)}", settings))
        label = kind if name == "gpu" else name
        head = ("gpu" if name == "gpu" else "gres") + (f" {literals.word(label)}" if label else "")
        guess = "GPUs are /dev/nvidia0 and up, since no gres.conf was given"
        own = [text for line in self.lines for text in writer.comments(line.record.name)]
        return Block(head, items, comments=writer.draft.assume(guess) if self.is_guessed else own)


class Resources:
    def __init__(self, sources: Sources) -> None:
        ranked = [each for each in (sources.config, *sources.configs) if each.gres]
        self._shared = ranked[0].gres if ranked else None
        self._own = {node_name(host): each.gres for each in ranked for host in each.image.hosts}
        self._lines: dict[tuple[File | None, str | None], list[GresLine]] = defaultdict(list)
        types = sources.config.get("GresTypes")
        in_use = {each.name for line in sources.config.nodes for each in line.gres}
        in_use.update(types.items if types else ())
        self._unused: set[str] = set()
        for config in {each.gres: each for each in ranked}.values():
            for line in config.gres_lines:
                if line.name and line.name not in in_use:
                    self._unused.add(line.name)
                    continue
                for node in [None] if line.nodes is None else line.nodes:
                    self._lines[config.gres, node].append(line)
        self._nodes = sources.config.node_lines

    def file_of(self, node: str) -> File | None:
        """The gres.conf that the node has."""
        return self._own.get(node_name(node), self._shared) if self._own else self._shared

    def runs_of(self, nodes: Sequence[str]) -> Iterator[list[str]]:
        """Splits nodes into runs of neighbours that have the same lines of gres.conf."""
        return (list(run) for _, run in groupby(nodes, self._lines_of))

    def of(self, node: str, declared: Sequence[Gres]) -> tuple[Resource, ...]:
        file, own = self._lines_of(node)
        return _resources(declared, (*self._lines.get((file, None), ()), *own), file)

    def _lines_of(self, node: str) -> tuple[File | None, Sequence[GresLine]]:
        file = self.file_of(node)
        return file, self._lines.get((file, node), ())

    def unused_lines(self) -> Iterator[tuple[str, str]]:
        """What they are for, and why they are left out."""
        for name in sorted(self._unused):
            yield f"`{name}`", "neither `GresTypes` nor any node has it"
        named = {node for _, node in self._lines if node}
        if unused := [n for n in named if n not in self._nodes or not self._nodes[n].gres]:
            yield describe(unused), "slurm.conf gives them no `Gres`"


def _resources(
    declared: Sequence[Gres], lines: Sequence[GresLine], file: File | None
) -> tuple[Resource, ...]:
    settings = [file.get("AutoDetect") if file else None, *(n.get("AutoDetect") for n in lines)]
    detection = next((value.text for value in reversed(settings) if value), "off")
    detects = () if detection.lower() == "off" else (("AutoDetect", detection),)
    named = (line for line in lines if line.name and declared)
    kinds = grouped_by(named, lambda line: (line.name or "", line.type))
    found = [_from_lines(name, kind, own, detects) for (name, kind), own in kinds.items()]
    described = {name for name, _ in kinds}
    for gres in declared:
        if gres.name in described or not (gres.count and is_name(gres.name)):
            continue
        if gres.name != "gpu":
            found.append(Resource(Gres(gres.name, gres.type, gres.count)))
        elif (detects or not file) and is_name(gres.type or "gpu"):
            found.append(
                Resource(Gres("gpu", gres.type, gres.count), (), detects, is_guessed=not file)
            )
    labels = [(each.gres.name, each.gres.name == "gpu" and each.gres.type) for each in found]
    if len(set(labels)) < len(labels):
        raise CannotExpress("a node has several types of one resource")
    return tuple(found)


def _from_lines(name: str, kind: str | None, lines: list[GresLine], detects: Options) -> Resource:
    options = grouped_by(lines, _own_options)
    devices = tuple(path for line in lines for path in line.files)
    counts = [line.count or 0 for line in lines]
    shares = {count / (len(line.files) or 1) for count, line in zip(counts, lines, strict=True)}
    if (len(options) > 1 and name != "gpu") or (devices and len(shares) > 1):
        raise CannotExpress(f"the devices of one type of `{name}` differ in their options")
    if not (all(counts) and is_name(name) and is_name(kind or name)):
        raise CannotExpress(f"a line for `{name}` has an unusual name or count")
    is_plain = all(line.get("File") for line in lines) and all(map(is_device, devices))
    if (name == "gpu" or devices) and not (is_plain and (name != "gpu" or shares == {1})):
        raise CannotExpress(f"not every `{name}` has one device file of its own")
    common = [pair for pair in next(iter(options)) if all(pair in each for each in options)]
    parts = tuple(
        (
            tuple(path for line in own for path in line.files),
            tuple(p for p in each if p not in common),
        )
        for each, own in options.items()
    )
    return Resource(
        Gres(name, kind, sum(counts)),
        devices,
        (*common, *(detects if name == "gpu" else ())),
        parts if parts[1:] else (),
        lines=tuple(lines),
    )


def _own_options(line: GresLine) -> Options:
    return tuple((v.name, v.text) for v in line.record.own.values() if v.name not in _OWN_FIELDS)
