"""What every block of the language has, and how a class says what its block may hold.

A model class is the schema of its block. A plain field is a setting, read by its type;
`required`, `label`, `member` and `members` mark the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NewType, TypeVar

from attrs import field, frozen

from hacfg.diagnostics import NOWHERE, Span
from hacfg.model.hostset import HostSet
from hacfg.syntax.tree import Assign, Text

T = TypeVar("T")

Name = NewType("Name", str)  # safe as a folder's name and in every native format
Domain = NewType("Domain", str)
Account = NewType("Account", str)
Identity = NewType("Identity", str)  # an account, perhaps with @domain
PosixPath = NewType("PosixPath", str)
AnyPath = NewType("AnyPath", str)  # POSIX or Windows
FilePath = NewType("FilePath", str)  # an AnyPath that is safe inside the output tree
Count = NewType("Count", int)  # at least 1
Natural = NewType("Natural", int)  # at least 0
Few = NewType("Few", int)  # of something that each gets lines of its own
Port = NewType("Port", int)
Mode = NewType("Mode", int)
PrivateMode = NewType("PrivateMode", int)  # one that keeps other users out


@frozen
class NameRange:
    """The names that `node[01-16]` declares or stands for."""

    names: Sequence[str]
    span: Span


@frozen(eq=False)
class Servers:
    """Hosts of the site's own, or the `host[:port]` of another site's."""

    hosts: HostSet
    foreign: tuple[Text, ...] = ()

    def __len__(self) -> int:
        return len(self.hosts) + len(self.foreign)


# Here a quoted name is still the site's own, if the site declares it.
DbdServers = NewType("DbdServers", Servers)
HOST_SET_TYPES = (HostSet, Servers, DbdServers)


@frozen
class BlockSpans:
    """Where a block and each of its settings were written."""

    head: Span = NOWHERE
    settings: Mapping[str, Span] = field(factory=dict)
    appended: frozenset[str] = frozenset()  # given with `+=` alone
    is_extended: bool = False  # another block names it after `extends`

    def __contains__(self, key: str) -> bool:
        return key in self.settings

    def __getitem__(self, key: str) -> Span:
        return self.settings.get(key, self.head)


@frozen(kw_only=True, eq=False)
class Declaration:
    extendable: ClassVar[bool] = False

    at: BlockSpans = field(factory=BlockSpans, repr=False)


def required(placeholder: T, example: str) -> T:
    """A setting that must be given. After an error, `placeholder` lets the checking go on."""
    return field(default=placeholder, metadata={"required": example})


def label(placeholder: T, example: str | None) -> T:
    """The value between the keyword and the brace; optional if there is no example."""
    return field(default=placeholder, metadata={"label": example})


def host_set() -> HostSet:
    """An optional host set. Each block gets its own empty one, as sets compare by identity."""
    return field(factory=HostSet)


def member(**blocks: type[Declaration]) -> Any:
    """An optional nested block, by keyword."""
    return field(default=None, metadata={"blocks": blocks, "single": True})


def members(*, options: bool = False, defines: bool = False, **blocks: type[Declaration]) -> Any:
    """Nested blocks by keyword, and perhaps native options, in the order written."""
    return field(default=(), metadata={"blocks": blocks, "options": options, "defines": defines})


# A native option stays as it was written: only its scheduler knows its type.
Option = Assign


@frozen(kw_only=True, eq=False)
class Verbatim(Declaration):
    text: Text = label(Text("", NOWHERE), "'''native text'''")
