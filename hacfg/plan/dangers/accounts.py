"""Changes to QOS and accounts that reach other clusters."""

from collections.abc import Iterator

from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.danger import Danger, Transition
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.accounts.declared import Declared, is_shared

_FOR_ALL = "this changes it for every cluster of that slurmdbd"


def dangers(transition: Transition) -> Iterator[Danger]:
    if Declared.in_config(transition.new.deployment.slurm_of("slurmctld")).is_foreign:
        yield from (Danger(it, _FOR_ALL) for it in transition.changes if changes_shared_value(it))


def changes_shared_value(change: Change) -> bool:
    is_set = change.file == ACCOUNTS_CONF and change.kind is Kind.OPTION and change.new is not None
    return is_set and is_shared(change.record.partition(" ")[0], change.name)
