"""Whether the site's services can fail over, and within its `failover` time."""

from hacfg.diagnostics import Label, Span
from hacfg.model import failover
from hacfg.model.site import Site
from hacfg.model.units import format_duration
from hacfg.rules.registry import Findings, error, note, site_rule


@site_rule
def failover_too_short(site: Site) -> Findings:
    """A replicated service cannot fail over within the site's `failover`.

    Each needs some time however its timeouts are set: see docs/failover.md.

    Bad:

        site demo { os = el9, failover = 10s }
        role head { hosts head[1-2] }
        htcondor { version = "24.0", managers = head }

    Good:

        site demo { os = el9, failover = 1m }
        role head { hosts head[1-2] }
        htcondor { version = "24.0", managers = head }
    """
    needs: list[tuple[int, str, Span]] = []
    if (pool := site.htcondor) and pool.elects_negotiator:
        seconds = failover.election_time(len(pool.managers))
        needs.append((seconds, "electing a negotiator", pool.at["managers"]))
    for queue in pool.queues if pool else ():
        if queue.fails_over:
            needs.append((failover.SHORTEST_FOR_QUEUE, "moving the queue", queue.at["hosts"]))
    if site.slurm and len(site.slurm.controllers) > 1:
        span = site.slurm.at["controllers"]
        needs.append((failover.SHORTEST_FOR_CONTROLLERS, "a controller's takeover", span))
    seconds, work, span = max(needs, key=lambda need: need[0], default=(0, "", site.at.head))
    if seconds > site.failover:
        shortest = format_duration(seconds)
        yield error(
            f"a failover within {format_duration(site.failover)} cannot be promised",
            site.at["failover"],
            related=(Label(span, f"{work} can take {shortest}"),),
            help=f"write `failover = {shortest}` or more",
        )


@site_rule
def database_not_redundant(site: Site) -> Findings:
    """A note: the backup slurmdbd uses the database on the primary.

    That covers a crash of slurmdbd, but not one of its host.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = head } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = head, StorageHost = db.demo.test } }
    """
    accounting = site.slurm.accounting if site.slurm else None
    if not accounting or len(accounting.own) != 2:
        return
    if not any(option.key.text.lower() == "storagehost" for option in accounting.options):
        primary, backup = accounting.own
        yield note(
            f"{backup} will use the database on {primary}",
            accounting.at["hosts"],
            consequence=f"it covers a crash of slurmdbd, but not one of {primary} itself",
            help="set `StorageHost` to a database that outlives either host",
            hosts=(primary, backup),
        )
