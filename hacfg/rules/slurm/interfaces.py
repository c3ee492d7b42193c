"""Options that keep Slurm from the network that a site gives it."""

from hacfg.rules.registry import Findings, slurm_rule, warning
from hacfg.slurm.config import Config


@slurm_rule
def listens_on_other_network(config: Config) -> Findings:
    """Daemons listen only where their host's name leads, but are called on a further network.

    With `NoInAddrAny` slurmd, and with `NoCtldInAddrAny` slurmctld, binds to the address of the
    host's name, whatever slurm.conf has for it. This needs a site, to know of the networks.

    Bad:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1 }
        slurm { CommunicationParameters = NoInAddrAny }

    Good:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1 }
    """
    site, value = config.image.site, config.get("CommunicationParameters")
    if not (value and site and (slurm := site.slurm) and (network := slurm.network)):
        return
    flags = {"NoCtldInAddrAny": slurm.controllers, "NoInAddrAny": slurm.nodes}
    for flag, hosts in flags.items():
        is_further = any(network in facts.interfaces for facts in site.facts_of(hosts))
        if is_further and flag.lower() in config.flags("CommunicationParameters"):
            yield warning(
                f"with {flag}, daemons listen only at the address of their host's name",
                value.span,
                consequence=f"unless that is on `{network.name}`, every call to them is refused",
                help="drop the flag, and close the other networks with a firewall",
                option="CommunicationParameters",
            )
