"""attrs' `frozen` and `define`, with less to compile at each start.

attrs compiles the source of every method that it makes. For two hundred classes, that was a quarter
of a build. Here it makes only `__init__`, and not before a class is used; the other methods are
shared. There are no slots, because for those attrs makes each class a second time.

mypy refuses an assignment to a frozen field. attrs' own guard against one costs a fifteenth of a
build, so it is on only in the tests. What the public API returns is always `guarded`.
"""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from threading import RLock
from typing import TYPE_CHECKING, Any

import attrs

__all__ = ["define", "frozen", "guarded"]

GUARD_ALL = False
_MAKING = RLock()  # a drill has threads


class _Pending:
    """Holds the place of something that attrs adds to a class, and has it added on first use."""

    def __init__(self, cls: type, name: str, make: Callable[[], None]) -> None:
        self._cls, self._name, self._make = cls, name, make

    def __get__(self, instance: object, _: type) -> Any:
        with _MAKING:
            if vars(self._cls)[self._name] is self:
                self._make()
        made = vars(self._cls)[self._name]
        return made.__get__(instance) if callable(made) and instance is not None else made


def _record(cls: type | None = None, /, **options: bool) -> Any:
    if not cls:
        return partial(_record, **options)
    for name in ("__attrs_attrs__", "__init__"):
        setattr(cls, name, _Pending(cls, name, partial(_make, cls, **options)))
    return cls


def _make(
    cls: Any,
    *,
    frozen: bool = False,
    guarded: bool = False,
    eq: bool = True,
    repr: bool = True,
    cache_hash: bool = False,
    **options: Any,
) -> None:
    ordered = options.get("order", False)  # for which attrs insists on its own `__eq__`
    if frozen:
        options |= {"frozen": guarded or GUARD_ALL, "on_setattr": attrs.setters.NO_OP}
    attrs.define(cls, init=False, eq=ordered, repr=False, slots=False, **options)
    if repr:
        cls.__repr__ = _repr
    if eq:
        key = attrgetter("__class__", *(field.name for field in attrs.fields(cls) if field.eq))
        cls.__eq__ = _comparing(key)
        cls.__hash__ = _hashing(key, cache_hash) if frozen else None
    cls.__init__ = cls.__attrs_init__  # last, so that no thread has an instance too early


def _repr(self: Any) -> str:
    shown = (field.name for field in attrs.fields(type(self)) if field.repr)
    return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in shown)})"


def _comparing(key: Callable[[object], object]) -> Callable[[object, object], bool]:
    def equals(self: object, other: object) -> bool:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    return equals


def _hashing(key: Callable[[object], object], only_once: bool) -> Callable[[object], int]:
    def hashed(self: object) -> int:
        return hash(key(self))

    def hashed_once(self: Any) -> int:
        try:
            known: int = self._hash
        except AttributeError:
            known = vars(self)["_hash"] = hash(key(self))
        return known

    return hashed_once if only_once else hashed


if TYPE_CHECKING:  # mypy knows attrs' decorators by their names
    from attrs import define, frozen
    from attrs import frozen as guarded
else:
    define, frozen = _record, partial(_record, frozen=True)
    guarded = partial(frozen, guarded=True)
