"""What a host's files say, one statement at a time, in the order in which HTCondor reads them."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from attrs import field, frozen

from hacfg.importer.document import wrapped
from hacfg.plan.compare.htcondor.dependence import references


class Form(Enum):
    OPTION = auto()
    UNSET = auto()  # of a default of hacfg's
    ERASED = auto()  # an empty value, over one that the package sets
    USE = auto()
    NATIVE = auto()  # text for `verbatim`
    REMARK = auto()  # comment lines, in the place of something that is left out


@frozen(cache_hash=True)
class Statement:
    """Two are equal if they say the same, so that hosts can share one."""

    form: Form
    name: str = field(eq=str.upper)
    text: str = ""
    assigns: frozenset[str] = field(default=frozenset(), eq=False)  # by a metaknob or native text
    reads: frozenset[str] = field(default=frozenset(), eq=False)  # as it is loaded, not later
    is_opaque: bool = field(default=False, eq=False)  # it may assign or read anything
    comments: Sequence[str] = field(default=(), eq=False)
    begins_paragraph: bool = field(default=False, eq=False)
    in_root_file: bool = field(default=False, eq=False)
    is_secret: bool = field(default=False, eq=False)

    @property
    def key(self) -> str:
        return self.name.upper()

    @property
    def references(self) -> set[str]:
        """The other macros that it uses."""
        return set() if self.form is Form.REMARK else references(self.text) - {self.key}

    @property
    def extends(self) -> bool:
        return bool(re.search(rf"(?i)\$\({re.escape(self.name)}(?=[:)])", self.text))

    @property
    def touches(self) -> set[str]:
        """The names that it assigns or reads. Statements that share none may change places."""
        # PREFIX.X takes in the value that X has at that point.
        names = (self.key, *self.assigns, *self.reads)
        return {name.rpartition(".")[2] for name in names if name}


def remark(sentence: str, quoted: Sequence[str] = ()) -> Statement:
    return Statement(Form.REMARK, "", "\n".join([*wrapped(sentence), *(f"  {q}" for q in quoted)]))


def assignment(name: str, text: str) -> str:
    """As native text."""
    if "\n" not in text:
        return f"{name} = {text}".rstrip()
    tag = "end"
    while f"@{tag}" in text:
        tag += "_"
    return "\n".join([f"{name} @={tag}", *(f"  {line}" for line in text.split("\n")), f"@{tag}"])
