"""Reads what preflight.sh prints."""

import re
from dataclasses import dataclass

from hacfg.output.preflight.check import Group

SHELLS = {"dash": ["dash"], "bash": ["bash", "--posix"], "busybox": ["busybox", "sh"]}


def only(*groups):
    return ["--skip", ",".join(group.value for group in Group if group.value not in groups)]


@dataclass
class Outcome:
    status: int
    output: str
    errors: str

    def __post_init__(self):
        """Whatever it finds, a run is quiet on stderr, offers fixes, and counts right."""
        failed, warned = len(self.lines("FAIL")), len(self.lines("warning"))
        assert (self.status, self.errors) == (min(failed, 1), ""), self.output
        assert len(re.findall(r"(?m)^ +fix: \S", self.output)) == failed + warned
        counts = f"{failed} failed, {warned} warned, {len(self.lines('skipped'))} skipped"
        assert self.output.endswith(f": {counts}, {len(self.lines('ok'))} ok\n")

    def lines(self, status):
        return re.findall(rf"(?m)^{status} +\w+ +(.*)", self.output)

    @property
    def remarks(self):
        """All but what passed, and what was left out on request."""
        statuses = ("FAIL", "warning", "skipped")
        found = (f"{status} {line}" for status in statuses for line in self.lines(status))
        return [line for line in found if not line.endswith("--skip")]
