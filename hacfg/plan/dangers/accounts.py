"""Changes to QOS and accounts that reach other clusters, or that lock users out."""

from collections.abc import Iterator

from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.danger import Danger, Transition
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.accounts.declared import Declared, is_shared
from hacfg.slurm.restrictions import enforced

_FOR_ALL = "this changes it for every cluster of that slurmdbd"
_LOCKS_OUT = "from then on, a user whom the database does not have in an account can submit no job"


def dangers(transition: Transition) -> Iterator[Danger]:
    declared = Declared.in_config(transition.new.deployment.slurm_of("slurmctld"))
    for change in transition.changes if declared.file else ():
        if declared.is_foreign and changes_shared_value(change):
            yield Danger(change, _FOR_ALL)
        elif change.name == "AccountingStorageEnforce":
            was, now = (enforced((text or "").split(",")) for text in (change.old, change.new))
            if now and not was:
                yield Danger(change, _LOCKS_OUT)


def changes_shared_value(change: Change) -> bool:
    is_set = change.file == ACCOUNTS_CONF and change.kind is Kind.OPTION and change.new is not None
    return is_set and is_shared(change.record.partition(" ")[0], change.name)
