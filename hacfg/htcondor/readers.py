"""Which of HTCondor's programs read an option, and whether a host runs one of them."""

import re
from functools import cache, lru_cache
from pathlib import Path

from hacfg.htcondor.config import Config
from hacfg.htcondor.families import composed_readers, family_listed_by, family_of_member, unprefixed
from hacfg.htcondor.name_patterns import alternatives, name_in
from hacfg.htcondor.names import BUILT_IN, CATALOG
from hacfg.htcondor.usage import plain

# Each program that the tables tell apart, and the daemon on whose host it runs.
HOST_DAEMON = {
    **{name: name for name in ("COLLECTOR", "NEGOTIATOR", "DEFRAG", "ROOSTER", "JOB_ROUTER")},
    **{name: name for name in ("GANGLIAD", "METRICD")},
    **dict.fromkeys(("SCHEDD", "SHADOW", "GRIDMANAGER", "SUBMIT"), "SCHEDD"),
    **dict.fromkeys(("STARTD", "STARTER"), "STARTD"),
}


@cache
def _fixed() -> dict[str, str]:
    text = Path(__file__).with_name("readers.toml").read_text(encoding="utf-8")
    return dict(re.findall(r'(?m)^(\w+) = "(.*)"$', text))


@lru_cache(maxsize=4096)
def readers_of(name: str) -> tuple[str, ...]:
    """For an upper-case name with no prefix. Empty if any program may read it."""
    if family := family_listed_by(name) or family_of_member(name):
        return tuple(family.reader.split())
    if name in _fixed():
        # The schedd has a starter of its own for these jobs.
        return (*_fixed()[name].split(), *(["SCHEDD"] if "LOCAL_UNIV" in name else []))
    for patterns, reader in composed_readers().items():
        for pattern in alternatives(patterns):
            is_other = pattern.startswith("<") and name in CATALOG.table("options")
            if name_in(name, pattern) is not None and not is_other and BUILT_IN.find(name):
                return tuple(reader.split())
    return ()


def readers_of_line(key: str) -> tuple[str, ...]:
    """A daemon's or a slot's prefix says who is meant to read it."""
    if unprefixed(key) != key:
        prefix = key.partition(".")[0]
        return (prefix,) if prefix in HOST_DAEMON else ()
    return readers_of(key) or (("STARTD",) if key.startswith("SLOT") and plain(key) != key else ())


def runs_any(config: Config, programs: tuple[str, ...]) -> bool | None:
    """None if that is not known, as for files that name no daemon, which may be meant for any."""
    host = config.master
    if not programs or any(host.running(HOST_DAEMON[each]) for each in programs):
        return True
    has_only_tools = set(config.daemons) <= {"MASTER", "SHARED_PORT"}
    if has_only_tools and config.image.services is not None:
        return "SUBMIT" in programs

    return False if host.lists_all and not has_only_tools else None
