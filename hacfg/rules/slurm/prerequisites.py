"""What Slurm requires of options: that they are set, go together, and are well formed."""

import re
from collections.abc import Iterator
from functools import partial

from attrs import frozen

from hacfg.diagnostics import in_words
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import FILE_REFUSED, by_release, label_of
from hacfg.slurm.config import UNLIMITED, Config, Value
from hacfg.slurm.defaults import default

_IMPLY_CONTAIN = {"contain", "x11", "runinjob"}
# An option, two flags that it may not have together, and the first release that refuses them.
_EXCLUSIVE = (
    ("PrologFlags", "NoHold", "Contain", "18.08"),
    ("PrologFlags", "NoHold", "X11", "18.08"),
    ("JobAcctGatherParams", "UsePSS", "NoShared", "22.05"),
    ("LaunchParameters", "enable_nss_slurm", "disable_send_gids", "21.08"),
    ("TaskPluginParam", "SlurmdOffSpec", "SlurmdSpecOverride", "25.05"),
)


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


@frozen
class _Requirement:
    value: Value
    what: str  # the setting, in the words of the message
    needs: str
    since: str = "0.0"  # the first release that refuses to do without


def _unmet_requirements(config: Config) -> Iterator[_Requirement]:
    get = config.get
    plugin, parameters = get("MCSPlugin"), get("MCSParameters")
    if plugin and plugin.text == "mcs/group" and not parameters:
        yield _Requirement(plugin, "`MCSPlugin=mcs/group`", "`MCSParameters` with its groups")
    if parameters and not plugin:
        yield _Requirement(parameters, "`MCSParameters`", "`MCSPlugin`")
    if (level := get("SlurmSchedLogLevel")) and level.integer and not get("SlurmSchedLogFile"):
        yield _Requirement(level, "`SlurmSchedLogLevel`", "`SlurmSchedLogFile`")
    life = get("PriorityDecayHalfLife")
    if life and life.seconds == 0 and not get("PriorityUsageResetPeriod"):
        yield _Requirement(life, "`PriorityDecayHalfLife=0`", "`PriorityUsageResetPeriod`")
    container = get("JobContainerType")
    contained = config.flags("PrologFlags").keys() & _IMPLY_CONTAIN
    if container and "tmpfs" in container.text and not contained:
        what = f"`{container.spelling}` with tmpfs"
        yield _Requirement(container, what, "`PrologFlags=Contain`", "21.08")
    prolog = get("PrologFlags")
    if prolog and "x11" in prolog.flags and config.plugin("ProctrackType") == "proctrack/linuxproc":
        needs = "a `ProctrackType` other than linuxproc"
        yield _Requirement(prolog, "`PrologFlags=X11`", needs, "19.05")
    task, has_cgroup = get("TaskPluginParam"), "cgroup" in (config.plugin("TaskPlugin") or "")
    for flag in ("OOMKillStep", "SlurmdSpecOverride"):
        if task and flag.lower() in task.flags and not has_cgroup:
            yield _Requirement(task, f"`{flag}` in `TaskPluginParam`", "`TaskPlugin=task/cgroup`")


def _unmet_network_requirements(config: Config) -> Iterator[_Requirement]:
    get = config.get
    network = get("CommunicationParameters")
    if network and "disableipv4" in network.flags and "enableipv6" not in network.flags:
        what = "`DisableIPv4` in `CommunicationParameters`"
        yield _Requirement(network, what, "`EnableIPv6`", "20.11")
    if not get("SlurmctldHost"):
        if (address := get("BackupAddr")) and not get("BackupController"):
            yield _Requirement(address, "`BackupAddr`", "`BackupController`", "18.08")
        if (hosts := get("ControlMachine")) and "," in hosts.text and not get("ControlAddr"):
            yield _Requirement(hosts, "a `ControlMachine` of several hosts", "`ControlAddr`")


@slurm_rule
def slurm_option_needs_another(config: Config) -> Findings:
    """An option of slurm.conf is set without another that it requires.

    Every daemon and command then refuses the file. Among them: `mcs/group` needs `MCSParameters`,
    `SlurmSchedLogLevel` a log file, a half-life of 0 `PriorityUsageResetPeriod`, and a tmpfs for
    each job `PrologFlags=Contain`.

    Bad:

        ==> slurm.conf
        SlurmSchedLogLevel=1

    Good:

        ==> slurm.conf
        SlurmSchedLogLevel=1
        SlurmSchedLogFile=/var/log/slurm/sched.log
    """
    needs = (*_unmet_requirements(config), *_unmet_network_requirements(config))
    for need in needs if config.is_whole else ():
        if report := by_release(config, partial(Version.at_least, release=need.since)):
            yield report(
                f"{need.what} needs {need.needs}",
                need.value.span,
                consequence=FILE_REFUSED,
                help=f"add {need.needs}, or leave this out",
                option=need.value.name,
            )


@slurm_rule
def slurm_options_conflict(config: Config) -> Findings:
    """Two settings of slurm.conf exclude each other.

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
    first, last = config.get("FirstJobId"), config.get("MaxJobId")
    limit = last.integer if last else int(config.assumed("MaxJobId")) if config.is_whole else None
    start = (first.integer if first else None) or 0
    by_default = by_release(config, lambda it: start > int(default("slurm", "MaxJobId", it)))
    report = error if last else by_default
    if report and first and limit is not None and start > limit:
        yield report(
            f"`FirstJobId` is above `MaxJobId`, which is {limit}",
            first.span,
            related=label_of(last, "the last id"),
            consequence=FILE_REFUSED,
            help="lower `FirstJobId`" + (", or raise `MaxJobId`" if last else ""),
            option="FirstJobId",
        )
    for key, one, other, since in _EXCLUSIVE:
        value = config.get(key)
        report = by_release(config, partial(Version.at_least, release=since))
        if value and report and {one.lower(), other.lower()} <= value.flags.keys():
            message = f"`{one}` and `{other}` in `{key}` exclude each other"
            yield report(message, value.span, consequence=FILE_REFUSED, help="keep one", option=key)


@slurm_rule
def slurm_power_saving_incomplete(config: Config) -> Findings:
    """`SuspendTime` is set without both programs that power saving needs.

    slurmctld starts, and turns power saving off: no node is suspended, and none is woken.

    Bad:

        ==> slurm.conf
        SuspendTime=600
        SuspendProgram=/usr/local/sbin/node-off

    Good:

        ==> slurm.conf
        SuspendTime=600
        SuspendProgram=/usr/local/sbin/node-off
        ResumeProgram=/usr/local/sbin/node-on
    """
    slurm = config.slurm
    if not slurm or not slurm.whole or slurm.records("PowerAction"):
        return
    times = [config.get("SuspendTime"), *config.partition_values("SuspendTime")]
    finite = (each for each in times if each and 0 < (each.integer or 0) < UNLIMITED)
    lacking = [f"`{key}`" for key in ("SuspendProgram", "ResumeProgram") if not config.get(key)]
    if lacking and (time := next(finite, None)):
        yield warning(
            f"`SuspendTime` needs {in_words(lacking)}",
            time.span,
            consequence="slurmctld turns power saving off: no node is suspended or woken",
            help=f"set {in_words(lacking)}, or leave this out",
            option="SuspendTime",
        )


@slurm_rule
def slurm_value_malformed(config: Config) -> Findings:
    """`SlurmctldHost`, `Licenses` or `SrunPortRange` is not written as Slurm reads it.

    slurmctld refuses the first two. It drops a bad port range in silence, so srun listens on
    ports that a firewall may block.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
    """
    refused = "slurmctld will not start"
    for host in config.slurm.all("SlurmctldHost") if config.slurm else ():
        if not re.fullmatch(r"[^()]*(?:\([^()]*\))?", host.text):
            message = "the parentheses of `SlurmctldHost` do not match"
            fix = "write `name`, or `name(address)`"
            yield error(message, host.span, consequence=refused, help=fix, option=host.name)
    if licenses := config.get("Licenses"):
        for item in re.split("[,;]", licenses.text):
            if not re.fullmatch(r"(?:[-+]?[0-9]+)?", item.partition(":")[2]):
                message = f"`{item}` in `Licenses` has no number for its count"
                span, fix = licenses.span_of(item), "write `name:count`"
                yield error(message, span, consequence=refused, help=fix, option=licenses.name)
    if ports := config.get("SrunPortRange"):
        ends = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", ports.text)
        if ports.text and not (ends and int(ends[1]) < int(ends[2]) <= 65535):
            message = "`SrunPortRange` is not a rising range of ports"
            yield warning(
                message, ports.span, help="write one like `60001-63000`", option=ports.name
            )
