"""Declares rules, and finds them. A rule is a function anywhere in the packages beside this file.

Its name is the function's, and its docstring is its page (see `pages`). The decorator says what
it looks at. It yields an `error` for what will break or is unsafe, and a `warning` otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TypeAlias, TypeVar

from attrs import evolve, frozen

from hacfg import diagnostics
from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Diagnostic
from hacfg.htcondor import config as htcondor
from hacfg.model.site import Site
from hacfg.munge import config as munge
from hacfg.slurm import config as slurm

Findings: TypeAlias = Iterator[Diagnostic]
_T = TypeVar("_T")
FAMILIES = ("site", "munge", "slurm", "htcondor")  # the packages beside this file

# The name of the rule is filled in when it runs.
error = partial(diagnostics.error, "")
warning = partial(diagnostics.warning, "")
note = partial(diagnostics.note, "")


class Scope(Enum):
    PRECONDITION = auto()
    SITE = auto()
    DEPLOYMENT = auto()
    HTCONDOR = auto()
    HTCONDOR_HOST = auto()
    SLURM = auto()
    SLURM_HOST = auto()
    MUNGE = auto()


@frozen
class Rule:
    scope: Scope
    check: Callable[..., Iterable[Diagnostic]]

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", "-")

    @property
    def waivable(self) -> bool:
        return self.scope is not Scope.PRECONDITION

    def on_site(self, site: Site) -> Findings:
        if self.scope in (Scope.PRECONDITION, Scope.SITE):
            yield from self._named(self.check(site))

    def on_files(self, deployment: Deployment) -> Findings:
        if self.scope is Scope.DEPLOYMENT:
            yield from self._named(self.check(deployment))
        elif self.scope is Scope.SLURM:
            found = {config: list(self.check(config)) for config in deployment.distinct_slurm}
            for config, first in deployment.slurm_alike.items() if any(found.values()) else ():
                yield from self._named(found[first], config.image.hosts)
        elif self.scope is Scope.SLURM_HOST:
            for group in deployment.groups:
                if group.local_slurm:
                    yield from self._named(self.check(group.local_slurm, group), group.image.hosts)
        elif self.scope is Scope.HTCONDOR:
            yield from on_each_config(deployment, self._on_config)
        elif self.scope in (Scope.HTCONDOR_HOST, Scope.MUNGE):
            for each in deployment.munge if self.scope is Scope.MUNGE else deployment.htcondor:
                yield from self._on_config(each)

    def _on_config(self, config: htcondor.Config | munge.Config) -> Findings:
        return self._named(self.check(config), config.image.hosts)

    def _named(self, findings: Iterable[Diagnostic], hosts: tuple[str, ...] = ()) -> Findings:
        for finding in findings:
            yield evolve(finding, rule=self.name, hosts=finding.hosts or hosts)


def on_each_config(
    deployment: Deployment, check: Callable[[htcondor.Config], Iterable[_T]]
) -> Iterator[_T]:
    """Skips the HTCondor configs that are like one in which `check` found nothing."""
    clean = set()
    for config, first in deployment.htcondor_alike.items():
        if first not in clean:
            found = list(check(config))
            if not found:
                clean.add(first)
            yield from found


def precondition(check: Callable[[Site], Findings]) -> Rule:
    """Looks at a site. `allow` cannot waive it, because nothing sound could be written."""
    return Rule(Scope.PRECONDITION, check)


def site_rule(check: Callable[[Site], Findings]) -> Rule:
    return Rule(Scope.SITE, check)


def rule(check: Callable[[Deployment], Findings]) -> Rule:
    """Looks at all hosts at once, and names the `hosts` of each finding itself."""
    return Rule(Scope.DEPLOYMENT, check)


def htcondor_rule(check: Callable[[htcondor.Config], Findings]) -> Rule:
    """Runs through `on_each_config`, so it must not ask for an execute host's name or size."""
    return Rule(Scope.HTCONDOR, check)


def htcondor_host_rule(check: Callable[[htcondor.Config], Findings]) -> Rule:
    """Runs for each group that has HTCondor files."""
    return Rule(Scope.HTCONDOR_HOST, check)


def slurm_rule(check: Callable[[slurm.Config], Findings]) -> Rule:
    """Runs once for each distinct set of files and release, so it must not ask for its host."""
    return Rule(Scope.SLURM, check)


def slurm_host_rule(check: Callable[[slurm.Config, HostGroup], Findings]) -> Rule:
    """Runs for each group that has Slurm files of its own, and may ask what the group runs."""
    return Rule(Scope.SLURM_HOST, check)


def munge_rule(check: Callable[[munge.Config], Findings]) -> Rule:
    return Rule(Scope.MUNGE, check)


@cache
def rules_of(family: str) -> list[Rule]:
    files = Path(__file__).with_name(family).glob("[!_]*.py")
    modules = [import_module(f"{__package__}.{family}.{file.stem}") for file in files]
    return [each for module in modules for each in vars(module).values() if type(each) is Rule]


def rule_named(name: str) -> Rule | None:
    return next((it for each in FAMILIES for it in rules_of(each) if it.name == name), None)


def all_rules(*, slurm: object = True, htcondor: object = True) -> list[Rule]:
    """By name. Those of a scheduler that is not in use are left out, and not loaded."""
    used = {"slurm": slurm, "htcondor": htcondor}
    rules = (rule for family in FAMILIES if used.get(family, True) for rule in rules_of(family))
    return sorted(rules, key=lambda each: each.name)


def site_findings(site: Site) -> Findings:
    for each in all_rules(slurm=site.slurm, htcondor=site.htcondor):
        yield from each.on_site(site)


def file_findings(deployment: Deployment) -> Findings:
    for each in all_rules(slurm=deployment.slurm, htcondor=deployment.htcondor):
        yield from each.on_files(deployment)
