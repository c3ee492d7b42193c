"""Slurm on a host with no cgroups and fake hardware.

Its daemons read a slurm.conf in a folder of the drill's, which includes the generated one and
then replaces a few plugins. Slurm looks for its other files in the same folder.
"""

from collections.abc import Iterator, Sequence

from hacfg.deployment.groups import HostGroup
from hacfg.deployment.slurm.daemons import uses_slurmdbd
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.overlay import CGROUP_READERS, DECIDING_FILES, FOLDER, GENERATED, Copy, Overlay
from hacfg.drill.selection import HostSpec
from hacfg.drill.slurm.unsupported import InstalledSlurm, text_without
from hacfg.model.runs import grouped_by
from hacfg.model.version import Version
from hacfg.native.image import SLURM_DIR
from hacfg.output.listing import ListedFolder
from hacfg.output.manifest import digest
from hacfg.slurm.config import Config
from hacfg.slurm.rest import PLUGINS, SLURMRESTD, plugins_without_slurmdbd
from hacfg.slurm.services import (
    ACCT_GATHER_CONF,
    CGROUP_CONF,
    GRES_CONF,
    JOB_CONTAINER_CONF,
    SLURM_CONF,
)


def overlay_for(
    built: BuiltSite, host: HostSpec, nodes: Sequence[str], installed: InstalledSlurm | None = None
) -> Overlay:
    """`nodes` are the names of those that the drill boots."""
    config, group, folder = built.deployment.slurm_of("slurmctld"), host.group, host.folder
    if not (config and group and folder):
        return Overlay()
    own = group.local_slurm
    copies = _copies(own, folder, installed) if own and installed else {}
    texts = {}
    # A configless node fetches the controller's files, and so gets the overlay with them.
    if group.runs(*CGROUP_READERS) and not group.served_by:
        texts = {SLURM_CONF: _slurm_conf(config), CGROUP_CONF: ["CgroupPlugin=disabled"]}
        texts |= {GRES_CONF: list(_gres_conf(config, nodes))} if _autodetects(config) else {}
    files = {f"{FOLDER}/{name}": "".join(f"{s}\n" for s in lines) for name, lines in texts.items()}
    contents = {file.path: built.content(folder, file) for file in folder.files}
    deciding = b"".join(contents.get(path, b"") for path in DECIDING_FILES)
    return Overlay(
        version=digest(deciding) if group.slurm else "",
        files=files,
        copies=copies,
        devices=_devices(config, host.node) if group.runs("slurmd") else (),
        environment={"SLURM_CONF": f"{FOLDER}/{SLURM_CONF}"} if files else {},
        for_commands=({"SLURM_CONF": f"{FOLDER}/{GENERATED}"} if copies else {})
        | (_rest_plugins(group, config, installed.release) if installed else {}),
    )


def _rest_plugins(group: HostGroup, config: Config, release: Version) -> dict[str, str]:
    """Without slurmdbd, slurmrestd is told its plugins by the names of the site's release."""
    if not group.runs(SLURMRESTD) or uses_slurmdbd(config):
        return {}
    wanted = plugins_without_slurmdbd(release)
    is_same = wanted == plugins_without_slurmdbd(group.image.slurm_version or release)
    return {} if is_same else {PLUGINS: wanted or "slurmctld"}


def commands_conf(overlay: Overlay) -> str:
    """The slurm.conf that the commands of a host read."""
    return overlay.for_commands.get("SLURM_CONF", f"{SLURM_DIR}/{SLURM_CONF}")


def _overlay_path(name: str) -> str:
    return f"{FOLDER}/{GENERATED if name == SLURM_CONF else name}"


def _copies(config: Config, folder: ListedFolder, installed: InstalledSlurm) -> dict[str, Copy]:
    """Skips the files that the overlay may replace, and the one whose plugin it turns off."""
    listed, copies = {each.path: each for each in folder.files}, {}
    for file in config.typed_files:
        name, options = file.name, []
        if name == ACCT_GATHER_CONF and config.slurm:
            options = installed.orphans_in(file, config.slurm)
        elif name not in (CGROUP_CONF, GRES_CONF, JOB_CONTAINER_CONF):
            options = installed.unsupported_in(file)
        if options:
            original = listed[f"{SLURM_DIR}/{name}"]
            without = tuple(dict.fromkeys(map(str, options)))
            copy = Copy(text_without(file, options), original.owner, original.mode, without)
            copies[_overlay_path(name)] = copy
    return copies


def _devices(config: Config, node: str) -> tuple[str, ...]:
    named = (path for line in config.gres_lines if line.applies_to(node) for path in line.files)
    return (*named, *_fake_gpus(config, node))


def _slurm_conf(config: Config) -> list[str]:
    parameters = filter(None, (config.option("SlurmdParameters"), "config_overrides"))
    forwards_x11 = "x11" in config.flags("PrologFlags")  # which refuses linuxproc
    lines = [
        f"Include {GENERATED}",
        f"SlurmdParameters={','.join(parameters)}",
        f"ProctrackType=proctrack/{'pgid' if forwards_x11 else 'linuxproc'}",
        "TaskPlugin=task/none",
    ]
    if "oomkillstep" in config.flags("TaskPluginParam"):
        lines.append("TaskPluginParam=None")
    if "cgroup" in (config.option("JobAcctGatherType") or ""):
        lines.append("JobAcctGatherType=jobacct_gather/linux")
    if namespaces := config.get("JobContainerType"):  # its new name would beat the old
        lines.append(f"{namespaces.spelling}=job_container/none")
    return lines


def _autodetects(config: Config) -> bool:
    """AutoDetect asks the GPU's driver, which a drill's hosts lack."""
    values = config.gres.values() if config.gres else ()
    return any(v.name == "AutoDetect" and v.text.lower() != "off" for _, v in values)


def _fake_gpus(config: Config, node: str) -> dict[str, str | None]:
    """A device, and its type, for each GPU of the node that is left to detection."""
    if not _autodetects(config) or node not in config.node_lines:
        return {}
    named = {
        g.type for g in config.gres_lines if g.name == "gpu" and g.files and g.applies_to(node)
    }
    gpus = (g for g in config.node_lines[node].gres if g.name == "gpu" and g.type not in named)
    types = (gpu.type for gpu in gpus for _ in range(gpu.count or 1))
    return {f"/dev/fakegpu{number}": kind for number, kind in enumerate(types)}


def _gres_conf(config: Config, nodes: Sequence[str]) -> Iterator[str]:
    """The lines that need no detection, and then the fake GPUs."""
    for line in config.gres_lines:
        if line.name and (line.files or line.name != "gpu"):
            values = (line.record.name, *line.record.values)
            yield " ".join(f"{v.name}={v.text}" for v in values if v.name != "AutoDetect")
    for node in nodes:
        devices = _fake_gpus(config, node)
        for kind, files in grouped_by(devices, devices.get).items():
            of_type = f" Type={kind}" if kind else ""
            yield f"NodeName={node} Name=gpu{of_type} File={','.join(files)}"
