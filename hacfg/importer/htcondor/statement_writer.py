"""Statements as items of a site."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from hacfg.htcondor.names import BUILT_IN, Names
from hacfg.htcondor.own_macros import SUB_COLLECTOR, WINDOWS_DOMAIN
from hacfg.importer import literals
from hacfg.importer.document import Comment, Item, Line, Setting, Verbatim, wrapped
from hacfg.importer.htcondor import values
from hacfg.importer.htcondor.statements import Form, Statement, assignment
from hacfg.model.version import Version
from hacfg.native.catalog import Spec

_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_GENERATED_MACRO = re.compile(f"{SUB_COLLECTOR}|{WINDOWS_DOMAIN}|COLLECTOR[0-9]+")
_NOT_TEXT = ("bool", "int", "float", "size", "duration", "expr", "list", "flags")
_HEADINGS = {
    Form.UNSET: "hacfg would set these, and the files did not. Delete a line to take its default.",
    Form.ERASED: "The package or hacfg would set these, and the files did not.",
}


class StatementWriter:
    """Knows all of the site's statements, and so which names are macros of its own."""

    def __init__(
        self, statements: Sequence[Statement], daemons: set[str], version: Version, typos: set[str]
    ) -> None:
        """`typos` are the names that lint finds unknown. A `define` would hide that finding."""
        self._version, self._typos = version, typos
        self._assigned = {each.key for each in statements if each.form is Form.OPTION}
        dotted = (key for key in self._assigned if "." in key and not BUILT_IN.find(key))
        prefixes = {key.partition(".")[0] for key in dotted}  # a subgroup's quota has none
        own_daemons = (daemons | prefixes) & self._assigned
        generated = {name for name in daemons if re.fullmatch("COLLECTOR[0-9]+", name)}
        self._names = Names((), sorted(own_daemons | generated))
        self._used = {name for each in statements for name in each.references}
        self._used_as_text = {
            name for each in statements if not self._is_evaluated(each) for name in each.references
        }
        native = (each for each in statements if each.form is Form.NATIVE)
        unquotable = (each for each in statements if "\n" in each.text and "'''" in each.text)
        self._only_native = sorted(
            {key for each in native for key in each.assigns} - self._assigned
            | {each.key for each in unquotable if each.form is Form.OPTION}
        )

    def _spec(self, name: str) -> Spec | None:
        """None for a macro of the site's own."""
        spec = self._names.find(name)
        if spec and spec.removed and self._version.at_least(spec.removed):
            return None
        is_used = name.upper() in self._used
        is_free = spec and (self._names.is_guessed(name) or not spec.known_to(self._version))
        return None if is_used and is_free else spec

    def _is_evaluated(self, statement: Statement) -> bool:
        spec = self._names.find(statement.name) if statement.name else None
        is_typed = spec.type in _NOT_TEXT if spec else statement.form is Form.OPTION
        return is_typed and '"$(' not in statement.text

    def declarations(self) -> Iterator[Item]:
        names = (n for n in self._only_native if _KEY.fullmatch(n) and not self._spec(n))
        for position, name in enumerate(names):
            comments = ["Macros that only `verbatim` text sets."] if position == 0 else []
            yield Setting(f"define {name}", "unset", comments=comments)

    def items(self, statements: Sequence[Statement], *, nested: bool) -> Iterator[Item]:
        for form, run in groupby(statements, key=lambda each: each.form):
            for position, statement in enumerate(run):
                item = _indented(self._item(statement)) if nested else self._item(statement)
                is_first = not (position or statement.begins_paragraph)
                heading = wrapped(_HEADINGS[form]) if is_first and form in _HEADINGS else []
                item.comments = [*heading, *statement.comments, *item.comments]
                if statement.begins_paragraph and not item.comments:
                    yield Comment()
                yield item

    def _item(self, statement: Statement) -> Item:
        match statement.form:
            case Form.REMARK:
                return Comment(comments=statement.text.split("\n"))
            case Form.USE:
                category, _, call = statement.text.partition(":")
                return Line(f"use {literals.string(f'{category.upper()}:{call}')}")
            case Form.NATIVE:
                return _verbatim(statement.text)
            case Form.UNSET:
                is_known = _GENERATED_MACRO.fullmatch(statement.key)
                return Setting(statement.name if is_known else self._key(statement.name), "unset")
        return self._setting(statement.name, statement.text)

    def _key(self, name: str) -> str:
        if not (self._spec(name) or name.upper() in self._typos):
            return f"define {name}"
        return name if name[0].isupper() else name.upper()

    def _setting(self, name: str, text: str) -> Item:
        native, spec = _verbatim(assignment(name, text)), self._spec(name)
        if not _KEY.fullmatch(name) or (spec and not name[0].isalpha()):
            return native
        plain = Setting(self._key(name), values.quoted(text), fallback=native)
        if not spec and name.upper() in self._typos:
            return plain
        if name.upper() in self._used_as_text and not (spec and text.isdigit()):
            operator, value = "=", values.exact(text) if not spec else plain.value
        else:
            operator, value = values.encode_value(spec or Spec(name=name), text)
        typed = Setting(plain.key, value, operator, fallback=plain)
        return plain if value == plain.value else typed


def _indented(item: Item) -> Item:
    """Text of several lines, for a place within an `on` block."""
    if isinstance(item, Setting) and item.value.startswith("'''\n"):
        item.value = re.sub(r"\n(?=.)", "\n  ", item.value)
    elif isinstance(item, Verbatim):
        item.text = textwrap.indent(item.text, "  ")
    return item


def _verbatim(text: str) -> Item:
    if "\n" in text and "'''" not in text:
        return Verbatim("\n".join(f"    {line}" for line in text.split("\n")))
    return Line(f"verbatim {literals.string(text)}")
