"""Refuses values that are past a limit, before any rule asks for them."""

from functools import cache

from hacfg.diagnostics.limits import OverLimit
from hacfg.htcondor.classad import syntax
from hacfg.htcondor.definitions import Definition
from hacfg.htcondor.interpreter import Interpreter
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.names import BUILT_IN


def check_sizes(run: Interpreter) -> None:
    expander = cache(lambda prefixes: Expander(run.macros, prefixes, run.allowance))
    try:
        for key, entry in run.macros.entries.items():
            if not (entry.definition and entry.given):
                continue
            text = entry.text
            if "$" in text:
                prefixes = (key.partition(".")[0],) if "." in key else ()
                text = expander(prefixes).value(entry).text
                run.check_allowance(entry.definition.name.span)
            if len(text) > syntax.DEEPEST:
                _check_expression(run, entry.definition, text)
    except OverLimit as refusal:
        run.give_up(refusal)


def _check_expression(run: Interpreter, definition: Definition, text: str) -> None:
    name = definition.name.text
    spec = BUILT_IN.find(name)
    if not spec or not (spec.expr or spec.type == "expr"):
        return
    if len(text) > syntax.LONGEST:
        what = f"the expression `{name}`, which has more than {syntax.LONGEST:,} characters"
        run.macros.image.caveats.skip(what)
    elif sum(map(text.count, "([{?")) >= syntax.DEEPEST and syntax.parse(text) is None:
        message = f"`{name}` nests more than {syntax.DEEPEST} deep"
        raise OverLimit(message, definition.name.span, "flatten the expression")
