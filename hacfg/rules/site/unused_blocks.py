"""Blocks that give no output of their own, and that no other block extends."""

from hacfg.model.site import Site
from hacfg.rules.registry import Findings, site_rule, warning


@site_rule
def partition_without_nodes(site: Site) -> Findings:
    """A `partition` has no `nodes`, and no other extends it.

    Such a block is only a template, so slurm.conf does not have it, and a job that names it is
    rejected.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { partition all { nodes = work }, partition short { MaxTime = 1h } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { partition all extends short { nodes = work }, partition short { MaxTime = 1h } }
    """
    slurm = site.slurm
    if not slurm or not (slurm.verbatim or any(p.nodes is not None for p in slurm.partitions)):
        return  # `no-partition` says it
    for partition in slurm.partitions:
        if partition.nodes is None and not partition.at.is_extended:
            yield warning(
                f"the partition `{partition.name}` has no `nodes`, and no other extends it",
                partition.at.head,
                consequence="it is left out of slurm.conf",
                help="give it `nodes`, or delete it",
            )
