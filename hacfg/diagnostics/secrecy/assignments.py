"""Secrets that are known by their name: `NAME=value`, `name: value` and `--name value`."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from attrs import frozen

from hacfg.diagnostics.secrecy import values
from hacfg.diagnostics.secrecy.found import Found, is_in_comment, line_before
from hacfg.diagnostics.secrecy.names import CLUES, Strength, kind_of, strength_of

_NAME_CHARACTERS = f"{ascii_letters}{digits}_.-"
_NAME_FROM_CLUE = re.compile(rf"(?:{'|'.join(CLUES)})[a-z0-9_.-]{{0,60}}+")
_SIGN = re.compile(
    r"""(?x)
      [ \t]{0,80}+ @= (?P<tag>\w{1,40}) [ \t]*\n
    | (?P<equals> (?:["']\])? [ \t]{0,80}+ [+:]?= (?![=~]|[?!]=|>\s) | :-(?=[^\s}]+\}) )
    | (?P<key> \\?["'] [ \t]? (?::|=>) )
    | (?P<colon> [ \t]? : (?!:) )
    | (?P<comparison> [ \t]{0,80}+ (?:==|=[?!]=|=~) )
    | (?P<blank> (?=[ \t]) | ["'],(?=[ ]?["']) )"""
)
_GAP = r"[ \t]*+(?:\\\n[ \t]*+)*+"
_QUOTED = re.compile(
    r"""(?sx) '''\s*+(.{0,8192}?)\s*''' | \\"([^"\n]{0,4096}?)\\"
    | "((?:\\.|[^"\\\n]){0,4096}+)" | '([^'\n]{0,4096}+)'"""
)
_BARE_WORD = r"""(?:\\\n|\w++|[^\s"'])*?(?=[,;`]*+(?:\s|$|\\?["'])|[,;&]\w+=)(?<!\\)"""
_REST_OF_LINE = r"(?:\\\n|[ \t]++(?![#\n])|[^\s\\]++|\\)*+"
_NEXT_LINE = re.compile(r"\n[ \t]*+([^\s=#{}]{4,200}=*)[ \t]*(?:\n|$)")
_OPENS_STATEMENT = r"[\s#;-]*(?:(?:export|local|readonly|define|let|set)\s+)?"
# As csh, module files, Lua and container recipes do, with no sign after the name.
_SETS_VARIABLE = r"""(?:\b(?:set|push|put)env(?:[ \t]+|[ \t]?\(["'])|^ENV[ \t]+)$"""
_SENTENCE = r"[a-z']+(?: [a-z]|[.,:]|$)"
_NO_ARGUMENT = r"(?:-|(?:to|is|or|and|for|if|in|on|as|with|must|option|flag|argument)\b)"
_SHORTEST_HEADER_VALUE, _LONGEST_VALUE = 6, 4096


def by_name(text: str, lowered: str, *, is_program: bool) -> Iterator[Found]:
    """In a program, a bare word is a variable."""
    if not any(map(lowered.__contains__, CLUES)):
        return
    done = 0  # a name within a secret adds nothing
    for clue in _NAME_FROM_CLUE.finditer(lowered):
        if clue.start() >= done and (sign := _SIGN.match(text, clue.end())):
            lead = line_before(text, clue.start())
            before = lead.rstrip(_NAME_CHARACTERS)
            name = lead[len(before) :] + text[clue.start() : clue.end()]
            if strength := strength_of(name):
                for found in _Assignment(text, before, name, strength, sign, is_program).secrets():
                    done = found.end if found.certain else done
                    yield found


@frozen
class _Assignment:
    text: str
    before: str  # its name, on that line
    name: str
    strength: Strength
    sign: re.Match[str]
    is_program: bool

    def secrets(self) -> Iterator[Found]:
        text, start = self.text, self.sign.end()
        if tag := self.sign["tag"]:  # HTCondor's value of several lines
            body = text[start : start + 8192].partition(f"@{tag}")[0]
            if values.is_secret(body.strip(), self.strength):
                yield self._found(start, start + len(body.rstrip()))
            return
        if not (self._assigns or self._may_assign):
            return
        start = _end_of(_GAP, text, start)
        if self._is_closing_quote(start):
            return
        rest = _end_of(_REST_OF_LINE, text, start)
        if quoted := _QUOTED.match(text, start):
            yield from self._quoted(*quoted.span(quoted.lastindex or 0), quoted.end(), rest)
        elif start < rest:
            yield from self._bare(start, rest)
        elif self._may_assign and (wrapped := _NEXT_LINE.match(text, start)):
            yield self._found(*wrapped.span(1), certain=False)

    def _quoted(self, start: int, end: int, closed: int, rest: int) -> Iterator[Found]:
        value = self.text[start:end]
        if values.is_secret(value, self.strength) and not self._is_next_flag(value):
            yield self._found(start, end, certain=self._assigns and not self._is_sample(value))
        if self._may_assign and self.text[closed : closed + 1].isalnum():  # a stray quote
            yield self._found(closed, rest, certain=False)

    def _bare(self, start: int, rest: int) -> Iterator[Found]:
        is_unclosed = self.text[start] in "\"'"
        start += is_unclosed
        value, end = self.text[start:rest], _end_of(_BARE_WORD, self.text, start)
        if self.strength is Strength.ALWAYS and values.is_like_a_variable(value):
            yield self._found(start, end, certain=False)
        if not values.is_secret(value, self.strength) or self._is_next_flag(value):
            return
        word, after = self.text[start:end], self.text[end:rest]
        if word and self._assigns and self._takes_bare(word, after) and not self._is_sample(word):
            yield self._found(start, end)
        elif not self._may_assign:
            return
        # A password with a blank or a quote in it goes on beyond what its reader takes.
        if self._may_assign and (self._opens_statement or is_unclosed or self._is_spaced):
            yield self._found(start, rest, certain=False)
        else:
            yield self._found(start, end, certain=False)

    def _takes_bare(self, word: str, after: str) -> bool:
        """Whether an unquoted word here is a value, and not a variable or part of a sentence."""
        in_string = any(map(self._is_within, "\"'"))
        in_comment, is_last = is_in_comment(self.before), not after.strip(" ,;]}\"'")
        stands_alone = self._opens_statement and not in_comment
        if self.sign["key"] or self.before.endswith("$"):
            return False
        if self.is_program and not (in_string or in_comment):
            return False
        if self.sign["colon"] and not stands_alone:
            is_odd = len(word) >= _SHORTEST_HEADER_VALUE and not (word.isalpha() or word.isdigit())
            return is_odd and (is_last or "-" in self.name)
        if self.sign["colon"]:
            return is_last
        if self._is_flag and self.sign["blank"] is not None:
            return not ((in_string or in_comment) and re.match(_SENTENCE, word + after))
        if self._is_spaced:
            return stands_alone or is_last
        if self.sign["blank"] is not None:
            return not in_comment
        return stands_alone or not self.text[self.sign.end()].isspace()  # `A= B` gives A nothing

    def _is_next_flag(self, value: str) -> bool:
        return self.sign["blank"] is not None and bool(re.match(_NO_ARGUMENT, value))

    def _is_within(self, quote: str) -> bool:
        return (self.before + self.sign[0]).count(quote) % 2 == 1

    def _is_sample(self, value: str) -> bool:
        return values.is_example(value) and is_in_comment(self.before)

    def _is_closing_quote(self, at: int) -> bool:
        """As in `grep "^StoragePass=" file`."""
        quote = self.text[at : at + 1]
        is_quote = quote in ('"', "'") and self._is_within(quote)
        return is_quote and not self.text[at + 1 : at + 2].isalnum()

    @property
    def _is_flag(self) -> bool:
        # After a single dash, HTCondor's tools take the name of a token's file.
        is_long = self.name.startswith("--") and not self.name.startswith("--no")
        return is_long or self.name in ("-password", "-passwd", "-passphrase")

    @property
    def _is_spaced(self) -> bool:
        return bool(self.sign["equals"]) and self.sign[0][0] in " \t"

    @property
    def _opens_statement(self) -> bool:
        return bool(re.fullmatch(_OPENS_STATEMENT, self.before))

    @property
    def _assigns(self) -> bool:
        if self.sign["colon"]:
            return self._opens_statement or "-" in self.name.strip("-")
        if self.sign["blank"] is not None:
            return self._is_flag or bool(re.search(_SETS_VARIABLE, self.before))
        return not self.sign["comparison"]

    @property
    def _may_assign(self) -> bool:
        """With a sign that is mistyped or missing, as well."""
        if self.sign["blank"] is not None or self.sign["comparison"]:
            return self.name.lower().endswith(("storagepass", "jobcomppass", "influxdbpass"))
        return self.strength >= Strength.LIKELY and (self._assigns or self.name.endswith("Pass"))

    def _found(self, start: int, end: int, *, certain: bool = True) -> Found:
        return Found(start, end, kind_of(self.name), certain)


def _end_of(pattern: str, text: str, start: int) -> int:
    match = re.compile(pattern).match(text, start, start + _LONGEST_VALUE)
    return match.end() if match else start
