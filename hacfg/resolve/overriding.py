"""`override`: puts a value in the place of the one that its block is given elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from attrs import evolve

from hacfg.diagnostics import Code, Label, Report, Span, closest, error
from hacfg.resolve.blocks import name_of
from hacfg.syntax.tree import Assign, Block, Statement

# The keywords and labels that lead to a block. Those with the same are one block.
_Path: TypeAlias = tuple[tuple[str, str], ...]
_Settings: TypeAlias = dict[str, list[Assign]]


def with_overrides(statements: Sequence[Statement], report: Report) -> tuple[Statement, ...]:
    changes: dict[int, Assign | None] = {}
    for overrides, assigns, block in _overridden(statements):
        changes |= dict.fromkeys(map(id, overrides))
        changes |= _replacements(overrides, assigns, block, report)
    return tuple(_changed(statements, changes))


def replaced_at(statements: Sequence[Statement]) -> dict[Span, list[Assign]]:
    """What each override replaces, by the place of its value."""
    found = _overridden(statements)
    return {first.value.span: replaced_by(first, assigns) for (first, *_), assigns, _ in found}


def _overridden(
    statements: Sequence[Statement],
) -> Iterator[tuple[list[Assign], list[Assign], _Settings]]:
    """The overrides of one key, all the statements about it, and those of its whole block."""
    blocks: dict[_Path, _Settings] = defaultdict(lambda: defaultdict(list))
    for path, assign in _settings(statements, ()):
        key = assign.key.text  # an option's name ignores case, but `Port` is not `port`
        blocks[path][key.upper() if key[0].isupper() else key].append(assign)
    for block in blocks.values():
        for assigns in block.values():
            if overrides := [each for each in assigns if each.overrides]:
                yield overrides, assigns, block


def _settings(body: Sequence[Statement], path: _Path) -> Iterator[tuple[_Path, Assign]]:
    for each in body:
        if isinstance(each, Assign) and path:
            yield path, each
        elif isinstance(each, Block):
            name = name_of(each) or ("".join(each.label.span.text.split()) if each.label else "")
            yield from _settings(each.body, (*path, (each.key.text, name)))


def _replacements(
    overrides: list[Assign], assigns: list[Assign], block: _Settings, report: Report
) -> dict[int, Assign | None]:
    """It takes the place of the last statement that gives the value."""
    override, *others = overrides
    key = override.key
    for other in others:
        message, first = f"`{key.text}` is overridden twice", Label(key.span, "first here")
        related = () if other.key.span == key.span else (first,)
        span = other.key.span
        report.add(error(Code.DUPLICATE_KEY, message, span, related=related, help="keep one"))
    given = replaced_by(override, assigns)
    if not given:
        known = (each.key.text for alike in block.values() for each in alike if not each.overrides)
        meant = closest(key.text, set(known) - {key.text})
        fix = f"did you mean `{meant}`?" if meant else "drop the word `override`"
        message = f"no other statement of this block sets `{key.text}`, so nothing is overridden"
        report.add(error(Code.UNKNOWN_NAME, message, key.span, help=fix))
        return {} if meant else {id(override): Assign(key, override.value)}
    defines = any(each.defines for each in given)
    replacement = Assign(key, override.value, defines=defines)
    return {**dict.fromkeys(map(id, given)), id(given[-1]): replacement}


def replaced_by(override: Assign, assigns: Sequence[Assign]) -> list[Assign]:
    """Among all the statements about its key. A `+=` after the override still adds."""
    at = assigns.index(override)
    given = [*assigns[:at], *(each for each in assigns[at:] if not each.appends)]
    return [each for each in given if not each.overrides]


def _changed(body: Sequence[Statement], changes: dict[int, Assign | None]) -> Iterator[Statement]:
    for each in body:
        if isinstance(each, Block):
            inner = tuple(_changed(each.body, changes))
            if inner or not _only_overrides(each):  # which is no second declaration
                yield evolve(each, body=inner)
        elif changed := changes.get(id(each), each):
            yield changed


def _only_overrides(statement: Statement) -> bool:
    if isinstance(statement, Block):
        return bool(statement.body) and all(map(_only_overrides, statement.body))
    return isinstance(statement, Assign) and statement.overrides
