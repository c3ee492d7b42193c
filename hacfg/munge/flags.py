"""munged's command line: its flags, and how getopt_long reads them."""

import re
from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.munge import PACKAGED_KEY
from hacfg.model.version import Version
from hacfg.syntax.tree import Word


@frozen
class FlagSpec:
    name: str
    takes: str | None = None  # "text" or "number"
    short: str | None = None
    since: str | None = None  # None: 0.5.8 had it
    min: int | None = None
    max: int | None = None
    default: str | None = None  # None if it has none, or none is recorded

    def known_to(self, version: Version | None) -> bool:
        return not (version and self.since) or version.at_least(self.since)


_INT_MAX = 2**31 - 1
_SPECS = (
    FlagSpec("--advice"),
    FlagSpec("--auth-client-dir", "text"),
    FlagSpec("--auth-server-dir", "text"),
    FlagSpec("--benchmark", since="0.5.11"),
    FlagSpec("--force", short="f"),
    FlagSpec("--foreground", short="F"),
    FlagSpec("--group-check-mtime", "number"),
    FlagSpec("--group-update-time", "number", min=-_INT_MAX - 1, max=_INT_MAX),
    FlagSpec("--help", short="h"),
    FlagSpec("--key-file", "text", default=PACKAGED_KEY),
    FlagSpec("--license", short="L"),
    FlagSpec("--listen-backlog", "number", since="0.5.16", min=-1, max=_INT_MAX, default="256"),
    FlagSpec("--log-file", "text", since="0.5.13"),
    FlagSpec("--max-ttl", "number", since="0.5.12", min=1, max=3600, default="3600"),
    FlagSpec("--mlockall", short="M", since="0.5.11"),
    FlagSpec("--num-threads", "number", min=1, max=_INT_MAX, default="2"),
    FlagSpec("--origin", "text", since="0.5.14"),
    FlagSpec("--pid-file", "text", since="0.5.12"),
    FlagSpec("--seed-file", "text", since="0.5.13"),
    FlagSpec("--socket", "text", short="S", default="/run/munge/munge.socket.2"),
    FlagSpec("--stop", short="s", since="0.5.14"),
    FlagSpec("--syslog", since="0.5.11"),
    FlagSpec("--trusted-group", "text", since="0.5.13"),
    FlagSpec("--verbose", short="v", since="0.5.14"),
    FlagSpec("--version", short="V"),
)
FLAGS = {spec.name: spec for spec in _SPECS}
_SHORT = {spec.short: spec for spec in _SPECS if spec.short}


@frozen
class Flag:
    name: str  # long and in full, as in `--num-threads`; as written if munged has no such flag
    argument: str | None
    span: Span

    @property
    def spec(self) -> FlagSpec | None:
        return FLAGS.get(self.name)

    @property
    def integer(self) -> int | None:
        found = re.fullmatch(r"[-+]?[0-9]{1,19}", self.argument or "")
        return int(found[0]) if found else None


def completions(written: str, version: Version | None) -> list[FlagSpec]:
    """A long flag may be cut short. One that the release lacks counts only if no other fits."""
    if written in FLAGS:
        return [FLAGS[written]]
    specs = [spec for spec in _SPECS if spec.name.startswith(written)]
    return [spec for spec in specs if spec.known_to(version)] or specs


def parse(words: Iterable[Word], version: Version | None) -> Iterator[Flag]:
    rest = iter(words)
    for word in rest:
        if word.text == "--":
            yield from (Flag(each.text.lstrip("-"), None, each.span) for each in rest)
        elif word.text.startswith("--"):
            yield _long(word, rest, version)
        elif word.text.startswith("-") and len(word.text) > 1:
            yield from _short(word, rest)
        else:
            yield Flag(word.text, None, word.span)


def _long(word: Word, rest: Iterator[Word], version: Version | None) -> Flag:
    written, equals, argument = word.text.partition("=")
    specs = completions(written, version)
    spec = specs[0] if len(specs) == 1 else None
    if spec and spec.takes and not equals:
        return _with_next(spec, word, rest)
    return Flag(spec.name if spec else written, argument if equals else None, word.span)


def _short(word: Word, rest: Iterator[Word]) -> Iterator[Flag]:
    for end, letter in enumerate(word.text[1:], start=2):
        spec = _SHORT.get(letter)
        if not spec:
            yield Flag(word.text.partition("=")[0], None, word.span)
            return
        if spec.takes:
            joined = word.text[end:]
            yield Flag(spec.name, joined, word.span) if joined else _with_next(spec, word, rest)
            return
        yield Flag(spec.name, None, word.span)


def _with_next(spec: FlagSpec, word: Word, rest: Iterator[Word]) -> Flag:
    following = next(rest, None)
    if not following:
        return Flag(spec.name, None, word.span)
    together = following.span.source is word.span.source and following.span.end > word.span.start
    return Flag(spec.name, following.text, word.span.to(following.span) if together else word.span)
