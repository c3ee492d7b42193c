"""What Slurm's daemons and commands take for granted."""

import re
from collections.abc import Iterator
from contextlib import suppress
from math import ceil

from hacfg.model.topology import Facts
from hacfg.native.image import SLURM_DIR
from hacfg.output.preflight.check import FAIL, WARN, Check, Group, is_plain_path, level
from hacfg.output.preflight.subject import Subject
from hacfg.slurm.config import Config, File, NodeLine
from hacfg.slurm.references import references

_DAEMONS = ("slurmctld", "slurmdbd", "slurmd")
_INCLUDE = re.compile(r"(?im)^[ \t]*include[ \t]+(/[^\s#%]+)[ \t]*$")
# The programs without which jobs or the daemon itself stop.
_VITAL = (
    "Epilog",
    "EpilogSlurmctld",
    "JobCompPassScript",
    "Prolog",
    "PrologSlurmctld",
    "ResumeProgram",
    "StoragePassScript",
    "SuspendProgram",
    "TaskProlog",
)
_TLS_PREFIXES = {"slurmctld": "ctld", "slurmdbd": "dbd", "slurmd": "slurmd"}
_LIBRARIES = ("nvml", "rsmi", "oneapi")  # AutoDetect's plugins that a build may lack


def of_folder(subject: Subject) -> Iterator[Check]:
    config = subject.slurm
    if not config:
        return
    yield from _peers(subject, config)
    yield from _shadows(subject, config)
    for daemon in filter(subject.runs, _DAEMONS):
        file = config.slurmdbd if daemon == "slurmdbd" else config.slurm
        if file:
            yield from _referred(subject, config, daemon, file)
            yield from _port(daemon, file)
    if subject.runs("slurmd"):
        yield from _cgroups(config)


def of_host(subject: Subject, facts: Facts, host: str | None) -> Iterator[Check]:
    config, block = subject.slurm, subject.site.slurm
    line = node_line(subject, host)
    if not (config and block):
        return
    for program in [*filter(subject.runs, _DAEMONS)] or ["sinfo"]:
        yield Group.SOFTWARE("version", FAIL, program, facts.slurm_version or block.version)
    if line and host:
        yield from _resources(config, line)
        yield from _devices(config, line, host)


def goes_by_name(subject: Subject, host: str | None) -> bool:
    """Whether a daemon finds its own place in the configuration by the host's name."""
    line = node_line(subject, host)
    return subject.runs("slurmctld", "slurmdbd") or bool(line and not line.get("NodeHostname"))


def node_line(subject: Subject, host: str | None) -> NodeLine | None:
    config = subject.slurm
    return config.node_lines.get(host) if config and host and subject.runs("slurmd") else None


def _text(file: File | None, name: str) -> str:
    value = file.get(name) if file else None
    return value.text if value else ""


def _flags(file: File | None, name: str) -> dict[str, str]:
    value = file.get(name) if file else None
    return value.flags if value else {}


def _peers(subject: Subject, config: Config) -> Iterator[Check]:
    for controller in config.controllers:
        yield from subject.peer(FAIL, controller.address or controller.name)
    # A node can do without slurmdbd, but its sacct cannot.
    breaks = subject.runs("slurmctld") or not subject.runs("slurmd")
    names = [_text(config.slurm, f"AccountingStorage{key}") for key in ("Host", "BackupHost")]
    names.append(_text(config.slurmdbd, "StorageHost"))
    for name in names:
        if name not in ("", "localhost"):
            yield from subject.peer(level(breaks), name)
    if subject.runs("slurmctld") and (lines := [line for line in config.nodes if line.addresses]):
        # Two stand for all. A node in a cloud has no address until it is up.
        for name in (lines[0].addresses[0], lines[-1].addresses[-1]):
            yield from subject.peer(WARN, name)


def _shadows(subject: Subject, config: Config) -> Iterator[Check]:
    unwanted = {}
    if f"{SLURM_DIR}/slurm.conf" not in subject.contents:
        unwanted["slurm.conf"] = FAIL, "commands would read it instead of the controller's"
    elif subject.runs("slurmctld", "slurmd"):
        unwanted["gres.conf"] = WARN, "the site declares no such resources"
        if config.topology and config.version.at_least("25.05"):
            unwanted["topology.yaml"] = FAIL, "Slurm would read it instead of topology.conf"
    for name, (severity, reason) in unwanted.items():
        if f"{SLURM_DIR}/{name}" not in subject.contents:
            yield Group.FILES("absent", severity, f"{SLURM_DIR}/{name}", reason)


def _referred(subject: Subject, config: Config, daemon: str, file: File) -> Iterator[Check]:
    user = "root" if daemon == "slurmd" else _text(file, "SlurmUser") or "root"
    for each in references(config, file):
        if each.use.runs and each.use.by == daemon and is_plain_path(each.path):
            severity = level(each.option in _VITAL)
            yield from subject.referred(severity, each.option, user, "run", each.path)
    for option, path in _files_read(subject, daemon, file):
        if is_plain_path(path):
            yield from subject.referred(FAIL, option, user, "read", path)
    if daemon != "slurmd" and "jwt" in _text(file, "AuthAltTypes"):
        given = _flags(file, "AuthAltParameters")
        state = _text(file, "StateSaveLocation")
        default = f"{state}/jwt_hs256.key" if state and "jwks" not in given else ""
        if is_plain_path(key := given.get("jwt_key", default)):
            yield Group.SECRETS("slurm_key", key, user, "0600")


def _files_read(subject: Subject, daemon: str, file: File) -> Iterator[tuple[str, str]]:
    if f"{SLURM_DIR}/{file.name}" in subject.contents:
        for source in file.sources:
            yield from (("Include", path) for path in _INCLUDE.findall(source.text))
    if daemon == "slurmctld" and "lua" in _text(file, "JobSubmitPlugins"):
        yield "JobSubmitPlugins", f"{SLURM_DIR}/job_submit.lua"
    prefix = _TLS_PREFIXES[daemon]
    wanted = {
        "TLSParameters": ("ca_cert_file", f"{prefix}_cert_file", f"{prefix}_cert_key_file"),
        "AuthAltParameters": () if daemon == "slurmd" else ("jwks",),
        "StorageParameters": ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key"),
    }
    for option, keys in wanted.items():
        given = _flags(file, option)
        yield from ((key, given[key]) for key in keys if key in given)


def _port(daemon: str, file: File) -> Iterator[Check]:
    option, default = {
        "slurmctld": ("SlurmctldPort", "6817"),
        "slurmd": ("SlurmdPort", "6818"),
        "slurmdbd": ("DbdPort", "6819"),
    }[daemon]
    for end in (_text(file, option) or default).split("-"):
        if re.fullmatch(r"[1-9][0-9]{0,4}", end):
            yield Group.PORTS("port", end, daemon)


def _cgroups(config: Config) -> Iterator[Check]:
    plugin = _text(config.cgroup, "CgroupPlugin") or "autodetect"
    users = (_text(config.slurm, name) for name in ("ProctrackType", "TaskPlugin"))
    if plugin != "disabled" and any("cgroup" in each for each in users):
        mountpoint = _text(config.cgroup, "CgroupMountpoint") or "/sys/fs/cgroup"
        yield Group.SOFTWARE("cgroups", plugin, mountpoint)


def _resources(config: Config, line: NodeLine) -> Iterator[Check]:
    """slurmctld drains a node that has less than its line says."""
    severity = level("config_overrides" not in _flags(config.slurm, "SlurmdParameters"))
    if line.memory and line.get("RealMemory"):
        state = line.get("State")
        percent = 90.0 if state and state.text.upper() == "CLOUD" else 100.0
        with suppress(KeyError, ValueError):
            given = float(_flags(config.slurm, "SlurmctldParameters")["node_reg_mem_percent"])
            percent = given if 0 <= given <= 100 else percent
        yield Group.HARDWARE("memory", severity, ceil(line.memory * percent / 100))
    if line.shape.threads > 1:
        # With these, Slurm counts caches or NUMA nodes as sockets.
        recounts = any("_as_socket" in flag for flag in _flags(config.slurm, "SlurmdParameters"))
        sockets = [line.shape.sockets] if line.get("Sockets") and not recounts else []
        yield Group.HARDWARE("cpus", severity, line.shape.threads, *sockets)


def _devices(config: Config, line: NodeLine, host: str) -> Iterator[Check]:
    own = [each for each in config.gres_lines if each.applies_to(host)]
    for each in own:
        if each.files:
            yield Group.HARDWARE("devices", FAIL, *each.files)
    detectors = {value.text.lower() for each in own if (value := each.get("AutoDetect"))}
    folders = [*filter(None, _text(config.slurm, "PluginDir").split(":"))]
    for library in sorted(detectors.intersection(_LIBRARIES)):
        yield Group.SOFTWARE("slurm_plugin", f"gpu_{library}", *folders)
    count = sum(gres.count or 0 for gres in line.gres if gres.name == "gpu")
    if count and detectors - {"off"}:
        yield Group.HARDWARE("gpus", level("nrt" not in detectors), count)
