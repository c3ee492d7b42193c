"""Reads environment files and systemd drop-ins. Nothing in them is executed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from attrs import Factory, define, frozen

from hacfg.diagnostics import Source, Span
from hacfg.native.image import Image
from hacfg.syntax.tree import Word

_QUOTED = r""""(?:\\.|[^"\\])*+"|'[^']*'"""
_ASSIGNMENT = re.compile(
    rf"^[ \t]*(export[ \t]+)?(\w+)[ \t]*=[ \t]*((?:{_QUOTED}|\\.|[ \t]+(?![#\s])|\S)*+)",
    re.MULTILINE | re.DOTALL,
)
_UNIT_LINE = re.compile(r"^[ \t]*(?:\[(\w+)\]|(\w+)[ \t]*=((?:\\\r?\n|.)*))", re.MULTILINE)
_UNFILLED = r"\{\{[^{}]*\}\}|<%[^<>]*%>|\$\([^()]*\)|`[^`]*`"  # one word, whatever is in it
_WORD = re.compile(rf"(?:{_QUOTED}|{_UNFILLED}|\\\S|[^\s\\])+", re.DOTALL)


@frozen
class Variable:
    name: str
    value: Span  # without the quotes around it
    exported: bool = False  # a shell takes the line, and systemd does not


@lru_cache(maxsize=64)  # most hosts share one file
def variables(source: Source) -> Mapping[str, Variable]:
    return {
        found[2]: Variable(found[2], _unquoted(source.span(*found.span(3))), bool(found[1]))
        for found in _ASSIGNMENT.finditer(source.text)
    }


def _unquoted(span: Span) -> Span:
    quoted = re.fullmatch(_QUOTED, span.text, re.DOTALL)
    return span.source.span(span.start + 1, span.end - 1) if quoted else span


def words(span: Span) -> Iterator[Word]:
    for found in _WORD.finditer(span.source.text, span.start, span.end):
        yield Word(re.sub(r"""\\?["']""", "", found[0]), span.source.span(*found.span()))


def drop_ins(image: Image, unit: str) -> list[Source]:
    folder = f"/etc/systemd/system/{unit}.service.d"
    names = (name for name in image.files.names(folder) if name.endswith(".conf"))
    return [each for name in names if (each := image.files.read(f"{folder}/{name}"))]


@define
class UnitOverrides:
    """The changes that drop-ins make to the packaged unit."""

    command: Span | None = None
    environment: dict[str, Variable] = Factory(dict)
    files: list[str] = Factory(list)
    drops_packaged_file: bool = False

    @classmethod
    def of(cls, sources: Iterable[Source]) -> "UnitOverrides":
        service = cls()
        for source in sources:
            section = None
            for found in _UNIT_LINE.finditer(source.text):
                section = found[1] or section
                if section == "Service" and found[2]:
                    service._set(found[2], source.span(*found.span(3)))
        return service

    def in_effect(self, image: Image, packaged: Mapping[str, Variable]) -> dict[str, Variable]:
        """Files override `Environment=`, and later files earlier ones."""
        layers = [] if self.drops_packaged_file else [packaged]
        layers += [variables(each) for path in self.files if (each := image.files.read(path))]
        from_files = {name: each for layer in layers for name, each in layer.items()}
        return self.environment | {n: each for n, each in from_files.items() if not each.exported}

    def _set(self, key: str, value: Span) -> None:
        text = value.text.strip()
        if key == "ExecStart":
            self.command = value if text else None
        elif key == "EnvironmentFile":
            self.files = [*self.files, text.removeprefix("-")] if text else []
            self.drops_packaged_file |= not text
        elif key == "Environment" and not text:
            self.environment = {}
        elif key == "Environment":
            for word in words(value):
                pair = _unquoted(word.span)
                name = pair.text.partition("=")[0]
                rest = pair.source.span(min(pair.start + len(name) + 1, pair.end), pair.end)
                self.environment[name] = Variable(name, _unquoted(rest))
