"""Groups by feature and blocks that do not place nodes as the site seems to mean."""

from hacfg.diagnostics import did_you_mean
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.rules.registry import Findings, site_rule, warning


def _mentions(slurm: Slurm | None, option: str) -> bool:
    """Whether the site may set an option, in the block or in `verbatim`."""
    keys = (each.key.text for each in slurm.options if not each.unsets) if slurm else ()
    texts = (each.text.text for each in slurm.verbatim) if slurm else ()
    return any(option.lower() in text.lower() for text in (*keys, *texts))


@site_rule
def unknown_feature(site: Site) -> Findings:
    """No host has the feature of a `group`.

    The group is empty. There is no finding where `MaxNodeCount` lets nodes join by themselves,
    since they may bring the feature.

    Bad:

        on n[1-2] { features = [avx512] }
        group vector { feature = avx521 }

    Good:

        on n[1-2] { features = [avx512] }
        group vector { feature = avx512 }
    """
    partitions = site.slurm.partitions if site.slurm else ()
    # `slurm-name-undefined` has those that are written as a NodeSet.
    written = {group for it in partitions if it.nodes is not None for group in it.nodes.by_feature}
    groups = dict.fromkeys(it for hosts in site.named_sets.values() for it in hosts.by_feature)
    for group in (each for each in groups if not each and each not in written):
        if not _mentions(site.slurm, "MaxNodeCount"):
            known = {name for facts in set(site.facts.values()) for name in facts.features}
            fix = "add it to the `features` of some hosts"
            yield warning(
                f"no host has the feature `{group.feature}`",
                group.span,
                consequence=f"the group `{group.name}` is empty",
                help=did_you_mean(group.feature, known - {group.feature}, fix),
            )


@site_rule
def switches_and_blocks(site: Site) -> Findings:
    """Nodes have a `switch`, the site has `block`s too, and it does not say which Slurm is to use.

    topology.conf holds one kind. hacfg writes the blocks, unless `TopologyPlugin` is
    `topology/tree`. From 25.05 a topology.yaml can hold both, and a site ships that as a `file`.

    Bad:

        on work { switch = leaf1 }
        slurm { version = "24.11", controllers = head1, nodes = work, block a { nodes = work } }

    Good:

        on work { switch = leaf1 }
        slurm { version = "24.11", controllers = head1, nodes = work, block a { nodes = work } }
        slurm { TopologyPlugin = topology/block }
    """
    slurm = site.slurm
    if not (slurm and slurm.blocks) or _mentions(slurm, "TopologyPlugin"):
        return
    if any(facts.switch for facts in site.facts_of(slurm.nodes)):
        yield warning(
            "Slurm places jobs by blocks or by switches, and this site has both",
            slurm.blocks[0].at.head,
            consequence="the switches are left out of topology.conf",
            help="choose with `TopologyPlugin = topology/block` or `topology/tree`",
            option="TopologyPlugin",
        )
