"""slurmdbd and its database."""

from collections.abc import Iterator

from hacfg.model.hostset import Member, name_of
from hacfg.native.effect import Action
from hacfg.plan.moves import Location
from hacfg.plan.rollout.pace import A_DAY
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm.scope import Scope
from hacfg.plan.rollout.steps import STATE_FOLDER, ByHand, Carry, Command, Step, Verb, step

_UNIT = "slurmdbd"
_DUMP = f"{STATE_FOLDER}/accounting.sql"
_KEEPS_RECORDS = "slurmctld keeps its records meanwhile."
_NEEDS_DATABASE = "Its database must exist by now."
_CONVERTS = "It converts its database as it starts, which can take long: do not interrupt it."


class Accounting:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._work = scope, scope.work
        work = self._work
        self._before, self._after = scope.accounting
        self._is_upgrade = bool(work.upgrading(Part.SLURM).intersection(self._after))
        old, new = work.old.database, work.new.database
        self._move = (old, new) if old and new and old != new else None
        leaves = bool(self._after and work.stopping(_UNIT))
        self._all_stop = self._is_upgrade or scope.locks_out or leaves or bool(self._move)

    def stop(self) -> Iterator[Step]:
        """The primary last, so that no backup takes over."""
        work, database = self._work, self._work.old.database
        if not self._all_stop:
            return
        stops = (work.run([host], ("stop", _UNIT)) for host in reversed(self._before))
        yield from step("Stop slurmdbd", *stops)
        if database and (self._is_upgrade or self._move):
            save = ("save-database", database.name, _DUMP)
            yield from step(
                "Back up the database", work.run([database.server], save, seconds=A_DAY)
            )
        yield from step("Move the database", self._move_database())

    def _move_database(self) -> Iterator[Command]:
        if not self._move:
            return
        old, new = self._move
        yield ByHand(f"on {name_of(new.server)}: create {new.name}, and grant it to slurmdbd")
        dump = _DUMP
        if old.server != new.server:
            yield (carry := Carry(Location(old.server, _DUMP), new.server))
            dump = carry.arrives_at
        yield from self._work.run([new.server], ("load-database", new.name, dump), seconds=A_DAY)

    def _verb(self, host: Member) -> str:
        work = self._work
        if self._all_stop or host in work.starting(_UNIT):
            return "start"
        if host in work.needing(Action.RESTART, _UNIT):
            return "restart"
        return "reload" if host in work.needing(Action.RECONFIGURE, _UNIT) else ""

    def start(self) -> Iterator[Step]:
        work, verbs = self._work, {host: self._verb(host) for host in self._after}
        patience = A_DAY if self._is_upgrade else 0

        def bring_up(host: Member) -> list[Verb]:
            wait = [("wait", str(patience))] if patience else []
            return [*work.install(Part.SLURM, host), *wait, (verbs[host], _UNIT)]

        acting = [host for host in self._after if verbs[host]]
        if self._is_upgrade:
            title, note = "Upgrade", _CONVERTS
        elif acting and verbs[acting[0]] != "start":
            title, note = verbs[acting[0]].replace("reload", "reconfigure").title(), _KEEPS_RECORDS
        else:
            title, note = "Start", "" if self._before else _NEEDS_DATABASE
        commands = (work.run_each([host], bring_up, seconds=patience) for host in acting)
        yield from step(f"{title} slurmdbd", *commands, note=note)
