"""Guesses the release that a config was written for, from the names that it uses."""

import re
from collections.abc import Iterable

from hacfg.diagnostics import first_in_words
from hacfg.htcondor import defaults
from hacfg.htcondor.definitions import Definition, Origin
from hacfg.htcondor.names import BUILT_IN, CATALOG
from hacfg.model.version import Version
from hacfg.native.catalog import Spec

OLDEST = "8.0"
_LAST_MINOR = {8: 9, 9: 12, 10: 9, 23: 10, 24: 12}


def _series() -> list[Version]:
    lasts = {**_LAST_MINOR, CATALOG.newest.numbers[0]: CATALOG.newest.numbers[1]}
    return [Version(f"{major}.{minor}") for major in lasts for minor in range(lasts[major] + 1)]


def infer(definitions: Iterable[Definition], metaknobs: Iterable[str]) -> tuple[Version, str]:
    """The newest release that knows the most of them, and the reason in words."""
    knobs, specs = sorted(set(metaknobs)), _not_in_every_release(definitions)

    def unknown_to(version: Version) -> tuple[list[str], list[str]]:
        return (
            [f"use {name}" for name in knobs if defaults.metaknob(name, version) is None],
            [name for name, spec in specs.items() if not spec.known_to(version)],
        )

    # An unknown metaknob stops the daemons, so one outweighs any number of names.
    best = min(reversed(_series()), key=lambda it: tuple(map(len, unknown_to(it))))
    kept = {name for names in unknown_to(best) for name in names}
    clues = [name for names in unknown_to(CATALOG.newest) for name in names if name not in kept]
    if not clues:
        return best, "inferred from the names in use, none of which calls for an older one"
    return best, f"inferred from {first_in_words(clues, 3)}"


def _not_in_every_release(definitions: Iterable[Definition]) -> dict[str, Spec]:
    """The options and authentication methods in use that some release lacks."""
    methods = CATALOG.table("authentication-method")
    specs: dict[str, Spec | None] = {}
    for definition in definitions:
        if definition.source is Origin.FILE:
            specs[definition.key] = spec = BUILT_IN.find(definition.key)
            if spec and spec.values == "authentication-method":
                words = re.findall(r"\w+", definition.raw.text.upper())
                specs.update({word: methods.get(word) for word in words if word in methods})
    return {name: spec for name, spec in specs.items() if spec and (spec.since or spec.removed)}
