"""What another release of HTCondor changes by itself, for the daemons that some hosts run."""

import re
from collections.abc import Iterator, Set
from functools import partial

from attrs import frozen

from hacfg.htcondor import defaults
from hacfg.htcondor.config import Config
from hacfg.htcondor.names import BUILT_IN, CATALOG
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.htcondor.usage import undotted
from hacfg.native.effect import effect_in
from hacfg.plan.compare.htcondor.configs import Reader
from hacfg.plan.compare.htcondor.values import Difference, difference

# Who reads an option whose name does not start with a daemon's, or starts with a child's.
_READERS = {
    "STARTD": r"(?:STARTER|CGROUP|DOCKER|SINGULARITY|LVM|SLOTS?|MODIFY_REQUEST)(?:_.*)?"
    r"|SYSTEM_STARTD_.*|USE_PID_NAMESPACES|DISABLE_SWAP_FOR_JOB",
    "SCHEDD": r"(?:SHADOW|DAGMAN|SUBMIT|MAX_SHADOW|HISTORY_HELPER|CURB)_.*|SYSTEM_\w+_JOB_ATTRS"
    r"|SYSTEM_VALID_SPOOL_FILES|ENABLE_USERLOG_\w+|ALLOW_TRANSFER_REMAP_TO_MKDIR",
}


@frozen
class Behaviour:
    """From upstream's notes on upgrading."""

    since: str
    daemon: str
    subject: str
    old: str
    new: str
    unless_set: str = ""  # a pattern of the options that settle it


_BEHAVIOURS = (
    Behaviour(
        "10.4",
        "SCHEDD",
        "DAGMan's environment",
        "all of the user's",
        "a few variables",
        "DAGMAN_MANAGER_JOB_APPEND_GETENV",
    ),
    Behaviour(
        "10.6", "STARTD", "a job's executable", "renamed to condor_exec.exe", "keeps its name"
    ),
    Behaviour(
        "23.0",
        "STARTD",
        "slots",
        "one for each CPU",
        "one, partitionable",
        r"NUM_SLOTS(?:_TYPE_\d+)?",
    ),
    Behaviour(
        "23.5",
        "STARTD",
        "the GPUs that a job sees",
        "all",
        "only its own",
        "STARTER_HIDE_GPU_DEVICES",
    ),
    Behaviour("23.9", "SCHEDD", "a unit in an expression, as in 4G", "read", "refused"),
    Behaviour("24.4", "STARTD", "the owner of EXECUTE", "any", "must be HTCondor's account"),
    Behaviour(
        "25.0",
        "SCHEDD",
        "the Python modules htcondor and classad",
        "shipped",
        "only htcondor2 and classad2",
    ),
)


def changed_behaviours(old: Config, new: Config) -> Iterator[tuple[str, str, str]]:
    """Each one's subject, and how it is before and after."""
    kinds, given = _kinds(new), _given(new)
    for each in _BEHAVIOURS:
        had, has = (config.version.at_least(each.since) for config in (old, new))
        is_settled = any(re.fullmatch(each.unless_set, key) for key in given)
        if had != has and each.daemon in kinds and not is_settled:
            yield (each.subject, each.old, each.new) if has else (each.subject, each.new, each.old)


def changed_defaults(old: Config, new: Config) -> Iterator[tuple[str, str | None, str | None]]:
    """Of the options that both releases have and the site leaves alone, or the package sets."""
    if old.version == new.version:
        return
    given, kinds = _given(old) | _given(new), _kinds(new)
    packaged = {it.key for config in (old, new) for it in config.in_effect if it.metaknob}
    default = partial(defaults.default, windows=new.on_windows)
    built_in = {n for n in defaults.names() if default(n, old.version) != default(n, new.version)}
    for key in sorted(built_in | packaged):
        spec = BUILT_IN.find(key)
        # With no `takes`, no daemon is known to read it.
        if undotted(key) in given or not (spec and spec.takes):
            continue
        readers = _readers(key) or set(effect_in(spec.takes, new.version).daemons)
        is_read = not readers or not kinds.isdisjoint(readers)
        if is_read and spec.known_to(old.version) and spec.known_to(new.version):
            prefix = key.partition(".")[0] if "." in key else ""
            found = difference(old, new, undotted(key), Reader(prefix, prefix or None))
            if found and (found.old or (found.new and found.new.meaning is not False)):
                yield found.name, *_shown(found)


def _shown(found: Difference) -> tuple[str | None, str | None]:
    before, after = found.texts
    if not (before and after):
        return before, "(an expression)" if after and is_unrecorded(after) else after
    if is_unrecorded(before) or is_unrecorded(after):
        return "(an expression)", "(another)"
    return before, after


def _given(config: Config) -> Set[str]:
    return {line.key for line in config.in_effect if line.given}


def _kinds(config: Config) -> set[str]:
    return {daemon.kind or name for name, daemon in config.master.daemons.items()}


def _readers(key: str) -> set[str]:
    """Empty if the name does not tell."""
    for daemon, pattern in _READERS.items():
        if re.fullmatch(pattern, key.replace(".", "_")):
            return {daemon}
    return {name for name in CATALOG.table("SUBSYS") if key.startswith((f"{name}_", f"{name}."))}
