"""Lays the site's own statements over what hacfg would write."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from hacfg.htcondor.options import Statement, refers_to_itself
from hacfg.native.configuration import Entry, Passage, Section, Setting
from hacfg.native.spelling import Change
from hacfg.records import frozen

# Lists to which hacfg adds something that the topology needs. Replacing one keeps that part.
_ADDED_TO = ("STARTD_ATTRS",)


@frozen
class Layers:
    """The sections of the two files, in the order in which HTCondor reads them."""

    ha: list[Section]
    local: list[Section]


def overlay(layers: Layers, statements: Sequence[Statement]) -> Layers:
    """The site's statements go last, in order. No option ends up in both files."""
    own: list[Entry] = []
    replaced: set[str] = set()
    touched: set[str] = set()
    for statement in statements:
        change = statement.body
        if isinstance(change, Passage):
            own.append(change)
        elif change.items is None:
            replaced |= statement.names
            own = [entry for entry in own if _name(entry) not in statement.names]
        else:
            if not refers_to_itself(change):
                replaced |= statement.names - touched
            own.append(_setting(change))
        touched |= statement.names
    moved = [e for e in _entries(layers.ha) if _name(e) in touched - replaced]
    given = {_name(entry) for entry in own}
    kept = [e for e in _entries(layers.local) if _name(e) in replaced & given & {*_ADDED_TO}]
    return Layers(
        ha=_without(layers.ha, touched),
        local=[
            *_without(layers.local, replaced),
            Section("The site's own settings", [*moved, *own, *kept]),
        ],
    )


def _setting(change: Change) -> Setting:
    items = [*[f"$({change.name})"] * change.appends, *(change.items or ())]
    return Setting(change.name, ", ".join(items), change.origin, multiline=change.multiline)


def _name(entry: Entry) -> str | None:
    return entry.name.upper() if isinstance(entry, Setting) else None


def _entries(sections: Iterable[Section]) -> list[Entry]:
    return [entry for section in sections for entry in section.entries]


def _without(sections: Iterable[Section], names: set[str]) -> list[Section]:
    return [
        evolve(section, entries=[entry for entry in section.entries if _name(entry) not in names])
        for section in sections
    ]
