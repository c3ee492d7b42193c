"""Tells a misspelt option from a site's own macro. HTCondor silently accepts both."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from attrs import frozen

from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.htcondor.master import STANDARD
from hacfg.htcondor.names import CATALOG, Names
from hacfg.htcondor.read import Assignment, Branch, Directive, statements_of

_MENTION = re.compile(r"\$\(([\w.]+)|\$[A-Z]\w*\(([^)]{0,999})")
_LISTS = (
    "_ATTRS",
    "_EXPRS",
    "_NAMES",
    "JOBLIST",
    "_CLAUSES",
    "DAEMON_LIST",
    "MASTER_HA_LIST",
    "STARTER_LIST",
    "SHADOW_LIST",
)
_NUMBERING = r"_?[0-9]+"
_LONGEST_NAME = 200  # that can be close to an option's


@frozen
class Typo:
    meant: str
    misspelt: bool  # otherwise it is a word short, or has one too many


@lru_cache(maxsize=4)  # several rules ask
def mentioned(config: Config) -> frozenset[str]:
    """The upper-case names that anything refers to, even in a branch that is not taken."""
    names: set[str] = set()
    for key, text in assignments(config):
        words = {word for found in _MENTION.finditer(text) for word in words_in(found[0])}
        words |= words_in(text) if key.endswith(_LISTS) else set()
        names |= words - {key, key.partition(".")[2]}
    for statement in (each for source in config.sources for each in statements_of(source)):
        if isinstance(statement, Branch):
            names |= words_in(statement.condition.text)
        elif isinstance(statement, Directive):
            names |= words_in(f"{statement.qualifier} {statement.argument.text}")
        elif isinstance(statement, Assignment) and "$" in statement.name.text:
            names |= words_in(statement.name.text)
    return frozenset(names)


def daemons(config: Config) -> list[str]:
    """The names that may stand before a dot: the site's own daemons, and local names."""
    names = list(config.daemons)
    for key, text in assignments(config):
        names += split(text) if key.endswith(("DAEMON_LIST", "MASTER_HA_LIST")) else ()
        names += re.findall(r"-local(?:-name)?\s+([\w.]+)", text) if key.endswith("_ARGS") else ()
    own = dict.fromkeys(name.upper() for name in names if re.fullmatch(r"\w+", name))
    return [name for name in own if name not in CATALOG.table("SUBSYS")]


def programs(config: Config) -> list[Definition]:
    """The user's lines that name a second instance of a daemon, as `COLLECTOR2 = $(COLLECTOR)`."""
    lines = (each for each in config.usage.lines if "." not in each.key)
    copies = (each for each in lines if each.raw.text.upper().strip("$()") in STANDARD)
    return [it for it in copies if "$" in it.raw.text and not config.usage.names.find(it.key)]


def assignments(config: Config) -> Iterator[tuple[str, str]]:
    """Each upper-case name and its text, even in a branch that is not taken."""
    yield from ((it.key, it.raw.text) for it in config.definitions if it.source is not Origin.FILE)
    for source in config.sources:
        found = (each for each in statements_of(source) if isinstance(each, Assignment))
        yield from ((each.name.text.upper(), each.value.text) for each in found)


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[\w.]+", text.upper()))


def within_edits(
    name: str, names: Iterable[str], edits: int, normalize: Callable[[str], str] = str.upper
) -> list[str]:
    """The nearest few of the names that so many edits turn this one into, nearest first."""
    from rapidfuzz import distance, process  # only a run with unknown names pays for the import

    scorer = distance.OSA.distance
    found = process.extract(name, [*names], scorer=scorer, processor=normalize, score_cutoff=edits)
    return [each for each, _, _ in found]


def differ_in_number(one: str, other: str) -> bool:
    """As RACK1 and RACK2 do, of which neither is a slip for the other."""
    return re.sub(_NUMBERING, "", one) == re.sub(_NUMBERING, "", other)


def typo_for(name: str, names: Names, wanted: Iterable[str], assigned: set[str]) -> Typo | None:
    """`wanted` are the macros that the files refer to and never set."""
    key = name.upper()
    if len(key) > _LONGEST_NAME:
        return None
    candidates = [each for each in (*names.near(name), *wanted) if each.upper() != key]
    for meant in within_edits(key, candidates, min(len(key) // 6, 2)):
        if not differ_in_number(meant.upper(), key):
            return Typo(meant, misspelt=True)
    rest = names.unprefixed(name)
    for meant in _a_word_apart(rest.upper()):
        if (whole := name.removesuffix(rest) + meant).upper() not in assigned:
            return Typo(whole, misspelt=False)
    return None


def has_misspelt(config: Config, keys: Iterable[str]) -> bool:
    """Whether a line is a slip for one of HTCondor's names, which `unknown-option` reports."""
    names = config.usage.names
    unknown = [key for key in config.last if not names.find(key)]
    return any(names.find(key) and within_edits(key, unknown, 2) for key in keys if unknown)


def _a_word_apart(key: str) -> Iterator[str]:
    """A word before a real name makes it the site's own, as in MY_UID_DOMAIN, so only the rest."""
    words, options = key.split("_"), CATALOG.table("options")
    if len(words) < 3:
        return
    for index in range(1, len(words)):
        shorter = "_".join(words[:index] + words[index + 1 :])
        if not words[index].isdigit() and (spec := options.get(shorter)):
            yield from [spec.name] if spec.type != "expr" and not spec.removed else []
    # A last word that is left off is the likeliest.
    for option in sorted(options, key=lambda each: not each.upper().startswith(key)):
        longer = option.upper().split("_")
        gaps = range(1, len(longer)) if len(longer) == len(words) + 1 else ()
        if any(longer[:at] + longer[at + 1 :] == words for at in gaps):
            yield from [] if options[option].removed else [option]
