"""Finds the rules and runs them."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import TypeAlias

from attrs import evolve, frozen

from hacfg.diagnostics import Diagnostic, error, note, warning
from hacfg.model.site import Site
from hacfg.rules import site as site_rules

Findings: TypeAlias = Iterator[Diagnostic]
Check: TypeAlias = Callable[[Site], Iterable[Diagnostic]]

# What a rule yields. Its name is filled in for it.
fault, doubt, remark = partial(error, ""), partial(warning, ""), partial(note, "")


@frozen
class Rule:
    name: str
    check: Check
    waivable: bool

    def run(self, site: Site) -> Findings:
        return (evolve(finding, rule=self.name) for finding in self.check(site))


def rule(check: Check) -> Rule:
    return Rule(check.__name__.replace("_", "-"), check, waivable=True)


def precondition(check: Check) -> Rule:
    """A rule that `allow` cannot waive, because there would be nothing sound to write."""
    return evolve(rule(check), waivable=False)


@cache
def all_rules() -> list[Rule]:
    found = pkgutil.iter_modules(site_rules.__path__, f"{site_rules.__name__}.")
    modules = (importlib.import_module(module.name) for module in found)
    rules = [each for module in modules for each in vars(module).values() if isinstance(each, Rule)]
    return sorted(rules, key=lambda each: each.name)
