"""Generic resources: what is wrong within slurm.conf, and the names that it declares."""

from hacfg.diagnostics import did_you_mean
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, SLURMD_REFUSES, graded, label_of
from hacfg.slurm.config import Config, Value
from hacfg.slurm.devices import SHARED


@slurm_rule
def gres_not_declared(config: Config) -> Findings:
    """A node's Gres names a resource that GresTypes does not list.

    Slurm drops it without an error, and rejects the jobs that ask for it. Case counts. `mps` and
    `shard` need `gpu` in the list as well, or slurmctld refuses to start. It is a warning if only
    gres.conf has the name.

    Bad:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:2

    Good:

        ==> slurm.conf
        GresTypes=gpu
        NodeName=g1 Gres=gpu:2
    """
    types = config.get("GresTypes")
    if not types and not config.is_whole:
        return
    declared = set(types.items if types else ())
    implied = {"hbm"} if config.get("NodeFeaturesPlugins") else set()  # by the KNL plugins
    uses: dict[str, Value | None] = {}
    for line in config.nodes:
        for gres in line.gres:
            if gres.count and gres.name.isidentifier() and gres.name not in declared | implied:
                uses.setdefault(gres.name, line.get("Gres"))
    for name, value in uses.items():
        assert value
        yield error(
            f"`Gres` has `{name}`, which `GresTypes` does not list",
            value.span_of(name),
            related=label_of(types),
            consequence="Slurm drops it, and rejects the jobs that ask for it",
            help=did_you_mean(name, declared, f"add `{name}` to `GresTypes`"),
            option="GresTypes",
        )
    in_use = {gres.name for line in config.nodes for gres in line.gres if gres.count}
    shares = sorted(declared.intersection(SHARED) - in_use)  # `gpu-share-unusable` has the others
    if types and shares and "gpu" not in {*declared, *uses} and not config.before("19.05"):
        message = f"`GresTypes` has `{shares[0]}` without `gpu`"
        yield error(message, types.span, consequence=REFUSED, help="add `gpu`", option=types.name)
    known = {name.lower() for name in (*declared, *uses)}
    for name, lines in grouped_by(config.gres_lines, lambda line: line.name or "").items():
        if name and name.lower() not in known:
            yield warning(
                f"gres.conf has `Name={name}`, which `GresTypes` does not list",
                (lines[0].get("Name") or lines[0]).span,
                related=label_of(types),
                consequence="slurmd ignores the line",
                help=did_you_mean(name, declared, "add it to `GresTypes` and to the nodes' `Gres`"),
                option="GresTypes",
            )


def _identifier(name: str) -> int:
    """Slurm tells resources apart by the sum of their names' 32-bit words."""
    data = name.encode(errors="replace")
    words = (int.from_bytes(data[start : start + 4], "little") for start in range(0, len(data), 4))
    return sum(words) % 2**32


@slurm_rule
def gres_names_collide(config: Config) -> Findings:
    """Slurm cannot tell two names in GresTypes apart.

    It knows a resource by a checksum of its name, which stays the same if characters four places
    apart are swapped. slurmctld then refuses to start. A name that is only repeated is a warning.

    Bad:

        ==> slurm.conf
        GresTypes=ssd1_fs2,ssd2_fs1

    Good:

        ==> slurm.conf
        GresTypes=ssd1_one,ssd2_two
    """
    types = config.get("GresTypes")
    for names in grouped_by(types.items, _identifier).values() if types else ():
        if types and len(names) > 1:
            differ = names[0] != names[1]
            yield graded(differ)(
                f"Slurm takes `{names[1]}` in `GresTypes` for `{names[0]}`"
                if differ
                else f"`GresTypes` has `{names[0]}` twice",
                types.span_of(names[1]),
                consequence=REFUSED if differ else "each daemon logs an error, and ignores one",
                help="rename one of them" if differ else "keep one",
                option="GresTypes",
            )


@slurm_rule
def gpu_share_unusable(config: Config) -> Findings:
    """A node has `shard` or `mps`, and no GPU to share, or the select plugin cannot share one.

    slurmd refuses to start on a node with shares and no GPU. slurmctld refuses shares with any
    plugin but select/cons_tres.

    Bad:

        ==> slurm.conf
        GresTypes=gpu,shard
        NodeName=g1 Gres=shard:8

    Good:

        ==> slurm.conf
        GresTypes=gpu,shard
        NodeName=g1 Gres=gpu:1,shard:8
    """
    where = "a `gpu` block to this hardware" if config.image.generated else "`gpu` to `Gres`"
    for line in () if config.before("19.05") else config.nodes:
        names = {gres.name for gres in line.gres if gres.count != 0}
        share, value = next((name for name in SHARED if name in names), None), line.get("Gres")
        if share and value and "gpu" not in names:
            yield error(
                f"`Gres` gives {describe(line.names)} `{share}`, but no GPU to share",
                value.span_of(share),
                consequence=SLURMD_REFUSES,
                help=f"add {where}, or leave `{share}` out",
                option="Gres",
            )
    yield from constraint_findings(config, "gpu-share-unusable")
