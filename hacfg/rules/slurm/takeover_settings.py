"""Settings that spoil a backup controller's takeover, or make it late."""

from hacfg.deployment.slurm.daemons import has_backup
from hacfg.diagnostics import Label
from hacfg.model.failover import SHORTEST_FOR_CONTROLLERS
from hacfg.model.units import format_duration
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.slurm.config import Config, GresLine

_SHORTEST_TIMEOUT = 4  # the heartbeat's period is a quarter of it, rounded down
_STARTING_UP = 7  # the most that a takeover was seen to take beyond the timeout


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
