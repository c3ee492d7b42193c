"""Whether power saving is on, and for which nodes."""

from hacfg.deployment.slurm.daemons import controller_names, node_on
from hacfg.diagnostics import Label
from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, slurm_rule, warning
from hacfg.slurm.config import Config, whole_number
from hacfg.slurm.names import kept_awake


@slurm_rule
def slurm_power_saving_incomplete(config: Config) -> Findings:
    """Power saving lacks one of `SuspendTime`, `SuspendProgram` and `ResumeProgram`.

    slurmctld starts, and turns power saving off: no node is suspended, and none is woken. Nodes
    with `State=CLOUD` begin powered down, so nothing ever starts them.

    Bad:

        ==> slurm.conf
        SuspendTime=600
        SuspendProgram=/usr/local/sbin/node-off

    Good:

        ==> slurm.conf
        SuspendTime=600
        SuspendProgram=/usr/local/sbin/node-off
        ResumeProgram=/usr/local/sbin/node-on
    """
    return constraint_findings(config, "slurm-power-saving-incomplete")


def _is_spared(config: Config, node: str) -> bool:
    """True also where the files leave it open."""
    partitions = [each for each in config.partitions if node in each.nodes]
    listed = config.get("SuspendExcParts")
    if any(
        each.get("SuspendTime") or (listed and each.name in listed.items) for each in partitions
    ):
        return True
    names = kept_awake(config)
    return node in names or any(name not in config.node_lines for name in names)


@slurm_rule
def slurm_power_saving_too_wide(config: Config) -> Findings:
    """The cluster's `SuspendTime` also reaches a controller, or fixed nodes beside cloud nodes.

    It applies to every node that is not excepted, even to one in no partition. A controller that
    is a node too is then powered down. A fixed node is handed to programs that were written for
    the cloud, and stays out of service.

    Bad:

        ==> slurm.conf
        SlurmctldHost=n1
        SuspendTime=600
        SuspendProgram=/usr/local/sbin/node-off
        ResumeProgram=/usr/local/sbin/node-on
        NodeName=n[1-4]

    Good:

        ==> slurm.conf
        SlurmctldHost=n1
        SuspendTime=600
        SuspendProgram=/usr/local/sbin/node-off
        ResumeProgram=/usr/local/sbin/node-on
        SuspendExcNodes=n1
        NodeName=n[1-4]
    """
    time = config.get("SuspendTime")
    is_on = config.get("SuspendProgram") and config.get("ResumeProgram")
    if not time or not whole_number(time) or not is_on or not config.is_whole:
        return
    if found := list(constraint_findings(config, "slurm-power-saving-too-wide")):
        yield from found
        return
    for host in sorted(controller_names(config)):
        line = node_on(config, host)
        if (
            line
            and host in line.names
            and not (line.get("SuspendTime") or _is_spared(config, host))
        ):
            yield warning(
                f"`SuspendTime` applies to the controller `{host}`, which is a node too",
                time.span,
                related=(Label(line.span),),
                consequence="once it is idle, slurmctld has its own host powered down",
                help="list it in `SuspendExcNodes`",
                option="SuspendTime",
            )
