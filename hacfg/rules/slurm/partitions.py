"""Settings of partitions that contradict each other."""

from math import ceil, isfinite

from hacfg.diagnostics import Label, in_words, plural
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import graded
from hacfg.slurm.config import Config, Value, whole_number


def _defaults(config: Config) -> dict[str, Value]:
    values = ((each.name, each.get("Default")) for each in config.partitions)
    return {name: value for name, value in values if value and value.boolean}


@slurm_rule
def no_default_partition(config: Config) -> Findings:
    """No partition has Default=YES.

    A job that names no partition is rejected, even if there is only one. A job_submit or cli_filter
    plugin may choose for it, and then nothing is reported; nor is it with `Default=NO` on each.

    Bad:

        ==> slurm.conf
        PartitionName=short
        PartitionName=long

    Good:

        ==> slurm.conf
        PartitionName=short Default=YES
        PartitionName=long
    """
    if not config.is_whole or not config.partitions or config.may_rewrite_jobs:
        return
    given = [each.get("Default") for each in config.partitions]
    if all(given) or any(each.undefined for each in config.partitions):
        return  # it is meant, or slurmctld does not get that far
    if all(value.boolean is False for value in given if value):
        setting = "Default = true" if config.image.generated else "Default=YES"
        yield warning(
            "no partition has `Default=YES`",
            config.partitions[0].span,
            consequence="a job that names no partition is rejected",
            help=f"set `{setting}` on one; if users are meant to choose, turn it off on each",
            option="Default",
        )


@slurm_rule
def several_default_partitions(config: Config) -> Findings:
    """More than one partition has Default=YES.

    The last one in slurm.conf wins, without an error.

    Bad:

        ==> slurm.conf
        PartitionName=short Default=YES
        PartitionName=long Default=YES

    Good:

        ==> slurm.conf
        PartitionName=short Default=YES
        PartitionName=long
    """
    defaults = _defaults(config)
    if len(defaults) > 1:
        *losers, winner = defaults
        others = dict.fromkeys(defaults[name] for name in losers[:3])
        yield warning(
            f"{len(defaults)} partitions have `Default=YES`",
            defaults[winner].span,
            related=tuple(Label(each.span) for each in others if each is not defaults[winner]),
            consequence=f"jobs that name none go to the last, `{winner}`, "
            f"and not to {in_words((f'`{name}`' for name in losers[:3]), 'or')}",
            help="keep it on one",
            option="Default",
        )


def _minutes(value: Value | None) -> int | None:
    seconds = value.seconds if value else None
    return ceil(seconds / 60) if seconds is not None and isfinite(seconds) else None


@slurm_rule
def default_time_too_long(config: Config) -> Findings:
    """A partition's DefaultTime is longer than its MaxTime.

    Slurm drops it, and jobs get MaxTime. A bare number is minutes, and `2:00` is two minutes.

    Bad:

        ==> slurm.conf
        PartitionName=batch DefaultTime=1:00:00 MaxTime=24:00

    Good:

        ==> slurm.conf
        PartitionName=batch DefaultTime=1:00:00 MaxTime=24:00:00
    """
    for partition in config.partitions if config.partition_values("DefaultTime") else ():
        default, most = partition.get("DefaultTime"), partition.get("MaxTime")
        wanted, allowed = _minutes(default), _minutes(most)
        # A shorter partition below a DEFAULT line is meant to get its MaxTime.
        own = partition.record.own
        capped = "maxtime" in own and "defaulttime" not in own
        if default and most and wanted and allowed and wanted > allowed and not capped:
            yield warning(
                f"the `DefaultTime` of `{partition.name}` is longer than its `MaxTime`",
                default.span,
                plural(wanted, "minute"),
                related=(Label(most.span, plural(allowed, "minute")),),
                consequence="Slurm drops it, and a job that names no time gets `MaxTime`",
                help="shorten it, or lengthen `MaxTime`",
                option="DefaultTime",
            )


@slurm_rule
def min_nodes_too_high(config: Config) -> Findings:
    """A partition's MinNodes is more than its MaxNodes, or than it has nodes.

    Slurm starts and logs nothing, and no user's job can run there.

    Bad:

        ==> slurm.conf
        PartitionName=wide MinNodes=8 MaxNodes=4

    Good:

        ==> slurm.conf
        PartitionName=wide MinNodes=4 MaxNodes=8
    """
    all_known = config.knows_all_nodes and not config.has_dynamic_nodes
    for partition in config.partitions:
        least, most = partition.get("MinNodes"), partition.get("MaxNodes")
        needed, allowed = whole_number(least), whole_number(most)
        if not least or not needed:
            continue
        start = f"the `MinNodes` of `{partition.name}` is more than its"
        if most and allowed is not None and needed > allowed:
            grade, message, other = error, f"{start} `MaxNodes`", most.span
        elif all_known and not partition.undefined and 0 < len(partition.nodes) < needed:
            grade, other = warning, partition.span
            message = f"{start} {plural(len(partition.nodes), 'node')}"
        else:
            continue
        yield grade(
            message,
            least.span,
            related=(Label(other),),
            consequence="no job's size is within the partition's limits",
            help="lower `MinNodes`",
            option="MinNodes",
        )


@slurm_rule
def partition_deny_ignored(config: Config) -> Findings:
    """A partition has both AllowAccounts and DenyAccounts, or both AllowQos and DenyQos.

    Slurm logs an error and ignores the Deny list. `ALL` is no list, and may stand beside one. It
    is an error if both lists have one name. In a site it is one for any two lists of accounts from
    23.02, since an allowed account admits those below it.

    Bad:

        ==> slurm.conf
        PartitionName=batch AllowAccounts=physics DenyAccounts=guests

    Good:

        ==> slurm.conf
        PartitionName=batch AllowAccounts=physics
    """
    for partition in config.partitions:
        for kind in ("Accounts", "Qos"):
            allow, deny = partition.get(f"Allow{kind}"), partition.get(f"Deny{kind}")
            if allow and deny and deny.text and allow.text.upper() not in ("", "ALL"):
                overlaps = bool(allow.flags.keys() & deny.flags.keys())
                may_nest = kind == "Accounts" and config.since("23.02")
                yield graded(overlaps or (may_nest and config.image.generated))(
                    f"`{partition.name}` has both `{allow.name}` and `{deny.name}`",
                    deny.span,
                    "ignored",
                    related=(Label(allow.span),),
                    consequence=f"whatever `{allow.name}` admits gets in, denied or not",
                    help="keep one of the two lists",
                    option=deny.name,
                )
