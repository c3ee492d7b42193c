"""Which of Slurm's hosts a change reaches, and which of them must change together."""

from functools import cached_property

from attrs import frozen

from hacfg.model.hostset import Member
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, hosts_in
from hacfg.plan.moves import Kept, Move
from hacfg.plan.rollout.images import locked_out
from hacfg.plan.rollout.keys import rotations
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import Hosts, State
from hacfg.slurm.config import Config
from hacfg.slurm.services import GRES_CONF, SLURM_CONF, TOPOLOGY_CONF

_BACKUP_SERVES_NEW_FILES_SINCE = "23.11.2"  # before it, those that it read as it started
_NAMING_THE_CLUSTER = ("ClusterName", "AccountingStorageType")


@frozen(eq=False)
class Scope:
    work: Work

    @cached_property
    def before(self) -> list[Member]:
        """The controllers, the primary first."""
        return self.work.old.deployment.primary_first("slurmctld")

    @cached_property
    def after(self) -> list[Member]:
        return self.work.new.deployment.primary_first("slurmctld")

    @cached_property
    def accounting(self) -> tuple[list[Member], list[Member]]:
        old, new = self.work.old, self.work.new
        return old.deployment.primary_first("slurmdbd"), new.deployment.primary_first("slurmdbd")

    @cached_property
    def lead(self) -> Member | None:
        """The controller that must serve before the others change."""
        if self.after and self.after[0] not in self.work.left_out:
            return self.after[0]
        leader = self.work.observed.leader if self.work.observed else None
        return leader if leader in self.after and leader not in self.work.left_out else None

    @cached_property
    def desk(self) -> list[Member]:
        """One host at which to run `scontrol`. A controller that leaves may be dead already."""
        work = self.work
        staying = [host for host in self.before if host in self.after]
        others = sorted(work.old.running("slurmd") & work.new.running("slurmd"), key=str)
        return [h for h in (*staying, *self.before, *others) if h not in work.left_out][:1]

    @cached_property
    def _configs(self) -> tuple[Config, Config] | None:
        """What the lead read, or its predecessor, and what it will read."""
        work, lead = self.work, self.lead
        if not (lead and self.before):
            return None
        was = work.old.hosts[lead if lead in self.before else self.before[0]].group.slurm
        now = work.new.hosts[lead].group.slurm
        return (was, now) if was and now else None

    @cached_property
    def state_move(self) -> Move | None:
        return next((each for each in self.work.moves if each.what is Kept.SLURM_STATE), None)

    @cached_property
    def forgets_cluster_id(self) -> bool:
        """The saved state has the cluster's name, and an id that a new slurmdbd would not know."""
        return any(self._option_differs(name) for name in _NAMING_THE_CLUSTER)

    @property
    def rewrites_state(self) -> bool:
        """Whether the old files or packages could no longer use what the controller then saves."""
        work = self.work
        drops_jobs = any(each.loses_jobs and each.file == SLURM_CONF for each in work.changes)
        return drops_jobs or not work.changing_software("Slurm").isdisjoint(self.after)

    def _option_differs(self, name: str) -> bool:
        return len({config.assumed(name) for config in self._configs or ()}) > 1

    @cached_property
    def locks_out(self) -> bool:
        """Whether hosts that have changed cannot authenticate to those that have not."""
        drains = (c for c in self.work.changes if c.file == "munge" and c.action is Action.DRAIN)
        is_rotation = not rotations(self.work).keys().isdisjoint(("munge", "slurm"))
        return is_rotation or any(change.hosts.intersection(self.after) for change in drains)

    @cached_property
    def lead_restarts(self) -> bool:
        return self.lead in self.work.needing(Action.RESTART, "slurmctld")

    @cached_property
    def is_cold(self) -> bool:
        """Whether all controllers stop first, since a backup on the old files would do harm."""
        work = self.work
        if not self._configs:
            return False
        lists = {tuple(each.name for each in config.controllers) for config in self._configs}
        sweeping = (
            work.changing_software("Slurm").intersection(self.after),
            self.drained_at_once & work.needing(Action.DRAIN, "slurmd"),
            any(change.danger and _restarts(change, "slurmctld") for change in work.changes),
            len({frozenset(config.node_lines) for config in self._configs}) > 1,
        )
        must_stop = self.state_move or self.forgets_cluster_id or self.locks_out or len(lists) > 1
        return bool(must_stop or (self.lead_restarts and any(sweeping)))

    @property
    def cuts_off_old_nodes(self) -> bool:
        """Whether a node that kept its files would lose its jobs, or the controller."""
        options = (c for c in self.work.changes if c.kind is Kind.OPTION and not c.record)
        is_mutual = any(
            _restarts(c, "slurmctld")
            and _restarts(c, "slurmd")
            and (c.danger or c.action is Action.DRAIN)
            for c in options
        )
        return self.is_cold and (is_mutual or self.locks_out)

    @property
    def nodes_go_first(self) -> bool:
        """Nodes pass on each other's messages, so all must know of a change before any is sent.

        Configless nodes cannot start without a controller, and none may be newer than it.
        """
        return self.is_cold and not (self.work.fetching or self.work.changing_software("Slurm"))

    def _record_changes(self, name: str) -> list[Change]:
        """Those that the controllers are yet to see."""
        return self.work.of(Kind.RECORD, name, SLURM_CONF) if self._controllers_change else []

    @property
    def _controllers_change(self) -> bool:
        return not self.work.observed or self.lead in self.work.differing(Part.SLURM)

    @property
    def can_drain(self) -> bool:
        """With no controller in control, only a node whose slurmd runs is taken to have jobs."""
        observed = self.work.observed
        return not observed or observed.leader is not None

    @cached_property
    def closed_partitions(self) -> list[str]:
        removed = (c for c in self._record_changes("PartitionName") if c.new is None)
        return [change.record.partition(" ")[2] for change in removed]

    @cached_property
    def drained(self) -> Hosts:
        """The nodes that stay, and must have no jobs for a while."""
        work = self.work
        hosts = work.needing(Action.DRAIN, "slurmd")
        return hosts if self.can_drain else hosts - work.down("slurmd")

    @cached_property
    def drained_at_once(self) -> Hosts:
        """Those of them that must be empty before a controller changes. The others go in waves."""
        work = self.work
        is_joint = self._controllers_change and any(map(_is_joint, work.changes))
        reinstalled = work.changing_software("os")
        if is_joint or self.locks_out or reinstalled - work.new.images:
            return self.drained
        return self.drained & (work.fetching - reinstalled).union(self.after, self.accounting[1])

    @cached_property
    def rebooted_at_once(self) -> Hosts:
        """The nodes that cannot work with the new controller until they boot their new image."""
        work = self.work
        nodes = work.rebooted & work.old.running("slurmd") & work.new.running("slurmd")
        if (
            self.cuts_off_old_nodes
            or self.locks_out
            or (self.lead and self.lead not in self.before)
        ):
            return nodes
        # With other resources than the controller expects, a node is drained as invalid.
        gres = hosts_in(c for c in work.changes if c.file == GRES_CONF or c.name == "Gres")
        servers = (*self.after, *self.accounting[1])
        return nodes & locked_out(work).union(self.drained_at_once, gres, servers)

    @cached_property
    def leaving_nodes(self) -> Hosts:
        removed = (change for change in self._record_changes("NodeName") if change.new is None)
        return self.work.stopping("slurmd") | hosts_in(removed)

    @cached_property
    def has_new_hardware(self) -> bool:
        """A node that registered with its old files would then be drained as invalid."""
        return any(map(_is_hardware, self.work.changes))

    @cached_property
    def stale_backups(self) -> Hosts:
        """A reconfigure misses them. They read cgroup.conf and the like when they take over."""
        work = self.work
        serving = _served(work.new)
        is_read_at_start = any(
            change.file in (SLURM_CONF, TOPOLOGY_CONF) or change.kind in (Kind.HOST, Kind.ADDRESS)
            for change in work.changes
            if any(need.service == "slurmctld" for need in change.needs)
        )
        if is_read_at_start or (serving and serving.before(_BACKUP_SERVES_NEW_FILES_SINCE)):
            return work.needing(Action.RECONFIGURE, "slurmctld")
        return work.needing(Action.RESTART, "slurmctld")


def _served(state: State) -> Config | None:
    return state.deployment.slurm_of("slurmctld") if state.deployment.fetching else None


def _restarts(change: Change, service: str) -> bool:
    return any(need.service == service and need.action >= Action.RESTART for need in change.needs)


def _is_hardware(change: Change) -> bool:
    return change.file == GRES_CONF or change.record.partition(" ")[0] == "node"


def _is_joint(change: Change) -> bool:
    """Whether a controller and its nodes must agree on it."""
    is_drain = any(n.service == "slurmd" and n.action is Action.DRAIN for n in change.needs)
    return _is_hardware(change) or (is_drain and _restarts(change, "slurmctld"))
