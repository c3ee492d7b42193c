"""The releases of Slurm that have a bug in a backup controller's takeover."""

import re

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.deployment.slurm.daemons import controller_key, has_backup, uses_slurmdbd
from hacfg.diagnostics import Label
from hacfg.model.hostnames import short
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, rule, slurm_host_rule, warning
from hacfg.slurm.config import Config, Value

_RECONFIGURES = re.compile(r"(?m)^[^#\n]*(?:scontrol\S* +recon|HUP\b|reload +slurmctld)")
# The first release with the bug, the one that fixes it, and what happens.
_BUGS = (
    ("23.11.0", "23.11.9", "after a takeover the backup may send nothing to the nodes"),
    ("24.05.0", "24.05.1", "after a takeover the backup may send nothing to the nodes"),
    ("24.11.0", "24.11.5", "the backup aborts when it takes over for the second time"),
)


def _between(version: Version, first: str, fixed: str) -> bool:
    return version.at_least(first) and not version.at_least(fixed)


def _loses_scheduler(version: Version) -> bool:
    return _between(version, "21.08.0", "23.02.4")


def _may_take_over(config: Config, group: HostGroup) -> bool:
    """Whether its release is a controller's. With no site or manifest, all hosts share one."""
    return (group.runs("slurmctld") or not group.has_listed_services) and has_backup(config)


@slurm_host_rule
def slurm_takeover_stalls(config: Config, group: HostGroup) -> Findings:
    """From 21.08.0 to 23.02.3, the backup's main scheduler often quits as it takes over.

    The backup answers queries and logs nothing. With `sched/builtin` it starts no job, which is an
    error. With `sched/backfill` jobs wait for the next backfill cycle. 21.08 and 22.05 never got
    the fix. A version with no patch number stands for the last of its series.

    Bad, on Slurm 22.05:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        SchedulerType=sched/builtin

    Good, on Slurm 23.02.4:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        SchedulerType=sched/builtin
    """
    if not _may_take_over(config, group) or not any(map(_loses_scheduler, config.plausible)):
        return
    certain, backup = config.certainly(_loses_scheduler), config.controllers[1]
    release = f"Slurm {config.version}" if config.version_is_given else "Slurm 21.08.0 to 23.02.3"
    scheduler = config.get("SchedulerType")
    if scheduler and config.plugin("SchedulerType") == "sched/builtin":
        yield (error if certain else warning)(
            f"on {release} with this `SchedulerType`, a backup that takes over may start no jobs",
            scheduler.span,
            related=(Label(backup.span, "the backup"),),
            consequence="its main scheduler often quits at a takeover, and nothing is logged",
            help="upgrade to 23.02.4 or later; until then use `SchedulerType=sched/backfill`",
            option="SchedulerType",
        )
    elif _loses_scheduler(config.version):
        yield warning(
            f"on {release}, a backup that takes over may lose its main scheduler",
            backup.span,
            consequence="jobs then start only on the backfill cycle, every 30 s by default",
            help="upgrade to 23.02.4 or later; until then keep `SchedulerType=sched/backfill`",
            option="SchedulerType",
        )
    else:
        config.image.caveats.skip("takeover bugs of older Slurm releases: give --slurm-version")


@slurm_host_rule
def slurm_takeover_bug(config: Config, group: HostGroup) -> Findings:
    """The controllers' release has a bug in taking over that a later patch release fixes.

    In 23.11 before 23.11.9, and in 24.05.0, the backup may not start the agent that calls the
    nodes. In 24.11 before 24.11.5 it aborts at its second takeover.

    Bad, on Slurm 24.11.3:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)

    Good, on Slurm 24.11.5:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
    """
    for first, fixed, effect in _BUGS if _may_take_over(config, group) else ():
        if _between(config.version, first, fixed):
            key = controller_key(config, 1)
            yield warning(
                f"Slurm {config.version} has a bug in failing over to a second `{key}`",
                config.controllers[1].span,
                consequence=effect,
                help=f"upgrade the controllers to {fixed} or later",
                option=key,
            )


def _withholds_records(version: Version) -> bool:
    """main() in slurmctld/controller.c releases the slurmdbd agent, but not after run_backup()."""
    return version.series == (26, 5)


@slurm_host_rule
def slurm_takeover_stops_accounting(config: Config, group: HostGroup) -> Findings:
    """In Slurm 26.05, a backup that has taken over sends nothing to slurmdbd.

    Jobs run, but `sacct` does not see them, and nothing is logged. The backup keeps the records in
    memory until it is reconfigured or hands control back. They are lost if it crashes, or once they
    pass `MaxDBDMsgs`. The fault came with 26.05.0, and 26.05.5 still has it. Run `scontrol
    reconfigure` after each takeover, or have a program do so, as below. slurmctld also runs that
    program after each reconfigure, so it must skip every second call.

    Bad, on Slurm 26.05:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageHost=db1

    Good:

        slurm {
          version = "26.05", controllers = head, state = "/shared/slurm", nodes = work
          accounting { hosts = login1 }
          SlurmctldPrimaryOnProg = "/usr/local/sbin/resume-accounting"
        }
        file "/usr/local/sbin/resume-accounting" { source = "resume-accounting", hosts = head }
        ==> ./resume-accounting
        #!/bin/sh
        [ "$(hostname -s)" != head1 ] || exit 0 # the primary
        mark=/run/slurmctld/reconfiguring
        if [ -e $mark ]; then
            rm $mark
        else
            touch $mark
            scontrol reconfigure </dev/null >/dev/null 2>&1 &
        fi
    """
    if not _may_take_over(config, group) or not uses_slurmdbd(config):
        return
    if not config.certainly(_withholds_records):
        if any(map(_withholds_records, config.plausible)):
            config.image.caveats.skip("accounting after a takeover in 26.05: give --slurm-version")
        return
    program = config.get("SlurmctldPrimaryOnProg")
    script = program and config.image.files.read(program.text)
    if (program and not script) or not (program or config.is_whole):
        config.image.caveats.skip("whether `SlurmctldPrimaryOnProg` reconfigures after a takeover")
    elif not (script and _RECONFIGURES.search(script.text)):
        key = controller_key(config, 1)
        yield warning(
            f"on Slurm {config.version}, accounting stops when a second `{key}` takes over",
            config.controllers[1].span,
            consequence="no job reaches `sacct` until a reconfigure, or until the primary is back",
            help="run `scontrol reconfigure` after each takeover; "
            "`hacfg explain slurm-takeover-stops-accounting` has a program that does it",
            option=key,
        )


def _accounting_on_primary(deployment: Deployment, config: Config) -> tuple[str, Value] | None:
    """What accounting loses with the primary's host, and the setting that puts it there."""
    primary = config.controllers[0]
    names = {short(primary.name), short(primary.address or primary.name)}

    def only_there(one: Value | None, backup: Value | None) -> bool:
        return bool(one) and all(short(each.text) in names for each in (one, backup) if each)

    host = config.get("AccountingStorageHost")
    if host and only_there(host, config.get("AccountingStorageBackupHost")):
        return "slurmdbd", host
    for file in filter(None, (each.slurmdbd for each in deployment.distinct_slurm)):
        if (host := file.get("StorageHost")) and only_there(host, file.get("StorageBackupHost")):
            return "slurmdbd's database", host
    return None


@rule
def slurm_takeover_aborts(deployment: Deployment) -> Findings:
    """A partition has `AllowQos` or `DenyQos`, and accounting is on the primary controller.

    From 23.11.0 to 24.11.5, a slurmctld that started without slurmdbd aborts when slurmdbd
    returns, if a partition has either list. With slurmdbd or its database on the primary's host,
    that is how every backup starts after a crash. 23.11 and 24.05 never got the fix. A version
    with no patch number stands for the last of its series.

    Bad, on Slurm 24.11.5:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageHost=ctl1
        PartitionName=batch DenyQos=scavenger

    Good, on Slurm 24.11.5:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStorageHost=db1
        PartitionName=batch DenyQos=scavenger
    """
    for group in deployment.groups:
        config = group.local_slurm
        if not config or not _may_take_over(config, group) or not uses_slurmdbd(config):
            continue
        listed = config.first_restriction("AllowQos") or config.first_restriction("DenyQos")
        found = listed and _accounting_on_primary(deployment, config)
        # With the QOS lock held for writing, these ask for it again to read the partitions' lists.
        if listed and found and _between(config.version, "23.11.0", "24.11.6"):
            what, host = found
            yield warning(
                f"with a partition's `{listed.name}` and {what} on the primary controller, "
                f"Slurm {config.version} aborts after a takeover",
                listed.span,
                related=(Label(host.span, "the primary controller"),),
                consequence="the backup starts without slurmdbd, and aborts when that returns",
                help=f"upgrade the controllers to 24.11.6 or later, or move {what} to another host",
                hosts=group.image.hosts,
                option=listed.name,
            )
