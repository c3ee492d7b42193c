"""HTCondor's config: options as each daemon finds them on each host, and what cannot be read."""

from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import cached_property

from attrs import evolve, frozen

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics.secrecy import KnownSecrets, masked
from hacfg.htcondor.config import Config
from hacfg.htcondor.effects import UNKNOWN, effect_of
from hacfg.htcondor.secrets import known_secrets
from hacfg.htcondor.services import CONDOR
from hacfg.htcondor.unrecorded import LEGEND, is_unrecorded
from hacfg.htcondor.usage import undotted
from hacfg.model.hostset import Member
from hacfg.native.effect import Action, Effect, combined
from hacfg.plan.change import UNREAD, Change, Kind, Need, set_after_it
from hacfg.plan.compare.htcondor import gaps, upgrade
from hacfg.plan.compare.htcondor.by_host import alike_hosts
from hacfg.plan.compare.htcondor.configs import (
    config_of,
    extra_drop_ins,
    full_name,
    inputs_of,
    installed_over,
    readings,
)
from hacfg.plan.compare.htcondor.dependence import Dependence
from hacfg.plan.compare.htcondor.needs import Effects, macros_of
from hacfg.plan.compare.htcondor.values import Difference, Found, difference, differences
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import Hosts, State

__all__ = ["FILE", "changes", "distance", "extra_drop_ins", "needs_of_file"]

FILE = "htcondor"
_UNDECIDED = "hacfg cannot tell on which hosts the condition holds"


def distance(old: HostGroup, new: HostGroup) -> tuple[int, int]:
    """The number of daemons that differ, and then of options."""
    before, after = config_of(old.image), config_of(installed_over(old.image, new.image))
    if not (before and after):
        return 0, 0
    return len(set(before.daemons) ^ set(after.daemons)), len(differences(before, after))


def changes(pairs: Sequence[Pair], old: State, new: State) -> Iterator[Change]:
    """Compares each distinct pair of configs once, however many folders have it."""
    alike: dict[Hashable, tuple[Config, Config, set[Member]]] = {}
    for pair in pairs:
        for before, after, hosts in _loaded(pair):
            if (was := inputs_of(before)) != (now := inputs_of(after)):
                alike.setdefault((was, now), (before, after, set()))[2].update(hosts)
    if not alike:
        return
    configs = [side.htcondor for state in (old, new) for side in state.groups if side.htcondor]
    macros = macros_of([*configs, *(config for each in alike.values() for config in each[:2])])
    running = old.running(CONDOR.name) & new.running(CONDOR.name)
    for before, after, members in alike.values():
        yield from _Comparison(before, after, frozenset(members), running, macros).changes()


def _loaded(pair: Pair) -> Iterator[tuple[Config, Config, Iterable[Member]]]:
    """Once for all hosts, unless a host's name may decide which lines it reads."""
    old, new = pair.old.htcondor, pair.new.htcondor
    if not (old and new):
        return
    setting = [(each.version, each.image.system) for each in (old, new)]
    if pair.old.files == pair.new.files and setting[0] == setting[1]:
        return
    images = old.image, installed_over(old.image, new.image)
    before, after = map(config_of, images)
    if not (before and after):
        return
    for name, hosts in alike_hosts(before, after, pair.hosts):
        was, now = (config_of(image, name) for image in images) if name else (before, after)
        if was and now:
            yield was.named(None), now.named(None), hosts


def needs_of_file(pair: Pair, path: str, is_a_program: bool) -> tuple[Effect, tuple[Need, ...]]:
    """For a file that options name, or a program whose output is included."""
    old, new = pair.old.htcondor, pair.new.htcondor
    effects = [Effect(Action.NOTHING)]
    if not (old and new and CONDOR.name in pair.kept_services):
        return effects[0], ()
    if any(path in gap.subject.split() for each in readings(new) for gap in each.gaps):
        effects.append(
            evolve(UNKNOWN, reason="HTCondor includes its output, which hacfg cannot see")
        )
    for key in new.last:
        value = new.usage.value(key)
        if value and path in value.text.replace(",", " ").split() and new.usage.spec(key):
            effect = effect_of(key, new.version, None, value.text)
            if effect.is_known and effect.action >= Action.RESTART:
                effects.append(effect)
            elif not is_a_program:
                effects.append(Effect(Action.RECONFIGURE))
    effect = combined(effects)
    return effect, tuple(Effects(old, new, set()).needs(effect, pair.hosts))


@frozen(eq=False)
class _Comparison:
    """Hosts that go from one config to another. Neither config is of one host."""

    old: Config
    new: Config
    hosts: Hosts
    running: Hosts  # all that have the service before and after
    macros: Set[str]

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self.old, self.new, self.macros)

    @cached_property
    def _secrets(self) -> KnownSecrets:
        return known_secrets((*readings(self.old), *readings(self.new)))

    def changes(self) -> Iterator[Change]:
        found = [(each, self._effects.of(each)) for each in differences(self.old, self.new)]
        for each, effect in (*found, *self._macros_for_the_unread(found)):
            if effect and (hosts := self._hosts_with(each)):
                yield self._option(each, effect, hosts)
        yield from self._unread({each.option.upper() for each, _ in found})
        yield from self._of_the_release()

    def _hosts_with(self, found: Difference) -> Hosts:
        if not found.follows_host:
            return self.hosts

        def differs(host: Member) -> bool:
            name = full_name(host, self.new)
            old, new = (each.named(name) for each in (self.old, self.new))
            return bool(difference(old, new, found.option, found.reader))

        return frozenset(filter(differs, self.hosts))

    def _option(self, found: Difference, effect: Effect, hosts: Hosts) -> Change:
        before, after = (self._shown(found, each) for each in (found.old, found.new))
        change = self._change(Kind.OPTION, found.name, before, after, effect, hosts)
        if found.is_conditional:
            reason = "; ".join(filter(None, (_UNDECIDED, effect.reason)))
            change = evolve(change, is_certain=False, reason=reason)
        if is_unrecorded(f"{before} {after}"):
            change = evolve(change, reason="; ".join(filter(None, (change.reason, LEGEND))))
        return change

    def _shown(self, found: Difference, value: Found | None) -> str | None:
        """With what it depends on, where its text alone would not show the difference."""
        if not value:
            return None
        before, after = found.texts
        details = value.details if value.is_conditional or before == after else ()
        own = f"{found.option.upper()} = "
        parts = details if details and details[0].startswith(own) else (value.text, *details)
        text = "; ".join(part.removeprefix(own) for part in parts)
        return self._secrets.hide_in_value(found.option, text)

    def _change(
        self, kind: Kind, name: str, old: str | None, new: str | None, effect: Effect, hosts: Hosts
    ) -> Change:
        needs = tuple(self._effects.needs(effect, hosts & self.running))
        # The catalog's reason for a restart says nothing on hosts without that daemon.
        is_moot = effect.is_known and effect.action >= Action.RESTART and len(needs) == 1
        reason = "" if is_moot else effect.reason
        return Change(kind, name, old, new, hosts, FILE, "", needs, effect.is_known, reason)

    def _macros_for_the_unread(
        self, found: Sequence[tuple[Difference, Effect | None]]
    ) -> Iterator[tuple[Difference, Effect]]:
        """A macro that shows in no option may be meant for what is out of sight."""
        if not any(each.gaps for each in readings(self.new)):
            return
        shown = {
            name
            for each, effect in found
            for config in (self.old, self.new)
            if effect
            for name in Dependence(config, each.reader.prefixes).macros_behind(each.option)
        }
        unknown = evolve(UNKNOWN, reason="what hacfg cannot see of the config may use it")
        yield from ((it, unknown) for it, effect in found if it.option.upper() not in shown)

    def _unread(self, changed: Set[str]) -> Iterator[Change]:
        old, new = gaps.unread_in(self.old), gaps.unread_in(self.new)

        def change(unread: gaps.Unread, effect: Effect, more: str = "") -> Change:
            text = self._secrets.hide_in_value(UNREAD, unread.text)
            reason = self._secrets.starred_in(unread.reason)
            before, after = (text if unread.text in side else None for side in (old, new))
            effect = evolve(effect, is_known=False, reason=masked(reason + more))
            return self._change(Kind.LINE, UNREAD, before, after, effect, self.hosts)

        for text, unread in {**old, **new}.items():
            if text not in old or text not in new:
                yield change(unread, UNKNOWN)
            elif names := sorted(
                n for n in old[text].later ^ new[text].later if undotted(n) not in changed
            ):
                effect = combined(effect_of(name, self.new.version, None, "") for name in names)
                yield change(unread, effect, f"; {set_after_it(names)}")
        for unread in gaps.reordered(old, new):
            yield change(unread, UNKNOWN, "; it is read in another order")

    def _of_the_release(self) -> Iterator[Change]:
        """The upgrade itself is the change that has the needs."""
        if not (hosts := self.hosts & self.running):
            return
        for found in (upgrade.changed_defaults, upgrade.changed_behaviours):
            yield from (Change(Kind.DEFAULT, *it, hosts, FILE) for it in found(self.old, self.new))
