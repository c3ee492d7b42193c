"""The values that a site gives, for the few defaults that depend on them."""

import re
from collections.abc import Iterator, Sequence

from hacfg.htcondor.options import Statement
from hacfg.htcondor.read import Assignment, read
from hacfg.native.configuration import Passage
from hacfg.native.spelling import Change
from hacfg.syntax.tree import Text


def assigned_by(statements: Sequence[Statement]) -> dict[str, str]:
    """What the site makes of each name that it sets. `$(NAME)` stands for hacfg's default."""
    values: dict[str, str] = {}
    for name, text in (pair for each in statements for pair in _assignments(each.body)):
        itself = f"$({name.upper()})"
        earlier = values.get(name.upper(), itself)
        values[name.upper()] = earlier.join(re.split(re.escape(itself), text, flags=re.IGNORECASE))
    return values


def _assignments(body: Change | Passage) -> Iterator[tuple[str, str]]:
    if isinstance(body, Passage):
        found = (
            each for each in read(Text(body.text, body.origin)) if isinstance(each, Assignment)
        )
        yield from ((each.name.text, each.value.text) for each in found)
    else:
        earlier = [f"$({body.name})"] if body.appends else []
        yield body.name, ", ".join([*earlier, *(body.items or ())])
