"""YAML as a tree whose nodes know their places. Slurm reads it with libyaml, as PyYAML does."""

from __future__ import annotations

from collections.abc import Iterator

import yaml
from attrs import frozen

from hacfg.diagnostics import Code, DiagnosticError, Source, Span, error
from hacfg.diagnostics.limits import OverLimit
from hacfg.native import limits

_DEEPEST = 20
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@frozen
class Node:
    span: Span  # of a scalar, without its quotes; else where it starts
    text: str | None = None  # of a scalar, which is empty for null
    items: tuple[Node, ...] | None = None  # of a list
    pairs: tuple[tuple[Node, Node], ...] | None = None  # of a mapping


def tree_of(source: Source) -> Node | None:
    """Of the first document, if there is one. Raises DiagnosticError and OverLimit."""
    skipped = 1 if source.text.startswith("\ufeff") else 0
    reader = _TreeReader(source, skipped)
    try:
        return next(reader.nodes(depth=0), None)
    except yaml.YAMLError as problem:
        mark = getattr(problem, "problem_mark", None)
        at = min(mark.index + skipped if mark else 0, len(source.text.rstrip()) - 1)
        what = getattr(problem, "problem", None) or "it has a control character"
        fix = "indent with spaces, and quote a host list within `[ ]` or `{ }`"
        span = source.span(max(at, 0), at + 1)
        raise DiagnosticError(
            error(Code.SYNTAX_ERROR, f"this is not valid YAML: {what}", span, help=fix)
        ) from None


class _TreeReader:
    """Works on events, as libyaml's own composer has no bound on depth or on aliases."""

    def __init__(self, source: Source, skipped: int) -> None:
        self._source, self._skipped = source, skipped
        self._events = self._parsed()
        self._budget = limits.budget("the file", limits.SLURM_SETTINGS, "keys and values")

    def _parsed(self) -> Iterator[yaml.Event]:
        yield from yaml.parse(self._source.text[self._skipped :], _LOADER)

    def nodes(self, depth: int) -> Iterator[Node]:
        """Up to the end of the list or mapping that is open."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            if isinstance(event, yaml.NodeEvent):
                yield self._node(event, depth)

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        assert event.start_mark
        assert event.end_mark
        start, end = (mark.index + self._skipped for mark in (event.start_mark, event.end_mark))
        span = self._source.span(start, end)
        self._budget.spend(1, span)
        if isinstance(event, yaml.ScalarEvent):
            is_quoted = event.style in ("'", '"')
            is_null = not is_quoted and event.value in ("~", "null")
            inside = self._source.span(start + 1, end - 1) if is_quoted else span
            return Node(inside, text="" if is_null else event.value)
        if isinstance(event, yaml.AliasEvent):
            message, fix = "Slurm's reader of YAML has no aliases", "write the value out"
            raise DiagnosticError(error(Code.SYNTAX_ERROR, message, span, help=fix))
        if depth > _DEEPEST:
            raise OverLimit(f"this is nested more than {_DEEPEST} deep", span, "flatten it")
        inner = tuple(self.nodes(depth + 1))
        span = inner[0].span if inner else span
        if isinstance(event, yaml.SequenceStartEvent):
            return Node(span, items=inner)
        return Node(span, pairs=tuple(zip(inner[::2], inner[1::2], strict=True)))
