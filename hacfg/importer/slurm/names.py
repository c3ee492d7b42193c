"""Which of the names in Slurm's files a site can have as they are."""

import re
from collections.abc import Callable, Sequence

from hacfg.diagnostics import NOWHERE
from hacfg.diagnostics.limits import OverLimit
from hacfg.model.hostlist import fold
from hacfg.model.scalars import InvalidValue
from hacfg.resolve import hooks
from hacfg.syntax.tree import Text


def is_name(text: str) -> bool:
    """For a feature, a partition, a switch or a resource."""
    return bool(re.fullmatch(r"\w[\w.-]{0,63}", text, re.ASCII))


def is_host(*names: str) -> bool:
    return _all_pass(hooks.host_names, names)


def is_address(*names: str) -> bool:
    return _all_pass(hooks.addresses, names)


def is_device(text: str) -> bool:
    return _passes(hooks.devices, text)


def is_path(text: str) -> bool:
    return _passes(lambda value: hooks.path(value, windows=False), text)


def _all_pass(read: Callable[[Text], object], names: Sequence[str]) -> bool:
    """Checks them a range at a time, as the site will have them."""
    are_single = all(names) and not re.search(r"[][,]", "".join(names))
    return are_single and all(_passes(read, pattern) for pattern in fold(names))


def _passes(read: Callable[[Text], object], text: str) -> bool:
    try:
        read(Text(text, NOWHERE))
    except (InvalidValue, OverLimit):
        return False
    return True
