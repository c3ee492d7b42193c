"""The programs and files that Slurm's configuration names, and who runs or reads each."""

from collections.abc import Iterator

from attrs import evolve, frozen

from hacfg.native.image import SLURM_DIR
from hacfg.native.references import Reference, RunAs, Use
from hacfg.slurm.config import Config, File
from hacfg.slurm.services import (
    ACCT_GATHER_CONF,
    FILES,
    GATHERERS,
    HELPERS_CONF,
    JOB_CONTAINER_CONF,
    NAMESPACE_YAML,
    RPC_QUEUE_YAML,
    SERVICES,
    SLURM_CONF,
    SLURMDBD_CONF,
    TOPOLOGY_CONF,
    TOPOLOGY_YAML,
)


def _read_by(service: str) -> Use:
    return Use(service, RunAs.SERVICE if SERVICES[service].runs_as_slurm_user else RunAs.ROOT)


def _readers_of(file: str) -> tuple[Use, ...]:
    return tuple(map(_read_by, FILES[file].readers))


_CTLD_READS, _DBD_READS, _NODE_READS = map(_read_by, ("slurmctld", "slurmdbd", "slurmd"))
_SRUN_READS = Use("srun", RunAs.USER)
_CTLD_RUNS = evolve(_CTLD_READS, runs=True)
_DBD_RUNS = evolve(_DBD_READS, runs=True)
_NODE_RUNS = evolve(_NODE_READS, runs=True)
_TASK_RUNS = Use("slurmd", RunAs.USER, runs=True)
_SRUN_RUNS = Use("srun", RunAs.USER, runs=True)
_POWER = evolve(_CTLD_RUNS, refused_bits=0o022)
SERVED = _CTLD_READS

# By file: an option, or an option and its flag, whose value is a path.
_OPTIONS: dict[str, dict[str, tuple[Use, ...]]] = {
    SLURM_CONF: {
        "AuthAltParameters jwks": (_CTLD_READS,),
        "AuthAltParameters jwt_key": (_CTLD_READS,),
        "CertgenParameters certgen_script": (_CTLD_RUNS, _NODE_RUNS, _SRUN_RUNS),
        "CertgenParameters keygen_script": (_CTLD_RUNS, _NODE_RUNS, _SRUN_RUNS),
        "CertmgrParameters generate_csr_script": (_NODE_RUNS,),
        "CertmgrParameters get_node_cert_key_script": (_NODE_RUNS,),
        "CertmgrParameters get_node_token_script": (_NODE_RUNS,),
        "CertmgrParameters sign_csr_script": (_CTLD_RUNS,),
        "CertmgrParameters validate_node_script": (_CTLD_RUNS,),
        "CliFilterParameters cli_filter_lua_path": (_SRUN_READS,),
        "Epilog": (_NODE_RUNS,),
        "EpilogSlurmctld": (_CTLD_RUNS,),
        "HealthCheckProgram": (_NODE_RUNS,),
        "JobCompLoc": (_CTLD_RUNS,),
        "JobCompPassScript": (_CTLD_RUNS,),
        "MailProg": (_CTLD_RUNS,),
        "PlugStackConfig": (evolve(_SRUN_READS, required=False),),
        "Prolog": (_NODE_RUNS,),
        "PrologSlurmctld": (_CTLD_RUNS,),
        "RebootProgram": (evolve(_NODE_RUNS, tries_shell=True),),
        "ResumeFailProgram": (_POWER,),
        "ResumeProgram": (_POWER,),
        "ResvEpilog": (_CTLD_RUNS,),
        "ResvProlog": (_CTLD_RUNS,),
        "SlurmctldPrimaryOffProg": (_CTLD_RUNS,),
        "SlurmctldPrimaryOnProg": (_CTLD_RUNS,),
        "SrunEpilog": (_SRUN_RUNS,),
        "SrunProlog": (_SRUN_RUNS,),
        "SuspendProgram": (_POWER,),
        "TaskEpilog": (_TASK_RUNS,),
        "TaskProlog": (_TASK_RUNS,),
        "TLSParameters ca_cert_file": (_CTLD_READS, _SRUN_READS),
        "TLSParameters ctld_cert_file": (_CTLD_READS,),
        "TLSParameters ctld_cert_key_file": (_CTLD_READS,),
        "TLSParameters slurmd_cert_file": (_NODE_READS,),
        "TLSParameters slurmd_cert_key_file": (_NODE_READS,),
        "UnkillableStepProgram": (_NODE_RUNS,),
    },
    SLURMDBD_CONF: {
        "ArchiveScript": (_DBD_RUNS,),
        "AuthAltParameters jwks": (_DBD_READS,),
        "AuthAltParameters jwt_key": (_DBD_READS,),
        "StorageParameters ssl_ca": (_DBD_READS,),
        "StorageParameters ssl_capath": (_DBD_READS,),
        "StorageParameters ssl_cert": (_DBD_READS,),
        "StorageParameters ssl_key": (_DBD_READS,),
        "StoragePassScript": (_DBD_RUNS,),
        "TLSParameters ca_cert_file": (_DBD_READS,),
        "TLSParameters dbd_cert_file": (_DBD_READS,),
        "TLSParameters dbd_cert_key_file": (_DBD_READS,),
    },
}


@frozen
class PluginFile:
    """A file beside slurm.conf that a plugin reads."""

    option: str
    plugin: str
    name: str
    uses: tuple[Use, ...]  # the programs that load the plugin, which may be fewer than its readers


_CTLD_MAY_READ = evolve(_CTLD_READS, required=False)
PLUGINS = (
    PluginFile("AcctGatherProfileType", "hdf5", ACCT_GATHER_CONF, (_NODE_READS,)),
    PluginFile("AcctGatherProfileType", "influxdb", ACCT_GATHER_CONF, (_NODE_READS,)),
    PluginFile("BurstBufferType", "datawarp", "burst_buffer.conf", (_CTLD_MAY_READ,)),
    PluginFile("BurstBufferType", "lua", "burst_buffer.conf", (_CTLD_MAY_READ,)),
    PluginFile("BurstBufferType", "lua", "burst_buffer.lua", (_CTLD_READS,)),
    PluginFile("CliFilterPlugins", "lua", "cli_filter.lua", (_SRUN_READS,)),
    PluginFile("JobCompType", "lua", "jobcomp.lua", (_CTLD_READS,)),
    PluginFile("JobContainerType", "linux", NAMESPACE_YAML, (_NODE_READS,)),
    PluginFile("JobContainerType", "tmpfs", JOB_CONTAINER_CONF, (_NODE_READS,)),
    PluginFile("JobSubmitPlugins", "lua", "job_submit.lua", (_CTLD_READS,)),
    PluginFile("NodeFeaturesPlugins", "helpers", HELPERS_CONF, _readers_of(HELPERS_CONF)),
    PluginFile("SlurmctldParameters", "enable_rpc_queue", RPC_QUEUE_YAML, (_CTLD_MAY_READ,)),
    PluginFile("TopologyPlugin", "block", TOPOLOGY_CONF, _readers_of(TOPOLOGY_CONF)),
    PluginFile("TopologyPlugin", "ring", TOPOLOGY_CONF, _readers_of(TOPOLOGY_CONF)),
    PluginFile("TopologyPlugin", "torus3d", TOPOLOGY_YAML, _readers_of(TOPOLOGY_YAML)),
    PluginFile("TopologyPlugin", "tree", TOPOLOGY_CONF, _readers_of(TOPOLOGY_CONF)),
)
_READ_WITHOUT_PLUGIN = (ACCT_GATHER_CONF, TOPOLOGY_YAML)
_PROGRAMS_ON_LINES = {
    HELPERS_CONF: ("Helper",),
    JOB_CONTAINER_CONF: ("InitScript", "CloneNSScript", "CloneNSEpilog"),
}
_GLOBS = ("Prolog", "Epilog")
_WITH_ARGUMENTS = ("RebootProgram", "ResumeFailProgram", "ResumeProgram", "SuspendProgram")
_PRIVATE_INCLUDES_SINCE = "23.02"


def references(config: Config, file: File) -> Iterator[Reference]:
    yield from _named(file)
    yield from _included(config, file)
    if file.name == SLURM_CONF:
        yield from _of_plugins(config, file)
        yield from _of_power_actions(file)
    if file.name in _PROGRAMS_ON_LINES and is_read(config, file.name):
        lines = (line for line in file.lines if line.name.name != "NodeName")  # for all nodes
        programs = (line.get(key) for line in lines for key in _PROGRAMS_ON_LINES[file.name])
        yield from (Reference(it.name, it.text, _NODE_RUNS, it.span) for it in programs if it)


def _named(file: File) -> Iterator[Reference]:
    reboots_centrally = _has(file, "SlurmctldParameters", "reboot_from_controller")
    for key, uses in _OPTIONS.get(file.name, {}).items():
        option, _, flag = key.partition(" ")
        values = file.all(option)
        if option == "JobCompLoc" and "script" not in _plugins(file, "JobCompType"):
            continue
        if option == "RebootProgram" and reboots_centrally:
            uses = (_CTLD_RUNS,)
        for value in values if option.startswith(_GLOBS) else values[-1:]:
            path = value.flags.get(flag, "") if flag else value.text
            path = path.partition(" ")[0] if option in _WITH_ARGUMENTS else path
            is_glob = option in _GLOBS and not set("*?[").isdisjoint(path)
            if path:
                yield from (Reference(option, path, use, value.span, is_glob) for use in uses)


def _included(config: Config, file: File) -> Iterator[Reference]:
    uses = list(_readers_of(file.name))
    if file.name == SLURM_CONF:  # every command on every host reads it
        uses = [Use("scontrol", RunAs.USER)]
    if file.name == SLURMDBD_CONF and config.version.at_least(_PRIVATE_INCLUDES_SINCE):
        uses = [evolve(_DBD_READS, refused_bits=0o177)]
    for path, span in config.includes(file):
        yield from (Reference("Include", path, use, span) for use in uses)


def _of_plugins(config: Config, file: File) -> Iterator[Reference]:
    replaced = {
        "cli_filter.lua": _has(file, "CliFilterParameters", "cli_filter_lua_path"),
        TOPOLOGY_CONF: bool(file.get("TopologyPlugin")) and has_topology_yaml(config),
    }
    for row in PLUGINS:
        value = file.get(row.option)
        if value and is_loaded(config, row) and not replaced.get(row.name):
            yield from (Reference(row.option, row.name, use, value.span) for use in row.uses)


def has_topology_yaml(config: Config) -> bool:
    """Whether one takes the place of topology.conf."""
    return config.has_release_for(TOPOLOGY_YAML) and TOPOLOGY_YAML in config.image.files.names(
        SLURM_DIR
    )


def is_loaded(config: Config, row: PluginFile) -> bool:
    return bool(config.slurm and row.plugin in _plugins(config.slurm, row.option))


def gatherers(config: Config) -> list[str]:
    """The plugins that are loaded, of the kinds that read acct_gather.conf."""
    loaded = (it for option in GATHERERS for it in (config.plugin(option) or "").split(","))
    return [each for each in loaded if each and not each.endswith("/none")]


def is_read(config: Config, name: str) -> bool | None:
    """Whether the release, and a plugin that is loaded, read a file. None if that is unknown."""
    if name in FILES and not config.has_release_for(name):
        return False
    rows = [row for row in PLUGINS if row.name == name]
    if not rows or name in _READ_WITHOUT_PLUGIN:
        return True
    if any(is_loaded(config, row) for row in rows):
        return True
    return False if config.is_whole else None


def _of_power_actions(file: File) -> Iterator[Reference]:
    for action in file.records("PowerAction"):
        program, location = action.get("Program"), action.get("Location")
        if program and location:
            use = _POWER if location.text.lower() == "slurmctld" else _NODE_RUNS
            path = program.text.partition(" ")[0]
            yield Reference("PowerAction", path, evolve(use, refused_bits=0o022), program.span)


def _plugins(file: File, option: str) -> list[str]:
    value = file.get(option)
    return [item.rpartition("/")[2] for item in value.items] if value else []


def _has(file: File, option: str, flag: str) -> bool:
    value = file.get(option)
    return value is not None and flag in value.flags
