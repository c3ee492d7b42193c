"""Names that stand for other names: finds cycles, and chains that are too long."""

from collections.abc import Callable
from typing import Generic, TypeVar

from hacfg.diagnostics import Span, limits
from hacfg.diagnostics.limits import OverLimit

T = TypeVar("T")


class Chains(Generic[T]):
    """Works each name out once. A chain is as long in whichever order its links are declared."""

    def __init__(self, links: str) -> None:
        self._links = links
        self.values: dict[str, T] = {}
        self._lengths: dict[str, int] = {}
        self._open: list[str] = []

    def cycle_to(self, name: str) -> str | None:
        if name not in self._open:
            return None
        return " -> ".join([*self._open[self._open.index(name) :], name])

    def follow(self, name: str, use: Span, work_out: Callable[[], T]) -> T:
        if len(self._open) + self._lengths.setdefault(name, 1) > limits.CHAIN:
            message = f"more than {limits.CHAIN} {self._links} each lead to the next"
            raise OverLimit(message, use, "shorten the chain, and check that it is not a cycle")
        if name not in self.values:
            self._open.append(name)
            try:
                self.values[name] = work_out()
            finally:
                self._open.pop()
        if self._open:
            user = self._open[-1]
            self._lengths[user] = max(self._lengths[user], self._lengths[name] + 1)
        return self.values[name]
