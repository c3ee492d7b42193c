"""The hierarchical resources of resources.yaml."""

from collections.abc import Sequence

from hacfg.diagnostics import Diagnostic
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED
from hacfg.slurm.config import Config, Value, whole_number
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.plugin_files.yaml_file import Entry
from hacfg.slurm.services import RESOURCES_YAML

_MOST_LEVELS = 16
_MOST_COMPARED = 500  # layers, each with every other


def _refused(value: Value, message: str, fix: str) -> Diagnostic:
    return error(message, value.span, consequence=REFUSED, help=fix, option=value.name)


def _name_problems(config: Config, resources: Sequence[Entry]) -> Findings:
    licences = config.get("Licenses")
    modes = {item.partition(":")[0]: "" for item in (licences.items if licences else ())}
    for resource in resources:
        name, mode = resource.get("resource"), resource.get("mode")
        if name and mode and (first := modes.setdefault(name.text, mode.text)) != mode.text:
            other = f"a resource of {first}" if first else "in `Licenses`"
            yield _refused(name, f"`{name.text}` is already {other}", "give it another name")


def _layer_problems(layers: Sequence[Entry]) -> Findings:
    seen: dict[str, Value] = {}
    for layer in layers:
        nodes, count = layer.get("nodes"), layer.get("count")
        if nodes and seen.setdefault(nodes.text, nodes) is not nodes:
            yield _refused(nodes, "two layers have the same `nodes`", "keep one")
        used = sum(whole_number(each.get("value")) or 0 for each in layer.below("base"))
        if count and (total := whole_number(count)) is not None and total < used:
            yield _refused(
                count, f"the layer's `base` uses {used}, more than its `count`", "raise `count`"
            )


def _tree_problems(mode: Value, layers: Sequence[Entry]) -> Findings:
    sets = {frozenset(hosts_of(layer.get("nodes"))) for layer in layers}
    if len(sets) > _MOST_COMPARED or not all(sets):
        return
    depths = {each: sum(each <= other for other in sets) for each in sets}
    leaves = {depths[each] for each in sets if not any(other < each for other in sets)}
    if list(depths.values()).count(1) > 1:
        yield _refused(
            mode, "no layer of this `MODE_3` resource has the nodes of all the others", "add one"
        )
    elif len(leaves) > 1:
        yield warning(
            "the lowest layers of this `MODE_3` resource differ in depth",
            mode.span,
            consequence=f"Slurm does not support that, and with some trees {REFUSED}",
            help="give every branch the same number of layers",
            option=mode.name,
        )
    elif max(leaves, default=0) > _MOST_LEVELS:
        yield _refused(
            mode, f"this `MODE_3` resource has more than {_MOST_LEVELS} levels", "join some"
        )


@slurm_rule
def resource_layers_invalid(config: Config) -> Findings:
    """The layers of a resource in resources.yaml do not fit together.

    slurmctld refuses to start. A resource has one mode, and is no licence as well. Each layer has
    its own nodes, and a `count` that covers its `base`. Those of `MODE_3` form one tree. It is a
    warning if its leaves differ in depth, which slurmctld notices only in some trees.

    Bad, on Slurm 25.11:

        ==> slurm.conf
        NodeName=n[1-4]
        ==> resources.yaml
        - resource: power
          mode: MODE_3
          layers: [{ nodes: ["n[1-2]"], count: 900 }, { nodes: ["n[3-4]"], count: 900 }]

    Good, on Slurm 25.11:

        ==> slurm.conf
        NodeName=n[1-4]
        ==> resources.yaml
        - resource: power
          mode: MODE_3
          layers: [{ nodes: ["n[1-4]"], count: 1500 }, { nodes: ["n[1-2]"], count: 900 }]
    """
    document = config.plugin_files.documents.get(RESOURCES_YAML)
    if not document or not document.whole or not config.has_release_for(RESOURCES_YAML):
        return
    yield from _name_problems(config, document.entries)
    for resource in document.entries:
        mode, layers = resource.get("mode"), resource.below("layers")
        yield from _layer_problems(layers)
        if mode and mode.text.upper() == "MODE_3":
            yield from _tree_problems(mode, layers)
