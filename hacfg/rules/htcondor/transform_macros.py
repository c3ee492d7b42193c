"""Macros in the statements of transforms and routes, which are expanded anew for each job."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hacfg.htcondor.classad.names import attributes_of
from hacfg.htcondor.classad.types import Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.functions import NAMES
from hacfg.htcondor.macros import REFERENCE
from hacfg.htcondor.transforms import SETTERS, Statement
from hacfg.htcondor.usage import unquoted
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span, severity_of_line

# These evaluate their argument in the job's ad, or do not look it up.
_OTHER_FUNCTIONS = ("EVAL", "RANDOM_CHOICE", "RANDOM_INTEGER")
_LOOKUP = re.compile(rf"(?<!\$)\$(?P<function>{NAMES})?\((?P<scope>\w+\.)?(?P<name>\w++)[):,]")
_LEFT_OVER = re.compile(r"(?<!\$)\$(?:\w*+\([^)]{0,80}\)?|\{[\w.:]{1,80}\})")
_DEEPEST = 5


class _Problem(NamedTuple):
    what: str
    effect: str
    fix: str
    sure: bool = False


def _malformed(statement: Statement) -> Iterator[_Problem]:
    text = written = statement.value.text
    for _ in range(_DEEPEST):  # blank out sound references, innermost first
        text = REFERENCE.sub(lambda found: "x" * len(found[0]), text)
    bare = unquoted(text)
    for found in _LEFT_OVER.finditer(text):
        in_string = bare[found.start()] != "$"
        # A string, or a macro's text, may be meant for a shell.
        is_code = bool(statement.keyword) and not in_string
        if is_code or re.match(r"(?i)\$\w*[({]\s*MY\.", found[0]):
            start = re.match(r"\$\w*.\s*[\w.]*", written[found.start() :])
            yield _Problem(
                f"has a reference that is not expanded, at `{start[0] if start else '$'}`",
                "the statement does not parse" if is_code else "it stays as it is written",
                "write `$(NAME)` or `$(NAME:word)`, with no blanks round the name; write a"
                " function in capitals, and put any other default into a macro",
                is_code,
            )


def _lookups(config: Config, statement: Statement, assigned: set[str]) -> Iterator[_Problem]:
    bare = unquoted(statement.value.text) if statement.keyword in SETTERS else ""
    for found in _LOOKUP.finditer(statement.line.text):
        function, name, scope = found["function"] or "", found["name"], found["scope"] or ""
        key, meant = name.upper(), f"`${function}(MY.{name})`"
        attribute = attributes_of("job").get(key)
        if scope.upper() == "MY.":
            is_text = attribute and attribute.type is Type.STRING
            if is_text and not function and found[0].endswith(")") and found[0] in bare:
                effect = "its text is read as an expression"
                yield _Problem(
                    f"pastes `{found[0]}` without quotes", effect, f'write `"{found[0]}"`'
                )
        elif function not in _OTHER_FUNCTIONS:
            # Where a macro may be out of sight, the files' own `SET` must show what was meant.
            is_attribute = (attribute and config.whole) or key in config.usage.added["job"]
            is_macro = (scope + name).upper() in assigned or config.get(scope + name)
            if is_attribute and not is_macro:
                effect = "it does not give the value of the job's attribute"
                yield _Problem(
                    f"pastes `{scope}{name}`, which is no macro", effect, f"write {meant}"
                )


@htcondor_rule
@once_per_span
def transform_macro(config: Config) -> Findings:
    """A transform or a route has a `$()` that does not give what it seems to.

    Only `$(MY.Name)` looks into the job, and likewise `$F(MY.Name)` and `$INT(MY.Name)`. Without
    `MY.` the name is a macro's. A string loses its quotes when it is pasted. A reference with a
    blank beside its name, or with an unknown function, is not expanded at all.

    Bad:

        ==> transform.conf
        JOB_TRANSFORM_NAMES = Cores
        JOB_TRANSFORM_Cores = EVALSET Cores $(MY.RequestCpus : 1)

    Good:

        ==> transform.conf
        JOB_TRANSFORM_NAMES = Cores
        JOB_TRANSFORM_Cores = EVALSET Cores $(MY.RequestCpus:1)
    """
    transforms = config.usage.transforms
    statements = (it for each in transforms for it in each.statements)
    assigned = {it.name.upper() for it in statements if it.keyword in ("", "EVALMACRO")}
    for transform in (each for each in transforms if not each.is_old):
        # `bad-transform` reports any macro in REQUIREMENTS.
        for each in (it for it in transform.statements if it.keyword != "REQUIREMENTS"):
            lookups = _lookups(config, each, assigned) if transform.is_complete else ()
            for found in (*_malformed(each), *lookups):
                yield severity_of_line(transform.definition, found.sure)(
                    f"`{transform.name}` {found.what}",
                    each.line.span,
                    consequence=found.effect,
                    help=found.fix,
                )
