"""Rolling Slurm: slurmdbd, then the controllers, then the nodes."""

from collections.abc import Iterator
from shlex import quote

from hacfg.model.hostlist import compact
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import Member, name_of
from hacfg.native.effect import Action
from hacfg.plan.change import Kind, hosts_in
from hacfg.plan.rollout.shell import in_words, until
from hacfg.plan.rollout.work import Step, Work, step
from hacfg.plan.state import Hosts, State
from hacfg.slurm.services import SERVICES, SLURM_CONF, TOPOLOGY_CONF

_PACKAGES = "slurm*"
# Those that have no failover, so that all of their hosts may restart at once.
_OTHER_SERVICES = [name for name in SERVICES if name not in ("slurmdbd", "slurmctld")]
_BACKUP_SERVES_NEW_FILES_SINCE = "23.11.2"  # before it, those that it read as it started
_KEEPS_RECORDS = "slurmctld keeps its records meanwhile."
_NEEDS_DATABASE = "Its database must exist by now."
_CONVERTS = "It converts its database as it starts, which can take long: do not interrupt it."
_BACKUPS_FIRST = (
    "With the backups stopped, none takes over, and the primary is back within seconds. "
    "A primary that returns to a backup in control serves nothing for half a minute."
)


def _state_folder(state: State) -> str:
    paths = (path for each in state.deployment.services("slurmctld") for path in each.state)
    return next((each.path for each in paths if each.certain), "")


def _nodes(hosts: Hosts) -> str:
    return quote(compact(node_name(name_of(host)) for host in hosts))


class SlurmRollout:
    def __init__(self, work: Work) -> None:
        self._work, self._on = work, work.shell.on
        self._before, self._after = (
            each.deployment.primary_first("slurmctld") for each in (work.old, work.new)
        )
        staying = [host for host in self._before if host in self._after]
        self._admin_host = (staying or self._before)[:1]  # one that leaves may be dead already
        self._drained = work.needing(Action.DRAIN, "slurmd")
        self._to_upgrade = work.upgrading("Slurm")
        old, new = _state_folder(work.old), _state_folder(work.new)
        self._state_folders = old or new, new or old  # one that is unknown is taken to be the other
        has_moved = self._before != self._after or len(set(self._state_folders)) > 1
        self._controllers_restart = has_moved or bool(work.needing(Action.RESTART, "slurmctld"))

    def drain(self) -> Iterator[Step]:
        work = self._work
        for change in work.of(Kind.RECORD, "PartitionName", SLURM_CONF):
            if change.new is None:
                name = quote(change.record.partition(" ")[2])
                yield from step(
                    f"Close the {change.record}, and wait for its jobs",
                    self._on(self._admin_host, f"scontrol update PartitionName={name} State=DRAIN"),
                    self._on(self._admin_host, _until_no_jobs(f"--partition={name}")),
                )
        gone = (each for each in work.of(Kind.RECORD, "NodeName", SLURM_CONF) if each.new is None)
        if hosts := self._drained | work.stopping("slurmd") | hosts_in(gone):
            drain = f"scontrol update NodeName={_nodes(hosts)} State=DRAIN Reason=hacfg"
            yield from step(
                f"Drain {in_words(hosts)}, and wait for the jobs there",
                self._on(self._admin_host, drain),
                self._on(self._admin_host, _until_no_jobs(f"--nodelist={_nodes(hosts)}")),
            )
        leaving = (
            self._on(work.stopping(s), f"systemctl disable --now {s}") for s in _OTHER_SERVICES
        )
        yield from step("Stop Slurm where it no longer belongs", *leaving)

    def restart(self) -> Iterator[Step]:
        work = self._work
        yield from self._accounting()
        if not self._controllers_restart:
            yield from self._nodes_and_clients()
        elif self._nodes_go_first:
            yield from (*self._stop_controllers(), *self._nodes_and_clients())
            yield from self._start_controllers()
        else:
            yield from (*self._stop_controllers(), *self._start_controllers())
            yield from self._nodes_and_clients()
        if self._before:
            yield from self._reconfigure()
        for service in _OTHER_SERVICES:  # by now the controller knows of them
            fresh = work.starting(service)
            yield from step(f"Start {service} on {in_words(fresh)}", self._start(service, fresh))
        resume = f"scontrol update NodeName={_nodes(self._drained)} State=RESUME"
        yield from step(
            "Let the nodes take jobs again",
            self._on(self._after[:1] if self._drained else [], resume),
        )

    @property
    def _nodes_go_first(self) -> bool:
        """Nodes pass on each other's messages, so all must know of a new one before any is sent.

        Configless nodes cannot start without a controller, and none may be newer than it.
        """
        work = self._work
        hosts_differ = work.old.running("slurmd") != work.new.running("slurmd")
        nodes_differ = hosts_differ or bool(work.of(Kind.RECORD, "NodeName", SLURM_CONF))
        needs_controller = work.new.deployment.fetching or work.changing_software("Slurm")
        return nodes_differ and not needs_controller

    def _upgrade_packages(self, hosts: list[Member] | Hosts) -> list[str]:
        due = self._to_upgrade.intersection(hosts)
        self._to_upgrade -= due
        return list(self._work.shell.upgrade(due, _PACKAGES))

    def _start(self, service: str, hosts: list[Member] | Hosts) -> Iterator[str]:
        fresh = self._work.starting(service)
        yield from self._on(fresh.intersection(hosts), f"systemctl enable --now {service}")
        yield from self._on(set(hosts) - fresh, f"systemctl start {service}")

    def _stop(self, service: str, ranked: list[Member]) -> Iterator[str]:
        """The primary last, so that no backup takes over."""
        for host in reversed(ranked):
            verb = "disable --now" if host in self._work.stopping(service) else "stop"
            yield from self._on([host], f"systemctl {verb} {service}")

    def _accounting(self) -> Iterator[Step]:
        work = self._work
        before, after = (each.deployment.primary_first("slurmdbd") for each in (work.old, work.new))
        if not work.needing(Action.RESTART, "slurmdbd") and before == after:
            reloading = work.needing(Action.RECONFIGURE, "slurmdbd")
            yield from step(
                "Reconfigure slurmdbd", self._on(reloading, "systemctl reload slurmdbd")
            )
            return
        is_upgrade = bool(self._to_upgrade.intersection(after))
        verb = (
            "Stop" if not after else "Upgrade" if is_upgrade else "Restart" if before else "Start"
        )
        dump = "mysqldump --single-transaction --all-databases >/root/before-upgrade.sql"
        note = _KEEPS_RECORDS if before else _NEEDS_DATABASE
        yield from step(
            f"{verb} slurmdbd",
            self._stop("slurmdbd", before),
            self._on([work.old.database.server] if is_upgrade and work.old.database else [], dump),
            self._copy_database(),
            self._upgrade_packages(after),
            self._start("slurmdbd", after[:1]),
            self._on(after[:1], until("sacctmgr show cluster")),
            self._start("slurmdbd", after[1:]),
            note=f"{note} {_CONVERTS}" if is_upgrade else note,
        )

    def _copy_database(self) -> Iterator[str]:
        old, new = self._work.old.database, self._work.new.database
        if old and new and old != new:
            yield f"# on {name_of(new.server)}: create {quote(new.name)}, and grant it to slurmdbd"
            (dumping,) = self._on([old.server], f"mysqldump --routines {quote(old.name)}")
            (loading,) = self._on([new.server], f"mysql {quote(new.name)}")
            yield f"{dumping} | {loading}"

    def _copy_state(self) -> Iterator[Step]:
        (old, new), source = self._state_folders, self._admin_host
        target = source if source[0] in self._after else self._after[:1]
        if self._to_upgrade.intersection(self._after):
            backup = f"cp -a {quote(old)} {quote(old + '.before-upgrade')}"
            yield from step("Back up the saved state", self._on(source, backup))
        if source == target and old != new:
            copy = f"cp -a {quote(old + '/.')} {quote(new + '/')}"
            yield from step("Copy the saved state", self._on(source, copy))
        elif source != target and (old != new or not self._work.site.storage_of(new)):
            (packing,) = self._on(source, f"tar -C {quote(old)} -c .")
            (unpacking,) = self._on(target, f"tar -C {quote(new)} -x")
            yield Step("Copy the saved state", [f"{packing} | {unpacking}"])
        if self._work.of(Kind.OPTION, "ClusterName", SLURM_CONF):
            record = f"{new}/clustername"
            aside = f"mv {quote(record)} {quote(record + '.old')}"
            yield from step("Let the saved state take the new name", self._on(target, aside))

    def _stop_controllers(self) -> Iterator[Step]:
        before, after = self._before, self._after
        yield from step(
            "Stop the controllers" + (", the primary last" if before[1:] else ""),
            self._stop("slurmctld", before),
            note="Running jobs go on. " + (_BACKUPS_FIRST if before[1:] else ""),
        )
        if before and after:
            yield from self._copy_state()
        yield from step("Upgrade the controllers", self._upgrade_packages(after))

    def _start_controllers(self) -> Iterator[Step]:
        after = self._after
        yield from step(
            "Start the primary controller" + (", then the backups" if after[1:] else ""),
            self._start("slurmctld", after[:1]),
            self._on(after[:1], until("squeue")),
            self._start("slurmctld", after[1:]),
        )

    def _nodes_and_clients(self) -> Iterator[Step]:
        work = self._work
        for service in _OTHER_SERVICES:
            # `scontrol reconfigure` reaches slurmd, but none of the others.
            least = Action.RESTART if service == "slurmd" else Action.RECONFIGURE
            restarting = work.needing(least, service)
            has_jobs = service == "slurmd" and restarting - self._drained
            verb = "Upgrade and restart" if restarting & self._to_upgrade else "Restart"
            yield from step(
                f"{verb} {service}",
                self._upgrade_packages(restarting),
                self._on(restarting, f"systemctl restart {service}"),
                note="Running jobs go on." if has_jobs else "",
            )
        yield from step(
            "Upgrade the commands on the other hosts", self._upgrade_packages(self._to_upgrade)
        )

    def _reconfigure(self) -> Iterator[Step]:
        work = self._work
        nodes = work.needing(Action.RECONFIGURE, "slurmd") - work.needing(Action.RESTART, "slurmd")
        rereading = work.needing(Action.RECONFIGURE, "slurmctld")
        controllers = rereading and not self._controllers_restart
        standing_by = self._after[1:] if controllers and self._backups_are_stale else []
        note = "A backup that stands by is restarted, so that it has the new file too."
        yield from step(
            "Reconfigure Slurm",
            self._on(self._after[:1] if nodes or controllers else [], "scontrol reconfigure"),
            self._on(standing_by, "systemctl restart slurmctld"),
            note=note if standing_by else "",
        )

    @property
    def _backups_are_stale(self) -> bool:
        """A backup reads cgroup.conf, gres.conf and the like when it takes over."""
        new = self._work.new
        serving = new.deployment.slurm_of("slurmctld") if new.deployment.fetching else None
        if serving and not serving.version.at_least(_BACKUP_SERVES_NEW_FILES_SINCE):
            return True
        return any(
            change.file in (SLURM_CONF, TOPOLOGY_CONF) or change.kind in (Kind.HOST, Kind.ADDRESS)
            for change in self._work.changes
            if any(need.service == "slurmctld" for need in change.needs)
        )


def _until_no_jobs(selection: str) -> str:
    return f"while squeue --noheader {selection} | grep -q .; do sleep 30; done"
