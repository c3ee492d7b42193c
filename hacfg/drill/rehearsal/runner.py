"""The phases of a rehearsal: boot the old tree, start jobs, roll out, and check."""

from functools import partial

from attrs import evolve

from hacfg.drill import Rehearsed
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts import libmariadb
from hacfg.drill.rehearsal import limits
from hacfg.drill.rehearsal.admin import Admin
from hacfg.drill.rehearsal.hosts import HostChecks
from hacfg.drill.rehearsal.htcondor import HTCondorRehearsal
from hacfg.drill.rehearsal.promises import Promises, SchedulerRehearsal
from hacfg.drill.rehearsal.request import Request, Way
from hacfg.drill.rehearsal.rotation import OldKeys
from hacfg.drill.rehearsal.slurm import SlurmRehearsal
from hacfg.drill.rehearsal.trees import Trees
from hacfg.drill.rehearsal.watching import repeating
from hacfg.drill.retry import together
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import HostSelection
from hacfg.drill.slurm import accounting, stand_in
from hacfg.drill.slurm.accounts import are_declared
from hacfg.drill.slurm.steps import add_user_to_groups
from hacfg.drill.step_log import StepLog
from hacfg.drill.steps import SchedulerSteps
from hacfg.model.hostlist import describe
from hacfg.native.secrets import PASSWORD
from hacfg.plan.change import Change, Kind

# Changes whose whole effect is a service, a file or a secret being there, which is checked.
_PLAIN = (Kind.HOST, Kind.ROLE, Kind.BOOT, Kind.SERVICE, Kind.SECRET, Kind.DIRECTORY, Kind.IMAGE)


class RehearsalRunner:
    def __init__(
        self, request: Request, trees: Trees, after: HostSelection, step_log: StepLog
    ) -> None:
        self._request, self._trees, self._after, self._step_log = request, trees, after, step_log
        self.result = Rehearsed(against=request.against, changes=len(trees.plan.changes))

    def run(self, cluster: Cluster) -> None:
        """Raises Stopped at the first step that fails."""
        request, new, step_log = self._request, self._trees.new, self._step_log
        admin = Admin(cluster, new, self._after)
        plan = self._trees.write_booted(request, cluster.selection, self._after, admin.seat.folder)
        limits.check_no_step_is_by_hand(plan)
        way = request.way or (Way.PLAYBOOK if plan.playbook else Way.COMMANDS)
        if way is Way.PLAYBOOK and not plan.playbook:
            raise DrillSetupError("the playbook cannot take all these steps", "use the commands")
        self.result = evolve(self.result, rolled_out_by=way)

        old, promises = DrillRunner(cluster, step_log), Promises(plan.changes, self._after)
        old.boot()
        step_log.begin("before the change")
        with step_log.step("prepare", "the hosts get sshd, and what the change needs beforehand"):
            admin.prepare_hosts()
            self._prepare_accounting(cluster, old, admin)
        slurm = old.slurm and SlurmRehearsal(cluster, old.slurm, new, promises)
        htcondor = old.htcondor and HTCondorRehearsal(cluster, old.htcondor, new, promises)
        schedulers: list[SchedulerRehearsal] = [each for each in (slurm, htcondor) if each]
        together(each.set_up for each in schedulers)
        with step_log.step("look", "the daemons' processes are noted"):
            hosts = HostChecks(cluster, promises, step_log)
            old_keys = OldKeys(cluster, old, request.rotating)

        step_log.begin("rollout")
        probes = [probe for each in schedulers for probe in each.probes()]
        try:
            with repeating([*probes, *(each.follow_jobs for each in schedulers)]):
                admin.roll_out(plan, request, way, step_log)
                step_log.begin("after the change")
                cluster.adopt(new, self._after, admin.provisioner)
                after = DrillRunner(cluster, step_log)
                hosts.check_files()
                hosts.check_services()
                self._wait_until_served(after)
        finally:
            self.result = evolve(self.result, away=[probe.outage() for probe in probes])

        hosts.check_restarts()
        old_keys.check(step_log)
        together(partial(each.check, after) for each in schedulers)
        self._run_new_jobs(cluster, old, after)
        if slurm and after.slurm:
            slurm.use_new_partitions(after.slurm)
            slurm.check_values(after.slurm)
        if hosts.on_old_images:
            self._boot_the_new_images(admin, hosts, after)
        others = (c for c in plan.changes if not any(each.shown(c) for each in schedulers))
        unchecked = dict.fromkeys(_described(c) for c in others if c.kind not in _PLAIN)
        self.result = evolve(self.result, unchecked=list(unchecked))

    def _boot_the_new_images(self, admin: Admin, hosts: HostChecks, after: DrillRunner) -> None:
        """The hosts have worked on their old images so far, as the plan said that they could."""
        self._step_log.begin("next boot")
        waiting, hosts.on_old_images = hosts.on_old_images, []
        with self._step_log.step("power-on", "the other hosts boot their new image") as step:
            admin.images.reboot(waiting)
            step.detail = describe([host.name for host in waiting])
        hosts.check_files()
        self._wait_until_served(after)
        for scheduler in after.schedulers:
            scheduler.wait_for_workers(waiting)
            scheduler.run_a_job()

    def _prepare_accounting(self, cluster: Cluster, old: DrillRunner, admin: Admin) -> None:
        """A plan takes it that the database is there, with what the partitions name."""
        new = self._trees.new
        add_user_to_groups(cluster.hosts, new)
        if not (new.slurm and (servers := {spec.name for spec in self._after.databases})):
            return
        config = new.deployment.slurm_of("slurmdbd")
        for host in (each for each in cluster.hosts if each.name in servers):
            if accounting.MARIADB in host.daemons:
                continue
            if config:
                accounting.start_database(host, config, admin.provisioner.secret(PASSWORD) or b"")
            else:
                stand_in.prepare(host, new, admin.provisioner)
                accounting.start_slurmdbd([host], self._step_log)
        earlier = old.slurm.dbd_hosts if old.slurm else []
        if earlier:
            accounting.add_qos(earlier[0], new)
        if earlier and not are_declared(new):  # those accounts come with the rollout
            accounting.add_user(earlier[0], new)
        # The rollout gives a new slurmdbd no second try, so the library cannot wait for its error.
        fresh = [host for host in cluster.among(new.slurm.accounting) if host not in earlier]
        if fresh and libmariadb.may_kill_slurmdbd(cluster.namespaces.root):
            self._step_log.note("a new slurmdbd gets Debian 12's libmariadb3, as a precaution")
            together(partial(libmariadb.replace, host) for host in fresh)

    def _wait_until_served(self, after: DrillRunner) -> None:
        if pool := after.htcondor and after.htcondor.pool:
            pool.issue_user_tokens()
        services = [service for each in after.schedulers for service in each.services]
        together(after.one_serves_tasks(services))

    def _run_new_jobs(self, cluster: Cluster, old: DrillRunner, after: DrillRunner) -> None:
        self._step_log.begin("new work")
        lacks_user = are_declared(cluster.built) or not (old.slurm and old.slurm.dbd_hosts)
        if after.slurm and after.slurm.dbd_hosts and lacks_user:
            with after.slurm.step("slurm-database", "the user is added to the new database"):
                accounting.add_user(after.slurm.dbd_hosts[0], cluster.built)

        def work(scheduler: SchedulerSteps) -> None:
            scheduler.wait_for_workers([])
            scheduler.run_every_kind_of_job()

        together(partial(work, scheduler) for scheduler in after.schedulers)


def _described(change: Change) -> str:
    return " in ".join(filter(None, (change.name, change.record, change.file)))
