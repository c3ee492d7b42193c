"""Lays the site's own statements over what hacfg would write."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from attrs import evolve, frozen

from hacfg.htcondor import constant
from hacfg.htcondor.config import split
from hacfg.htcondor.exact_hosts import LONGER_NAMES, longer_names, names_in
from hacfg.htcondor.host_lists import DENIES_HOSTS
from hacfg.htcondor.options import Statement, refers_to_itself
from hacfg.htcondor.read import Assignment, read
from hacfg.native.configuration import Entry, Passage, Section, Setting
from hacfg.native.value_encoder import Change
from hacfg.syntax.tree import Text

# Options in which hacfg puts something that the topology needs. Replacing one keeps that part.
_ADDED_TO = re.compile(r"STARTD_ATTRS|SCHEDD_ARGS|COLLECTOR[0-9]+_ARGS")
_MORE_HOSTS = re.compile(r"\$\(ALLOW_DAEMON\)[^@]*")
_ANY_IPV6_ADDRESS = "*:*"
# With this option of the site's at this value, the default gets one more item, or is dropped.
_CLASHES = (
    ("COUNT_HYPERTHREAD_CPUS", False, "NUM_CPUS", None),  # which would be ignored
    ("ENABLE_IPV6", True, "NETWORK_INTERFACE", _ANY_IPV6_ADDRESS),  # or no daemon starts
    ("ENABLE_IPV4", False, "NETWORK_INTERFACE", _ANY_IPV6_ADDRESS),
)
_MOST_REPEATED = 10_000  # characters: a value that takes itself in twice doubles with each line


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
    given = {entry.name.upper(): entry.value for entry in own if isinstance(entry, Setting)}
    moved = [each for each in _settings(layers.ha) if _name(each) in touched - replaced]
    defaults = _settings([*layers.ha, *layers.local])
    kept = [part for each in defaults if _name(each) in replaced for part in _needed(each, given)]
    if "ALLOW_DAEMON" in replaced:  # then the site says which hosts may join
        replaced |= {each.name for each in defaults if _MORE_HOSTS.fullmatch(each.value)}
    local = _without(_without_clashes(layers.local, given), replaced)
    site = Section("The site's own settings", [*moved, *own, *kept])
    title = "A name with * after it admits that host alone, as longer names are denied"
    denied = Section(title, _longer_names_denied(local, statements))
    return Layers(ha=_without(layers.ha, touched), local=[*local, site, denied])


def assigned_by(statements: Sequence[Statement]) -> dict[str, Setting]:
    """The site's value for each name that it sets. `$(NAME)` stands for hacfg's default."""
    settings: dict[str, Setting] = {}
    for setting in (each for statement in statements for each in _assignments(statement.body)):
        name = setting.name.upper()
        earlier = settings[name].value if name in settings else f"$({name})"
        around = re.split(re.escape(f"$({name})"), setting.value, flags=re.IGNORECASE)
        is_runaway = len(earlier) * (len(around) - 2) > _MOST_REPEATED
        settings[name] = setting if is_runaway else evolve(setting, value=earlier.join(around))
    return settings


def _assignments(body: Change | Passage) -> Iterator[Setting]:
    if isinstance(body, Passage):
        for each in read(Text(body.text, body.origin)):
            if isinstance(each, Assignment):
                yield Setting(each.name.text, each.value.text, body.origin)
    else:
        yield _setting(body)


def _setting(change: Change) -> Setting:
    earlier = [f"$({change.name})"] if change.appends else []
    value = ", ".join([*earlier, *(change.items or ())])
    return Setting(change.name, value, change.origin, multiline=change.multiline)


def _needed(default: Setting, given: dict[str, str]) -> Iterator[Setting]:
    """What stays of a default that the site replaces. A flag that the site gives too does not."""
    name, value = default.name.upper(), default.value
    if name not in given or not _ADDED_TO.fullmatch(name):
        return
    if value.startswith(f"$({name})"):
        yield default
    elif not any(word.startswith(value.split()[0]) for word in given[name].split()):
        yield evolve(default, value=f"$({name}) {value}")


def _without_clashes(sections: list[Section], given: dict[str, str]) -> list[Section]:
    clashing = {
        default: item
        for option, value, default, item in _CLASHES
        if option in given and constant.boolean(given[option]) is value
    }
    if not clashing:
        return sections

    def adapted(entry: Entry) -> Entry | None:
        if not (isinstance(entry, Setting) and entry.name in clashing):
            return entry
        item = clashing[entry.name]
        return evolve(entry, value=f"{entry.value}, {item}") if item else None

    return [evolve(section, entries=map(adapted, section.entries)) for section in sections]


def _longer_names_denied(
    defaults: list[Section], statements: Sequence[Statement]
) -> Iterator[Setting]:
    settings = _settings(defaults)
    names = [name for each in settings if "*" in each.value for name in _hosts_in(each.value)]
    names += (name for statement in statements for name in statement.exact_hosts)
    if not names:
        return
    yield Setting(LONGER_NAMES, ", ".join(longer_names(names)))
    # DENY_DEFAULT holds only for the levels that have no list of their own.
    has_entries = {each.name: True for each in settings if DENIES_HOSTS.fullmatch(each.name)}
    has_entries |= {
        name: isinstance(statement.body, Passage) or any(statement.body.items or ())
        for statement in statements
        for name in sorted(statement.names)
        if DENIES_HOSTS.fullmatch(name) and not _adds_nothing(statement)
    }
    for name, is_set in (has_entries | {"DENY_DEFAULT": True}).items():
        if is_set:
            yield Setting(name, f"$({name}), $({LONGER_NAMES})")


@lru_cache(maxsize=16)  # a list may name every host of a pool
def _hosts_in(value: str) -> list[str]:
    return names_in(split(value))


def _adds_nothing(statement: Statement) -> bool:
    change = statement.body
    return isinstance(change, Change) and change.appends and not any(change.items or ())


def _name(entry: Entry) -> str | None:
    return entry.name.upper() if isinstance(entry, Setting) else None


def _settings(sections: Iterable[Section]) -> list[Setting]:
    return [each for section in sections for each in section.entries if isinstance(each, Setting)]


def _without(sections: Iterable[Section], names: set[str]) -> list[Section]:
    if not names:
        return list(sections)
    return [
        evolve(section, entries=[entry for entry in section.entries if _name(entry) not in names])
        for section in sections
    ]
