"""Slurm's jobs, nodes and values through a rollout."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations

from attrs import define, evolve

from hacfg.diagnostics import in_words
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed, PermanentFailure, Skipped
from hacfg.drill.provision import USER
from hacfg.drill.rehearsal import slurm_values
from hacfg.drill.rehearsal.long_job import LongJob, fates
from hacfg.drill.rehearsal.promises import Promises
from hacfg.drill.rehearsal.watching import PATIENCE, Probe
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, together, until
from hacfg.drill.runner import DrillRunner
from hacfg.drill.slurm import accounting
from hacfg.drill.slurm.access import Access
from hacfg.drill.slurm.commands import UNDER_WAY, Job
from hacfg.drill.slurm.steps import SlurmSteps
from hacfg.native.effect import Action
from hacfg.plan.change import Change

_ADMINS_REASON = "rehearsal: drained beforehand"
_SHARES = "7"
_SHORTEST_LIMIT = 30  # minutes. A job with less might not last
_NO_ROOM = ("Resources", "Priority")
_OUT_OF_SERVICE = {"DOWN", "DRAIN", "FAIL", "INVALID_REG", "MAINTENANCE"}


@define(eq=False)
class _Running:
    long: LongJob
    job: Job
    partition: str
    ending: str = ""  # its last state, once that was seen


class SlurmRehearsal:
    def __init__(
        self, cluster: Cluster, old: SlurmSteps, new: BuiltSite, promises: Promises
    ) -> None:
        self._old, self._promises = old, promises
        self._partitions = cluster.built.slurm_partitions
        self._new_partitions = [
            (access, nodes)
            for access, nodes in new.slurm_partitions
            if all(access.partition != each.name for each in old.config.partitions)
        ]
        config, duties = new.deployment.slurm_of("slurmctld"), new.slurm
        self._kept_partitions = {each.name for each in config.partitions} if config else set()
        self._controllers = [
            *old.controllers,
            *(cluster.among(duties.controllers) if duties else ()),
        ]
        self._dbd_hosts = cluster.among(duties.accounting) if duties and old.dbd_hosts else []
        self._staying = [node for node in old.nodes if "slurmd" in promises.services(node)]
        spares = filter(self._can_be_spared, reversed(self._staying))
        self._spare = max(spares, key=self._is_drained, default=None)
        self._running: list[_Running] = []
        self._queued: dict[Job, tuple[str, str]] = {}
        self._changed: list[tuple[str, str, str]] = []

    def _can_be_spared(self, node: DrillHost) -> bool:
        """For the admin's drain: another node is like it, and a parallel job can do without it."""
        others = [each for each in self._staying if each is not node]
        keeps_a_pair = bool(self._pair(others)) == bool(self._pair(self._staying))
        return keeps_a_pair and any(self._kind(each) == self._kind(node) for each in others)

    def _pair(self, nodes: Iterable[DrillHost]) -> Sequence[DrillHost]:
        """Two for a parallel job, without GPUs if possible. Empty if there are none."""
        access, pairs = self._old.nodes, combinations(sorted(nodes, key=self._old.has_gpus), 2)
        return next(
            ((a, b) for a, b in pairs if access[a] == access[b] and access[a].spans_nodes), ()
        )

    def _kind(self, node: DrillHost) -> object:
        return self._old.nodes[node], self._old.has_gpus(node), self._is_drained(node)

    def _is_drained(self, node: DrillHost) -> bool:
        needs = self._promises.needs(node, "slurmd", Action.DRAIN)
        return bool(needs) or node not in self._staying

    def set_up(self) -> None:
        old, lead = self._old, self._old.controllers[0]
        with old.step(
            "slurm-leave-jobs", "Slurm runs long jobs, and queues others", *old.nodes
        ) as step:
            if self._spare:
                drain = ("State=DRAIN", f"Reason={_ADMINS_REASON}")
                lead.run("scontrol", "update", f"NodeName={self._spare.spec.node}", *drain)
            if old.dbd_hosts:
                shares = ("modify", "user", USER, "set", f"fairshare={_SHARES}")
                old.dbd_hosts[0].run("sacctmgr", "--immediate", *shares)
            self._running = list(filter(self._starts, [self._submit(*it) for it in self._wanted()]))
            self._queue()
            self._states = self._node_states(lead)
            self._values = slurm_values.reported(lead, next(iter(old.dbd_hosts), None))
            if not self._running:
                raise Skipped(f"no booted node takes a job of {_SHORTEST_LIMIT} minutes")
            step.detail = "; ".join(str(each.long) for each in self._running)

    def _wanted(self) -> Iterator[tuple[Access, Sequence[DrillHost], str]]:
        """The jobs that matter most come first, as the nodes may not have room for all."""
        old = self._old
        nodes = {n: a for n, a in old.nodes.items() if n is not self._spare and _lasts(a)}
        for access, names in self._partitions:
            if access.partition not in self._kept_partitions and _lasts(access):
                yield from [(access, [n], "") for n in nodes if n.spec.node in names][:1]
        yield from ((nodes[node], [node], "GPU") for node in nodes if old.has_gpus(node))
        if pair := self._pair(nodes):
            yield nodes[pair[0]], pair, "parallel"
        yield from ((nodes[node], [node], "") for node in nodes if not old.has_gpus(node))

    def _submit(self, access: Access, nodes: Sequence[DrillHost], kind: str) -> _Running:
        long = LongJob(nodes, kind)
        is_closed = access.partition not in self._kept_partitions
        long.is_to_drain = is_closed or any(map(self._is_drained, nodes))
        flags = [f"--nodelist={','.join(n.spec.node for n in nodes)}", f"--nodes={len(nodes)}"]
        flags += ["--mem=64M", *(["--gres=gpu:1"] if kind == "GPU" else [])]
        job = Job.submit(self._old.client, access, f"srun sh -c '{long.script}'", *flags)
        return _Running(long, job, access.partition)

    def _starts(self, running: _Running) -> bool:
        """Cancels a job for which the others have left no room."""

        def is_decided() -> bool:
            if running.job.state(self._old.client)[1] in _NO_ROOM:
                running.job.cancel(self._old.client)
                return False
            running.long.check_running()
            return True

        return until(is_decided, JOB_TIMEOUT, *running.long.hosts)

    def _queue(self) -> None:
        """Not in a partition that goes: a rollout would wait until someone removed them."""
        kept = (
            a for a, nodes in self._partitions if nodes and a.partition in self._kept_partitions
        )
        if access := next(kept, None):
            for flag in ("--hold", "--begin=now+30days"):
                job = Job.submit(self._old.client, evolve(access, minutes=1), "true", flag)
                self._queued[job] = ("PENDING", "JobHeldUser" if flag == "--hold" else "")

    def _node_states(self, host: DrillHost) -> dict[str, str]:
        """For each node that stays, what keeps it out of service, and its reason."""
        shown, states = slurm_values.records(host, "node"), {}
        for name in (node.spec.node for node in self._staying):
            fields = shown.get(name, {"State": "DOWN", "Reason": "unknown to slurmctld"})
            flags = sorted(_OUT_OF_SERVICE.intersection(fields["State"].split("+")))
            reason = re.sub(r" \[.*\]$|^none \[.*", "", fields.get("Reason", ""))
            state = "+".join(flags) or "in service"
            states[name] = f"{state} ({reason})" if reason else state
        return states

    def probes(self) -> Iterator[Probe]:
        if self._kept_partitions:
            yield Probe("slurmctld", self._controllers, "squeue")
        if self._dbd_hosts:
            hosts = [*self._old.dbd_hosts, *self._dbd_hosts]
            yield Probe("slurmdbd", hosts, "sacctmgr", "show", "qos")

    def follow_jobs(self) -> None:
        closed: set[str] = set()
        for host in self._controllers if self._running else ():
            query = ("sinfo", "--all", "--noheader", "--Node", "--format=%N %T %R %a")
            if listed := host.attempt(*query, limit=PATIENCE):
                for node, state, partition, is_up in map(str.split, listed.output.splitlines()):
                    closed |= {f"node {node}"} if state.startswith("drain") else set()
                    closed |= {f"partition {partition}"} if is_up == "drain" else set()
                for each in self._running:
                    with suppress(Failed):
                        self._note_ending(each, host)
                break
        for each in self._running:
            own = {f"partition {each.partition}", *(f"node {h.spec.node}" for h in each.long.hosts)}
            each.long.follow(partial(bool, own & closed))

    @staticmethod
    def _note_ending(running: _Running, host: DrillHost) -> None:
        """The controller soon forgets a job that has ended, at once if its partition goes."""
        if running.long.may_finish and not running.ending:
            state = running.job.state(host)[0]
            running.ending = "" if state in UNDER_WAY else state

    def check(self, after: DrillRunner) -> None:
        new = after.slurm
        lost = self._promises.loses_jobs(self._old.hosts, lambda file: file == "htcondor")
        with (new or self._old).step(
            "slurm-jobs", "Slurm's running jobs fared as the plan said"
        ) as step:
            if not self._running:
                raise Skipped("none was started")
            for each in self._running:
                self._check_job(each, new)
            step.detail = fates(each.long for each in self._running)
        if not new:
            return
        with new.step("slurm-queue", "Slurm's queue is whole"):
            if lost or not self._queued:
                raise Skipped(f"the plan warns that {lost}" if lost else "no partition stays")
            for job, (state, reason) in self._queued.items():
                found = job.state(new.client)
                if found[0] != state or not found[1].startswith(reason):
                    raise Failed(f"job {job.number} was {state}, and is now {' '.join(found)}")
        self._check_shares(new)
        self._check_nodes(new)
        self._clean_up(new)

    def _check_job(self, running: _Running, new: SlurmSteps | None) -> None:
        running.long.check_fate()
        if not new:
            return

        def is_as_wanted() -> None:
            self._note_ending(running, new.client)
            state = running.ending or running.job.state(new.client)[0]
            if state != ("COMPLETED" if running.long.may_finish else "RUNNING"):
                kind = Failed if state in UNDER_WAY else PermanentFailure
                raise kind(f"Slurm has {running.long} as {state}")

        until(is_as_wanted, ANSWER_TIMEOUT)

    def _check_shares(self, new: SlurmSteps) -> None:
        if self._dbd_hosts:
            with new.step("slurm-priorities", "a user's fair share is as it was"):
                found = accounting.listed(new.dbd_hosts[0], "association", "share", f"user={USER}")
                if _SHARES not in found:
                    raise Failed(f"it was {_SHARES}, and is now {in_words(found) or 'gone'}")

    def _check_nodes(self, new: SlurmSteps) -> None:
        """Leaves out the nodes that the new files take out of service."""
        names = [node.spec.node for node in self._staying if node in new.nodes]

        title = "the nodes have the state and reason that they had"
        with new.step("slurm-node-states", title, *self._staying) as step:
            if not names:
                raise Skipped("no node stays in service")
            states = self._node_states(new.controllers[0])
            for name in (each for each in names if states[each] != self._states[each]):
                raise Failed(f"{name} was {self._states[name]}, and is now {states[name]}")
            step.detail = f"{self._spare.spec.node} is still drained" if self._spare else ""

    def _clean_up(self, new: SlurmSteps) -> None:
        survivors = [each for each in self._running if not each.long.may_finish]
        if survivors:
            with new.step("slurm-finish", "the jobs that went on can finish"):
                for each in survivors:
                    each.long.finish()
                together(partial(each.job.wait, new.client) for each in survivors)
        lead = new.controllers[0]
        for job in self._queued:
            lead.attempt("scancel", job.number)
        if self._spare:
            lead.attempt("scontrol", "update", f"NodeName={self._spare.spec.node}", "State=RESUME")

    def use_new_partitions(self, new: SlurmSteps) -> None:
        """The drill's other jobs keep to one partition for each node."""
        ways = (
            (a, n) for a, names in self._new_partitions for n in new.nodes if n.spec.node in names
        )
        for access, node in dict(ways).items():
            with new.step("slurm-new-partition", "a job runs in a new partition", node) as step:
                Job.submit(new.client, access, "srun true", f"-w{node.spec.node}").wait(new.client)
                step.detail = f"in {access.partition} on {node.spec.node}"

    def check_values(self, new: SlurmSteps) -> None:
        """It restarts the daemons, and so comes last."""
        lead, dbd = new.controllers[0], next(iter(new.dbd_hosts), None)
        report = partial(until, partial(slurm_values.reported, lead, dbd), ANSWER_TIMEOUT, lead)
        with new.step("slurm-values", "Slurm's daemons have the new values") as step:
            rolled_out, began = report(), int(time.time())
            for host, service in ((dbd, "slurmdbd"), (lead, "slurmctld")):
                if host:
                    host.run("systemctl", "restart", service, limit=JOB_TIMEOUT)
                    report()
            together(partial(n.run, "systemctl", "restart", "slurmd") for n in new.nodes)
            until(
                partial(_have_registered, lead, list(new.nodes), began), ANSWER_TIMEOUT, *new.nodes
            )
            restarted = report()
            for key in slurm_values.differing(rolled_out, restarted):
                table, record, option = key
                where = f" of {table} {record}" if record else ""
                had, has = (each.get(key, "absent") for each in (rolled_out, restarted))
                raise Failed(f"{option}{where} was still {had}, and only a restart made it {has}")
            self._changed = slurm_values.differing(self._values, rolled_out)
            step.detail = self._promises.names_of(self.shown)

    def shown(self, change: Change) -> bool:
        return slurm_values.shows(change, self._changed)


def _lasts(access: Access) -> bool:
    return access.minutes >= _SHORTEST_LIMIT


def _have_registered(controller: DrillHost, nodes: Sequence[DrillHost], since: int) -> None:
    shown = slurm_values.records(controller, "node")
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since))
    for node in nodes:
        started = shown[node.spec.node].get("SlurmdStartTime", "")
        if not (started[:1].isdigit() and started >= moment):
            raise Failed(f"{node.name} has not registered again")
