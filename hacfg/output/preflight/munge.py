"""The checks for munged."""

from collections.abc import Iterator
from posixpath import basename, dirname

from hacfg.deployment.units import unit_started_with
from hacfg.model.munge import BACKLOG_SINCE, PACKAGED_KEY, PACKAGED_SOCKET
from hacfg.model.topology import Facts
from hacfg.munge.services import MUNGE
from hacfg.output.preflight.check import WARN, Check
from hacfg.output.preflight.checked_group import CheckedGroup

# Each file that munged uses, with its flag and its default path.
_FILES = {
    "key": ("key-file", PACKAGED_KEY),
    "log": ("log-file", "/var/log/munge/munged.log"),
    "seed": ("seed-file", "/var/lib/munge/munged.seed"),
    "socket": ("socket", PACKAGED_SOCKET),
}


def of_host(checked: CheckedGroup, facts: Facts) -> Iterator[Check]:
    if not ((config := checked.group.munge) and checked.group.runs(MUNGE.name)):
        return
    wanted = str(facts.munge) if facts.os or facts.munge_version else ""
    oldest = [BACKLOG_SINCE] if config.get("listen-backlog") else []
    yield "version", WARN, "munged", wanted, *oldest
    for path in checked.paths:
        if unit_started_with(path) == MUNGE.name and basename(path) == MUNGE.name:
            yield "munge_options", path, str(facts.munge)
    for use, (name, default) in _FILES.items():
        flag = config.get(name)
        path = (flag and flag.argument) or default
        yield "munge_folder", use, dirname(path)
        if use == "log":
            yield "munge_log", path
