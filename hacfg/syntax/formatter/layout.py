"""Entries to lines. One line stays one while it fits, and what was spread stays so."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from attrs import define

from hacfg.syntax.brackets import CLOSING
from hacfg.syntax.formatter.entries import Break, Entry, Nest

WIDTH, INDENT = 100, "  "


@define
class _Line:
    code: str
    comment: str = ""


def laid_out(entries: Sequence[Entry]) -> str:
    lines = []
    for has_comments, group in groupby(_body(entries, ""), key=lambda line: bool(line.comment)):
        run = list(group)
        # Only the last line of a long string shares a line with the comment.
        ends = [len(line.code.rpartition("\n")[2]) for line in run]
        column = max(ends) + 2
        for line, end in zip(run, ends, strict=True):
            gap = " " * (column - end) if has_comments else ""
            lines.append(f"{line.code}{gap}{line.comment}\n")
    return "".join(lines)


def _body(entries: Sequence[Entry], indent: str, *, is_list: bool = False) -> Iterator[_Line]:
    """Each paragraph, with one blank line between."""
    starts = [at for at, entry in enumerate(entries) if not at or entry.breaks_before > 1]
    for start, end in pairwise([*starts, len(entries)]):
        paragraph = entries[start:end]
        if start:
            yield _Line("")
        if is_list:
            yield from _rows(paragraph, indent)
        else:
            for entry, column in zip(paragraph, _columns(paragraph), strict=True):
                yield from _entry(entry, indent, column)


def _columns(paragraph: Sequence[Entry]) -> list[int]:
    """Neighbouring settings of one kind line up their `=`, across comments."""
    heads = {at: _head(entry) for at, entry in enumerate(paragraph) if entry.parts}
    columns = [0] * len(paragraph)
    for _, group in groupby(heads, key=lambda at: (heads[at][:-2], heads[at][-1:])):
        run = list(group)
        column = max(len(" ".join(heads[at][:-1])) for at in run)
        for at in run:
            columns[at] = column
    return columns


def _head(entry: Entry) -> list[str]:
    """The words of a setting up to its `=`, such as `define Name =`. Empty for a block."""
    words = [part if isinstance(part, str) else "" for part in entry.parts[:3]]
    return next((words[: at + 1] for at, word in enumerate(words) if word in ("=", "+=")), [])


def _entry(entry: Entry, indent: str, column: int = 0) -> list[_Line]:
    if not entry.parts:
        return [_Line(indent + entry.comment)]
    key = _head(entry)[:-1]
    parts = [" ".join(key).ljust(column), *entry.parts[len(key) :]] if key else entry.parts
    lines, depth = [_Line(indent)], indent
    for part in parts:
        last = lines[-1]
        last.code += " " if last.code.strip() and not isinstance(part, Break) else ""
        if isinstance(part, Break):
            last.comment, depth = part.comment, indent + INDENT
            lines += [*(_Line(depth + text) for text in part.comments), _Line(depth)]
        elif isinstance(part, Nest) and _is_multiline(part, last.code, is_last=part is parts[-1]):
            last.code, last.comment = last.code + part.opening, part.comment
            lines += _body(part.entries, depth + INDENT, is_list=part.opening == "[")
            lines.append(_Line(depth + CLOSING[part.opening]))
        else:
            last.code += _inline(part)
    lines[-1].comment = entry.comment
    return lines


def _is_multiline(nest: Nest, before: str, *, is_last: bool) -> bool:
    if nest.is_multiline:
        return bool(nest.entries or nest.comment)
    may_break = is_last and nest.opening != "(" and bool(nest.entries)
    return may_break and max(map(len, (before + _inline(nest)).split("\n"))) > WIDTH


def _inline(part: str | Nest | Break) -> str:
    if not isinstance(part, Nest):
        return str(part)
    inside = ", ".join(" ".join(map(_inline, entry.parts)) for entry in part.entries)
    margin = " " if part.opening == "{" and inside else ""
    return f"{part.opening}{margin}{inside}{margin}{CLOSING[part.opening]}"


def _rows(items: Sequence[Entry], indent: str) -> list[_Line]:
    """Items that shared a line go on doing so, as far as they fit."""
    rows, may_join = list[_Line](), False
    for item in items:
        lines = _entry(item, indent)
        lines[-1].code += "," if item.parts else ""
        joined = f"{rows[-1].code} {lines[0].code.lstrip()}" if may_join else ""
        is_plain = len(lines) == 1 and bool(item.parts)
        if joined and is_plain and not item.breaks_before and len(joined) <= WIDTH:
            rows[-1] = _Line(joined, item.comment)
        else:
            rows += lines
        may_join = is_plain and not item.comment
    return rows
