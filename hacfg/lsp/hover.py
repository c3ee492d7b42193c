"""What there is to say about the word at the cursor."""

from collections.abc import Iterator

from hacfg.checks.pages import pages
from hacfg.lsp import wording
from hacfg.lsp.context import HOST_SETS, CursorContext, blocks_in
from hacfg.lsp.meanings import keyword_meaning
from hacfg.lsp.positions import moved
from hacfg.model.htcondor import Use
from hacfg.model.topology import Allow
from hacfg.native.catalog import Spec
from hacfg.resolve.gather import is_host_set
from hacfg.syntax.files import real
from hacfg.syntax.tree import Text, Word


def hover(context: CursorContext) -> str:
    """In Markdown. It is empty if there is nothing to say."""
    cursor = context.cursor
    if not cursor.word.text:
        return ""
    if given := context.loop_name:
        what = f"the cell in each row of `{given.table.name}`" if given.table else "each item"
        return f"**{given.name}**: {what}, in turn"
    if not cursor.statement and not cursor.string:
        return "\n\n".join(_key(context))
    return "\n\n".join([*_constant(context)] or [*_hosts(context)] or _value(context))


def _key(context: CursorContext) -> Iterator[str]:
    key = context.cursor.word.text
    if block := blocks_in(context.model).get(key):
        yield from wording.about_block(key, block, context.model)
    elif field := context.setting(key):
        yield from wording.about_field(field, context.model)
        if is_host_set(field):
            yield from _hosts_assigned(context)
    elif about := keyword_meaning(key):
        yield from (f"**{key}**", about)
    elif context.meanings():
        yield f"**{key}**: a macro of this site"
    elif context.options and (spec := context.option(key)):
        yield from wording.about_option(spec, context.options)


def _hosts_assigned(context: CursorContext) -> Iterator[str]:
    """What the whole value comes to, such as `compute - a100`."""
    key = context.cursor.word
    assignments = context.outline.assignments_in(real(key.source.name))
    start = moved(key, assignments[0].key.span.source).start if assignments else None
    for each in assignments:
        is_meant = (each.key.span.start, each.key.text) == (start, key.text)
        if is_meant and (hosts := context.outline.hosts(each.value)) is not None:
            yield wording.about_hosts(hosts)
            return


def _constant(context: CursorContext) -> Iterator[str]:
    word = context.cursor.word
    if "let" in context.names and (let := context.outline.constants.get(word.text)):
        written, value = let.value, context.outline.expanded(let.value)
        shown = written.span.source.shown.span(written.span.start, written.span.end).text
        yield wording.as_code(f"let {word.text} = {shown}")
        if isinstance(value, Word | Text) and value.text != written.span.text.strip("\"'"):
            expanded = context.outline.secrets.hide_in_value(word.text, value.text)
            yield f"That is:\n{wording.as_code(expanded)}"
        if hosts := context.outline.hosts(written):
            yield wording.about_hosts(hosts)


def _hosts(context: CursorContext) -> Iterator[str]:
    word, site = context.cursor.word, context.outline.site
    if not site or (context.key != "hosts" and set(context.names).isdisjoint(HOST_SETS)):
        return
    if (hosts := context.outline.hosts(Word(word.text, word))) is None:
        return
    if word.text in site.named_sets:
        keywords = (each.keyword for each in context.outline.declared(HOST_SETS, word.text))
        yield f"{next(keywords, 'host set')} **{word.text}**"
    elif word.text in site.facts:
        role = next(role.name for role in site.roles if word.text in role.hosts)
        address = f", at `{site.addresses[word.text]}`" if word.text in site.addresses else ""
        for network, table in site.interfaces.items():
            if further := table.addresses.get(word.text):
                address += f", at `{further}` on `{network.name}`"
        yield f"host **{site.full_name(word.text)}**, of the role `{role}`{address}"
        return
    yield wording.about_hosts(hosts)


def _value(context: CursorContext) -> Iterator[str]:
    word = context.cursor.word.text
    if word in ("extends", "unset") and not context.cursor.string:
        yield from (f"**{word}**", keyword_meaning(word) or "")
    elif context.opened is Allow and (page := pages().get(word)):
        yield f"**{page.name}**"
        yield page.body
    elif context.options and (spec := _listed(context)):
        yield from wording.about_option(spec, context.options)


def _listed(context: CursorContext) -> Spec | None:
    """The catalog's entry for a metaknob, an option's value, or an option named in a string."""
    assert context.options
    word, table = context.cursor.word.text, context.options.catalog.table
    if context.opened is Use:
        return table("metaknobs").get(word)
    if context.key == "verbatim" or context.cursor.follows("$("):
        return context.option(word)
    option = context.option(context.key)
    if not option or not option.values:
        return None
    return table(option.values).get(word) or table(option.values).get(option.prefix + word)
