"""One source as runs of assignments between its Include lines. Each source is parsed once."""

import re
from functools import lru_cache

from attrs import Factory, define

from hacfg.diagnostics import Code, Diagnostic, Source, error, per_source
from hacfg.diagnostics.secrecy import secrets_in
from hacfg.native.limits import UNREADABLE_LINES
from hacfg.native.lookalikes import lookalike_fix, lookalike_warnings
from hacfg.native.render import BANNER
from hacfg.slurm import templates
from hacfg.slurm.file import canonical
from hacfg.slurm.read import Include, Line, lines, unreadable
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import Value
from hacfg.syntax.tree import Text

_BOM = "\ufeff"


@define(eq=False)
class Run:
    """Lines that no Include interrupts."""

    settings: list[Value] = Factory(list)
    records: list[tuple[str, Value, tuple[Value, ...]]] = Factory(list)  # table, name, the rest
    with_ranges: list[Value] = Factory(list)  # of either
    cluster: str | None = None


@define(eq=False)
class Parsed:
    parts: list[Run | Include]
    findings: list[Diagnostic] = Factory(list)
    is_template: bool = False


@per_source
def parse(source: Source, table: str, generated: bool) -> Parsed:
    text, whole = source.text, source.span(0, len(source.text))
    parsed = Parsed([Run()])
    if text.startswith(_BOM):
        message, fix = "Slurm cannot read a byte order mark", "save the file as UTF-8 without one"
        parsed.findings.append(error(Code.SYNTAX_ERROR, message, source.span(0, 1), help=fix))
        text = " " + text[1:]  # all else stays in its place
        whole = Source(source.name, text).span(0, len(text))
    generated = generated or text.startswith(f"# {BANNER}")  # so `{{` is text in a copy too
    regions = [] if generated else templates.regions(text)
    for line in lines(Text(text, whole)):
        if len(parsed.findings) > UNREADABLE_LINES:
            break  # the file is refused
        if not generated and _unfilled(line, regions):
            parsed.is_template = True
        elif include := line.include():
            _add_include(parsed, line, include)
        else:
            _add_line(parsed, line, table)
    return parsed


def _unfilled(line: Line, regions: list[range]) -> bool:
    # A password may have any character.
    has_placeholder = templates.has_placeholder(line.text) and not secrets_in(line.text)
    return has_placeholder or templates.overlap(regions, line.offsets[0], line.offsets[-1])


def _add_include(parsed: Parsed, line: Line, include: Include) -> None:
    if line.text[0].isspace() and not line.span(0, 1).text.startswith(_BOM):
        parsed.findings.append(unreadable(line.rest(0).span, "`Include` must start its line"))
    parsed.parts += [include, Run()]


@lru_cache(maxsize=4096)
def _record_table(table: str, key: str) -> str | None:
    spec = CATALOG.table(table).get(key)
    return spec.values if spec and spec.type == "record" else None


def _add_line(parsed: Parsed, line: Line, table: str) -> None:
    run = parsed.parts[-1]
    assert isinstance(run, Run)
    pairs, stop = line.pairs()
    if stop is not None:
        rest = line.rest(stop)
        parsed.findings.append(unreadable(rest.span, _advice(line.text[:stop], rest.text)))
    elif not line.text.isascii():
        for found in pairs:
            start, end = found.span(2 if found[3] is None else 3)
            value = f'"{found[2]}"' if found[3] is None else found[3]
            parsed.findings += lookalike_warnings(found[1], value, line.span(start, end))
    if not pairs:
        return
    name = _value(table, line, pairs[0])
    inner = _record_table(table, name.name)
    values = tuple([_value(inner, line, pair) for pair in pairs[1:]]) if inner else ()
    if "[" in line.text or "port" in line.text.lower():
        run.with_ranges += (it for it in (name, *values) if "[" in it.text or it.name == "Port")
    if inner:
        run.records.append((inner, name, values))
        return
    run.settings.append(name)
    if name.name == "ClusterName":
        run.cluster = name.text
    # After an unknown key, such as a misspelt NodeName, that key is the one mistake.
    if len(pairs) > 1 and name.name in CATALOG.table(table):
        message = f"Slurm reads nothing after the value of `{name.name}`"
        fix = "give each option a line of its own, and quote a value that has spaces"
        span = line.span(*pairs[1].span(1))
        parsed.findings.append(error(Code.SYNTAX_ERROR, message, span, help=fix))


def _value(table: str, line: Line, found: re.Match[str]) -> Value:
    key, quoted, bare = found.groups()
    return Value(canonical(table, key), bare or quoted, key, line, found.start())


def _advice(before: str, rest: str) -> str | None:
    if fix := lookalike_fix(before):
        return fix
    if re.fullmatch(r"\w+\s*=", rest):
        return 'give it a value, write `""` for an empty one, or delete it'
    if before.endswith(",") or rest.startswith(","):
        return "a list has no spaces in it, nor an indent after a final `\\`"
    if re.match(r"(?i)include\b", rest):
        return "write `Include PATH`, with one path and no quotes"
    if re.match(r"\w+\s*:", rest):
        return "write `=` in place of `:`"
    return None
