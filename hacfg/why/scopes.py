"""The places in Slurm's files that concern one host: whole files, and some of their lines."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from hacfg.deployment.groups import HostGroup
from hacfg.model.declaration import Declaration
from hacfg.model.hostset import Member
from hacfg.model.overrides import breadth
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.config import Config, File, GresLine, Record, Value
from hacfg.slurm.file import canonical
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.options import BLOCK_SIZES
from hacfg.slurm.services import FILES, OPTION_FILES, SLURM_CONF, SLURMDBD_CONF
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
        own = own or (self.file.get(name) if name == "AutoDetect" or not self.title else None)
        return [head] if name == head.name else [own] if own else []


def scopes_of(site: Site, slurm: Slurm, group: HostGroup, host: Member) -> Iterator[Scope]:
    blocks_of: dict[str, Declaration | None] = {SLURM_CONF: slurm, SLURMDBD_CONF: slurm.accounting}
    blocks_of |= {file.name: slurm.option_file(block) for block, file in OPTION_FILES.items()}
    config, files = group.slurm, group.slurm_files
    for name, block in blocks_of.items():
        if file := files.get(name):
            yield from _of_file(file, block, host)
    if accounts := files.get(ACCOUNTS_CONF):
        yield from _in_the_database(slurm, accounts)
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
    for each in config.node_sets:
        if config.slurm and host in each.nodes:
            yield Scope(f"nodeset {each.name}", config.slurm, each.record, (), subject=each.name)
    yield from _switches(config, host)
    yield from _blocks(config, host)


def _of_file(file: File, block: Declaration | None, host: Member) -> Iterator[Scope]:
    """Of the lines that may hold a file's options, the last for the host counts."""
    own = (
        [it for it in file.lines if it.name.name != "NodeName" or host in hosts_of(it.name)]
        if FILES[file.name].line
        else []
    )
    yield Scope(None, file, own[-1] if own else None, [block])


def _in_the_database(slurm: Slurm, file: File) -> Iterator[Scope]:
    yield Scope(None, file, None, ())
    for table, blocks in (("qos", slurm.qos), ("account", slurm.accounts)):
        by_name = {block.name.lower(): block for block in blocks}
        for line in file.by_table.get(table, ()):
            block = by_name[line.name.text]
            yield Scope(f"{table} {line.name.text}", file, line, [block], table, block.name)


def _resource(site: Site, file: File, line: GresLine, host: str) -> Scope:
    hardware = site.facts[host].hardware
    gpus, others = (hardware.gpus, hardware.gres) if hardware else ((), ())
    if own := [gres for gres in others if gres.name == line.name]:
        return Scope(f"gres {line.name}", file, line.record, own, "gres", line.name)
    # A line with no Name leaves the GPUs to detection.
    detected = [g for g in gpus if any(o.key.text.lower() == "autodetect" for o in g.options)]
    blocks = [gpu for gpu in gpus if gpu.type == line.type] if line.name else detected[:1]
    kind = (blocks[0].type if blocks else line.type) or ""
    title, files = f"gpu {kind}".strip(), line.get("File")
    if blocks and blocks[0].device_blocks and files:
        devices = [each for each in blocks[0].device_blocks if line.files[0] in each.paths]
        return Scope(f"{title} {files.text}", file, line.record, [*blocks, *devices], "gpu", kind)
    return Scope(title, file, line.record, blocks, "gpu", kind)


def _blocks(config: Config, host: str) -> Iterator[Scope]:
    if (file := config.topology) and (lines := file.records("BlockName")):
        yield Scope(None, file, None, [BLOCK_SIZES])
        for line in (each for each in lines if host in hosts_of(each.get("Nodes"))):
            yield Scope(f"block {line.name.text}", file, line, (), subject=line.name.text)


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
