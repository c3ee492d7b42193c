"""Boots a site's generated files on real daemons, and fails it over."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from hacfg.drill import kept, rootfs_check, unshown
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import DrillSetupError, Stopped
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.rootfs import release_for
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import HostSelection, HostSpec, select_hosts
from hacfg.drill.step_log import Progress, Status, Step, StepLog
from hacfg.model.hostlist import describe


@frozen
class Outage:
    """How long a service did not answer during a rollout. Its fields are keys of the JSON."""

    service: str
    seconds: float
    longest: float  # at a stretch
    probes: int


@frozen(kw_only=True)
class Rehearsed:
    """What only a rehearsal has. Its fields are keys of the JSON."""

    against: str
    changes: int
    rolled_out_by: str | None = None  # `playbook` or `commands`
    away: Sequence[Outage] = ()
    unchecked: Sequence[str] = ()  # the changes whose effect no daemon shows


@frozen(kw_only=True)
class Outcome:
    site: str
    failover: int
    hosts: list[HostSpec]
    notes: list[str]
    overlay: dict[str, list[str]]  # each addition, and the hosts that have it
    steps: list[Step]
    rehearsal: Rehearsed | None = None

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
    return conduct(
        built, selection, step_log, root, keep_as, lambda c: DrillRunner(c, step_log).run()
    )


def root_to_use(given: Path | None, selection: HostSelection, progress: Progress) -> Path:
    return given.absolute() if given else release_for(selection.systems).root(progress.say)


def conduct(
    built: BuiltSite,
    selection: HostSelection,
    step_log: StepLog,
    root: Path | None,
    keep_as: Path | None,
    take_steps: Callable[[Cluster], None],
) -> Outcome:
    """Gives the steps a cluster whose hosts are still off, and ends it or keeps it afterwards."""
    progress = step_log.progress
    root = root_to_use(root, selection, progress)
    for note in (*selection.notes, *rootfs_check.compare(root, built, selection)):
        step_log.note(note)
    for note in unshown.notes(built, selection):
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
            take_steps(cluster)
        if keep_as and kept.is_up(keep_as):
            step_log.note(
                "another drill of this site has left its cluster up, so this one does not"
            )
        elif keep_as:
            kept.record(keep_as, namespaces, {h.name: h.pid for h in cluster.hosts if h.pid})
            namespaces.leave_running()
    return Outcome(
        site=built.site.name,
        failover=built.site.failover,
        hosts=cluster.selection.hosts,
        notes=step_log.notes,
        overlay=overlay,
        steps=step_log.steps,
    )
