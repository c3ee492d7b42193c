"""The places in Slurm's files that concern one host: whole files, and some of their lines."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from hacfg.deployment.groups import HostGroup
from hacfg.model.declaration import Declaration
from hacfg.model.hostset import Member
from hacfg.model.overrides import breadth
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.slurm.config import Config, File, GresLine, Record, Value
from hacfg.slurm.file import canonical
from hacfg.slurm.services import OPTION_FILES, SLURM_CONF, SLURMDBD_CONF
from hacfg.slurm.tables import CATALOG


@frozen(eq=False)
class Scope:
    title: str | None  # None for a file's own options
    file: File
    record: Record | None
    blocks: Sequence[Declaration | None]  # of the site, whose options apply in this order
    block_kind: str | None = None  # if that block may inherit
    subject: str | None = None  # its name

    @property
    def table(self) -> str:
        return self.record.table if self.record else self.file.table

    def name_for(self, option: str) -> str | None:
        """As Slurm spells it, if it may stand here."""
        if self.record and option.lower() == self.record.name.name.lower():
            return self.record.name.name
        name, spec = canonical(self.table, option), CATALOG.table(self.table).get(option)
        if spec:
            return None if spec.type == "record" else name
        return next((value.name for value in self.values(name)), None)

    def values(self, name: str) -> list[Value]:
        if not self.record:
            return self.file.all(name)
        head, own = self.record.name, self.record.get(name)
        own = own or (self.file.get(name) if name == "AutoDetect" else None)
        return [head] if name == head.name else [own] if own else []


def scopes_of(site: Site, slurm: Slurm, group: HostGroup, host: Member) -> Iterator[Scope]:
    blocks_of: dict[str, Declaration | None] = {SLURM_CONF: slurm, SLURMDBD_CONF: slurm.accounting}
    blocks_of |= {file.name: slurm.option_file(block) for block, file in OPTION_FILES.items()}
    config, files = group.slurm, group.slurm_files
    for name, block in blocks_of.items():
        if name in files:
            yield Scope(None, files[name], None, [block])
    if not (config and isinstance(host, str) and host in slurm.nodes):
        return
    if config.slurm and (line := config.node_lines.get(host)):
        blocks = [on for on in slurm.overrides if host in on.hosts]
        blocks.sort(key=lambda on: -breadth(on.hosts & slurm.nodes))
        yield Scope("node", config.slurm, line.record, blocks)
    for each in config.partitions:
        if config.slurm and host in each.nodes:
            own = [block for block in slurm.partitions if block.name == each.name]
            title = f"partition {each.name}"
            yield Scope(title, config.slurm, each.record, own, "partition", each.name)
    for gres in config.gres_lines:
        if config.gres and gres.applies_to(host):
            yield _resource(site, config.gres, gres, host)
    yield from _switches(config, host)


def _resource(site: Site, file: File, line: GresLine, host: str) -> Scope:
    hardware = site.facts[host].hardware
    gpus, others = (hardware.gpus, hardware.gres) if hardware else ((), ())
    if own := [gres for gres in others if gres.name == line.name]:
        return Scope(f"gres {line.name}", file, line.record, own, "gres", line.name)
    # A line with no Name leaves the GPUs to detection.
    detected = [g for g in gpus if any(o.key.text.lower() == "autodetect" for o in g.options)]
    blocks = [gpu for gpu in gpus if gpu.type == line.type] if line.name else detected[:1]
    kind = (blocks[0].type if blocks else line.type) or ""
    return Scope(f"gpu {kind}".strip(), file, line.record, blocks, "gpu", kind)


def _switches(config: Config, host: str) -> Iterator[Scope]:
    """The host's own switch, and those above it."""
    level = [switch for switch in config.switches if host in switch.nodes]
    seen: set[str] = set()
    while level and config.topology:
        for switch in level:
            title = f"switch {switch.name}"
            yield Scope(title, config.topology, switch.record, (), subject=switch.name)
        names = {switch.name for switch in level}
        seen |= names
        level = [s for s in config.switches if names & {*s.switches} and s.name not in seen]
