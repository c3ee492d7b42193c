"""Passwords in HTCondor's options, which a plan must not print and an import must not copy."""

from collections.abc import Iterator

from hacfg.diagnostics.render import masked
from hacfg.htcondor import constant
from hacfg.patterns import regex

_NAMED = regex(
    r"(?i)(?:PASSW(?:OR)?D|PASSPHRASE|SECRET|(?:^|[_.])(?:PASS|PWD?|TOKEN)"
    r"|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)[0-9]*$"
)
_POINTER = regex(r"""["']?(?:/|[A-Za-z]:\\|\$\w*\()""")  # to a file, or to another macro
_COMPARISON = regex(r"=[?!]?=")
_IN_TEXT = regex(
    r"""(?i)(?:(?:_pass(?:w(?:or)?d)?|_secret|_key)=|Bearer\s)([^\s"';,]{4,})|(-+BEGIN .*KEY.*)"""
)


def credentials(name: str, text: str) -> Iterator[str]:
    """The parts of an option's unexpanded value that look like a password."""
    is_switch = constant.boolean(text) is not None and not text.isdigit()
    if _NAMED.search(name) and not (is_switch or text.lower() in ("yes", "no", "0", "1")):
        suspects = [text]
    else:
        suspects = [found[1] or found[2] for found in _IN_TEXT.finditer(text)]
        suspects += filter(None, map(_masked_part, text.split("\n")))
    return (each for each in suspects if each.strip("\"' ") and not _POINTER.match(each))


def _masked_part(line: str) -> str:
    plain = _COMPARISON.sub(lambda sign: "~" * len(sign[0]), line)
    hidden = [at for at, pair in enumerate(zip(plain, masked(plain))) if len(set(pair)) > 1]  # noqa: B905
    return line[hidden[0] : hidden[-1] + 1] if hidden else ""
