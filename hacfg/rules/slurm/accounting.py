"""Accounting: what needs slurmdbd, and whether slurm.conf and slurmdbd.conf agree."""

from collections.abc import Iterator

from hacfg.deployment.slurm.daemons import (
    has_backup,
    has_several_hosts,
    lacks_database,
    storage_option,
    uses_slurmdbd,
)
from hacfg.diagnostics import in_words
from hacfg.model.hostnames import is_loopback
from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import Grade
from hacfg.slurm.accounts.declared import BUILT_IN_TRES
from hacfg.slurm.config import Config, Value
from hacfg.slurm.restrictions import ENFORCED_BY


def _weights(config: Config, *factors: str) -> list[Value]:
    values = (config.get(f"PriorityWeight{factor}") for factor in factors)
    return [value for value in values if value and value.integer]


def _names(values: list[Value]) -> str:
    return in_words(f"`{value.name}`" for value in values)


@slurm_rule
def slurm_needs_accounting(config: Config) -> Findings:
    """An option needs slurmdbd, and the cluster has none.

    With other TRES than the built-in ones slurmctld exits. `AccountingStorageEnforce` is dropped,
    so jobs are accepted unchecked, and a partition's accounts and QOS restrict nobody. It is a
    warning that the weights of fair share, associations and QOS do nothing; from 20.11 nor does
    that of age. Nor does preempt/qos.

    Bad:

        slurm { version = "24.11", controllers = head1, AccountingStorageEnforce = limits }

    Good:

        slurm { version = "24.11", controllers = head1, AccountingStorageEnforce = limits }
        slurm { accounting { hosts = head1 } }
    """
    if not lacks_database(config):
        return
    setup = "set `AccountingStorageType=accounting_storage/slurmdbd` and run slurmdbd"
    fix = ("add an `accounting` block" if config.image.generated else setup) + ", or leave it out"
    for report, value, what, effect in _needing_slurmdbd(config):
        message = f"{what} cannot work without slurmdbd"
        yield report(message, value.span, consequence=effect, help=fix, option=value.name)


def _needing_slurmdbd(config: Config) -> Iterator[tuple[Grade, Value, str, str]]:
    enforce, tres = config.get("AccountingStorageEnforce"), config.get("AccountingStorageTRES")
    if enforce and enforce.flags.keys() - {"0", "none", "no"}:
        yield error, enforce, "`AccountingStorageEnforce`", "jobs are accepted unchecked"
    if tres and (extra := [each for each in tres.items if each.lower() not in BUILT_IN_TRES]):
        yield error, tres, f"{extra[0]} in `AccountingStorageTRES`", "slurmctld exits"
    factors = ["Fairshare", "Assoc", "QOS", *(["Age"] if config.version.at_least("20.11") else [])]
    weights = _weights(config, *factors)
    if weights and config.plugin("PriorityType") == "priority/multifactor":
        yield warning, weights[0], _names(weights), "that adds nothing to a job's priority"
    if (preemption := config.get("PreemptType")) and preemption.text == "preempt/qos":
        yield warning, preemption, "`PreemptType=preempt/qos`", "no QOS exists, so no job preempts"
    for key in ENFORCED_BY:
        if first := config.first_restriction(key):
            effect = "no QOS exists, so it limits nothing"
            if key.endswith("Accounts"):
                effect = "Slurm knows no user's accounts, so it keeps nobody out"
            yield error, first, f"a partition's `{key}`", effect


@slurm_rule
def slurm_tres_not_tracked(config: Config) -> Findings:
    """A priority or billing weight is for a TRES that `AccountingStorageTRES` does not list.

    slurmctld exits with "failed to parse tres weights". With slurmdbd it is a warning, since the
    database may know the TRES from before.

    Bad:

        ==> slurm.conf
        PartitionName=gpu TRESBillingWeights=CPU=1,GRES/gpu=8

    Good:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageTRES=gres/gpu
        PartitionName=gpu TRESBillingWeights=CPU=1,GRES/gpu=8
    """
    listed = config.option("AccountingStorageTRES")
    if listed is None:
        return
    tracked = set(listed.lower().split(","))
    values: list[Value | None] = [*config.partition_values("TRESBillingWeights")]
    if config.plugin("PriorityType") == "priority/multifactor":
        values.append(config.get("PriorityWeightTRES"))
    if "gres/gpu" in tracked:
        tracked |= {"gres/gpumem", "gres/gpuutil"}
    for value in filter(None, values):
        weighed = (name for name in value.flags if name.startswith(("gres/", "license/")))
        if name := next((name for name in weighed if name not in tracked), None):
            yield (error if lacks_database(config) else warning)(
                f"`{value.name}` weighs {name}, which `AccountingStorageTRES` does not list",
                value.span_of(name),
                consequence="slurmctld exits at a TRES that it does not know",
                help=f"add {name} to `AccountingStorageTRES`, which needs slurmdbd",
                option=value.name,
            )


@slurm_rule
def slurm_priority_weights_ignored(config: Config) -> Findings:
    """Priority weights are set, and `priority/basic` takes jobs in the order of submission.

    That plugin is the default before 23.11.

    Bad:

        ==> slurm.conf
        PriorityType=priority/basic
        PriorityWeightJobSize=1000

    Good:

        ==> slurm.conf
        PriorityType=priority/multifactor
        PriorityWeightJobSize=1000
    """
    return constraint_findings(config, "slurm-priority-weights-ignored")


@slurm_rule
def slurm_accounting_on_loopback(config: Config) -> Findings:
    """In a cluster of several hosts, slurm.conf says that slurmdbd is on localhost.

    That holds on one host. On the others `sacct`, `sacctmgr` and `sreport` fail, and a backup
    controller has no accounting. It is also the default, which is a warning with one controller.

    Bad:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageHost=localhost
        NodeName=n[1-4]

    Good:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageHost=db1
        NodeName=n[1-4]
    """
    host = storage_option(config, "Host")
    blamed = host or storage_option(config, "Type")
    text = host.text if host else config.option("AccountingStorageHost")
    if not blamed or not uses_slurmdbd(config) or not is_loopback(text or ""):
        return
    site = config.image.site if config.image.generated else None
    cluster = site.slurm if site and site.slurm and site.slurm.accounting else None
    # Where it follows from `accounting`, another rule reports the host's `address`.
    given = {option.key.text.lower() for option in cluster.options} if cluster else ()
    is_derived = cluster and "accountingstoragehost" not in given
    if has_several_hosts(config) and not is_derived:
        fix = "set `AccountingStorageHost` to the name of slurmdbd's host"
        yield (error if host or has_backup(config) else warning)(
            f"`AccountingStorageHost` {'is' if host else 'defaults to'} {text}, "
            "which leads every host to itself",
            blamed.span,
            consequence="`sacct` and `sacctmgr` fail on every host but slurmdbd's own",
            help="add an `accounting` block with slurmdbd's `hosts`"
            if site and not cluster
            else fix,
            option="AccountingStorageHost",
        )
