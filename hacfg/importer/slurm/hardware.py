"""Hardware types from the shapes that nodes have, named for what tells them apart."""

from collections import Counter
from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.importer import literals
from hacfg.importer.document import Item, Setting
from hacfg.importer.slurm.resources import Resource
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.slurm.config import NodeLine, Shape

_SPLITS_CPUS = ("Sockets", "SocketsPerBoard")


@frozen
class Machine:
    shape: Shape
    has_sockets: bool  # the line gives sockets and cores, not only a count of CPUs
    memory: int | None  # in MiB
    resources: tuple[Resource, ...]

    @classmethod
    def of(cls, line: NodeLine, resources: tuple[Resource, ...]) -> "Machine":
        shape = line.shape
        has_sockets = shape.threads > shape.sockets or any(map(line.get, _SPLITS_CPUS))
        memory = max(line.memory or 0, 0) if line.get("RealMemory") else None
        return cls(shape, has_sockets or shape.boards > 1, memory or None, resources)

    @property
    def is_blank(self) -> bool:
        return self.shape.threads == 1 and not self.memory and not self.resources

    def processors(self) -> Iterator[Setting]:
        shape = self.shape
        if not self.has_sockets or shape.cpus != shape.threads:
            yield Setting("cpus", str(shape.cpus))
        if self.has_sockets:
            yield Setting("sockets", str(shape.sockets))
            yield Setting("cores_per_socket", str(shape.cores_per_socket))
            yield Setting("threads_per_core", str(shape.threads_per_core))

    def names(self) -> list[str]:
        """Candidate names, from the shortest to the most specific."""
        gpus = [each.gres for each in self.resources if each.gres.name == "gpu"]
        stem = "_".join(gpu.type or "gpu" for gpu in gpus) or f"cpu{self.shape.cpus}"
        count = f"_x{sum(gpu.count or 0 for gpu in gpus)}" if gpus else ""
        memory = self.memory or 0
        size = f"_{round(memory / 1024)}g" if memory >= 1024 else f"_{memory}m" if memory else ""
        others = "".join(f"_{e.gres.name}" for e in self.resources if e.gres.name != "gpu")
        layout = f"_{self.shape.sockets}x{self.shape.cores_per_socket}"
        return [stem + suffix for suffix in ("", count, size, others, count + size, layout)]


def declare(machines: Iterable[Machine], writer: StatementWriter) -> dict[Machine, str]:
    """Adds the hardware types. One extends a type with the same processors and no resources."""
    distinct = [each for each in dict.fromkeys(machines) if not each.is_blank]
    name_counts = Counter(pair for each in distinct for pair in enumerate(each.names()))
    names: dict[Machine, str] = {}
    bases: dict[Shape, Machine] = {}
    for machine in sorted(distinct, key=lambda each: bool(each.resources)):
        _, name = min(enumerate(machine.names()), key=name_counts.__getitem__)
        base = bases.get(machine.shape) if machine.has_sockets and machine.memory else None
        items: list[Item] = [] if base else [*machine.processors()]
        if machine.memory and not (base and base.memory == machine.memory):
            items.append(Setting("memory", literals.size(machine.memory * 2**20)))
        items += [resource.block(writer) for resource in machine.resources]
        names[machine] = writer.draft.add_hardware(name[:48], items, names[base] if base else None)
        if machine.has_sockets and not machine.resources:
            bases.setdefault(machine.shape, machine)
    return names
