"""HTCondor on a host with no cgroups and fake hardware."""

import re
from collections.abc import Iterator

from hacfg.drill.selection import HostSpec
from hacfg.htcondor.config import Config
from hacfg.htcondor.references import references
from hacfg.htcondor.services import CONDOR
from hacfg.htcondor.slot_types import slot_types

# It is read before the generated files, and is in no folder of theirs. So it overrides only by a
# daemon's prefix.
_FILE = "/usr/share/condor/config.d/00-drill.conf"
_SETTINGS = """\
ENABLE_KERNEL_TUNING = FALSE
RUNBENCHMARKS = FALSE
BASE_CGROUP =
NUM_CPUS = 8
MEMORY = 16384
"""
_FAKE_GPUS = "$(LIBEXEC)/condor_gpu_discovery -properties -simulate:0"
_LVM = "STARTD_ENFORCE_DISK_LIMITS"
_MUST_BE_TRUE = re.compile(r"(?i)(?<![\w.])(?:MY\.)?([a-z_]\w*)\s*(?:=\?=|==|\sis\s)\s*true\b")


def files_for(host: HostSpec) -> dict[str, str]:
    if not (host.group and host.group.runs(CONDOR.name)):
        return {}
    config = executing(host)
    lines = _for_the_startd(host, config) if config else ()
    return {_FILE: _SETTINGS + "".join(f"{line}\n" for line in lines)}


def executing(host: HostSpec) -> Config | None:
    """Its config, if it has a startd."""
    config = host.group.htcondor if host.group else None
    return config.as_if_whole() if config and "STARTD" in config.daemons else None


def _for_the_startd(host: HostSpec, config: Config) -> Iterator[str]:
    gpus = sum(gpu.number for gpu in host.facts.hardware.gpus) if host.facts.hardware else 0
    if gpus and any(slot_types(config)):  # a startd ends if it cannot make its slots
        yield f"STARTD.MACHINE_RESOURCE_INVENTORY_GPUs = {_FAKE_GPUS},{gpus}"
    if uses_lvm(config):
        yield from (f"{daemon}.{_LVM} = FALSE" for daemon in ("STARTD", "STARTER"))
    if names := assumed_true(host, config):
        yield from (f"{name} = TRUE" for name in names)
        yield f"SYSTEM_STARTD_ATTRS = $(SYSTEM_STARTD_ATTRS), {', '.join(names)}"


def uses_lvm(config: Config) -> bool:
    return bool(config.flag(_LVM, "STARTD"))


def assumed_true(host: HostSpec, config: Config) -> list[str]:
    """What START asks of a health check that the site names, and does not ship."""
    shipped = {file.path for file in host.folder.files} if host.folder else set()
    checks = (it for it in references(config) if it.option.upper().startswith("STARTD_CRON_"))
    start = config.get("START", "STARTD")
    if not start or all(it.path in shipped or "/libexec/" in it.path for it in checks):
        return []
    return [
        name for name in dict.fromkeys(_MUST_BE_TRUE.findall(start.text)) if not config.get(name)
    ]
