"""What munged takes for granted."""

from collections.abc import Iterator
from posixpath import dirname

from hacfg.model.munge import BACKLOG_SINCE, PACKAGED_KEY, PACKAGED_SOCKET
from hacfg.model.topology import Facts
from hacfg.output.preflight.check import WARN, Check, Group
from hacfg.output.preflight.subject import Subject

_PLACES = {
    "key": ("key-file", PACKAGED_KEY),
    "log": ("log-file", "/var/log/munge/munged.log"),
    "seed": ("seed-file", "/var/lib/munge/munged.seed"),
    "socket": ("socket", PACKAGED_SOCKET),
}


def of_folder(subject: Subject) -> Iterator[Check]:
    if not (subject.munge and subject.runs("munge")):
        return
    for use, (name, default) in _PLACES.items():
        flag = subject.munge.get(name)
        path = (flag and flag.argument) or default
        yield Group.FILES("munge_folder", use, dirname(path))
        if use == "log":
            yield Group.FILES("munge_log", path)


def of_host(subject: Subject, facts: Facts) -> Iterator[Check]:
    if subject.munge and subject.runs("munge"):
        wanted = facts.munge if facts.os or facts.munge_version else ""
        oldest = [BACKLOG_SINCE] if subject.munge.get("listen-backlog") else []
        yield Group.SOFTWARE("version", WARN, "munged", wanted, *oldest)
