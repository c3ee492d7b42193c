"""Finds lines that list a family's members under a name that HTCondor does not read."""

from functools import lru_cache

from hacfg.htcondor import typos
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.families import families_in
from hacfg.htcondor.name_patterns import NAME


def _shared_words(one: str, other: str) -> int:
    first, second = ({word.removesuffix("S") for word in it.split("_")} for it in (one, other))
    return len(first & second)


@lru_cache(maxsize=4)  # two rules ask
def misnamed_lists(config: Config) -> dict[str, str]:
    """The list that was meant, by the upper-case name of the line.

    Nothing refers to such a line, its items are unlisted members, and its name is like a list's.
    """
    found, names = {}, config.usage.names
    for members in (each for each in families_in(config) if each.unlisted):
        for key, line in config.last.items():
            items = set(split(line.raw.text.upper())) - {f"$({key})"}
            if items and items <= members.unlisted.keys() and not names.find(key):
                shared, meant = max((_shared_words(key, it), it) for it in members.family.lists)
                if shared > 1 and NAME not in meant and key not in typos.mentioned(config):
                    found[key] = meant
    return found
