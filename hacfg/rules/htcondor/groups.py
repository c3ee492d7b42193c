"""Accounting groups whose tree or quotas do not add up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from attrs import frozen

from hacfg.diagnostics import Diagnostic, Label, closest
from hacfg.htcondor import constant
from hacfg.htcondor.config import Config, Value, split
from hacfg.htcondor.families import families_in
from hacfg.htcondor.readers import runs_any
from hacfg.rules.dead_lines import some_of
from hacfg.rules.registry import Findings, htcondor_rule, warning

_NAMES = "GROUP_NAMES"
_OVERBOOKS = "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"
_ROOT = "<NONE>"
_SLACK = 1.01  # shares such as 0.34, 0.34 and 0.33 are rounded
_MOST_SHOWN = 5
_MOST_SEARCHED = 50  # for a name that is near


@frozen
class _Group:
    config: Config
    name: str

    @property
    def parent(self) -> str:
        return self.name.rpartition(".")[0]

    def option(self, stem: str) -> Value | None:
        return self.config.get(f"GROUP_{stem}_{self.name}", "NEGOTIATOR")

    @property
    def static(self) -> Value | None:
        return self.option("QUOTA")

    @property
    def dynamic(self) -> Value | None:
        return self.option("QUOTA_DYNAMIC")

    @property
    def quota(self) -> Value | None:
        return self.static or self.dynamic

    @property
    def may_exceed_quota(self) -> bool:
        for stem in ("ACCEPT_SURPLUS", "AUTOREGROUP"):
            value = self.option(stem) or self.config.get(f"GROUP_{stem}", "NEGOTIATOR")
            if value and value.boolean is not False:
                return True
        return False


def _groups(config: Config) -> tuple[Value | None, dict[str, _Group]]:
    """The list, and its groups by upper-case name."""
    listed = config.get(_NAMES, "NEGOTIATOR")
    if not (listed and listed.items) or runs_any(config, ("NEGOTIATOR",)) is False:
        return None, {}
    return listed, {name.upper(): _Group(config, name) for name in listed.items}


def _amount(value: Value | None) -> float:
    """Zero if it is not known, so that a sum is never too high."""
    number = constant.evaluate(value.text) if value and value.certain else None
    return float(number) if isinstance(number, int | float) else 0


@htcondor_rule
def group_ignored(config: Config) -> Findings:
    """GROUP_NAMES has a subgroup but not its parent, has a name twice, or has `<none>`.

    The negotiator drops the entry with a line in its log. A subgroup's quota goes with it.

    Bad:

        ==> groups.conf
        GROUP_NAMES = atlas.prod
        GROUP_QUOTA_atlas.prod = 100

    Good:

        ==> groups.conf
        GROUP_NAMES = atlas, atlas.prod
        GROUP_QUOTA_atlas = 100
        GROUP_QUOTA_atlas.prod = 100
    """
    listed, groups = _groups(config)
    if not listed:
        return
    written = Counter(name.upper() for name in split(listed.raw))
    for key in [key for key in groups if written[key] > 1 or key == _ROOT][:_MOST_SHOWN]:
        yield warning(
            f"`{_NAMES}` has `{groups[key].name}`"
            + (", the root's name" if key == _ROOT else " twice"),
            listed.span,
            consequence="the negotiator ignores the entry",
            help="take it out, or correct it if another group was meant",
            option=_NAMES,
        )
    orphans = defaultdict(list)
    for group in groups.values():
        if group.parent and group.parent.upper() not in groups:
            orphans[group.parent].append(group.name)
    for parent, names in list(orphans.items())[:_MOST_SEARCHED]:
        meant = closest(parent, (it.name for it in groups.values() if it.name not in names))
        yield warning(
            f"`{_NAMES}` has `{names[0]}`, but not its parent `{parent}`",
            config.span_of_entry(listed, names[0]),
            consequence=f"the negotiator ignores {some_of(names)}",
            help=f"did you mean `{meant}`?" if meant else f"add `{parent}`, and give it a quota",
            option=_NAMES,
        )


def _excess(quotas: list[Value], limit: str, effect: str, fix: str) -> Diagnostic:
    names = some_of(each.name for each in quotas)
    verb = "add up to" if quotas[1:] else "is"
    return warning(
        f"{names} {verb} {sum(map(_amount, quotas)):g}, which is more than {limit}",
        quotas[-1].span,
        related=tuple(Label(each.span, "part of the sum") for each in quotas[:-1][:_MOST_SHOWN]),
        consequence=effect,
        help=fix,
        option=quotas[-1].name,
    )


def _sums(config: Config, parent: _Group | None, children: list[_Group]) -> Findings:
    shares = [each.dynamic for each in children if each.dynamic and not each.static]
    # A single share above 1 is out of range, which its type reports.
    if sum(map(_amount, shares)) > _SLACK and max(map(_amount, shares)) <= 1:
        effect = "the negotiator scales them down, so no group gets the share that is written"
        yield _excess(shares, "1", effect, "a dynamic quota is a fraction of the parent's quota")
    counts = [each.static for each in children if each.static]
    whole = parent.static if parent else None
    if whole and 0 < _amount(whole) < sum(map(_amount, counts)):
        chosen = config.get(_OVERBOOKS, "NEGOTIATOR")
        if not (chosen and chosen.given and chosen.boolean is not False):
            limit = f"the {_amount(whole):g} of `{whole.name}`"
            effect = "the subgroups cannot all get their quotas within their parent's"
            fix = f"raise the parent's quota; or if this is meant, set `{_OVERBOOKS} = true`"
            yield _excess(counts, limit, effect, fix)


@htcondor_rule
def group_quotas_exceed_parent(config: Config) -> Findings:
    """The quotas of sibling groups add up to more than there is.

    A dynamic quota is a fraction of the parent's, and those of siblings are scaled down until they
    add up to 1. Static quotas are compared with a static parent's, unless the files allow
    oversubscription in so many words.

    Bad:

        ==> groups.conf
        GROUP_NAMES = atlas, cms
        GROUP_QUOTA_DYNAMIC_atlas = 0.7
        GROUP_QUOTA_DYNAMIC_cms = 0.7

    Good:

        ==> groups.conf
        GROUP_NAMES = atlas, cms
        GROUP_QUOTA_DYNAMIC_atlas = 0.7
        GROUP_QUOTA_DYNAMIC_cms = 0.3
    """
    groups, siblings = _groups(config)[1], defaultdict(list)
    for group in groups.values():
        siblings[group.parent.upper()].append(group)
    for parent, children in siblings.items():
        if not parent or parent in groups:
            yield from _sums(config, groups.get(parent), children)


def _without_quota(config: Config, groups: dict[str, _Group]) -> Iterator[_Group]:
    """A group whose quota is merely misspelt is left to the rule that finds the slip."""
    unlisted = [
        name
        for each in families_in(config)
        if _NAMES in each.family.lists
        for name in each.unlisted
    ]
    unknown = [key for key in config.last if not config.usage.names.find(key)]
    slips = [*unlisted, *(key for key in unknown if key.startswith("GROUP"))][:_MOST_SEARCHED]
    for key, group in groups.items():
        is_orphan = group.parent and group.parent.upper() not in groups
        if not (group.quota or is_orphan or key == _ROOT or closest(key, slips)):
            yield from [] if any(it.endswith(key) or key.endswith(it) for it in slips) else [group]


@htcondor_rule
def group_quota_unusable(config: Config) -> Findings:
    """A group has a quota that does not count, or none by which its jobs could run.

    A static quota hides a dynamic one. It is a number of cores, so a fraction is next to nothing. A
    group with no quota has none to pass to its subgroups, and runs jobs only if it accepts surplus
    or regroups.

    Bad:

        ==> groups.conf
        GROUP_NAMES = atlas, cms
        GROUP_QUOTA_atlas = 0.7

    Good:

        ==> groups.conf
        GROUP_NAMES = atlas, cms
        GROUP_QUOTA_DYNAMIC_atlas = 0.7
        GROUP_ACCEPT_SURPLUS_cms = true
    """
    listed, groups = _groups(config)
    for group in groups.values():
        static, dynamic = group.static, group.dynamic
        if static and static.certain and dynamic:
            yield warning(
                f"`{dynamic.name}` has no effect, as `{static.name}` is set",
                dynamic.span,
                related=(Label(static.span, "this one counts"),),
                consequence="the group's quota does not follow the size of the pool",
                help="keep one of them",
                option=dynamic.name,
            )
        elif static and 0 < _amount(static) < 1:
            yield warning(
                f"`{static.name}` is a number of cores, but is less than one",
                static.span,
                consequence="the group's quota is too small for any job",
                help=f"for a fraction, set `GROUP_QUOTA_DYNAMIC_{group.name}`",
                option=static.name,
            )
    if not (listed and config.whole):
        return
    funded = {each.parent.upper() for each in groups.values() if _amount(each.quota)}
    lacking = list(islice(_without_quota(config, groups), _MOST_SEARCHED))
    for effect, found in (
        (
            "the quotas of its subgroups come to zero",
            [g for g in lacking if g.name.upper() in funded],
        ),
        (
            "its jobs stay idle, as it takes no surplus either",
            [g for g in lacking if g.name.upper() not in funded and not g.may_exceed_quota],
        ),
    ):
        if found:
            names = some_of(each.name for each in found)
            yield warning(
                f"`{_NAMES}` has {names}, for which no quota is set",
                config.span_of_entry(listed, found[0].name),
                consequence=effect,
                help=f"set `GROUP_QUOTA_{found[0].name}` or `GROUP_QUOTA_DYNAMIC_{found[0].name}`",
                option=_NAMES,
            )
