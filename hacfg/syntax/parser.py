"""Runs the grammar, building the tree as it goes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from attrs import evolve
from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from hacfg.diagnostics import Code, DiagnosticError, Source, Span, error
from hacfg.syntax import tree
from hacfg.syntax.grammar import parser_with
from hacfg.syntax.input_limits import check_nesting

# The transformer is built into the parser, which is costly and so serves every file.
_source: ContextVar[Source] = ContextVar("source")
_Parent = tree.Word | tree.Template | None


def parse(source: Source) -> tuple[tree.Statement, ...]:
    """The statements of a file. Raises at the first syntax error: the rest would be noise."""
    with _parser_for(source) as parser:
        return parser.parse(source.text)  # type: ignore[return-value]


def tokens_of(source: Source) -> list[Token]:
    """Raises as `parse` does."""
    with _parser_for(source) as parser:
        parsing = parser.parse_interactive(source.text)
        tokens = parsing.exhaust_lexer()
        parsing.feed_eof()  # type: ignore[no-untyped-call]
        return tokens


@contextmanager
def _parser_for(source: Source) -> Iterator[Lark]:
    check_nesting(source)
    _source.set(source)
    try:
        yield lark_parser()
    except UnexpectedInput as failure:
        from hacfg.syntax.errors import explain  # most runs can do without its patterns

        at_end = getattr(getattr(failure, "token", None), "type", None) == "$END"
        offset = len(source.text) if at_end else failure.pos_in_stream or 0
        raise DiagnosticError(explain(source, offset)) from None


@cache
def lark_parser() -> Lark:
    return parser_with(_Builder())


def _span(token: Token) -> Span:
    return Span(_source.get(), token.start_pos or 0, token.end_pos or 0)


def _word(token: Token) -> tree.Word:
    return tree.Word(token.value, _span(token))


@v_args(inline=True)
class _Builder(Transformer[Token, object]):
    """One method for each rule of the grammar."""

    def start(self, *statements: tree.Statement) -> tuple[tree.Statement, ...]:
        return statements

    def setting(self, key: Token, value: tree.Value) -> tree.Assign:
        return tree.Assign(_word(key), value)

    def append(self, key: Token, value: tree.Value) -> tree.Assign:
        return tree.Assign(_word(key), value, appends=True)

    def define(self, key: Token, value: tree.Value) -> tree.Assign:
        return tree.Assign(_word(key), value, defines=True)

    def override(self, key: Token, value: tree.Value) -> tree.Assign:
        return tree.Assign(_word(key), value, overrides=True)

    def loop(self, name: Token, over: tree.Value, *body: tree.Statement) -> tree.For:
        return tree.For(_word(name), over, body)

    def let(self, key: Token, value: tree.Value) -> tree.Let:
        return tree.Let(_word(key), value)

    def include(self, path: tree.Value) -> tree.Include:
        return tree.Include(path)

    def block(
        self, key: Token, label: tree.Value | None, parent: _Parent, *body: tree.Statement
    ) -> tree.Block:
        return tree.Block(_word(key), label, parent, body)

    def bodyless(self, key: Token, label: tree.Value, parent: _Parent) -> tree.Block:
        if isinstance(label, tree.Word) and label.text.endswith(":"):  # `role a:`, as in YAML
            from hacfg.syntax.typos import BRACES_FIX

            message = "a block takes braces"
            raise DiagnosticError(error(Code.SYNTAX_ERROR, message, label.span, help=BRACES_FIX))
        return tree.Block(_word(key), label, parent, ())

    def expression(self, *parts: tree.Value | Token) -> tree.Chain:
        terms = tuple(part for part in parts if not isinstance(part, Token))
        operators = tuple(_word(part) for part in parts if isinstance(part, Token))
        return tree.Chain(terms, operators, terms[0].span.to(terms[-1].span))

    def word(self, token: Token) -> tree.Word:
        return _word(token)

    def list(self, *parts: tree.Value | Token) -> tree.ListOf:
        opening, closing = (_span(part) for part in parts if isinstance(part, Token))
        items = tuple(part for part in parts if not isinstance(part, Token))
        return tree.ListOf(items, opening.to(closing))

    def group(self, opening: Token, inner: tree.Value, closing: Token) -> tree.Value:
        return evolve(inner, span=_span(opening).to(_span(closing)))

    def template(self, token: Token) -> tree.Template:
        return tree.Template(token[1:-1], _span(token))

    def raw(self, token: Token) -> tree.Text:
        return tree.Text(token[1:-1], _span(token))

    def long(self, token: Token) -> tree.Text:
        return tree.Text(token[3:-3], _span(token), long=True)
