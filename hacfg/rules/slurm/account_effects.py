"""Options of QOS and accounts that slurm.conf leaves without effect."""

from collections.abc import Iterator

from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import label_of
from hacfg.slurm.accounts.declared import Declared
from hacfg.slurm.accounts.needs import enforcing_flag, weight_of
from hacfg.slurm.config import Config, Value
from hacfg.slurm.grammars import matches
from hacfg.slurm.restrictions import ENFORCED_BY, enforced


@slurm_rule
def limit_on_untracked_tres(config: Config) -> Findings:
    """A QOS or an account limits a TRES that `AccountingStorageTRES` does not list.

    sacctmgr refuses a TRES that the database lacks, and slurmctld counts only those of its list. A
    site with GPUs gets `gres/gpu`; a type of GPU and a licence have to be added.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { Licenses = "matlab:9", qos few { GrpTRES = "license/matlab=2" } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { Licenses = "matlab:9", qos few { GrpTRES = "license/matlab=2" } }
        slurm { AccountingStorageTRES += "license/matlab" }
    """
    declared = Declared.in_config(config)
    if not declared.file or config.option("AccountingStorageTRES") is None:
        return
    tracked = set(config.flags("AccountingStorageTRES"))
    if "gres/gpu" in tracked and config.version.at_least("23.02"):
        tracked |= {"gres/gpumem", "gres/gpuutil"}
    for _, value, name in declared.registered_tres():
        if name not in tracked and matches("$tres", name):  # or else it is malformed
            fix = f'add `AccountingStorageTRES += "{name}"`'
            yield error(
                f"`{value.name}` limits {name}, which `AccountingStorageTRES` does not list",
                value.span_of(name),
                consequence="sacctmgr refuses it, or else Slurm counts no use of it",
                help=fix,
                option=value.name,
            )
            tracked.add(name)  # one line mends them all


def _missing(config: Config, table: str, value: Value) -> Iterator[tuple[str, str, str]]:
    """The option of slurm.conf that is at fault, what it lacks, and the fix."""
    option, flag = "AccountingStorageEnforce", enforcing_flag(value.name, value.text)
    if flag and flag not in enforced(config.flags(option)):
        # `restriction-not-enforced` asks for the same flag.
        keys = (key for key, needed in ENFORCED_BY.items() if needed == flag)
        if not any(map(config.first_restriction, keys)):
            yield option, f"`{flag}` in `{option}`", f"add `{flag}` to that option"
    by_qos = config.plugin("PreemptType") == "preempt/qos"
    if value.name == "Preempt" and value.text and not by_qos:
        yield "PreemptType", "`PreemptType=preempt/qos`", "set that, and a `PreemptMode`"
    weight = weight_of(table, value.name, value.text)
    if weight and not (table == "qos" and by_qos):  # which preempts in the order of priority
        if config.plugin("PriorityType") == "priority/basic":
            yield "PriorityType", "`PriorityType=priority/multifactor`", "set that"
        elif config.number(weight) == 0:
            yield weight, f"`{weight}`", "set that, on the scale of the other weights"


@slurm_rule
def account_option_without_effect(config: Config) -> Findings:
    """slurm.conf does not enforce a limit of a QOS or an account, or gives its priority no weight.

    Limits need `limits` in `AccountingStorageEnforce`, and an account's `QOS` needs `qos`.
    `Fairshare` and `Priority` need their `PriorityWeight…`, and `Preempt` needs preempt/qos. A site
    gets the flags unless it sets that option, and the weights unless it sets any weight itself.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { account a { Fairshare = 10 }, PriorityWeightAge = 1000 }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { account a { Fairshare = 10 }, PriorityWeightAge = 1000 }
        slurm { PriorityWeightFairshare = 5000 }
    """
    said = set()
    for line, value in Declared.in_config(config).options() if config.is_whole else ():
        for option, what, fix in _missing(config, line.table, value):
            if what not in said:
                said.add(what)
                yield warning(
                    f"`{value.name}` has no effect without {what}",
                    value.span,
                    related=label_of(config.get(option)),
                    help=f"{fix}, or leave this out",
                    option=value.name,
                )
