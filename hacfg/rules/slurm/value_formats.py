"""Options whose values have a form of their own, which the catalog knows only as text."""

import re

from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.slurm.config import Config


@slurm_rule
def slurm_value_malformed(config: Config) -> Findings:
    """`SlurmctldHost`, `Licenses` or `SrunPortRange` is not written as Slurm reads it.

    slurmctld refuses the first two. It drops a bad port range in silence, so srun listens on
    ports that a firewall may block.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
    """
    refused = "slurmctld will not start"
    for host in config.slurm.all("SlurmctldHost") if config.slurm else ():
        if not re.fullmatch(r"[^()]*(?:\([^()]*\))?", host.text):
            message = "the parentheses of `SlurmctldHost` do not match"
            fix = "write `name`, or `name(address)`"
            yield error(message, host.span, consequence=refused, help=fix, option=host.name)
    if licenses := config.get("Licenses"):
        for item in re.split("[,;]", licenses.text):
            if not re.fullmatch(r"(?:[-+]?[0-9]+)?", item.partition(":")[2]):
                message = f"`{item}` in `Licenses` has no number for its count"
                span, fix = licenses.span_of(item), "write `name:count`"
                yield error(message, span, consequence=refused, help=fix, option=licenses.name)
    if ports := config.get("SrunPortRange"):
        ends = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", ports.text)
        if ports.text and not (ends and int(ends[1]) < int(ends[2]) <= 65535):
            message = "`SrunPortRange` is not a rising range of ports"
            yield warning(
                message, ports.span, help="write one like `60001-63000`", option=ports.name
            )
