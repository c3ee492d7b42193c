"""The stand-in for an expression, script or message of HTCondor's, which hacfg does not record.

It is spelt as a ClassAd call, such as `unrecorded_3fa2c1($(MAX_JOB_RUNTIME:undefined))`. So the
user's own parts of an expression can still be checked, and two stand-ins differ whenever the
originals, or the macros that those read, do.
"""

import re
from collections.abc import Iterable
from hashlib import sha256

LEGEND = "`unrecorded_…` stands for text of HTCondor's, with what it reads"
_MAYBE = "maybe_"


def digest_of(text: str) -> str:
    return sha256("".join(text.lower().split()).encode()).hexdigest()[:6]


def stands_for(stand_in: str, text: str) -> bool:
    return stand_in.startswith(f"unrecorded_{digest_of(text)}(")


def stand_in(digest: str, reads: Iterable[str], maybe: bool = False) -> str:
    # An empty operand would not parse.
    operands = (f"{it[:-1]}:undefined)" if _is_reference(it) else it for it in reads if it)
    return f"{_MAYBE if maybe else ''}unrecorded_{digest}({', '.join(operands)})"


def _is_reference(text: str) -> bool:
    return text.startswith("$(") and text.endswith(")") and ":" not in text


def is_unrecorded(text: str) -> bool:
    """Whether any part of the text is a stand-in."""
    return "unrecorded_" in text and bool(re.search(r"unrecorded_[0-9a-f]{6}", text))


def may_be_unchanged(text: str) -> bool:
    """Whether it starts with the stand-in for an assignment that may not have been made."""
    return text.startswith(_MAYBE) and is_unrecorded(text)
