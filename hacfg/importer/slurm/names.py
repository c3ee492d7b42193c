"""Which of the names in Slurm's files a site can have as they are."""

import re
from collections.abc import Callable

from hacfg.diagnostics import NOWHERE
from hacfg.model.scalars import InvalidValue
from hacfg.resolve import hooks
from hacfg.syntax.tree import Text


def is_name(text: str) -> bool:
    """For a feature, a partition, a switch or a resource."""
    return bool(re.fullmatch(r"\w[\w.-]{0,63}", text, re.ASCII))


def is_host(text: str) -> bool:
    return _passes(hooks.host_names, text) and not re.search(r"[][,]", text)


def is_address(text: str) -> bool:
    return _passes(hooks.addresses, text) and not re.search(r"[][,]", text)


def is_device(text: str) -> bool:
    return _passes(hooks.devices, text)


def is_path(text: str) -> bool:
    return _passes(lambda value: hooks.path(value, windows=False), text)


def _passes(read: Callable[[Text], object], text: str) -> bool:
    try:
        read(Text(text, NOWHERE))
    except InvalidValue:
        return False
    return True
