"""Machine resources that the startd refuses."""

from hacfg.htcondor.config import Config
from hacfg.rules.registry import Findings, error, htcondor_rule

_RESERVED = ("CPU", "CPUS", "DISK", "SWAP", "MEM", "MEMORY", "RAM")


@htcondor_rule
def resource_name_reserved(config: Config) -> Findings:
    """A machine resource has the name of one that the startd counts by itself.

    The startd then exits at each start. In a site, each `gres` of an execute host becomes a
    machine resource.

    Bad:

        hardware big { gres disk { count = 4 } }
        on n1 { hardware = big }
        htcondor { version = "24.0", managers = head1, execute = work }

    Good:

        hardware big { gres scratch { count = 4 } }
        on n1 { hardware = big }
        htcondor { version = "24.0", managers = head1, execute = work }
    """
    if not config.runs("STARTD"):
        return
    chosen = config.get("MACHINE_RESOURCE_NAMES", "STARTD")
    listed = [name.upper() for name in chosen.items or ()] if chosen else _RESERVED
    for name in _RESERVED:
        if name in listed and (value := config.get(f"MACHINE_RESOURCE_{name}", "STARTD")):
            or_else = f", or write `{value.name} = unset`" if config.image.generated else ""
            yield error(
                f"{value.name} names a resource that HTCondor reserves",
                config.span_of(value),
                option=value.name,
                consequence="the startd does not start",
                help=f"give the resource another name{or_else}",
            )
