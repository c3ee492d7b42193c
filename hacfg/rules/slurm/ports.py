"""The ports on which Slurm's daemons listen."""

from itertools import combinations

from hacfg.deployment.listener import Basis
from hacfg.deployment.slurm.listeners import server_listeners
from hacfg.diagnostics import NOWHERE, Label
from hacfg.rules.registry import Findings, error, slurm_rule
from hacfg.slurm.config import Config


@slurm_rule
def slurm_port_clash(config: Config) -> Findings:
    """Two of Slurm's daemons on one host are given the same port.

    The one that starts second cannot listen, and exits. Daemons on different hosts may share a
    port. A range in `SlurmctldPort` takes every port in it, and slurmd's default is 6818.

    Bad:

        ==> slurm.conf
        SlurmctldHost=n1
        SlurmctldPort=6817-6818
        NodeName=n[1-4]

    Good:

        ==> slurm.conf
        SlurmctldHost=n1
        SlurmctldPort=6820-6821
        NodeName=n[1-4]
    """
    for host, listeners in server_listeners(config):
        known = (each for each in listeners if each.basis is not Basis.ASSUMED)
        for one, other in combinations(known, 2):
            port = max(one.bound.start, other.bound.start)
            spans = [each.span for each in (one, other) if each.span != NOWHERE]
            if spans and port in one.bound and port in other.bound:
                yield error(
                    f"`{one.option}` and `{other.option}` both take port {port} on {host}",
                    spans[0],
                    related=tuple(Label(span, f"for {other.program}") for span in spans[1:]),
                    consequence=f"{one.program} and {other.program} cannot both listen there",
                    help="give each a port of its own",
                    option=other.option if one.span == NOWHERE else one.option,
                )
