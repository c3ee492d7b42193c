"""How fast a rollout goes: the size of its waves, and how long it waits for jobs."""

import math
import re
from collections.abc import Iterator
from typing import Self

from attrs import frozen

from hacfg.diagnostics import ErrorWithHelp
from hacfg.model.hostlist import natural_key
from hacfg.model.hostset import name_of
from hacfg.plan.state import Hosts

DEFAULT_WAVE = "25%"
A_DAY = 86400


def wave_size(text: str) -> str:
    """Raises ValueError unless it is a number of hosts, or a share of them."""
    if not re.fullmatch(r"[1-9][0-9]{0,8}|(100|[1-9][0-9]?)%", text):
        raise ValueError(f"`{text}` is neither a number of hosts nor a share such as 25%")
    return text


def seconds(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,8}", text):
        raise ValueError(f"`{text}` is not a number of seconds")
    return int(text)


@frozen
class Pace:
    wave: str = DEFAULT_WAVE
    drain: int = A_DAY  # seconds. With 0, the rollout starts only if those hosts are idle

    @classmethod
    def of_flags(cls, wave: str | None, drain: str | None) -> Self:
        try:
            return cls(wave_size(wave or DEFAULT_WAVE), seconds(drain) if drain else A_DAY)
        except ValueError as reason:
            raise ErrorWithHelp(
                str(reason), "write --wave 10 or --wave 25%, and --drain 3600"
            ) from None

    def waves(self, hosts: Hosts) -> Iterator[Hosts]:
        ranked = sorted(hosts, key=lambda host: natural_key(name_of(host)))
        size = int(self.wave.removesuffix("%"))
        if self.wave.endswith("%"):
            size = max(1, math.ceil(len(ranked) * size / 100))
        return (frozenset(ranked[at : at + size]) for at in range(0, len(ranked), size))
