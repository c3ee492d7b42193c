"""The processes of an HTCondor host, and the settings that each has read."""

import re
from collections.abc import Iterator

from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed

_ASKED = ("MASTER", "COLLECTOR", "NEGOTIATOR", "SCHEDD", "STARTD")
_OF_THE_PROCESS = ("PID", "PPID")
_ASSIGNMENT = re.compile(r"(?m)^([\w.]+) = ?(.*)$")


def master_ad(host: DrillHost, limit: int = 60) -> dict[str, str]:
    """Each daemon's state, and its `_PID` and `_ADDR`."""
    found = _ASSIGNMENT.findall(host.run("condor_who", "-quick", limit=limit))
    return {name.upper(): value.strip('"') for name, value in found}


def settings(host: DrillHost, *flags: str, pattern: str = ".") -> dict[str, str]:
    """With their macros unexpanded, since some of those give a new value each time."""
    found = _ASSIGNMENT.findall(host.run("condor_config_val", *flags, "-dump", pattern))
    return {name.upper(): value for name, value in found if name not in _OF_THE_PROCESS}


def check_in_effect(host: DrillHost, before: dict[str, str]) -> set[str]:
    """Returns the names that have changed in its files. No value is shown, as one may be secret."""
    after = settings(host)
    changed = {name for name in {**before, **after} if before.get(name) != after.get(name)}
    # A daemon is asked once for each name that matches. A leading ^ would mean a metaknob.
    only = f"(^({'|'.join(map(re.escape, sorted(changed)))})$)"
    for daemon, address in _daemons(host) if changed else ():
        wanted = settings(host, "-subsystem", daemon, pattern=only)
        found = settings(host, "-address", address, pattern=only)
        # Asked for a name, a daemon gives that of its own line, such as SCHEDD.NAME.
        read = (name for name in changed if f"{daemon}.{name}" not in after)
        for name in sorted(each for each in read if wanted.get(each) != found.get(each)):
            raise Failed(f"the {daemon.lower()} on {host.name} does not have the new {name}")
    return changed


def _daemons(host: DrillHost) -> Iterator[tuple[str, str]]:
    ad = master_ad(host)
    if "MASTER_ADDR" not in ad:
        raise Failed(f"the master on {host.name} does not answer")
    running = (daemon for daemon in _ASKED if ad.get(f"{daemon}_PID", "0") != "0")
    return ((daemon, ad.get(f"{daemon}_ADDR", "")) for daemon in running)
