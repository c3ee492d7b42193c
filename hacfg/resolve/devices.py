"""Checks the `device` blocks as they were written, before `extends` lays one over another."""

from collections.abc import Iterable, Iterator

from hacfg.diagnostics import Diagnostic, declared_twice
from hacfg.model.topology import Device
from hacfg.resolve.structure import Structurer
from hacfg.syntax.tree import Block


def repeated_devices(hardware: Iterable[Block], read: Structurer) -> Iterator[Diagnostic]:
    for gpu in (gpu for block in hardware for gpu in _nested(block, "gpu")):
        devices = read.all(_nested(gpu, "device"), Device)
        firsts: dict[str, Device] = {}
        for path, device in ((path, each) for each in devices for path in each.paths):
            if first := firsts.get(path):
                fix = "name each device once; what they share goes into the `gpu` block"
                yield declared_twice(f"the device {path}", device.at.head, first.at.head, fix)
                break
            firsts[path] = device


def _nested(block: Block, keyword: str) -> list[Block]:
    return [each for each in block.body if isinstance(each, Block) and each.key.text == keyword]
