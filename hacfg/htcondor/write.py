"""The encoder for HTCondor's config files."""

from collections.abc import Iterable

from hacfg.diagnostics import Source
from hacfg.htcondor.read import Assignment, Branch, Statement, readable, statements_of
from hacfg.native.configuration import Line, Record, Setting
from hacfg.native.limits import HTCONDOR_LINES, refuse_long
from hacfg.native.render import refuse_control_characters
from hacfg.syntax.tree import Text


def listing(name: str, items: Iterable[str], reason: str = "") -> Setting:
    return Setting(name, ", ".join(dict.fromkeys(items)), reason=reason)


class _Config:
    def encode(self, entry: Setting | Record) -> str:
        assert isinstance(entry, Setting)
        refuse_control_characters(entry.value, allowed="\t\n" if entry.multiline else "\t")
        lines = [line.strip() for line in entry.value.strip().split("\n")]
        if any(line.endswith("\\") for line in lines):
            raise ValueError("a final backslash would join the next line to it")
        if len(lines) == 1:
            return f"{entry.name} = {lines[0]}".rstrip()
        tag = "end"
        while any(line.startswith(f"@{tag}") for line in lines):
            tag += "_"
        body = (f"  {line}".rstrip() for line in lines)
        return "\n".join([f"{entry.name} @={tag}", *body, f"@{tag}"])

    def meaning(self, entry: Setting | Record) -> Line:
        assert isinstance(entry, Setting)
        lines = [line.strip() for line in entry.value.strip().split("\n")]
        if len(lines) > 1:  # HTCondor drops blank lines and comments here too
            lines = [line for line in lines if line and not line.startswith("#")]
        return ((entry.name, "\n".join(lines)),)

    def decode(self, source: Source) -> list[Line]:
        refuse_long(Text(source.text, source.span(0, len(source.text))), HTCONDOR_LINES)
        statements = readable(statements_of(source))
        return [(_pair(statement),) for statement in statements]


def _pair(statement: Statement) -> tuple[str, str]:
    if isinstance(statement, Assignment):
        return statement.name.text, statement.value.text
    if isinstance(statement, Branch):
        return f"{statement.keyword.text} ", statement.condition.text
    return f"{statement.keyword.text} {statement.qualifier}", statement.argument.text


CONFIG = _Config()
