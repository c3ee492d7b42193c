"""Restrictions on a partition that do not restrict as they are written."""

from hacfg.deployment.slurm.daemons import uses_slurmdbd
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import Grade, graded, label_of
from hacfg.slurm.config import Config
from hacfg.slurm.restrictions import ENFORCED_BY, enforced

_EFFECT_WITHOUT_FLAG = {
    "associations": "users of any account can run jobs there",
    "qos": "any user can ask for a QOS that the partition admits",
    "limits": "none of that QOS's limits applies",
}
_LISTS = ("AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos", "AllowGroups", "AllocNodes")


@slurm_rule
def restriction_not_enforced(config: Config) -> Findings:
    """A partition restricts accounts or QOS, and `AccountingStorageEnforce` lacks the flag for it.

    `AllowAccounts` and `DenyAccounts` need `associations`: without it Slurm skips them from 23.02,
    and before that believes any `--account`. A partition's `QOS` needs `limits`. `AllowQos` and
    `DenyQos` need `qos`, or every user may take any QOS; in `lint` that one is a warning. A site
    gets these flags unless it sets the option itself.

    Bad:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        PartitionName=lab AllowAccounts=physics

    Good:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageEnforce=associations
        PartitionName=lab AllowAccounts=physics
    """
    given, generated = config.get("AccountingStorageEnforce"), config.image.generated
    if not uses_slurmdbd(config) or config.option("AccountingStorageEnforce") is None:
        return
    in_force = enforced(config.flags("AccountingStorageEnforce"))
    for key, flag in ENFORCED_BY.items():
        value = config.first_restriction(key)
        if value and flag not in in_force:
            yield graded(generated or flag != "qos")(
                f"a partition's `{key}` needs `{flag}` in `AccountingStorageEnforce`",
                value.span,
                related=label_of(given, f"has no `{flag}`"),
                consequence=_EFFECT_WITHOUT_FLAG[flag],
                help=f"enter the users with `sacctmgr`, and add `{flag}` to that option",
                option=key,
            )


def _misreading(config: Config, key: str, text: str) -> tuple[Grade, str, str, str] | None:
    """The severity, what the list is, what Slurm makes of that, and the fix."""
    grade, names = graded(config.image.generated), text.split(",")
    close = "name some, or leave it out; `State=INACTIVE` closes a partition"
    if not any(names) and key == "AllowAccounts":
        return grade, "is empty", "every account is admitted", close
    if not any(names) and key == "AllowQos":
        effect = "from 25.11, or without slurmdbd, every QOS is admitted"
        return grade, "is empty", effect, close
    if not any(names) and key in ("AllowGroups", "AllocNodes"):
        return warning, "is empty", "no user can run a job there", close
    if text.upper() == "ALL" and key.startswith("Deny"):
        return error, "is `ALL`, which Slurm takes for a name", "nothing is denied", close
    if any(name != name.strip() for name in names) and key != "AllocNodes":
        effect = "Slurm takes the space for a part of the name, which then matches nothing"
        return error, "has a space beside a name", effect, "take the spaces out"
    return None


@slurm_rule
def access_list_misread(config: Config) -> Findings:
    """Slurm does not read a partition's list of accounts, QOS, groups or hosts as it is written.

    An empty `AllowAccounts` admits everyone, and so does an empty `AllowQos` from 25.11 or without
    slurmdbd; in `lint`, where that may be meant, they are warnings. It is a warning that an empty
    `AllowGroups` or `AllocNodes` admits nobody. `ALL` is only a name in `DenyAccounts` and
    `DenyQos`, and in an `AllocNodes` that is not on a DEFAULT line. A space is part of a name.

    Bad:

        ==> slurm.conf
        PartitionName=lab AllowAccounts=""

    Good:

        ==> slurm.conf
        PartitionName=lab State=INACTIVE
    """
    for key in _LISTS:
        for value in config.partition_values(key):
            if found := _misreading(config, key, value.text):
                grade, what, effect, fix = found
                span = value.span if value.text else value.key_span
                yield grade(f"`{key}` {what}", span, consequence=effect, help=fix, option=key)
    for partition in config.partitions:
        hosts = partition.record.own.get("allocnodes")
        if hosts and hosts.text.upper() == "ALL":
            yield graded(config.since("22.05"))(
                "`AllocNodes` is `ALL`, which on a partition's own line Slurm takes for a host",
                hosts.span,
                consequence="no job can be submitted there",
                help="leave it out, which admits every host",
                option=hosts.name,
            )


@slurm_rule
def cpu_limit_ignored(config: Config) -> Findings:
    """A partition limits the CPUs of each node or socket, and select/linear gives out whole nodes.

    That plugin applies neither `MaxCPUsPerNode` nor `MaxCPUsPerSocket`, so a job gets every CPU.

    Bad:

        ==> slurm.conf
        SelectType=select/linear
        PartitionName=small MaxCPUsPerNode=4

    Good:

        ==> slurm.conf
        SelectType=select/cons_tres
        PartitionName=small MaxCPUsPerNode=4
    """
    select = config.get("SelectType")
    for key in ("MaxCPUsPerNode", "MaxCPUsPerSocket"):
        limits = (each for each in config.partition_values(key) if isinstance(each.integer, int))
        value = next(limits, None)
        if value and config.plugin("SelectType") == "select/linear":
            yield graded(config.image.generated)(
                f"`{key}` has no effect with select/linear",
                value.span,
                related=label_of(select),
                consequence="a job gets every CPU of its nodes",
                help="set `SelectType=select/cons_tres`, or leave this out",
                option=key,
            )
