"""Facts of the site and its hosts that follow from HTCondor's options."""

import re
from collections.abc import Sequence

from hacfg.deployment.htcondor.peers import elections, locks
from hacfg.importer import literals
from hacfg.importer.document import Item, Setting
from hacfg.importer.draft import Draft, Duty
from hacfg.importer.htcondor.config_groups import DOTTED, HostConfigGroup
from hacfg.importer.htcondor.hosts import usual_value
from hacfg.model.failover import DEFAULT_FAILOVER, Timers, election_time
from hacfg.model.units import format_duration


def add_facts(groups: Sequence[HostConfigGroup], draft: Draft) -> None:
    domain = draft.fields.get("domain", "").strip('"')
    draft.name = draft.name or (domain.partition(".")[0] if "." in domain else "pool")
    admins = {each.given("CONDOR_ADMIN") for each in groups} - {""}
    if len(admins) == 1 and re.fullmatch(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", admin := admins.pop()):
        draft.fields.setdefault("admin", literals.string(admin))
    _add_systems(groups, draft)
    for group in groups:
        _add_hardware(group, draft)
        own = group.given("DEFAULT_DOMAIN_NAME")
        if own != domain and group.is_generated and DOTTED.fullmatch(own):
            group.set_fact("domain", literals.string(own))
    _add_failover([each for each in groups if each.is_generated], draft)
    _allow_for_slow_failover([each for each in groups if not each.is_generated], draft)


def _add_systems(groups: Sequence[HostConfigGroup], draft: Draft) -> None:
    windows = [each for each in groups if each.is_for_windows]
    if windows and sum(len(each.hosts) for each in windows) == len(draft.hosts):
        draft.likely_os = "windows"
        return
    for group in windows:
        group.set_fact("os", "windows")
    if any(each.given("SPOOL") == "/var/spool/condor" for each in groups):
        draft.likely_os = "debian12" if draft.likely_os.startswith("el") else draft.likely_os


def _add_hardware(group: HostConfigGroup, draft: Draft) -> None:
    """From NUM_CPUS and MEMORY. Slurm's nodes get theirs from slurm.conf."""
    texts = {each.key: each.text for each in group.modernised.statements}
    given = (group.given(name) for name in ("NUM_CPUS", "MEMORY"))
    cpus, memory = (int(text) if re.fullmatch("[0-9]{1,12}", text) else 0 for text in given)
    is_plain = all(texts.get(name, "").isdigit() for name in ("NUM_CPUS", "MEMORY"))
    is_free = not any(Duty.NODE in host.duties for host in group.hosts)
    if cpus and memory and cpus < 2**16 and is_plain and is_free and group.runs("STARTD"):
        size = literals.size(memory * 2**20)
        fields: list[Item] = [Setting("cpus", str(cpus)), Setting("memory", size)]
        group.set_fact("hardware", draft.add_hardware(f"c{cpus}", fields))


def _add_failover(generated: Sequence[HostConfigGroup], draft: Draft) -> None:
    """For a generated tree: the `failover` from which most of its timers follow."""
    found = {
        name: int(text)
        for name in ("MASTER_UPDATE_INTERVAL", "REPLICATION_INTERVAL", "HA_LOCK_HOLD_TIME")
        if re.fullmatch("[0-9]{1,6}", text := usual_value(name, generated))
    }

    def explained(seconds: int) -> int:
        timers = Timers(seconds)
        derived = {
            "MASTER_UPDATE_INTERVAL": timers.ad_update,
            "REPLICATION_INTERVAL": timers.replication,
            "HA_LOCK_HOLD_TIME": timers.lock()[0],
        }
        return sum(derived[name] == value for name, value in found.items())

    budgets = sorted(value * factor for value in found.values() for factor in (2, 4) if value > 5)
    if (best := max([DEFAULT_FAILOVER, *budgets], key=explained)) != DEFAULT_FAILOVER:
        draft.fields.setdefault("failover", format_duration(best))


def _allow_for_slow_failover(groups: Sequence[HostConfigGroup], draft: Draft) -> None:
    """For hand-written files: raises `failover` to the time that their own timeouts allow."""
    times = [DEFAULT_FAILOVER]
    for config in (each.config for each in groups):
        times += (lock.hold + lock.poll for lock in locks(config) if lock.hold and lock.poll)
        timed = (each for each in elections(config.master) if each.candidates[1:])
        times += (election_time(len(each.candidates), each.timeout or 1) for each in timed)
    if max(times) > DEFAULT_FAILOVER and "failover" not in draft.fields:
        longest = draft.fields["failover"] = format_duration(max(times))
        what = f"a failover may take {longest}, as HTCondor's timeouts in the files allow"
        draft.marks["failover"] = draft.assume(what)
