"""What there is to say about the word at the cursor."""

from collections.abc import Iterator

from hacfg.checks.pages import pages
from hacfg.lsp import wording
from hacfg.lsp.files import real
from hacfg.lsp.positions import moved
from hacfg.lsp.slot import HOST_SETS, Slot, blocks_in, types_of
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import Managers, Use
from hacfg.model.topology import Allow
from hacfg.native.catalog import Spec
from hacfg.syntax.tree import Text, Word


def hover(slot: Slot) -> str:
    """In Markdown. It is empty if there is nothing to say."""
    cursor = slot.cursor
    if not cursor.word.text:
        return ""
    if not cursor.lead and not cursor.string:
        return "\n\n".join(_key(slot))
    return "\n\n".join([*_constant(slot)] or [*_hosts(slot)] or _value(slot))


def _key(slot: Slot) -> Iterator[str]:
    key = slot.cursor.word.text
    if block := blocks_in(slot.model).get(key):
        yield from wording.about_block(key, block)
    elif field := slot.setting(key):
        yield from wording.about_field(field)
        if not {HostSet, Managers}.isdisjoint(types_of(field)):
            yield from _hosts_assigned(slot)
    elif slot.meanings():
        yield f"**{key}**: a macro of this site"
    elif slot.options and (spec := slot.option(key)):
        yield from wording.about_option(spec, slot.options)


def _hosts_assigned(slot: Slot) -> Iterator[str]:
    """What the whole value comes to, such as `compute - a100`."""
    key = slot.cursor.word
    assignments = slot.outline.assignments_in(real(key.source.name))
    start = moved(key, assignments[0].key.span.source).start if assignments else None
    for each in assignments:
        is_meant = (each.key.span.start, each.key.text) == (start, key.text)
        if is_meant and (hosts := slot.outline.hosts(each.value)) is not None:
            yield wording.about_hosts(hosts)
            return


def _constant(slot: Slot) -> Iterator[str]:
    word = slot.cursor.word
    if "let" in slot.names and (values := slot.outline.constant(word.text)):
        written, value = values
        shown = written.span.source.shown.span(written.span.start, written.span.end).text
        yield wording.as_code(f"let {word.text} = {shown}")
        if isinstance(value, Word | Text) and value.text != written.span.text.strip("\"'"):
            expanded = slot.outline.secrets.hide_in_value(word.text, value.text)
            yield f"That is:\n{wording.as_code(expanded)}"
        if hosts := slot.outline.hosts(written):
            yield wording.about_hosts(hosts)


def _hosts(slot: Slot) -> Iterator[str]:
    word, site = slot.cursor.word, slot.outline.site
    if not site or (slot.key != "hosts" and set(slot.names).isdisjoint(HOST_SETS)):
        return
    if (hosts := slot.outline.hosts(Word(word.text, word))) is None:
        return
    if word.text in site.named_sets:
        keywords = (each.keyword for each in slot.outline.declared(HOST_SETS, word.text))
        yield f"{next(keywords, 'host set')} **{word.text}**"
    elif word.text in site.facts:
        role = next(role.name for role in site.roles if word.text in role.hosts)
        address = f", at `{site.addresses[word.text]}`" if word.text in site.addresses else ""
        yield f"host **{site.full_name(word.text)}**, of the role `{role}`{address}"
        return
    yield wording.about_hosts(hosts)


def _value(slot: Slot) -> Iterator[str]:
    if slot.opened is Allow and (page := pages().get(slot.cursor.word.text)):
        yield f"**{page.name}**"
        yield page.body
    elif slot.options and (spec := _listed(slot)):
        yield from wording.about_option(spec, slot.options)


def _listed(slot: Slot) -> Spec | None:
    """The catalog's entry for a metaknob, an option's value, or an option named in a string."""
    assert slot.options
    word, table = slot.cursor.word.text, slot.options.catalog.table
    if slot.opened is Use:
        return table("metaknobs").get(word)
    if slot.key == "verbatim" or slot.cursor.follows("$("):
        return slot.option(word)
    option = slot.option(slot.key)
    if not option or not option.values:
        return None
    return table(option.values).get(word) or table(option.values).get(option.prefix + word)
