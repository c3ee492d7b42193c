"""What goes wrong when a backup controller takes over, and how long that takes."""

import re

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.deployment.slurm.daemons import controller_key, has_backup, uses_slurmdbd
from hacfg.diagnostics import Label
from hacfg.model.failover import SHORTEST_FOR_CONTROLLERS
from hacfg.model.hostnames import short
from hacfg.model.units import format_duration
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, rule, slurm_host_rule, slurm_rule, warning
from hacfg.slurm.config import Config, GresLine, Value

_SHORTEST_TIMEOUT = 4  # the heartbeat's period is a quarter of it, rounded down
_STARTING_UP = 7  # the most that a takeover was seen to take beyond the timeout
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


@slurm_rule
def slurm_backup_never_schedules(config: Config) -> Findings:
    """`no_backup_scheduling` tells the backup controller to start no jobs.

    After a takeover it accepts jobs and answers queries, and the jobs stay pending until the
    primary is back. The flag was made for a backup outside a Cray system.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        SchedulerParameters=bf_continue,no_backup_scheduling

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        SchedulerParameters=bf_continue
    """
    flags = config.get("SchedulerParameters")
    if flags and "no_backup_scheduling" in flags.flags and has_backup(config):
        yield warning(
            "`no_backup_scheduling` in `SchedulerParameters` keeps the backup from starting jobs",
            flags.span_of("no_backup_scheduling"),
            related=(Label(config.controllers[1].span, "the backup"),),
            consequence="after a takeover jobs stay pending until the primary is back",
            help="delete the flag, unless the backup is only meant to hold the queue",
            option="SchedulerParameters",
        )


@slurm_rule
def slurm_takeover_drains_nodes(config: Config) -> Findings:
    """Before 25.05, a takeover drains nodes whose GRES has a type in gres.conf alone.

    The backup rebuilds the node from slurm.conf, where the resource has no type.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        GresTypes=gpu
        NodeName=g1 Gres=gpu:1
        ==> gres.conf
        Name=gpu Type=a100 File=/dev/nvidia0

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        GresTypes=gpu
        NodeName=g1 Gres=gpu:a100:1
        ==> gres.conf
        Name=gpu Type=a100 File=/dev/nvidia0
    """
    if not has_backup(config) or config.version.at_least("25.05"):
        return
    typed: dict[tuple[str | None, str | None], GresLine] = {}  # by resource and node
    for device in config.gres_lines:
        for node in (device.nodes or [None]) if device.type else ():
            typed.setdefault((device.name, node), device)
    for line in config.nodes if typed else ():
        value = line.get("Gres")
        untyped = {each.name for each in line.gres} - {each.name for each in line.gres if each.type}
        keys = ((name, node) for name in sorted(untyped) for node in (None, *line.names))
        if value and (found := next(filter(None, map(typed.get, keys)), None)):
            yield warning(
                f"`Gres` gives {found.name} no type, and gres.conf does",
                value.span,
                related=(Label(found.span, f"of the type {found.type}"),),
                consequence="before Slurm 25.05, a takeover can drain such nodes",
                help=f"write `{found.name}:{found.type}:COUNT`, and likewise for other such nodes",
                option="Gres",
            )
            return


@slurm_rule
def slurmctld_timeout_too_short(config: Config) -> Findings:
    """SlurmctldTimeout is too short for a backup to tell a dead primary from a busy one.

    Below 4 s the primary writes its heartbeat without a pause, and the backup takes over at the
    first ping that is lost. It is a warning if one ping may take as long as the whole timeout,
    which is when `MessageTimeout` is not below it.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        SlurmctldTimeout=3

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        SlurmctldTimeout=30
    """
    timeout, ping = config.number("SlurmctldTimeout"), config.number("MessageTimeout")
    given, limit = config.get("SlurmctldTimeout"), config.get("MessageTimeout")
    if timeout is None or timeout < 0 or not has_backup(config):
        return
    if given and timeout < _SHORTEST_TIMEOUT:
        has_heartbeat = config.version.at_least("17.11")
        spins = "the primary writes its heartbeat without a pause, and " if has_heartbeat else ""
        yield error(
            f"a `SlurmctldTimeout` of {timeout} s is too short",
            given.span,
            consequence=f"{spins}one lost ping is a takeover",
            help="write 5 or more, with a `MessageTimeout` of half that",
            option="SlurmctldTimeout",
        )
    elif ping and ping >= timeout and (blamed := given or limit):
        yield warning(
            f"a `SlurmctldTimeout` of {timeout} s is not above the `MessageTimeout` of {ping} s",
            blamed.span,
            related=(Label(limit.span, "how long a ping may take"),) if given and limit else (),
            consequence="one slow ping uses up the whole timeout, and can delay a takeover",
            help=f"set `MessageTimeout` to {timeout // 2}, or `SlurmctldTimeout` to {2 * ping}",
            option=blamed.name,
        )


@slurm_rule
def slurm_failover_too_slow(config: Config) -> Findings:
    """SlurmctldTimeout leaves the backup no time to take over within the site's `failover`.

    The backup waits for the whole timeout, and needs up to 7 s more. It is an error if the timeout
    alone uses up a `failover` that the site states.

    Bad:

        slurm { version = "24.11", controllers = head, state = "/shared/slurm" }
        slurm { SlurmctldTimeout = 10m }

    Good:

        slurm { version = "24.11", controllers = head, state = "/shared/slurm" }
    """
    site, timeout = config.image.site, config.number("SlurmctldTimeout")
    if not site or not timeout or not has_backup(config):
        return
    if site.failover < SHORTEST_FOR_CONTROLLERS or timeout + _STARTING_UP <= site.failover:
        return
    given, is_stated = config.get("SlurmctldTimeout"), "failover" in site.at
    yield (error if is_stated and timeout >= site.failover else warning)(
        f"a `SlurmctldTimeout` of {timeout} s is too long for "
        f"a `failover` of {format_duration(site.failover)}",
        given.span if given else config.controllers[1].span,
        related=(Label(site.at["failover"], "promised here"),) if is_stated else (),
        consequence=f"a takeover can take {format_duration(timeout + _STARTING_UP)}",
        help=f"set `SlurmctldTimeout` to {site.timers.slurmctld_timeout}, or raise `failover`",
        option="SlurmctldTimeout",
    )
