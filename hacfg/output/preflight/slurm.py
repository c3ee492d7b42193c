"""The checks for Slurm's daemons and commands."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil

from hacfg.deployment.groups import Service
from hacfg.model.hostnames import is_loopback
from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import JWT_KEY
from hacfg.output.preflight.check import FAIL, WARN, Check, fail_if, is_plain_path
from hacfg.output.preflight.checked_group import CheckedGroup
from hacfg.output.preflight.slurm_plugins import of_plugins, plugin
from hacfg.slurm.accounts import ACCOUNTS_CONF, BUILT_IN
from hacfg.slurm.accounts.declared import Declared
from hacfg.slurm.config import Config, NodeLine
from hacfg.slurm.references import references
from hacfg.slurm.rest import SLURMRESTD
from hacfg.slurm.services import CGROUP_CONF, FILES, GRES_CONF, SERVICES, SLURM_CONF, SLURMDBD_CONF

# Without the files of these options, jobs or the daemon itself stop.
_VITAL = (
    "Epilog",
    "EpilogSlurmctld",
    "JobCompPassScript",
    "JobSubmitPlugins",
    "Prolog",
    "PrologSlurmctld",
    "ResumeProgram",
    "StoragePassScript",
    "SuspendProgram",
    "TaskProlog",
)
_GPU_PLUGINS = {"nvml", "rsmi", "oneapi"}  # those of AutoDetect that a build may lack


def inputs(checked: CheckedGroup) -> tuple[object, ...]:
    """All that `of_group` depends on."""
    image, config = checked.group.image, checked.slurm
    return config and config.content_key, image.services, image.slurm_version, checked.paths


def of_group(checked: CheckedGroup) -> Iterator[Check]:
    if not (config := checked.slurm):
        return
    daemons = [each for each in checked.slurm_services if SERVICES[each.unit.name].duty]
    programs = [each.unit.name for each in daemons] or ["sinfo"]
    for program in programs:
        yield "version", FAIL, program, str(checked.group.image.slurm_version)
    if ACCOUNTS_CONF in config.by_name:
        yield from _for_accounts(checked, config)
    yield from _parsers(checked, config, programs)
    yield from _peers(checked, config)
    yield from _overriding_files(checked, config)
    yield from of_plugins(checked, config)
    for daemon in daemons:
        yield from _named_files(checked, config, daemon)
    if checked.group.runs("slurmd"):
        yield from _cgroups(config)


def of_node(checked: CheckedGroup, host: str) -> Iterator[Check]:
    if checked.slurm and (line := _node_line(checked, host)):
        yield from _resources(checked.slurm, line)
        yield from _devices(checked.slurm, line, host)


def needs_host_name(checked: CheckedGroup, host: str | None) -> bool:
    """Whether a daemon finds its own entry in the configuration by the host's name."""
    line = _node_line(checked, host) if host else None
    is_server = checked.group.runs("slurmctld", "slurmdbd")
    return is_server or bool(line and not line.get("NodeHostname"))


def _node_line(checked: CheckedGroup, host: str) -> NodeLine | None:
    config = checked.slurm
    return config.node_lines.get(host) if config and checked.group.runs("slurmd") else None


def _flags(config: Config, name: str, file: str = SLURM_CONF) -> dict[str, str]:
    value = config.get(name, file)
    return value.flags if value else {}


def _for_accounts(checked: CheckedGroup, config: Config) -> Iterator[Check]:
    """What accounts.sh runs. Until slurmctld is up, auth/slurm needs another daemon to sign."""
    programs = ["sacctmgr", "awk"]
    if config.plugin("AuthType") == "auth/slurm" and not checked.group.runs("slurmdbd"):
        programs.append("sackd")
    yield from (("named_program", "QOS and accounts", name) for name in programs)
    declared = Declared.in_config(config)
    for table in filter(declared.of, BUILT_IN):
        yield "in_database", table, declared.cluster, *declared.of(table)


def _parsers(checked: CheckedGroup, config: Config, programs: Sequence[str]) -> Iterator[Check]:
    release = str(checked.group.image.slurm_version)

    def secrets(name: str) -> list[str]:
        named = references(config, config.by_name[name]) if name in config.by_name else ()
        included = (each.path for each in named if each.option == "Include")
        return checked.secrets_named(posixpath.join(SLURM_DIR, path) for path in included)

    # A configless node has no file, and its controller checks the one that it will fetch.
    if not checked.group.served_by:
        yield "slurm_conf", programs[-1], release, *secrets(SLURM_CONF)
    if "slurmdbd" in programs:
        yield "slurmdbd_conf", release, *secrets(SLURMDBD_CONF)
    for path in checked.paths:
        if posixpath.dirname(path) == SLURM_DIR and path.endswith(".lua"):
            yield "lua_script", path


def _peers(checked: CheckedGroup, config: Config) -> Iterator[Check]:
    runs = checked.group.runs
    for controller in config.controllers:
        yield from checked.peer(FAIL, controller.address or controller.name)
    # A node can do without slurmdbd, but its sacct cannot.
    level = fail_if(runs("slurmctld") or not runs("slurmd"))
    names = [config.assumed(f"AccountingStorage{key}") for key in ("Host", "BackupHost")]
    for name in (*names, config.assumed("StorageHost", SLURMDBD_CONF)):
        if name and not is_loopback(name):
            yield from checked.peer(level, name)
    if runs("slurmctld") and (lines := [line for line in config.nodes if line.addresses]):
        # The first and the last node are a sample. A node in a cloud has no address until it is up.
        for name in (lines[0].addresses[0], lines[-1].addresses[-1]):
            yield from checked.peer(WARN, name)


def _overriding_files(checked: CheckedGroup, config: Config) -> Iterator[Check]:
    unwanted = {}
    if checked.group.served_by:
        unwanted[SLURM_CONF] = FAIL, "commands would read it instead of the controller's"
    elif checked.group.runs(*FILES[GRES_CONF].readers):
        unwanted[GRES_CONF] = WARN, "the site declares no such resources"
        if config.topology and config.version.at_least(FILES["topology.yaml"].since or "0"):
            unwanted["topology.yaml"] = FAIL, "Slurm would read it instead of topology.conf"
    for name, (level, reason) in unwanted.items():
        if f"{SLURM_DIR}/{name}" not in checked.paths:
            yield "absent", level, f"{SLURM_DIR}/{name}", reason


def _named_files(checked: CheckedGroup, config: Config, daemon: Service) -> Iterator[Check]:
    name, user = daemon.unit.name, daemon.account
    if not (file := config.by_name.get(SERVICES[name].file)):
        return
    # Jobs call srun on the nodes, and every daemon reads what scontrol reads.
    users = (name, "scontrol", "srun") if name == "slurmd" else (name, "scontrol")
    jwt, state = _flags(config, "AuthAltParameters", file.name), file.get("StateSaveLocation")
    default_key = f"{state.text}/jwt_hs256.key" if state and "jwks" not in jwt else ""
    others = config.assumed("AuthAltTypes", file.name)
    takes_jwt = JWT_KEY in daemon.unit.secrets and "jwt" in others
    if takes_jwt or name == SLURMRESTD:
        yield plugin(config, "auth/jwt")
    if is_plain_path(jwt_key := jwt.get("jwt_key", default_key)) and takes_jwt:
        yield "slurm_key" if "jwt_key" in jwt else "state_key", jwt_key, user, "0600"
    for each in references(config, file):
        use, is_absolute = each.use, each.path.startswith("/")
        # A configless node fetches the includes, and the files that are beside slurm.conf.
        if checked.group.served_by and (each.option == "Include" or not is_absolute):
            continue
        path = each.path if use.runs else posixpath.join(SLURM_DIR, each.path)
        if use.by in users and use.required and is_plain_path(path) and path != jwt_key:
            level = fail_if(each.option in _VITAL or (is_absolute and not use.runs))
            yield from checked.named_file(level, each.option, user, path, runs=use.runs)
            if path.endswith(".lua") and not use.runs:
                yield "lua_script", path


def _cgroups(config: Config) -> Iterator[Check]:
    plugin = config.assumed("CgroupPlugin", CGROUP_CONF)
    is_used = any("cgroup" in config.assumed(name) for name in ("ProctrackType", "TaskPlugin"))
    if is_used and plugin != "disabled":
        yield "cgroups", plugin, config.assumed("CgroupMountpoint", CGROUP_CONF)


def _resources(config: Config, line: NodeLine) -> Iterator[Check]:
    """slurmctld drains a node that has less than its line says."""
    parameters = _flags(config, "SlurmdParameters")
    level = fail_if("config_overrides" not in parameters)
    if line.memory and line.get("RealMemory"):
        state = line.get("State")
        percent = 90.0 if state and state.text.upper() == "CLOUD" else 100.0
        with suppress(KeyError, ValueError):
            given = float(_flags(config, "SlurmctldParameters")["node_reg_mem_percent"])
            percent = given if 0 <= given <= 100 else percent
        yield "memory", level, str(ceil(line.memory * percent / 100))
    if (shape := line.shape).threads > 1:
        # With these, Slurm counts caches or NUMA nodes as sockets.
        recounts = any("_as_socket" in flag for flag in parameters)
        sockets = [str(shape.sockets)] if line.get("Sockets") and not recounts else []
        yield "cpus", level, str(shape.threads), *sockets


def _devices(config: Config, line: NodeLine, host: str) -> Iterator[Check]:
    own = [each for each in config.gres_lines if each.applies_to(host)]
    yield from (("devices", FAIL, *each.files) for each in own if each.files)
    detectors = {value.text.lower() for each in own if (value := each.get("AutoDetect"))}
    yield from (plugin(config, f"gpu/{name}") for name in detectors & _GPU_PLUGINS)
    count = sum(gres.count or 0 for gres in line.gres if gres.name == "gpu")
    if count and detectors - {"off"}:
        yield "gpus", fail_if("nrt" not in detectors), str(count)
