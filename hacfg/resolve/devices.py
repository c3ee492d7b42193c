"""Checks the `device` blocks as they were written, before `extends` lays one over another."""

from collections.abc import Iterable, Iterator

from hacfg.diagnostics import Code, Diagnostic, Label, error
from hacfg.model.topology import Device
from hacfg.resolve.structure import Structurer
from hacfg.syntax.tree import Block


def repeated_devices(hardware: Iterable[Block], read: Structurer) -> Iterator[Diagnostic]:
    for gpu in (gpu for block in hardware for gpu in _nested(block, "gpu")):
        firsts: dict[str, Device] = {}
        for device in read.all(_nested(gpu, "device"), Device):
            again = [path for path in device.paths if firsts.setdefault(path, device) is not device]
            if again:
                yield error(
                    Code.DUPLICATE_NAME,
                    f"two `device` blocks of one `gpu` have {again[0]}",
                    device.at.head,
                    related=(Label(firsts[again[0]].at.head, "first here"),),
                    help="name each device once; what they share goes into the `gpu` block",
                )


def _nested(block: Block, keyword: str) -> list[Block]:
    return [each for each in block.body if isinstance(each, Block) and each.key.text == keyword]
