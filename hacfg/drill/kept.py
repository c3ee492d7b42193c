"""A cluster that was left running: finding it again, entering it, and taking it down."""

import hashlib
import json
import os
import select
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hacfg.diagnostics import did_you_mean, in_words
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts.machine import enter_command
from hacfg.drill.hosts.namespaces import OuterNamespaces

_RECORDS = Path("/run/hacfg")

Process = tuple[int, str]  # an id may be used again, so it comes with its start time


def _record_path(site: Path) -> Path:
    """Depends only on the path, so that it is found after the site was edited or deleted."""
    return _RECORDS / f"{hashlib.sha256(os.fsencode(site.resolve())).hexdigest()[:16]}.json"


def _identity(pid: int) -> Process:
    try:
        return pid, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    except OSError:
        return pid, ""


def record(site: Path, outer: OuterNamespaces, hosts: Mapping[str, int]) -> None:
    """`hosts` has the id of each one's first process."""
    _RECORDS.mkdir(mode=0o700, exist_ok=True)
    identities = {name: _identity(pid) for name, pid in hosts.items()}
    saved = {"lab": _identity(outer.pid), "keeper": _identity(outer.keeper), "hosts": identities}
    _record_path(site).write_text(json.dumps(saved))


def _lookup(site: Path) -> tuple[list[int], dict[str, int]] | None:
    """The first process of the outer namespaces and their keeper, and each host's."""

    def is_alive(process: Process) -> bool:
        return bool(process[1]) and _identity(process[0]) == tuple(process)

    with suppress(FileNotFoundError, ValueError):
        saved = json.loads(_record_path(site).read_text())
        if is_alive(saved["lab"]):
            hosts = {name: each[0] for name, each in saved["hosts"].items() if is_alive(each)}
            outer = (saved.get(key, (0, "")) for key in ("lab", "keeper"))
            return [each[0] for each in outer if is_alive(each)], hosts
    return None


def is_up(site: Path) -> bool:
    return _lookup(site) is not None


def shell_command(site: Path, host: str) -> list[str]:
    if not (found := _lookup(site)):
        raise DrillSetupError(f"no cluster of {site} is running", "leave one up with --keep")
    _, hosts = found
    if host not in hosts:
        fix = did_you_mean(host, hosts) or f"choose among {in_words(hosts)}"
        raise DrillSetupError(f"no host `{host}` is up in this cluster", fix)
    terminal = os.environ.get("TERM", "dumb")
    return [*enter_command(hosts[host]), f"TERM={terminal}", "bash", "--login"]


def take_down(site: Path) -> bool:
    """Whether there was anything to take down."""
    found = _lookup(site)
    if found:
        processes = [os.pidfd_open(pid) for pid in found[0]]
        signal.pidfd_send_signal(processes[0], signal.SIGKILL)
        for process in processes:
            select.select([process], [], [])
            os.close(process)
    _record_path(site).unlink(missing_ok=True)
    with suppress(OSError):  # another is up
        _RECORDS.rmdir()
    return found is not None
