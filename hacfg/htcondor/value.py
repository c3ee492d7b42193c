"""The value that a daemon finds under a name."""

import re

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.htcondor import constant
from hacfg.htcondor.names import BUILT_IN
from hacfg.htcondor.unrecorded import is_unrecorded


@frozen
class Value:
    name: str  # of the assignment that wins, with its prefix if it has one
    text: str  # expanded; what is unknown stays as `$(NAME)`
    raw: str  # as the winning assignment has it
    span: Span  # the value in the user's file; the `use` line for a metaknob; else NOWHERE
    given: bool  # by the user's files, not by a default or the package
    resolved: bool  # False if it depends on the machine, or on something out of sight

    @property
    def certain(self) -> bool:
        """It is resolved, and no part of it is an expression of HTCondor's that is not recorded."""
        return self.resolved and not is_unrecorded(self.text)

    @property
    def items(self) -> tuple[str, ...] | None:
        """Split at commas and blanks. None if it is not certain."""
        return split(self.text) if self.certain else None

    @property
    def boolean(self) -> bool | None:
        """None if it is not certain, or not a constant boolean: `yes` is none."""
        return constant.boolean(self.text) if self.certain else None

    @property
    def integer(self) -> int | None:
        """What the daemon reads: `5 * 60` is 300, but 5 for an option that takes no arithmetic."""
        if not self.certain:
            return None
        leading = re.match(r"[-+]?[0-9]{1,18}(?![0-9])", self.text)
        if leading and (leading[0] == self.text or _is_literal(self.name)):
            return int(leading[0])
        return constant.integer(self.text)


def split(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _is_literal(name: str) -> bool:
    spec = BUILT_IN.find(name)
    return bool(spec and spec.literal)
