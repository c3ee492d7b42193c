"""Starts a service without systemd, as its packaged unit and its drop-ins say."""

import re
import shlex
from collections.abc import Mapping

from hacfg.drill.errors import Failed
from hacfg.drill.hosts.machine import Machine, as_account


def unit_path(service: str) -> str:
    return f"/lib/systemd/system/{service}.service"


def _contents(machine: Machine, *patterns: str) -> str:
    script = "for file in $*; do [ ! -f $file ] || { cat $file; echo; }; done"
    return machine.run("sh", "-c", script, "sh", *patterns)


def _assignments(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))


def make_volatile_folders(machine: Machine) -> None:
    """The `d` lines of tmpfiles.d. Of two for one path, that of the file named first counts."""
    listed = machine.attempt("find", "/etc/tmpfiles.d", "/usr/lib/tmpfiles.d", "-name", "*.conf")
    paths = sorted(listed.output.split(), key=lambda path: path.rpartition("/")[2])
    lines = re.findall(r"^d +(/\S+) +(\d+) +(\S+)", _contents(machine, *paths), re.MULTILINE)
    folders = {path: (mode, owner) for path, mode, owner in reversed(lines)}
    for path, (mode, owner) in sorted(folders.items()):
        if path.startswith(("/run/", "/var/run/", "/var/lock/")):
            account = "root" if owner == "-" else owner
            machine.attempt("install", "-d", "-m", mode, "-o", account, path)


def start(
    machine: Machine,
    service: str,
    *,
    environment_file: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """`environment_file` replaces the unit's, for a host whose site does not run Debian."""
    packaged, own = unit_path(service), f"/etc/systemd/system/{service}"
    unit = _assignments(_contents(machine, packaged, f"{own}.service", f"{own}.service.d/*.conf"))
    needed = unit.get("ConditionPathExists")
    if needed and not machine.attempt("test", "-e", needed):
        raise Failed(f"systemd would not start {service} on {machine.name}: {needed} is missing")
    user, group = unit.get("User", "root"), unit.get("Group", "")
    variables = [f"{name}={value}" for name, value in (environment or {}).items()]
    if folder := unit.get("RuntimeDirectory"):
        machine.run("install", "-d", "-o", user, f"/run/{folder}")
        variables.append(f"RUNTIME_DIRECTORY=/run/{folder}")
    options = machine.read(environment_file or unit.get("EnvironmentFile", "").lstrip("-"))
    for name, value in _assignments(options).items():
        variables.append(f"{name}={' '.join(shlex.split(value, comments=True))}")
    # --systemd would notify systemd. -D also keeps Slurm's daemons in the foreground.
    line = unit["ExecStart"].replace("--systemd", "-D")
    command = ["env", *variables, *as_account(user, group), "sh", "-fc", f"exec {line}"]
    if unit.get("Type") == "forking":
        machine.run(*command)
    else:
        machine.spawn(service, *command)
