"""GPUs whose devices cannot default to /dev/nvidia0 and up."""

import re
from collections.abc import Iterator

from hacfg.model.site import Site
from hacfg.model.topology import Gpu, Hardware
from hacfg.rules.registry import Findings, error, site_rule
from hacfg.syntax.tree import Text, Word, items_of

_MIG = r"(?i)(?<![0-9])[1-8]g[._][0-9]+gb|(?<![a-z])mig(?![a-z])"
_OTHER_MAKER = (
    r"(?i)(?<![a-z])(?:amd|radeon|instinct|firepro|vega|navi|gfx|mi[-_]?[0-9]{2}|rx[-_]?[0-9]{3}"
    r"|w[67][0-9]00|intel|pvc|ponte|xe(?![a-z])|arc(?![a-z])|flex|max[-_]?1[0-9]{3}"
    r"|gaudi|habana|ascend|trainium|inferentia|tpu)"
)
_OTHER_FLAGS = {"amd_gpu_env", "intel_gpu_env"}


def _option(gpu: Gpu, name: str) -> set[str]:
    """The items of an option, in lower case."""
    items: set[str] = set()
    for option in (each for each in gpu.options if each.key.text.lower() == name.lower()):
        texts = (each.text for each in items_of(option.value) if isinstance(each, Word | Text))
        own = {item for text in texts for item in text.lower().split(",") if item}
        items = set() if option.unsets else items | own if option.appends else own
    return items


def _names_devices(gpu: Gpu) -> bool:
    return bool(gpu.patterns or _option(gpu, "File") or _option(gpu, "MultipleFiles"))


def _without_default_devices(hardware: Hardware) -> Iterator[tuple[Gpu, str, str]]:
    """Each with the reason and the fix."""
    unnamed = [gpu for gpu in hardware.gpus if not _names_devices(gpu)]
    defaulted = [gpu for gpu in unnamed if _option(gpu, "AutoDetect") <= {"off"}]
    for gpu in unnamed:
        finds_slices = _option(gpu, "AutoDetect") - {"off", "nvidia"}  # `nvidia` sees no slices
        if re.search(_MIG, gpu.type or "") and not finds_slices:
            fix = "set `AutoDetect = nvml` in each `gpu` block of this hardware"
            yield gpu, "a MIG slice has no /dev/nvidiaN of its own", fix
    for gpu in defaulted:
        flags = _option(gpu, "Flags")
        has_other_flags = flags & _OTHER_FLAGS and "nvidia_gpu_env" not in flags
        if has_other_flags or re.search(_OTHER_MAKER, gpu.type or ""):
            fix = 'give `devices`, such as "/dev/dri/renderD[128-131]", or set `AutoDetect`'
            yield gpu, "only NVIDIA's are at /dev/nvidiaN", fix
    if defaulted and len(unnamed) > 1:
        fix = "give `devices` in all blocks but one, or set `AutoDetect` in each"
        yield defaulted[-1], "nothing says which /dev/nvidiaN is of which type", fix


@site_rule
def gpu_devices_unknown(site: Site) -> Findings:
    """A `gpu` block of Slurm's nodes names no devices, and they cannot be /dev/nvidia0 and up.

    hacfg assumes those only for whole NVIDIA GPUs of one type. A MIG slice and another maker's GPU
    have other files, and slurmd would exit or hand out the wrong ones. With two types, a job that
    asks for one could get the other.

    Bad:

        hardware mixed extends std { gpu a100 { count = 2 }, gpu t4 { count = 1 } }
        on n1 { hardware = mixed }
        slurm { version = "24.11", controllers = head1, nodes = work }

    Good:

        hardware mixed extends std { gpu a100 { count = 2 }, gpu t4 { devices = "/dev/nvidia0" } }
        on n1 { hardware = mixed }
        slurm { version = "24.11", controllers = head1, nodes = work }
    """
    in_use = {facts.hardware for facts in site.facts_of(site.slurm.nodes)} if site.slurm else set()
    for hardware in (each for each in site.hardware if each in in_use):
        if found := next(_without_default_devices(hardware), None):
            gpu, reason, fix = found
            yield error(
                f"the devices of this `gpu` are not known: {reason}",
                gpu.at.head,
                consequence="slurmd would exit, or give jobs other GPUs than they asked for",
                help=fix,
                option="File",
            )
