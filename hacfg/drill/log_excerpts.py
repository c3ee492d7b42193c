"""Picks, from the daemons' logs, the few lines that bear on a failed step."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from attrs import frozen

from hacfg.diagnostics.secrecy import masked
from hacfg.drill.hosts.machine import Machine

MUNGE_LOGS = "/var/log/munge/*.log"
_LINES_PER_FILE, _LINES_IN_ALL, _LONGEST_LINE = 3, 18, 400
_ERROR = re.compile(r"ERROR|error:|fatal|DENIED|(?i:\bfailed\b|failure|refused|Killing)")
_VARIABLE_PARTS = re.compile(r"[0-9]+|FS_\w+")
# What every host of a drill logs, whatever the site.
_NOISE = re.compile(
    "|".join(
        (
            r"specified more than once|while in standby mode",  # caused by the drill
            r"(?i:cgroup|pmix)|MailProg|/mail\b|sendmail|utmp|plugstack",  # what the root lacks
            r"JavaDetect|/java\b|shared_port_ad|pam_slurm_adopt|DockerAPI|ioctl|RLIMIT|rlimit|oom_score",
            r"ToE tag|Replication has no table",  # harmless, in 23.9
            r"state file|state save file|may be lost",  # a first start
            r"Network is unreachable|not responding",  # the hosts that are not booted
            r"High latency for 1000 calls to gettimeofday",  # the hosts share one machine's CPUs
            r"Database settings not recommended|gathered, but not stored",
            r"Daemon Log is logging|\b0 failed",
        )
    )
)


@frozen
class LogLine:
    host: str
    file: str
    text: str


def error_lines(logs: Iterable[tuple[Machine, str]]) -> list[LogLine]:
    """`logs` has hosts, each with a unit or a pattern of files, the most relevant first."""
    seen: set[str] = set()
    found: list[LogLine] = []
    for machine, pattern in logs:
        for file, text in _tails(machine, pattern) if machine.pid else ():
            lines = (line for line in text.splitlines() if _ERROR.search(line))
            # Lines that differ only in their numbers are shown once, whichever host has them.
            kinds = {_VARIABLE_PARTS.sub("", s): s for s in lines if not _NOISE.search(s)}
            fresh = [kind for kind in kinds if kind not in seen][-_LINES_PER_FILE:]
            seen.update(fresh)
            found += [
                LogLine(machine.name, file, masked(kinds[kind])[:_LONGEST_LINE]) for kind in fresh
            ]
    return found


def recent(moment: datetime, lines: Sequence[LogLine]) -> list[LogLine]:
    """Drops the errors of earlier phases, which passed, unless there are no others."""

    def is_recent(line: LogLine) -> bool:
        stamp = re.match(r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d", line.text)  # HTCondor's, in UTC
        return not stamp or stamp[0] >= f"{moment:%m/%d/%y %H:%M:%S}"

    return [*filter(is_recent, lines)][:_LINES_IN_ALL] or [*lines][:_LINES_IN_ALL]


def _tails(machine: Machine, pattern: str) -> Iterator[tuple[str, str]]:
    if pattern.endswith(".service"):
        yield pattern, machine.journal(pattern.removesuffix(".service"))
        return
    folder, _, name = pattern.rpartition("/")
    files = machine.attempt("find", f"{folder}/", "-maxdepth", "1", "-name", name, "-type", "f")
    for file in sorted(files.output.splitlines()):
        yield file, machine.attempt("tail", "--lines=400", file).output
