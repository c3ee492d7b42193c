"""What it takes for running daemons to follow a changed option."""

import re
from collections.abc import Iterable
from enum import IntEnum

from attrs import evolve, frozen

from hacfg.model.version import Version


class Action(IntEnum):
    """Each covers those before it."""

    NOTHING = 0  # only commands read it, each time that they run
    RECONFIGURE = 1
    RESTART = 2
    DRAIN = 3  # a restart that running jobs do not survive


@frozen
class Effect:
    action: Action
    daemons: tuple[str, ...] = ()  # to restart: slurmctld, or SCHEDD. The others reconfigure
    is_known: bool = True  # if not, the restart is a precaution
    reason: str = ""


_CLAUSE = (
    r"(?:(?P<since>[0-9.]+): )?"
    r"(?P<action>nothing|reconfigure|restart|drain)(?P<unsure>\?)?"
    r"(?P<daemons>(?: [\w<>]+)*)"
    r"(?: \((?P<reason>.+)\))?"
)


def clauses(takes: str) -> list[tuple[str, Effect]]:
    """Reads `restart slurmctld (why); 23.11: reconfigure` as effects and their first releases."""
    found = []
    for text in takes.split("; "):
        if not (clause := re.fullmatch(_CLAUSE, text)):
            raise ValueError(f"`{text}` does not say what a change takes")
        action, daemons = Action[clause["action"].upper()], tuple(clause["daemons"].split())
        effect = Effect(action, daemons, not clause["unsure"], clause["reason"] or "")
        found.append((clause["since"] or "0", effect))
    return found


def effect_in(takes: str, version: Version) -> Effect:
    return [effect for since, effect in clauses(takes) if version.at_least(since)][-1]


def combined(effects: Iterable[Effect]) -> Effect:
    """The least that covers them all."""
    ranked = sorted(effects, key=lambda each: (each.action, each.is_known), reverse=True)
    daemons = dict.fromkeys(daemon for each in ranked for daemon in each.daemons)
    return evolve(ranked[0], daemons=tuple(daemons))
