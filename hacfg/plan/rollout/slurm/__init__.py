"""Rolling Slurm: munge, slurmdbd, the controllers, and then the nodes."""

from collections.abc import Iterator

from hacfg.model.hostset import Member
from hacfg.plan.rollout.images import reboot
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm.accounting import Accounting
from hacfg.plan.rollout.slurm.accounts import Accounts
from hacfg.plan.rollout.slurm.controllers import Controllers
from hacfg.plan.rollout.slurm.munge import restart_munge, stop_munge
from hacfg.plan.rollout.slurm.nodes import Nodes
from hacfg.plan.rollout.slurm.scope import Scope
from hacfg.plan.rollout.steps import KEEP, Run, Step, hosts_of, step
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import Hosts


class SlurmRollout:
    def __init__(self, work: Work) -> None:
        self._work, self._scope = work, Scope(work)
        self._accounting, self._accounts = Accounting(self._scope), Accounts(self._scope)
        self._controllers, self._nodes = Controllers(self._scope), Nodes(self._scope)

    def checks(self) -> Iterator[Step]:
        yield from self._controllers.checks()
        yield from self._nodes.checks()

    def emptying(self) -> Iterator[Step]:
        return self._nodes.drain()

    def changing(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        yield from self._accounts.first_of_all()
        first = list(self._until_a_controller_serves())
        yield from first
        # From here on, a host that went back could not work with the controller.
        bound = hosts_of(first) if scope.is_cold else hosts_of(self._accounting.start())
        keep = work.run(bound - {scope.lead} - work.reimaged, KEEP)
        yield from step("Keep what has changed, now that a controller serves", keep)
        for service in ("slurmctld", "slurmdbd"):
            leaving = work.run(work.stopping(service), ("disable", service), KEEP)
            yield from step(f"Stop {service} where it no longer belongs", leaving)
        yield from self._controllers.backups()
        yield from self._nodes.after_the_controllers()
        yield from self._accounts.after_the_controller()
        yield from stop_munge(scope)

    def _until_a_controller_serves(self) -> Iterator[Step]:
        scope, controllers = self._scope, self._controllers
        # A package restarts every daemon of its host. Otherwise slurmdbd, which may take hours to
        # convert its database, goes while the controllers serve.
        upgraded_with_it = self._work.upgrading(Part.SLURM).intersection(scope.accounting[1])
        stop_early = scope.locks_out or bool(upgraded_with_it.intersection(scope.before))
        yield from controllers.stop() if stop_early else ()
        yield from self._accounting.stop()
        yield from restart_munge(scope)
        yield from self._accounting.start()
        yield from self._reboot_accounting()
        yield from () if stop_early else controllers.stop()
        yield from self._nodes.before_the_controllers()
        yield from self._accounts.before_the_controller()
        yield from controllers.lead()

    def _reboot_accounting(self) -> Iterator[Step]:
        """One that is a controller too boots in that turn."""
        scope, work, database = self._scope, self._work, self._work.old.database
        hosts = [h for h in scope.accounting[1] if h in work.reimaged and h not in scope.after]
        has_dump = database and database.server in work.upgrading(Part.SLURM).intersection(hosts)
        return step(
            "Boot slurmdbd's hosts from their new image",
            *(reboot(work, frozenset([host])) for host in hosts),
            note="First copy the database's backup to another host." if has_dump else "",
        )

    @property
    def rebooted(self) -> Hosts:
        """The hosts that boot a new image in these steps."""
        scope = self._scope
        return scope.rebooted_at_once | self._work.reimaged & {*scope.after, *scope.accounting[1]}

    @property
    def desk(self) -> list[Member]:
        """Where to run `scontrol` after these steps."""
        return self._nodes.new_desk

    @property
    def indispensable(self) -> Hosts:
        return self._work.new.running("slurmd") if self._scope.cuts_off_old_nodes else frozenset()

    def recovery(self) -> Iterator[Run]:
        return self._nodes.recovery()
