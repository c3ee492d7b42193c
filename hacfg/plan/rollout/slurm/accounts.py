"""Gives the database the site's QOS and accounts, from the controller that changes first."""

from collections.abc import Iterable, Iterator

from hacfg.diagnostics import in_words
from hacfg.native.image import SLURM_DIR
from hacfg.plan.change import Kind
from hacfg.plan.dangers.accounts import changes_shared_value
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm.scope import Scope
from hacfg.plan.rollout.steps import KEEP, ByHand, Step, Verb, step
from hacfg.slurm.accounts import ACCOUNTS_CONF, ACCOUNTS_SCRIPT
from hacfg.slurm.accounts.declared import Declared
from hacfg.slurm.services import SLURM_CONF

_DATABASE = ("ClusterName", *(f"AccountingStorage{it}" for it in ("Type", "Host", "Port")))
_NOTE = "It deletes nothing, but it sets back a declared option that was changed by hand."
_LEARNS_AT_START = "It takes no account for a cluster that was added after it started."
_MOST_NAMED = 4
_SECONDS, _SECONDS_EACH = 300, 2


class Accounts:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._work = scope, scope.work
        work = self._work
        self._declared = Declared.in_config(work.new.deployment.slurm_of("slurmctld"))
        own = (each for each in work.changes if each.file == ACCOUNTS_CONF and each.record)
        self._changes = [each for each in own if each.new is not None]
        self._starts_slurmdbd = work.starting("slurmdbd").intersection(scope.accounting[1][:1])
        # The database may be empty, an earlier rollout may not have got this far, or the old side
        # may be copied files, which say nothing of it.
        self._may_lack_all = bool(
            not scope.before
            or any(each.is_copy for each in work.old.groups)
            or scope.lead in work.down("slurmctld")
            or self._starts_slurmdbd
            or any(work.of(Kind.OPTION, name, SLURM_CONF) for name in _DATABASE)
        )
        is_due = self._declared.file and (self._changes or self._may_lack_all)
        self._hosts = [scope.lead] if scope.lead and is_due else []

    @property
    def _needs_new_files(self) -> bool:
        """Whether the controller's sacctmgr cannot do it as the host is now."""
        lead, work = self._scope.lead, self._work
        return (
            self._may_lack_all
            or lead not in self._scope.before
            or lead in work.upgrading(Part.SLURM)
        )

    def first_of_all(self) -> Iterator[Step]:
        """Where it can be, so that a failure leaves every daemon as it was."""
        if not self._needs_new_files:
            yield from self._apply(self._title(), self._verb(self._shared(), is_early=True))

    def before_the_controller(self) -> Iterator[Step]:
        if self._needs_new_files:
            install = (it for host in self._hosts for it in self._work.install(Part.SLURM, host))
            yield from self._apply(
                self._title(), *install, self._verb(self._shared(), is_early=True)
            )

    def after_the_controller(self) -> Iterator[Step]:
        if waiting := self._waiting():
            title = "Set the limits on the TRES that the controller has now registered"
            yield from self._apply(title, self._verb(waiting), note="")
        work, dbd_hosts = self._work, self._scope.accounting[1]
        is_new = not self._scope.before or self._starts_slurmdbd
        if self._hosts and (is_new or work.of(Kind.OPTION, "ClusterName", SLURM_CONF)):
            restart = work.run(dbd_hosts[1:], ("restart", "slurmdbd"), KEEP)
            yield from step("Restart the backup slurmdbd", restart, note=_LEARNS_AT_START)

    def _waiting(self) -> list[str]:
        """The QOS and accounts with a limit on a TRES that the database may not have yet."""
        old = None if self._may_lack_all else self._work.old.deployment.slurm_of("slurmctld")
        known = old.flags("AccountingStorageTRES") if old else {}
        limits = self._declared.registered_tres()
        return [line.name.text for line, _, name in limits if name not in known]

    def _shared(self) -> Iterator[str]:
        """Those that the plan has marked as a danger to other clusters."""
        return (it.record.partition(" ")[2] for it in self._changes if changes_shared_value(it))

    def _verb(self, shared: Iterable[str], *, is_early: bool = False) -> Verb:
        names = ",".join(sorted(set(shared))) if self._declared.is_foreign else ""
        flags = ["-e"] if is_early and self._waiting() else []
        return ("apply-accounts", *flags, *(["-s", names] if names else []))

    def _apply(self, title: str, *verbs: Verb, note: str = _NOTE) -> Iterator[Step]:
        if self._work.new.images.intersection(self._hosts):
            return step(title, [self._by_hand(verbs[-1])], note=note)
        file = self._declared.file
        seconds = _SECONDS + _SECONDS_EACH * len(file.lines if file else ())
        return step(title, self._work.run(self._hosts, *verbs, seconds=seconds), note=note)

    def _by_hand(self, verb: Verb) -> ByHand:
        """A controller that boots from an image would have the file only when it is too late."""
        folder = self._work.new.hosts[self._hosts[0]].folder.name
        command = " ".join(
            ("sh", ACCOUNTS_SCRIPT, *verb[1:], f"{folder}{SLURM_DIR}/{ACCOUNTS_CONF}")
        )
        return ByHand(f"as root on a host with sacctmgr, in a copy of the tree: {command}")

    def _title(self) -> str:
        records = dict.fromkeys(each.record for each in self._changes)
        if self._may_lack_all or len(records) > _MOST_NAMED:
            return "Give the database the QOS and accounts, with sacctmgr"
        named = (f"the {it}".replace("the qos ", "the QOS ") for it in records)
        return f"Give the database {in_words(named)}, with sacctmgr"
