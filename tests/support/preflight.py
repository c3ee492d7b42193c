"""Runs preflight.sh, and reads what it prints."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hacfg.output.preflight.check import GROUPS

SHELLS = {"dash": ["dash"], "bash": ["bash", "--posix"], "busybox": ["busybox", "sh"]}


def only(*groups):
    return ["--skip", ",".join(group for group in GROUPS if group not in groups)]


def checks_of(tree_root, host, *, folder=None):
    """The checks that a tree's script picks for a host, each as its function and arguments.

    The script runs with functions that only print their call, so nothing is checked. A host of a
    dynamic role needs its `folder`. A host that the script refuses, such as one that runs Windows,
    fails an assertion.
    """
    script = (Path(tree_root) / "preflight.sh").read_text(encoding="utf-8")
    definitions, main, rest = script.rpartition('main "$@" <')
    names = (name for functions in GROUPS.values() for name in functions)
    stubs = "".join(f"{name}() {{ printf '%s\\0' {name} \"$@\"; echo; }}\n" for name in names)
    done = subprocess.run(
        ["sh", "-s", "--", *(["--folder", folder] if folder else []), host],
        input=f"{definitions}{stubs}group() {{ :; }}\n{main}{rest}",
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return [shlex.join(line.split("\0")[:-1]) for line in done.stdout.split("\n") if "\0" in line]


def ports_checked(tree_root, host, *, folder=None):
    """The set of port numbers that a tree's script checks on a host."""
    checks = map(shlex.split, checks_of(tree_root, host, folder=folder))
    return {int(words[1]) for words in checks if words[0] == "port"}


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
