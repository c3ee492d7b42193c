"""Starts condor_master, and prints what refuses to run. It runs on the test host."""

import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

MASTER_LOG = Path("/run/master.log")
REFUSAL = re.compile(
    r"The \S+ \(pid \d+\) (?:exited with status|died).*|: Cannot execute.*"
    r"|ERROR: (?:failed to parse|Create_Process failed).*"
)
# The master looks every 0.1 s for the address of a daemon that others need.
QUIET_POLLS, POLL, PATIENCE = 6, 0.05, 10


def processes():
    """Those started since this one, if all wait for a command."""
    states = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(process.name) > os.getpid():
                states[process.name] = (process / "wchan").read_text()
    return states if all(re.search("select|poll", it) for it in states.values()) else None


def refusal(master):
    quiet, before, deadline = 0, None, time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        time.sleep(POLL)
        now = processes()
        quiet, before = quiet + 1 if now and now == before else 0, now
        if found := REFUSAL.search(MASTER_LOG.read_text(errors="replace")):
            return found[0]
        if master.poll() is not None:
            return f"the master exited with status {master.returncode}"
        if quiet >= QUIET_POLLS:
            break
    return None  # a daemon that never rests, as with an interval of 0, still runs


def last_words():
    """The lines with which daemons give up."""
    for log in [MASTER_LOG, *Path("/var/log/condor").glob("[!.]*")]:
        lines = log.read_text(errors="replace").splitlines()
        fatal = [line for line in lines if 'ERROR "' in line][:1]
        has_ended = log.name.startswith("dprintf_failure") or "EXITING" in "".join(lines[-1:])
        yield from fatal or (lines[-3:] if has_ended or len(lines) < 6 else [])


def main():
    with MASTER_LOG.open("w") as log:
        master = subprocess.Popen(
            ["condor_master", "-f", "-t"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    if reason := refusal(master):
        print(reason, *last_words(), sep="\n")


main()
