"""Map files, which turn one name into another, read as HTCondor reads them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from attrs import frozen

from hacfg.diagnostics import Source, Span
from hacfg.htcondor import defaults
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.regex import Regex

HASH_KEYS = "CERTIFICATE_MAPFILE_ASSUME_HASH_KEYS"
INCLUDE, INCLUDES_SINCE = "@include", "8.9.12"

_QUOTED = r'"(?P<quoted>(?:[^"\\]|\\.?)*+)"?'
_SLASHED = r"/(?P<slashed>(?:[^/\\]|\\.?)*+)(?:/(?P<flags>[iU]*))?"
_BARE = r"(?P<bare>[^ \t]++)"
_FIELD = re.compile(rf"[ \t]*+({_QUOTED}|{_BARE})")
_KEY = re.compile(rf"[ \t]*+({_QUOTED}|{_SLASHED}|{_BARE})")
_USER_MAP = re.compile(r"CLASSAD_USER_MAP(FILE|DATA)_(\w+)")
_MOST_LINES = 50_000


@frozen
class Field:
    text: str  # without its quotes or slashes
    span: Span
    is_slashed: bool = False
    flags: str = ""


@frozen
class Line:
    """A method, a key and a name, as far as it has them, and then whatever HTCondor ignores."""

    fields: tuple[Field, ...]
    regex: Regex | None  # None if the key is plain text
    span: Span

    @property
    def method(self) -> str:
        return self.fields[0].text.upper()

    @property
    def key(self) -> Field:
        return self.fields[1]

    @property
    def name(self) -> Field:
        return self.fields[2]

    def name_for(self, principal: str) -> str | None:
        """Empty if the line does not match, and None if that is unknown."""
        whole = (principal,) if principal == self.key.text else ()
        groups = self.regex.search(principal) if self.regex else whole
        if not groups:
            return None if groups is None else ""
        found = dict(enumerate(groups))
        return re.sub(r"\\(\d)", lambda it: found.get(int(it[1]), it[0]), self.name.text)


@frozen(eq=False, kw_only=True)
class MapFile:
    config: Config
    option: Value
    is_for_authentication: bool  # or else for the ClassAd function `userMap`
    plain_keys: bool | None  # whether a key is a pattern only between slashes; None if unknown
    by_prefix: bool = False  # then no key is a pattern
    text: Span
    folder: str = ""  # of its file

    @cached_property
    def lines(self) -> list[Line]:
        """With those that it includes, each after its `@include`."""
        return list(islice(self._with_includes(), _MOST_LINES))

    @cached_property
    def entries(self) -> list[Line]:
        """The lines that take effect."""
        whole = (each for each in self.lines if each.fields[2:] and each.method[0] != "@")
        return [each for each in whole if not (each.regex and each.regex.problem)]

    def lookup(self, method: str, principal: str) -> tuple[str, Line] | None:
        """The name from the first line that matches, if there surely is one."""
        for line in self.entries:
            if line.method == method and (name := line.name_for(principal)) != "":
                return (name, line) if name else None
        return None

    def _with_includes(self) -> Iterator[Line]:
        for line in self._lines_in(self.text):
            yield line
            if line.fields[0].text == INCLUDE and line.fields[1:]:
                for source in self._included(posixpath.join(self.folder, line.key.text)):
                    yield from self._lines_in(source.span(0, len(source.text)))

    def _included(self, path: str) -> list[Source]:
        image = self.config.image
        skipped = re.compile(defaults.skipped_files(self.config.version))
        names = (name for name in image.files.names(path) if not skipped.search(name))
        paths = [posixpath.join(path, name) for name in names] or [path]
        sources = list(filter(None, map(image.files.read, paths)))
        if not sources:
            image.caveats.skip(f"{path}, which a map file includes: it is not among the files")
        return sources

    def _lines_in(self, text: Span) -> Iterator[Line]:
        takes_slashes = self.plain_keys is not False and not self.by_prefix
        for span in _statements(text):
            fields = tuple(_fields(span, takes_slashes and not span.text.startswith(INCLUDE)))
            key = fields[1] if fields[2:] else None
            is_pattern = key and (key.is_slashed or self.plain_keys is False)
            regex = Regex(key.text, "i" in key.flags) if key and is_pattern else None
            if fields[0].text:
                yield Line(fields, regex, span)


def _fields(line: Span, takes_slashes: bool) -> Iterator[Field]:
    at, text = 0, line.text
    for position in range(4):
        found = (_KEY if position == 1 and takes_slashes else _FIELD).match(text, at)
        if not found:
            return
        parts, at = found.groupdict(), found.end()
        slashed = parts.get("slashed")
        closer, inside = ("/", slashed) if slashed is not None else ('"', parts["quoted"])
        plain = parts["bare"] or re.sub(rf"\\([\\{closer}])", r"\1", inside)
        flags = parts.get("flags") or ""
        yield Field(plain, line.within(*found.span(1)), slashed is not None, flags)


def authentication_map(config: Config, daemon: str) -> MapFile | None:
    value = config.get("CERTIFICATE_MAPFILE", daemon)
    if not (value and (text := _text_of(config, value))):
        return None
    return MapFile(
        config=config,
        option=value,
        is_for_authentication=True,
        plain_keys=config.flag(HASH_KEYS, daemon),
        text=text,
        folder=posixpath.dirname(value.text),
    )


def user_maps(config: Config) -> Iterator[MapFile]:
    for key in config.last:
        if (found := _USER_MAP.fullmatch(key)) and (value := config.get(key)):
            is_file = found[1] == "FILE"
            if text := _text_of(config, value) if is_file else _body_of(value):
                yield MapFile(
                    config=config,
                    option=value,
                    is_for_authentication=False,
                    plain_keys=True,
                    by_prefix=bool(config.flag(f"CLASSAD_USER_MAP_PREFIX_{found[2]}")),
                    text=text,
                    folder=posixpath.dirname(value.text) if is_file else "",
                )


def realm_lines(config: Config) -> Iterator[Span]:
    """The lines of KERBEROS_MAP_FILE, each meant as `REALM = domain`."""
    value = config.get("KERBEROS_MAP_FILE")
    if value and (text := _text_of(config, value)):
        yield from _statements(text)


def _statements(text: Span) -> Iterator[Span]:
    for found in re.finditer(r"(?m)^[ \t]*+([^#\n].*)", text.text):
        yield text.within(*found.span(1))


def _body_of(value: Value) -> Span | None:
    """The lines of a long value. None if a macro may change them."""
    written = value.span.text
    if value.text != value.raw.strip() or not value.given:
        return None
    if "@=" not in written.partition("\n")[0]:
        return value.span
    return value.span.within(written.find("\n"), written.rfind("\n"))


def _text_of(config: Config, path: Value) -> Span | None:
    source = config.image.files.read(path.text) if path.certain else None
    if not source:
        if path.given and not config.image.generated:
            config.image.caveats.skip(f"the names that {path.name} gives: that file was not given")
        return None
    return source.span(0, len(source.text))
