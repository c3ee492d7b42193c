"""GPUs and other generic resources: gres.conf, and what slurm.conf says of them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice

from attrs import evolve

from hacfg.model import hostlist
from hacfg.model.topology import Gpu, Gres, Hardware
from hacfg.native.configuration import NativeFile, Record, Section, Setting, optional
from hacfg.native.value_encoder import Change
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay
from hacfg.slurm.services import GRES_CONF
from hacfg.slurm.write import conf_file


def names(cluster: Cluster) -> list[str]:
    hardware = cluster.nodes_by_hardware
    gpus = {"gpu" for each in hardware if each.gpus}
    return sorted(gpus | {gres.name for each in hardware for gres in each.gres})


def summary(cluster: Cluster, hardware: Hardware) -> Iterator[str]:
    """The items of a node's `Gres=`."""
    for gpu in _gpus(hardware):
        yield ":".join(filter(None, ("gpu", gpu.type, str(gpu.number))))
    for gres in _others(hardware):
        kind = cluster.options.value(gres, "Type")
        yield ":".join(filter(None, (gres.name, kind, str(gres.count))))


def gres_conf(cluster: Cluster) -> NativeFile:
    sections = [
        Section(f"Hardware {hardware.name}", _lines(cluster, hardware, cluster.host_list(nodes)))
        for hardware, nodes in cluster.nodes_by_hardware.items()
        if hardware.gpus or hardware.gres
    ]
    return conf_file(GRES_CONF, sections)


def _lines(cluster: Cluster, hardware: Hardware, nodes: str) -> Iterator[Record]:
    head, spare = Setting("NodeName", nodes), _spare_devices(cluster, hardware)
    lines: list[list[Setting]] = []
    for gpu in _gpus(hardware):
        changes = cluster.options.of(gpu)
        detected = cluster.options.value(gpu, "AutoDetect") not in (None, "off")
        if gpu.device_blocks:
            lines += _device_lines(cluster, head, gpu)
            continue
        devices = ",".join(gpu.devices)
        if detected and not devices and len(changes) == 1:
            lines.append(overlay([head], changes))
            continue
        if not (detected or _named_devices(cluster, gpu)):
            # Slurm drops a GPU that has no file.
            devices = cluster.ordered_list(islice(spare, gpu.number))
        lines.append(_gpu_line(head, gpu, optional("File", devices, gpu.at["devices"]), changes))
    for gres in _others(hardware):
        amount = Setting("Count", str(gres.count), gres.at["count"])
        lines.append(overlay([head, Setting("Name", gres.name), amount], cluster.options.of(gres)))
    return iter(dict.fromkeys(Record(tuple(line)) for line in lines))


def _gpu_line(
    head: Setting, gpu: Gpu, file: Setting | None, changes: list[Change]
) -> list[Setting]:
    kind = optional("Type", gpu.type, gpu.at.head)
    return overlay([head, Setting("Name", "gpu"), kind, file], changes)


def _device_lines(cluster: Cluster, head: Setting, gpu: Gpu) -> Iterator[list[Setting]]:
    for blocks, paths in gpu.paths_by_blocks:
        origin = blocks[-1].at.head if blocks else gpu.at["devices"]
        changes = [change for block in (gpu, *blocks) for change in cluster.options.of(block)]
        file = Setting("File", cluster.ordered_list(paths), origin)
        yield _gpu_line(evolve(head, origin=origin), gpu, file, changes)


def _named_devices(cluster: Cluster, gpu: Gpu) -> list[str]:
    options = (cluster.options.value(gpu, name) or "" for name in ("File", "MultipleFiles"))
    return hostlist.split(",".join((*gpu.patterns, *options)))


def _spare_devices(cluster: Cluster, hardware: Hardware) -> Iterator[str]:
    """Those that no `gpu` block names: slurmd stops at a device that is given twice."""
    taken: set[str] = set()
    for pattern in (each for gpu in hardware.gpus for each in _named_devices(cluster, gpu)):
        with suppress(ValueError):  # native text, whose ranges nothing has checked
            taken.update(hostlist.expand(pattern))
    return (path for number in count() if (path := f"/dev/nvidia{number}") not in taken)


def _gpus(hardware: Hardware) -> list[Gpu]:
    return sorted(hardware.gpus, key=lambda gpu: gpu.type or "")


def _others(hardware: Hardware) -> list[Gres]:
    return sorted(hardware.gres, key=lambda gres: gres.name)
