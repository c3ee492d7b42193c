"""Slurm on a host with no cgroups and fake hardware.

Its daemons read a slurm.conf in a folder of the drill's, which includes the generated one and
then replaces a few plugins. Slurm looks for its other files in the same folder.
"""

from collections.abc import Iterator, Sequence

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.overlay import Copy, Overlay
from hacfg.drill.selection import HostSpec
from hacfg.drill.slurm.unsupported import InstalledSlurm, text_without
from hacfg.native.image import SLURM_DIR
from hacfg.output.listing import ListedFolder
from hacfg.slurm.config import Config, GresLine

FOLDER = "/etc/slurm-drill"
_GENERATED = "generated.conf"  # a controller serves only includes that have no folder in their name
_MAIN = "slurm.conf"


def overlay_for(
    built: BuiltSite, host: HostSpec, nodes: Sequence[str], build: InstalledSlurm | None = None
) -> Overlay:
    """`nodes` are the names of those that the drill boots."""
    config, folder = built.controller_config, host.folder
    if not (config and folder):
        return Overlay()
    own = built.slurm_in(folder)
    copies = _copies(own, folder, build) if own and build else {}
    overlay = Overlay(devices=_devices(config, host.node) if "slurmd" in folder.services else ())
    has_conf = bool(own and own.slurm)  # or it fetches the controller's, overlay and all
    if has_conf and {"slurmctld", "slurmd"} & set(folder.services):
        texts = {_MAIN: _slurm_conf(config), "cgroup.conf": ["CgroupPlugin=disabled"]}
        texts |= {"gres.conf": _gres_conf(config, nodes)} if _detects(config) else {}
        overlay |= Overlay(environment={"SLURM_CONF": f"{FOLDER}/{_MAIN}"})
    elif copies:
        texts = {}
    else:
        return overlay
    files = {f"{FOLDER}/{name}": "".join(f"{s}\n" for s in lines) for name, lines in texts.items()}
    links = {link: to for link, to in _links(folder) if link not in {*files, *copies}}
    return overlay | Overlay(
        files=files,
        copies=copies,
        links=links,
        for_commands={"SLURM_CONF": f"{FOLDER}/{_GENERATED}"} if copies else {},
    )


def commands_conf(overlay: Overlay) -> str:
    """The slurm.conf that the commands of a host read."""
    return overlay.for_commands.get("SLURM_CONF", f"{SLURM_DIR}/{_MAIN}")


def _place_of(name: str) -> str:
    return f"{FOLDER}/{_GENERATED if name == _MAIN else name}"


def _links(folder: ListedFolder) -> Iterator[tuple[str, str]]:
    paths = (each.path for each in folder.contents if each.path.startswith(f"{SLURM_DIR}/"))
    names = {path.removeprefix(f"{SLURM_DIR}/").partition("/")[0] for path in paths}
    return ((_place_of(name), f"{SLURM_DIR}/{name}") for name in sorted(names))


def _copies(config: Config, folder: ListedFolder, build: InstalledSlurm) -> dict[str, Copy]:
    unsupported, listed = build.unsupported_in(config), {each.path: each for each in folder.files}
    copies = {}
    for file in dict.fromkeys(option.file for option in unsupported):
        original = listed[f"{SLURM_DIR}/{file.name}"]
        without = tuple(dict.fromkeys(str(option) for option in unsupported if option.file is file))
        copy = Copy(text_without(file, unsupported), original.owner, original.mode, without)
        copies[_place_of(file.name)] = copy
    return copies


def _devices(config: Config, node: str) -> tuple[str, ...]:
    named = (path for line in config.gres_lines if line.applies_to(node) for path in line.files)
    return (*named, *_fake_gpus(config, node))


def _flags(config: Config, name: str) -> list[str]:
    value = config.get(name)
    return list(value.flags) if value else []


def _slurm_conf(config: Config) -> list[str]:
    parameters = filter(None, (config.option("SlurmdParameters"), "config_overrides"))
    forwards_x11 = "x11" in _flags(config, "PrologFlags")  # which refuses linuxproc
    lines = [
        f"Include {_GENERATED}",
        f"SlurmdParameters={','.join(parameters)}",
        f"ProctrackType=proctrack/{'pgid' if forwards_x11 else 'linuxproc'}",
        "TaskPlugin=task/none",
    ]
    if "oomkillstep" in _flags(config, "TaskPluginParam"):
        lines.append("TaskPluginParam=None")
    if "cgroup" in (config.option("JobAcctGatherType") or ""):
        lines.append("JobAcctGatherType=jobacct_gather/linux")
    if config.get("JobContainerType"):
        lines.append("JobContainerType=job_container/none")
    return lines


def _detects(config: Config) -> bool:
    """Detection asks the GPU's driver."""
    values = config.gres.values() if config.gres else ()
    return any(v.name == "AutoDetect" and v.text.lower() != "off" for _, v in values)


def _is_complete(line: GresLine) -> bool:
    return bool(line.name and (line.files or line.name != "gpu"))


def _fake_gpus(config: Config, node: str) -> dict[str, str | None]:
    """A device, and its type, for each GPU of the node that is left to detection."""
    if not _detects(config) or node not in config.node_lines:
        return {}
    named = {
        g.type for g in config.gres_lines if g.name == "gpu" and g.files and g.applies_to(node)
    }
    gpus = (g for g in config.node_lines[node].gres if g.name == "gpu" and g.type not in named)
    types = (gpu.type for gpu in gpus for _ in range(gpu.count or 1))
    return {f"/dev/fakegpu{number}": kind for number, kind in enumerate(types)}


def _gres_conf(config: Config, nodes: Sequence[str]) -> list[str]:
    def kept() -> Iterator[str]:
        for line in filter(_is_complete, config.gres_lines):
            values = (line.record.name, *line.record.values)
            yield " ".join(f"{v.name}={v.text}" for v in values if v.name != "AutoDetect")

    def faked(node: str) -> Iterator[str]:
        devices = _fake_gpus(config, node)
        for kind in dict.fromkeys(devices.values()):
            files = ",".join(path for path, each in devices.items() if each == kind)
            yield f"NodeName={node} Name=gpu{f' Type={kind}' if kind else ''} File={files}"

    return [*kept(), *(line for node in nodes for line in faked(node))]
