"""Says what is wrong at the place where the parser stopped, and how to mend it."""

import re
import unicodedata
from collections.abc import Callable

from attrs import frozen

from hacfg.diagnostics import Code, Diagnostic, Label, Source, Span, error

_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_BRACKET = re.compile(r"""'''.*?'''|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|([][{}()])""", re.S)
_ITEM = r"""(?:"[^"]*"|'[^']*'|(?:[\w.:/-]|\[[\d,-]+\])++)"""
_KEY = r"(?P<key>[A-Za-z_][\w.]*+)"
_VALUE_END = r"(?=\s*(?:$|[,}#]))"


@frozen
class _Slip:
    """A common slip, recognised on the failing line. Its group `at` is what gets marked."""

    pattern: str
    message: str
    fix: Callable[[re.Match[str]], str]


def _quoted(text: str) -> str:
    return f"'{text}'" if re.search(r'["\\]', text) else f'"{text}"'


_SLIPS = (
    _Slip(r"(?P<at>[“”‘’„])", "a curly quote", lambda _: "use a straight one: \" or '"),
    _Slip(
        r"(?:^|\s)(?P<at>//|/\*)(?=\s|\w+\s|$)", "not a comment", lambda _: "comments start with #"
    ),
    _Slip(
        r"(?P<at>;)\s*(?:$|[#}]|\w+\s*=)",
        "a stray `;`",
        lambda _: "a line end or a comma ends a statement",
    ),
    _Slip(
        r"(?P<at>\\)\s*$",
        "lines are not continued with `\\`",
        lambda _: "a list or a '''string''' may span lines",
    ),
    _Slip(
        rf"(?:^|[{{,])\s*(?P<at>{_KEY}\s*:)\s*(?P<value>[^,}}#]*)",
        "a setting takes `=`, not `:`",
        lambda found: f"write `{found['key']} = {found['value'].strip()}`",
    ),
    _Slip(
        r"^\s*(?P<at>\w+=\S+(?:\s+\w+=\S+)+)",
        "several settings with no commas, as in slurm.conf",
        lambda _: "give each a line of its own, or paste native text into verbatim '''…'''",
    ),
    _Slip(
        rf"{_KEY}\s*(?P<at>\+?=)\s*(?:$|[,}}#])",
        "a setting with no value",
        lambda found: f'give one; `{found["key"]} = unset` drops a default, and "" is empty text',
    ),
    _Slip(
        rf"{_KEY}(?P<sign>\s*\+?=\s*|\s+)(?P<at>{_ITEM}(?:\s*,\s*{_ITEM})+)(?=\s*(?:$|[,{{}}#]))",
        "a list needs brackets",
        lambda found: f"write `{found['key']}{found['sign']}[{found['at']}]`",
    ),
    _Slip(
        rf"=\s*(?P<at>(?P<number>\d[\d.]*)\s+(?P<unit>[A-Za-z]+)){_VALUE_END}",
        "a space between a number and its unit",
        lambda found: f"write `{found['number']}{found['unit']}`",
    ),
    _Slip(
        r"[\w\])](?P<at>[+&] ?| [-+&])(?=[\w(\[])",
        "an operator needs a space on each side",
        lambda found: f"write `a {found['at'].strip()} b`",
    ),
    _Slip(
        rf"(?:^|[{{,])\s*(?P<at>(?:hosts|use|verbatim|include|let \w+ =)\s+{_ITEM}){_VALUE_END}",
        "this statement needs a line of its own",
        lambda _: "put a line break before and after it, with no comma",
    ),
    _Slip(
        r"\w(?P<at>\[[^\]\"']*[^\]\d,\"'-][^\]\"']*\])",
        "not a host range",
        lambda _: "a range holds numbers only, with no spaces: node[01-16,20]",
    ),
    _Slip(
        r"""[\[,]\s*(?P<at>[^\s,\[\]"'#]*[^\w\s,\[\]"'#.:-][^\s,\[\]"'#]*)\s*[,\]]""",
        "this item needs quotes",
        lambda found: f"write {_quoted(found['at'])}",
    ),
    _Slip(
        r"""(?:=|^\s*(?:include|use|file)\s)\s*(?P<at>[^\s"'\[{=][^{}#,=]*?(?:[=!<>]=[^{}#,=]*?)*)"""
        r"(?=\s*(?:$|[,{}#]))",
        "this value needs quotes",
        lambda found: f"write {_quoted(found['at'])}",
    ),
)


def explain(source: Source, offset: int) -> Diagnostic:
    span = source.span(offset, offset + 1)
    return _bad_character(span) or _slip(span) or _unbalanced(span) or _unexpected(span)


def _bad_character(span: Span) -> Diagnostic | None:
    char, rest = span.text, span.source.text[span.start :]
    if re.match(r"""'''(?!.*?''')""", rest, re.S):
        quote = "'''"
    elif re.match(r""""(?!(?:\\.|[^"\\\n])*")|'(?![^'\n]*')""", rest):
        quote = char
    elif char and char != "\n" and not char.isprintable():
        name = unicodedata.name(char, "control character").lower()
        message = f"an invisible character: U+{ord(char):04X}, {name}"
        return error(Code.SYNTAX_ERROR, message, span, help="delete it, or type a plain space")
    else:
        return None
    fix = f"close it with {quote}; only '''strings''' may span lines"
    return error(Code.SYNTAX_ERROR, "this string never ends", span, help=fix)


def _slip(span: Span) -> Diagnostic | None:
    number, column = span.position
    line, line_start = span.source.line(number), span.start - column + 1
    if len(line) > 2000:  # the patterns backtrack
        return None
    for slip in _SLIPS:
        for found in re.finditer(slip.pattern, line):
            touches = found.start() < column and not line[found.end() : column - 1].strip()
            if touches and span.text and "Pass" not in line:  # a fix would repeat a password
                marked = span.source.span(*(line_start + edge for edge in found.span("at")))
                return error(Code.SYNTAX_ERROR, slip.message, marked, help=slip.fix(found))
    return None


def _unbalanced(span: Span) -> Diagnostic | None:
    """A bracket that is still open where it has to be closed, or closed twice."""
    opened: list[Span] = []
    for found in _BRACKET.finditer(span.source.text, 0, span.start):
        if found[1] in _CLOSERS:
            opened.append(span.source.span(*found.span()))
        elif found[1] and opened:
            opened.pop()
    if not opened:
        if span.text in _CLOSERS.values():
            return error(
                Code.SYNTAX_ERROR, f"this `{span.text}` closes nothing", span, help="delete it"
            )
        return None
    last = opened[-1]
    closer = _CLOSERS[last.text]
    if not span.text:
        return error(
            Code.SYNTAX_ERROR, f"this `{last.text}` is never closed", last, help=f"add `{closer}`"
        )
    if closer == "}":
        return None
    expected = "`,` or `]`" if closer == "]" else "`)`"
    return error(
        Code.SYNTAX_ERROR,
        f"expected {expected}",
        span,
        related=(Label(last, "opened here"),),
        help="put commas between items, quote those that hold other signs, and close the bracket",
    )


def _unexpected(span: Span) -> Diagnostic:
    if brace := re.match(r"\s*\{", span.source.text[span.start :]):
        marked = span.source.span(span.start + brace.end() - 1, span.start + brace.end())
        fix = "put it on the line that names the block, with no `=`: `keyword name {`"
        return error(Code.SYNTAX_ERROR, "this `{` opens no block", marked, help=fix)
    token = re.match(r"[\w.:/-]+|\S", span.source.text[span.start :])
    what = f"`{token[0]}`" if token else "end of the line"
    if token and "Pass" in span.source.line(span.position[0]):
        what = "text"
    return error(
        Code.SYNTAX_ERROR,
        f"unexpected {what}",
        span.source.span(span.start, span.start + (token.end() if token else 0)),
        help="write `key = value` or `keyword name { … }`, one to a line or with commas between",
    )
