"""What another release of Slurm changes by itself, for this site."""

from collections.abc import Iterator

from attrs import evolve

from hacfg.native.catalog import Spec
from hacfg.native.effect import Action, clauses
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.pair import Difference
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation
from hacfg.plan.compare.slurm.options import Options
from hacfg.slurm import leniency, upgrades
from hacfg.slurm.services import FILES, SERVICES, TABLES
from hacfg.slurm.tables import CATALOG


def changes(comparison: Comparison, file: str) -> Iterator[Change]:
    is_read = any(comparison.still_running(each, comparison.hosts) for each in FILES[file].readers)
    if comparison.old_version.series != comparison.version.series and is_read:
        yield from _defaults(comparison, file)
        yield from _ignored(comparison, file)
        yield from _behaviours(comparison, file)


def _defaults(comparison: Comparison, file: str) -> Iterator[Change]:
    """Of the options that both releases have, and neither side sets."""
    versions = comparison.old_version, comparison.version
    old, new = (Options.of_file(comparison.after, file, version) for version in versions)
    has_controller = bool(comparison.still_running("slurmctld", comparison.hosts))
    for name, spec in CATALOG.table(TABLES[file]).items():
        is_unset = name not in new.given and not comparison.before.get(name, file)
        before, after = old.by_default(name), new.by_default(name)
        if not (is_unset and before and after and all(map(spec.known_to, versions))):
            continue
        if before != after and (has_controller or not _is_the_controllers(spec)):
            difference = Difference(name, before.text, after.text)
            change = comparison.option(
                OptionLocation(file, new.table), difference, comparison.hosts
            )
            # The upgrade restarts the daemons anyway.
            needs = change.needs if change.action is Action.DRAIN else ()
            yield evolve(change, kind=Kind.DEFAULT, needs=needs, is_certain=True)


def _is_the_controllers(spec: Spec) -> bool:
    """An option for which slurmctld ever had to restart goes by that daemon's release."""
    return any("slurmctld" in effect.daemons for _, effect in clauses(spec.takes or "nothing"))


def _ignored(comparison: Comparison, file: str) -> Iterator[Change]:
    """The options and flags that the site sets, and only one of the releases reads."""
    found = comparison.after.by_name.get(file)
    for table, value in found.values() if found else ():
        spec = CATALOG.table(table).get(value.name)
        named = {value.name: spec}
        if spec and spec.type == "flags":
            named |= {f"{value.name}={it}": leniency.choice(spec, it) for it in value.flags}
        for name, since in ((n, it.ignored) for n, it in named.items() if it and it.ignored):
            versions = comparison.old_version, comparison.version
            old, new = ("ignored" if each.at_least(since) else "read" for each in versions)
            if old != new:
                yield Change(Kind.DEFAULT, name, old, new, comparison.hosts, file)


def _behaviours(comparison: Comparison, file: str) -> Iterator[Change]:
    for each in upgrades.between(comparison.old_version, comparison.version):
        hosts = comparison.still_running(each.daemon, comparison.hosts)
        if SERVICES[each.daemon].file == file and hosts and each.concerns(comparison.after):
            is_upgrade = comparison.version.at_least(each.since)
            old, new = (each.old, each.new) if is_upgrade else (each.new, each.old)
            yield Change(Kind.DEFAULT, each.subject, old, new, hosts, file)
