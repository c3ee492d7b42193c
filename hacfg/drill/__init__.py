"""Boots a site's generated files on real daemons, and fails it over."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from hacfg.drill import kept, rootfs_check
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import DrillSetupError, Stopped
from hacfg.drill.hosts.lab import Lab
from hacfg.drill.hosts.rootfs import default_root
from hacfg.drill.journal import Journal, ProgressListener, Status, Step
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import StandIn, cast_for
from hacfg.drill.subject import Subject
from hacfg.model.hostlist import describe


@frozen(kw_only=True)
class Outcome:
    site: str
    failover: int
    hosts: list[StandIn]
    notes: list[str]
    overlay: dict[str, list[str]]  # each thing added, and the hosts that have it
    steps: list[Step]

    @property
    def ok(self) -> bool:
        return all(step.status is not Status.FAILED for step in self.steps)


def drill(
    subject: Subject,
    audience: ProgressListener,
    root: Path | None = None,
    keep_as: Path | None = None,
) -> Outcome:
    """With `keep_as`, the cluster stays up under the path of that site. Raises DrillSetupError."""
    cast, journal = cast_for(subject), Journal(audience)
    if not (cast.htcondor or cast.slurm):
        reasons = "; ".join(cast.notes) or "it has neither scheduler"
        raise DrillSetupError(
            f"nothing in this site can be drilled: {reasons}", "a drill boots Linux hosts"
        )
    root = root.absolute() if root else default_root(audience.say)
    for note in (*cast.notes, *rootfs_check.compare(root, subject, cast)):
        journal.note(note)
    with Lab(root) as lab:
        cluster = Cluster(lab, subject, cast)
        overlay = _overlay(cluster)
        for addition, hosts in overlay.items():
            audience.say(f"overlay on {describe(hosts)}: {addition}")
        with suppress(Stopped):
            DrillRunner(cluster, journal).run()
        if keep_as and kept.is_up(keep_as):
            journal.note("another drill of this site has left its cluster up, so this one does not")
        elif keep_as:
            kept.remember(keep_as, lab.pid, {h.name: h.pid for h in cluster.hosts if h.pid})
            lab.leave_running()
    return Outcome(
        site=subject.site.name,
        failover=subject.site.failover,
        hosts=cast.stand_ins,
        notes=journal.notes,
        overlay=overlay,
        steps=journal.steps,
    )


def _overlay(cluster: Cluster) -> dict[str, list[str]]:
    hosts_with = defaultdict(list)
    for host in cluster.hosts:
        for addition in host.overlay.described():
            hosts_with[addition].append(host.name)
    return dict(hosts_with)
