"""Keeps passwords out of an answer. A companion file, or a macro of the site's, may hold one."""

from attrs import evolve

from hacfg.diagnostics.render import masked
from hacfg.patterns import regex
from hacfg.why.answer import Answer, Kind, Line, Origin

HIDDEN = "(secret)"
_NAME = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?-i:(?=[A-Z])))(?:pass(?:word|wd|phrase)?|secret|api_?key|token)"
)
_SECRET_NAME = regex(rf"(?i){_NAME}$")
_SECRET_ASSIGNMENT = regex(rf"(?i)({_NAME}\s*[+:]?=\s*)\S.*")


def without_secrets(answer: Answer) -> Answer:
    macros = tuple(map(without_secrets, answer.macros))
    is_own = answer.secret or _holds_secret(answer)
    is_secret = is_own or any(macro.secret for macro in macros)
    return evolve(
        answer,
        value=None if is_secret else _masked(answer.value),
        secret=is_secret,
        origins=[_cleaned(origin, is_own) for origin in answer.origins],
        overrode=[_cleaned(origin, is_own) for origin in answer.overrode],
        macros=tuple(map(_hidden, macros)) if is_own else macros,
    )


def _holds_secret(answer: Answer) -> bool:
    """hacfg itself writes none, though it puts munge's socket in AccountingStoragePass."""
    if (answer.value or "").lower() in ("true", "false"):
        return False
    kinds = {origin.kind for origin in (*answer.origins, *answer.overrode)}
    return bool(_SECRET_NAME.search(answer.option) and kinds & {Kind.SET, Kind.ADDED})


def _hidden(answer: Answer) -> Answer:
    return without_secrets(evolve(answer, secret=True))


def _cleaned(origin: Origin, is_secret: bool) -> Origin:
    hides = is_secret and origin.kind is not Kind.DERIVED
    lines = tuple(_cleaned_line(line, hides) for line in origin.lines)
    return evolve(origin, value=None if is_secret else _masked(origin.value), lines=lines)


def _cleaned_line(line: Line, hides: bool) -> Line:
    return evolve(line, text=HIDDEN if hides else _masked(line.text) or "")


def _masked(text: str | None) -> str | None:
    return text and _SECRET_ASSIGNMENT.sub(rf"\1{HIDDEN}", masked(text))
