"""Makes one finding of a mistake that several lines, hosts or partitions repeat."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from attrs import evolve

from hacfg.diagnostics.codes import Code
from hacfg.diagnostics.diagnostic import Diagnostic
from hacfg.diagnostics.loops import by_statement
from hacfg.diagnostics.wording import in_words, plural

_NAME = re.compile(r"`[^`]+`")
_MOST_NAMED = 5


def folded(findings: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Findings are one if they mark the same text, and differ at most in whom an option harms."""
    alike: dict[object, list[Diagnostic]] = {}
    for each in by_statement(findings):
        alike.setdefault(_mistake(each) if each.span.text else object(), []).append(each)
    return tuple(map(_as_one, alike.values()))


def _mistake(finding: Diagnostic) -> object:
    marked, shape = finding.span.text, finding.message
    if finding.rule == Code.SYNTAX_ERROR:  # it marks where reading stopped, which says little
        marked = finding.span.source.line(finding.span.position[0])
    if finding.option:  # a name in the marked text is what is wrong, as one item of a list is
        shape = _NAME.sub(lambda name: name[0] if name[0][1:-1] in marked else "", shape)
    wording = (shape, finding.consequence, finding.help)
    return finding.rule, finding.severity, finding.option, marked, wording, finding.statement


def _as_one(findings: Sequence[Diagnostic]) -> Diagnostic:
    """The first, with the places, hosts and names of the others."""
    first, *rest = findings
    if not rest:
        return first
    spans = dict.fromkeys(span for each in findings for span in (each.span, *each.repeats))
    names = dict.fromkeys(name for each in rest for name in _NAME.findall(each.message))
    others = [name for name in names if name not in first.message]
    if others[_MOST_NAMED:]:
        others[_MOST_NAMED - 1 :] = [plural(len(others) - _MOST_NAMED + 1, "other")]
    return evolve(
        first,
        message=f"{first.message} (likewise {in_words(others)})" if others else first.message,
        repeats=tuple(spans)[1:],
        hosts=tuple(dict.fromkeys(chain.from_iterable({each.hosts: 0 for each in findings}))),
    )
