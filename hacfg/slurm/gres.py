"""GPUs and other generic resources: gres.conf, and what slurm.conf says of them."""

from collections.abc import Iterator

from hacfg.model.topology import Gpu, Gres, Hardware
from hacfg.native.configuration import NativeFile, Record, Section, Setting, optional
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay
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
    return conf_file("gres.conf", sections)


def _lines(cluster: Cluster, hardware: Hardware, nodes: str) -> Iterator[Record]:
    head, lines, taken = Setting("NodeName", nodes), [], 0
    for gpu in _gpus(hardware):
        changes = cluster.options.of(gpu)
        detected = cluster.options.value(gpu, "AutoDetect") not in (None, "off")
        devices = ",".join(gpu.devices)
        if detected and not devices and len(changes) == 1:
            lines.append(overlay([head], changes))
            continue
        if not (devices or detected or cluster.options.value(gpu, "MultipleFiles")):
            # Slurm drops a GPU that has no file.
            devices = cluster.ordered_list(f"/dev/nvidia{taken + n}" for n in range(gpu.number))
        taken += gpu.number
        defaults = [
            Setting("Name", "gpu"),
            optional("Type", gpu.type, gpu.at.head),
            optional("File", devices, gpu.at["devices"]),
        ]
        lines.append(overlay([head, *defaults], changes))
    for gres in _others(hardware):
        count = Setting("Count", str(gres.count), gres.at["count"])
        lines.append(overlay([head, Setting("Name", gres.name), count], cluster.options.of(gres)))
    return iter(dict.fromkeys(Record(tuple(line)) for line in lines))


def _gpus(hardware: Hardware) -> list[Gpu]:
    return sorted(hardware.gpus, key=lambda gpu: gpu.type or "")


def _others(hardware: Hardware) -> list[Gres]:
    return sorted(hardware.gres, key=lambda gres: gres.name)
