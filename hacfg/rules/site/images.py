"""Hosts that boot from an image."""

from hacfg.deployment import Deployment
from hacfg.deployment.lasting import lasting_state
from hacfg.diagnostics import NOWHERE
from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.rules.registry import Findings, rule, warning


@rule
def state_in_image(deployment: Deployment) -> Findings:
    """A server boots from an image, and keeps its state on no storage.

    Such a host's root is usually in memory, or written anew at each boot. A reboot then loses
    Slurm's queue, a schedd's queue, the users' priorities or the accounting database. If the host
    has a disk for the folder, declare that as a storage that it serves.

    Bad:

        role boss { image = true, hosts boss1 { address = 10.77.0.5 } }
        slurm { version = "24.11", controllers = boss, state = "/var/spool/slurm" }

    Good:

        role boss { image = true, hosts boss1 { address = 10.77.0.5 } }
        storage disk { path = "/var/spool/slurm", mounted_on = boss, served_by = boss }
        slurm { version = "24.11", controllers = boss, state = "/var/spool/slurm" }
    """
    if not (site := deployment.site):
        return
    found = []
    for group in deployment.groups:  # the hosts of one all boot from an image, or none does
        for state in (
            lasting_state(group) if any(it.image for it in site.facts_of(group.hosts)) else ()
        ):
            hosts = group.hosts
            if storage := site.storage_of(state.path):
                hosts = hosts - storage.mounted_on - storage.served_by
            found += [(state, hosts)] if hosts else []
    for (what, path), some in grouped_by(found, lambda it: (it[0].what, it[0].path)).items():
        hosts, span = HostSet.union(on for _, on in some), some[0][0].span
        role = next(role for role in site.roles if role.hosts.meets(hosts))
        yield warning(
            f"a reboot of {hosts.in_words} may lose {what}",
            role.span if span == NOWHERE else span,
            f"{path} is on no storage, on a host that boots from an image",
            help="keep it on a `storage`. For a disk of the host's own, add `served_by`",
            hosts=hosts.names,
        )
