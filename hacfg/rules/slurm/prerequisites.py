"""What Slurm requires of options: that they are set, go together, and take effect."""

from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import FILE_REFUSED, by_release
from hacfg.slurm.config import Config, Value
from hacfg.slurm.readings import lines_of

_MOST_CPUS_PER_GIGABYTE = 32  # real nodes have about a quarter


@slurm_rule
def slurm_option_missing(config: Config) -> Findings:
    """slurm.conf or slurmdbd.conf lacks an option that Slurm requires.

    Nothing starts without a controller, nor from 18.08 without `ClusterName`. slurmdbd exits
    without `StorageType`. Without `DbdHost` it logs an error and takes localhost: a warning.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1

    Good:

        ==> slurm.conf
        ClusterName=demo
        SlurmctldHost=ctl1
    """
    slurm, daemon = config.slurm, config.slurmdbd
    missing = []
    if slurm and slurm.whole:
        report = by_release(config, lambda version: version.at_least("18.08"))
        if report and not slurm.get("ClusterName"):
            missing.append((report, slurm, "ClusterName", "NAME", FILE_REFUSED))
        if not slurm.get("SlurmctldHost") and not slurm.get("ControlMachine"):
            key = "SlurmctldHost" if config.version.at_least("18.08") else "ControlMachine"
            missing.append((error, slurm, key, "HOST", FILE_REFUSED))
    # A loose slurmdbd.conf that names neither its host nor its database is a part of one.
    keys = ("DbdHost", "StorageType")
    if daemon and daemon.whole and (config.image.complete or any(map(daemon.get, keys))):
        if not daemon.get("StorageType"):
            plugin = "accounting_storage/mysql"
            missing.append((error, daemon, "StorageType", plugin, "slurmdbd exits"))
        if not daemon.get("DbdHost"):
            effect = "slurmdbd logs an error, and takes localhost"
            missing.append((warning, daemon, "DbdHost", "HOST", effect))
    for report, file, key, example, effect in missing:
        fix = "do not unset it" if config.image.generated else f"add `{key}={example}`"
        message = f"{file.name} has no `{key}`"
        yield report(message, file.span, consequence=effect, help=fix, option=key)


@slurm_rule
def slurm_option_needs_another(config: Config) -> Findings:
    """An option is set without another that it requires.

    A daemon then refuses to start, or a feature fails. Among them: `mcs/group` needs
    `MCSParameters`, `SlurmSchedLogLevel` a log file, a half-life of 0 `PriorityUsageResetPeriod`,
    and a tmpfs for each job `PrologFlags=Contain`.

    Bad:

        ==> slurm.conf
        SlurmSchedLogLevel=1

    Good:

        ==> slurm.conf
        SlurmSchedLogLevel=1
        SlurmSchedLogFile=/var/log/slurm/sched.log
    """
    return constraint_findings(config, "slurm-option-needs-another")


@slurm_rule
def slurm_options_conflict(config: Config) -> Findings:
    """Two settings exclude each other, or two numbers are in the wrong order.

    Slurm refuses a `FirstJobId` above `MaxJobId`, whose default is 67,043,328, and some pairs of
    flags, such as `UsePSS` with `NoShared`.

    Bad:

        ==> slurm.conf
        FirstJobId=5000
        MaxJobId=1000

    Good:

        ==> slurm.conf
        FirstJobId=5000
        MaxJobId=1000000
    """
    return constraint_findings(config, "slurm-options-conflict")


@slurm_rule
def slurm_option_without_effect(config: Config) -> Findings:
    """A setting does nothing without another, which is not made.

    Slurm starts, mostly without a word, and behaves as if the setting were not there. A setting
    that only repeats its default is not reported.

    Bad:

        ==> slurm.conf
        HealthCheckInterval=300

    Good:

        ==> slurm.conf
        HealthCheckInterval=300
        HealthCheckProgram=/usr/sbin/nhc
    """
    yield from constraint_findings(config, "slurm-option-without-effect")
    yield from _own_alternates(config)


def _own_alternates(config: Config) -> Findings:
    """Not one from a DEFAULT line, which is meant for the other partitions."""
    for line in lines_of(config, "partition"):
        if (alternate := line.own.get("alternate")) and alternate.text == line.name.text:
            yield warning(
                f"the `Alternate` of `{line.name.text}` is that partition itself",
                alternate.span,
                consequence="while it is drained or inactive, its jobs are rejected all the same",
                help="name another partition, or leave it out",
                option="Alternate",
            )


@slurm_rule
def slurm_unit_mistaken(config: Config) -> Findings:
    """A number makes sense only in another unit than the one that Slurm reads.

    Memory is in megabytes, and is billed by the megabyte unless its weight ends in `G`. A time of
    `48` is 48 minutes, and so is `48:00`.

    Bad:

        ==> slurm.conf
        PartitionName=batch MaxTime=48:00

    Good:

        ==> slurm.conf
        PartitionName=batch MaxTime=48:00:00
    """
    yield from constraint_findings(config, "slurm-unit-mistaken")
    values = dict.fromkeys(config.partition_values("TRESBillingWeights"))
    if costly := [each for each in values if _cpus_per_gigabyte(each) > _MOST_CPUS_PER_GIGABYTE]:
        first, *others = costly
        yield warning(
            f"`{first.name}` bills a gigabyte as {_cpus_per_gigabyte(first):,.0f} CPUs",
            first.span,
            repeats=tuple(each.span for each in others),
            consequence="a weight of memory is for each megabyte, so CPUs hardly count in usage",
            help="end the weight of `Mem` in `G`",
            option=first.name,
        )


def _cpus_per_gigabyte(weights: Value) -> float:
    """0 unless both weights are plain numbers."""
    try:
        return 1024 * float(weights.flags["mem"]) / float(weights.flags["cpu"])
    except (KeyError, ValueError, ZeroDivisionError):
        return 0


@slurm_rule
def slurm_setting_harmful(config: Config) -> Findings:
    """Slurm takes a value, and it does what hardly anyone wants.

    Among them: `RequeueExit` with the exit code 0, and `PriorityUsageResetPeriod=NOW`, which erases
    everyone's past use at each start for as long as it stays in the file.

    Bad:

        ==> slurm.conf
        RequeueExit=0-9

    Good:

        ==> slurm.conf
        RequeueExit=1-9
    """
    return constraint_findings(config, "slurm-setting-harmful")
