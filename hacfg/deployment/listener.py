"""The ports on which a daemon takes calls."""

import re
from enum import Enum, auto

from attrs import frozen

from hacfg.diagnostics import NOWHERE, Span
from hacfg.model.hostset import HostSet

ANY = "any"  # a port that the kernel picks


class Basis(Enum):
    CERTAIN = auto()
    INFERRED_RELEASE = auto()  # another release would have another default
    ASSUMED = auto()  # it holds if nothing out of sight sets an option; no rule draws on it


@frozen(kw_only=True)
class Listener:
    program: str  # such as slurmd, or a name in DAEMON_LIST
    hosts: HostSet
    address: str = ""  # if it is known to listen on only one
    ports: str  # for a firewall: one, a range, ANY, or text that hacfg cannot work out
    bound: range = range(0)  # those that it must get; none if it picks a free one
    udp: bool = False  # as well as TCP
    option: str  # that gives the ports
    span: Span = NOWHERE  # of that option's value, unless it is a default
    basis: Basis = Basis.CERTAIN


def port_range(text: str) -> range:
    """Of `6817`, `6817-6820` or `[6817-6820]`. Empty for other text."""
    found = re.fullmatch(r"\[?([1-9][0-9]{0,4})(?:-([0-9]{1,5}))?\]?", text)
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
