"""Fields that need a newer release than some hosts have."""

from hacfg.diagnostics import Label
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet
from hacfg.model.munge import BACKLOG_SINCE
from hacfg.model.site import Site
from hacfg.model.slurm import SlurmAuth
from hacfg.rules.registry import Findings, error, site_rule, warning


@site_rule
def needs_newer_release(site: Site) -> Findings:
    """A field needs a newer release than some hosts have.

    `auth = slurm` came in Slurm 23.11, and `listen_backlog` in munge 0.5.16.

    Bad:

        slurm { version = "23.02", controllers = head1, nodes = work }
        slurm { auth = slurm }

    Good:

        slurm { version = "23.11", controllers = head1, nodes = work }
        slurm { auth = slurm }
    """
    if (slurm := site.slurm) and slurm.auth is SlurmAuth.SLURM:
        versions = {it: it.slurm_version or slurm.version for it in site.facts_of(slurm.hosts)}
        too_old = {facts for facts, version in versions.items() if not version.at_least("23.11")}
        if too_old and (old := [host for host in slurm.hosts if site.facts[host] in too_old]):
            yield error(
                f"`auth = slurm` came in Slurm 23.11, after the release on {describe(old)}",
                slurm.at["auth"],
                related=(Label(versions[site.facts[old[0]]].span),),
                help="upgrade first, or use `munge`",
                hosts=tuple(old),
            )
    everyone = HostSet.union(site.munge_duties)
    blocks = [(site.munge, everyone), *((on, on.hosts & everyone) for on in site.munge.overrides)]
    for block, users in (pair for pair in blocks if pair[0].listen_backlog):
        too_old = {each for each in site.facts_of(users) if not each.munge.at_least(BACKLOG_SINCE)}
        if too_old and (old := [host for host in users if site.facts[host] in too_old]):
            yield warning(
                f"the munge on {describe(old)} has no `listen_backlog`: it came in {BACKLOG_SINCE}",
                block.at["listen_backlog"],
                consequence="munged would not start, so it is left out; their queue stays at 256",
                help="set `munge_version` if they have a newer munge than their OS ships",
                hosts=tuple(old),
            )
