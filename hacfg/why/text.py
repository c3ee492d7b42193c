"""An explanation, for a person."""

from collections.abc import Iterator
from textwrap import indent

from hacfg.diagnostics import in_words
from hacfg.diagnostics.render import printable
from hacfg.htcondor.unrecorded import LEGEND, is_unrecorded
from hacfg.why.answer import HIDDEN, Answer, Explanation, Kind, Line, Origin

_PROGRAMS = {"htcondor": "HTCondor", "slurm": "Slurm", "munge": "munge"}
_WORDS = {
    Kind.SET: "set",
    Kind.ADDED: "added to",
    Kind.UNSET: "unset",
    Kind.METAKNOB: "set by",
    Kind.DERIVED: "derived from",
    Kind.DEFAULT: "hacfg's default",
    Kind.PACKAGE: "the packaged configuration",
    Kind.BUILT_IN: "{}'s own default",
    Kind.DETECTED: "detected",
}
_IN_IMAGE = "The host boots from an image, and has this once it has booted one with the folder {}."
_LONGEST = 200  # of a line of the site, or a value that is not the answer itself


def as_text(explanation: Explanation) -> str:
    parts = ["\n".join(_answer(answer)) for answer in explanation.answers]
    is_in_image = explanation.image and any(
        it.file and not it.fetched for it in explanation.answers
    )
    parts += [_IN_IMAGE.format(explanation.folder)] if is_in_image else []
    text = "\n\n".join(filter(None, (*parts, explanation.note)))
    return "\n".join(map(printable, text.expandtabs(4).split("\n")))


def _answer(answer: Answer, *, is_macro: bool = False) -> Iterator[str]:
    yield _heading(answer)
    if not answer.certain and not is_macro:
        if is_unrecorded(answer.value or ""):
            yield f"  not certain: {LEGEND}"
        else:
            yield "  not certain: it depends on the host, or on a file that hacfg cannot see"
    if answer.file and not is_macro:
        fetched = ", which the node fetches from a controller" if answer.fetched else ""
        yield f"  in {answer.file}:{answer.line}{fetched}"
    for origin in answer.origins:
        yield from (f"  {line}" for line in _origin(origin, answer, len(answer.origins) == 1))
    hidden = (Kind.BUILT_IN, Kind.PACKAGE) if is_macro else ()
    if lost := [origin for origin in answer.overrode if origin.kind not in hidden]:
        yield "  overrides"
        yield from (f"    {line}" for origin in lost for line in _origin(origin, answer, False))
    if answer.macros:
        yield "  through"
    for macro in answer.macros:
        yield indent("\n".join(_answer(macro, is_macro=True)), "    ")


def _heading(answer: Answer) -> str:
    is_file = answer.file and answer.scope and answer.file.endswith(f"/{answer.scope}")
    scope = f"   ({answer.scope})" if answer.scope and not is_file else ""
    if answer.value is None and not answer.secret:
        return f"{answer.option} is not set{scope}"
    value = HIDDEN if answer.secret else answer.value or "(empty)"
    return f"{answer.option} = {value}".replace("\n", "\n      ") + scope


def _origin(origin: Origin, answer: Answer, is_alone: bool) -> Iterator[str]:
    words = _WORDS[origin.kind].format(_PROGRAMS[answer.program])
    reason = origin.reason
    if origin.kind is Kind.METAKNOB:
        words, reason = f"{words} {reason}", None
    elif origin.fields:
        words += " " + in_words(f"`{field.name}`" for field in origin.fields)
    is_plain = origin.kind in (Kind.SET, Kind.ADDED) and origin.lines  # those show its value
    repeats_answer = is_alone and origin.value == answer.value
    if origin.value is not None and not (is_plain or repeats_answer):
        words += f": {_short(origin.value) or '(empty)'}"
    yield words
    if reason:
        yield f"  = {reason}"
    yield from (f"  {_line(line)}" for line in origin.lines)
    for field in origin.fields:
        if field.default:
            yield f"  `{field.name}` is left at its default, {field.default}"


def _line(line: Line) -> str:
    # A bare `slurm` or `htcondor` is not shown.
    shows_block = line.block and " " in line.block and line.block not in line.text
    block = f"   (in {_short(line.block or '')})" if shows_block else ""
    return f"{line.file}:{line.line}  {_short(line.text)}{block}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
