"""Releases of HTCondor, Slurm and munge."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

from attrs import field, frozen

from hacfg.diagnostics import NOWHERE, Span

PATTERN = r"[0-9]{1,4}\.[0-9]{1,4}(?:\.[0-9]{1,4})?"


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


@lru_cache(maxsize=1024)
def _at_least(version: str, release: str) -> bool:
    return _numbers(version) >= _numbers(release)[: len(_numbers(version))]


@frozen(cache_hash=True)
class Version:
    text: str
    span: Span = field(default=NOWHERE, eq=False)

    @classmethod
    def parse(cls, text: str) -> Version:
        if not re.fullmatch(PATTERN, text):
            raise ValueError(f"`{text}` is not a version such as 24.11 or 24.0.10")
        return cls(text)

    @cached_property
    def numbers(self) -> tuple[int, ...]:
        return _numbers(self.text)

    @property
    def series(self) -> tuple[int, ...]:
        return self.numbers[:2]

    def at_least(self, release: str) -> bool:
        """A version with no patch number stands for the last release of its series."""
        return _at_least(self.text, release)

    def __str__(self) -> str:
        return self.text


UNKNOWN_VERSION = Version("0.0")
