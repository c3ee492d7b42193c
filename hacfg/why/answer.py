"""What `why` finds. The names of these fields are the keys of its JSON, and so are public."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from attrs import frozen

HIDDEN = "(secret)"


class Kind(StrEnum):
    SET = "set"
    ADDED = "added"  # it takes in the value before it
    UNSET = "unset"
    METAKNOB = "metaknob"
    DERIVED = "derived"
    DEFAULT = "default"  # hacfg's
    PACKAGE = "package"
    BUILT_IN = "built-in"
    DETECTED = "detected"


@frozen
class Line:
    """A line of the site, or of a companion file."""

    file: str
    line: int
    text: str
    block: str | None = None  # the head of the block that it stands in


@frozen
class Field:
    name: str
    default: str | None = None  # if the site leaves it at that


@frozen
class Origin:
    kind: Kind
    name: str  # of the option, or of the field, that it gives a value
    value: str | None = None  # unexpanded
    reason: str | None = None
    fields: tuple[Field, ...] = ()
    lines: tuple[Line, ...] = ()


@frozen(kw_only=True)
class Answer:
    """An option in one place."""

    program: str
    option: str
    scope: str | None = None  # the record or daemon that it is about
    value: str | None  # None: nothing that hacfg knows gives it one, or it is secret
    certain: bool = True
    secret: bool = False
    file: str | None = None  # in the generated tree
    line: int | None = None
    path: str | None = None  # on the host
    fetched: bool = False  # from a controller
    origins: Sequence[Origin]  # in the order in which they apply
    overrode: Sequence[Origin] = ()
    macros: tuple[Answer, ...] = ()


@frozen(kw_only=True)
class Explanation:
    host: str | None  # None for a host of a dynamic role
    role: str
    folder: str | None
    image: bool = False  # the folder goes into an image, from which the host boots
    answers: tuple[Answer, ...]
    note: str | None = None


def is_configured(answer: Answer) -> bool:
    """Whether the site or hacfg has a part in it."""
    kinds = {origin.kind for origin in (*answer.origins, *answer.overrode)}
    return bool(kinds - {Kind.BUILT_IN, Kind.DETECTED, Kind.PACKAGE})
