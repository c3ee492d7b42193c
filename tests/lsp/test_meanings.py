"""Hover can explain every block and field of the language."""

from hacfg.lsp import meanings
from hacfg.lsp.context import blocks_in
from hacfg.resolve.gather import schema_of


def keys_below(model=None):
    yield from ((model, key) for key in (schema_of(model).settings if model else ()))
    for keyword, inner in blocks_in(model).items():
        yield model, keyword
        yield from keys_below(inner)


def test_every_block_and_field_has_a_meaning():
    assert [pair for pair in keys_below() if not meanings.meaning(*pair)] == []


def test_no_meaning_is_of_something_that_the_language_lacks():
    names = [(model.__mro__ if model else (), key) for model, key in keys_below()]
    known = {(name, key) for mro, key in names for name in [it.__name__ for it in mro] or ["top"]}
    tables = {name: keys for name, keys in meanings.tables().items() if name != "keywords"}
    assert {(name, key) for name, keys in tables.items() for key in keys} <= known
