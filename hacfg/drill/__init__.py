"""Boots a site's generated files on real daemons, and fails it over."""

from contextlib import suppress
from pathlib import Path

from attrs import frozen

from hacfg.drill import kept, rootfs_check
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import DrillSetupError, Stopped
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.rootfs import default_root
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import HostSpec, select_hosts
from hacfg.drill.step_log import Progress, Status, Step, StepLog
from hacfg.model.hostlist import describe


@frozen(kw_only=True)
class Outcome:
    site: str
    failover: int
    hosts: list[HostSpec]
    notes: list[str]
    overlay: dict[str, list[str]]  # each addition, and the hosts that have it
    steps: list[Step]

    @property
    def ok(self) -> bool:
        return all(step.status is not Status.FAILED for step in self.steps)


def drill(
    built: BuiltSite,
    progress: Progress,
    root: Path | None = None,
    keep_as: Path | None = None,
) -> Outcome:
    """With `keep_as`, a site's path, the cluster is left running. Raises DrillSetupError."""
    selection, step_log = select_hosts(built), StepLog(progress)
    if not (selection.htcondor or selection.slurm):
        reasons = "; ".join(selection.notes) or "it has neither scheduler"
        message = f"nothing in this site can be drilled: {reasons}"
        raise DrillSetupError(message, "a drill boots Linux hosts")
    root = root.absolute() if root else default_root(progress.say)
    for note in (*selection.notes, *rootfs_check.compare(root, built, selection)):
        step_log.note(note)
    with OuterNamespaces(root) as namespaces:
        cluster = Cluster(namespaces, built, selection)
        overlay: dict[str, list[str]] = {}
        for host in cluster.hosts:
            for addition in host.overlay.described():
                overlay.setdefault(addition, []).append(host.name)
        for addition, hosts in overlay.items():
            progress.say(f"overlay on {describe(hosts)}: {addition}")
        with suppress(Stopped):
            DrillRunner(cluster, step_log).run()
        if keep_as and kept.is_up(keep_as):
            step_log.note(
                "another drill of this site has left its cluster up, so this one does not"
            )
        elif keep_as:
            kept.record(keep_as, namespaces.pid, {h.name: h.pid for h in cluster.hosts if h.pid})
            namespaces.leave_running()
    return Outcome(
        site=built.site.name,
        failover=built.site.failover,
        hosts=selection.hosts,
        notes=step_log.notes,
        overlay=overlay,
        steps=step_log.steps,
    )
