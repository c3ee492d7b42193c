"""A cluster needs nodes, or room for nodes that join by themselves."""

from hacfg.deployment.groups import HostGroup
from hacfg.rules.registry import Findings, slurm_host_rule
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config

_DYNAMIC_SINCE = "22.05"
_STARTS_EMPTY_SINCE = "23.02.6"


@slurm_host_rule
def no_node(config: Config, group: HostGroup) -> Findings:
    """slurm.conf defines no node.

    Before 23.02.6 slurmctld refuses to start. From then on it starts, and no node can join. From
    22.05 `MaxNodeCount` may leave room for dynamic nodes instead. A file without partitions may be
    a client's, so it is reported only on a controller.

    Bad:

        ==> slurm.conf
        ClusterName=demo
        SlurmctldHost=ctl1
        PartitionName=batch Nodes=ALL Default=YES

    Good:

        ==> slurm.conf
        ClusterName=demo
        SlurmctldHost=ctl1
        NodeName=n[1-4] CPUs=4 RealMemory=8000
        PartitionName=batch Nodes=ALL Default=YES
    """
    file = config.slurm
    if not file or not file.whole or config.nodes or config.has_dynamic_nodes:
        return
    lists = config.partition_values("Nodes")
    if file.may_misspell("NodeName") or any(it.text.upper() not in ("ALL", "") for it in lists):
        return  # unknown-option, unknown-node
    if config.controllers and (lists or group.runs("slurmctld")):
        fix = "give `slurm` some `nodes`" if config.image.generated else "add a `NodeName` line"
        dynamic = "" if config.before(_DYNAMIC_SINCE) else ", or `MaxNodeCount` for dynamic nodes"
        yield graded(config.before(_STARTS_EMPTY_SINCE))(
            "no `NodeName` line of slurm.conf defines a node",
            lists[0].span if lists else file.span,
            consequence=f"no job can run, and before {_STARTS_EMPTY_SINCE} {REFUSED}",
            help=fix + dynamic,
            option="NodeName",
        )
