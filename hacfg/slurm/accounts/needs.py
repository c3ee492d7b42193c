"""What slurm.conf must say for an option of a QOS or an account to have any effect."""

from hacfg.slurm.accounts import CLEARED

# By the catalog's table and the option.
WEIGHTS = {
    ("account", "Fairshare"): "PriorityWeightFairshare",
    ("account", "Priority"): "PriorityWeightAssoc",
    ("qos", "Priority"): "PriorityWeightQOS",
}
_LIMITS = ("Grp", "Max", "Min", "LimitFactor")


def enforcing_flag(name: str, value: str) -> str | None:
    """The flag of AccountingStorageEnforce without which Slurm ignores an option."""
    if all(item.rpartition("=")[2] in ("", CLEARED) for item in value.lower().split(",")):
        return None
    return "qos" if name == "QOS" else "limits" if name.startswith(_LIMITS) else None


def weight_of(table: str, name: str, value: str) -> str | None:
    """The option of slurm.conf without which this one changes no job's priority."""
    is_neutral = value == CLEARED or value in (("1", "parent") if name == "Fairshare" else ("0",))
    return None if is_neutral else WEIGHTS.get((table, name))
