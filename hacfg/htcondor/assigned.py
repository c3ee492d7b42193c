"""The values that a site gives, for the few defaults that depend on them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from hacfg.htcondor.options import Statement
from hacfg.htcondor.read import Assignment, read
from hacfg.native.configuration import Passage, Setting
from hacfg.native.value_encoder import Change
from hacfg.syntax.tree import Text

_MOST_REPEATED = 10_000  # characters: a value that takes itself in twice doubles with each line


def assigned_by(statements: Sequence[Statement]) -> dict[str, Setting]:
    """The site's value for each name that it sets. `$(NAME)` stands for hacfg's default."""
    settings: dict[str, Setting] = {}
    for setting in (each for statement in statements for each in _settings(statement.body)):
        name = setting.name.upper()
        earlier = settings[name].value if name in settings else f"$({name})"
        around = re.split(re.escape(f"$({name})"), setting.value, flags=re.IGNORECASE)
        is_runaway = len(earlier) * (len(around) - 2) > _MOST_REPEATED
        settings[name] = setting if is_runaway else evolve(setting, value=earlier.join(around))
    return settings


def replacement(assigned: Mapping[str, Setting], name: str) -> Setting | None:
    """The site's value, if it keeps nothing of hacfg's default."""
    given = assigned.get(name)
    return given if given and f"$({name})" not in given.value else None


def _settings(body: Change | Passage) -> Iterator[Setting]:
    if isinstance(body, Passage):
        for each in read(Text(body.text, body.origin)):
            if isinstance(each, Assignment):
                yield Setting(each.name.text, each.value.text, body.origin)
    else:
        earlier = [f"$({body.name})"] if body.appends else []
        yield Setting(body.name, ", ".join([*earlier, *(body.items or ())]), body.origin)
