"""The files, devices and variables that a drill adds. The generated files stay as they are.

Slurm's part depends on the site's files, and a rollout replaces those. So a host keeps a version of
it for each tree, and `FOLDER` is a link to the one that fits the files that are installed now. The
link is set before each start or reconfigure of a daemon, and after each command that comes by ssh.
"""

from collections.abc import Iterator, Mapping

from attrs import Factory, frozen

from hacfg.drill.hosts.machine import Machine
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.services import CGROUP_CONF, FILES, GRES_CONF, SERVICES, SLURM_CONF, SLURMDBD_CONF

FOLDER = "/etc/slurm-drill"
GENERATED = "generated.conf"  # a controller serves only includes that have no folder in their name
CGROUP_READERS = FILES[CGROUP_CONF].readers  # only these daemons need more than the copies
DECIDING_FILES = [f"{SLURM_DIR}/{name}" for name in (SLURM_CONF, GRES_CONF, SLURMDBD_CONF)]

_VERSIONS = "/var/lib/slurm-drill"
_FOLLOW, _SSH = "/usr/local/sbin/drill-follow", "/usr/local/sbin/drill-ssh"
_SCRIPTS = {
    # Files that no tree has, as after an edit by hand, get the latest version.
    _FOLLOW: f"""\
#!/bin/sh
cd {_VERSIONS} && mkdir -p none
version=$(cat {" ".join(DECIDING_FILES)} 2>/dev/null | sha256sum) && version=${{version%% *}}
if [ -d "$version" ]; then :
elif [ -e {SLURM_DIR}/{SLURM_CONF} ]; then version=latest
else version=none; fi
cd "$version" && ln -sfn "$PWD" {FOLDER}
ln -s {SLURM_DIR}/{SLURM_CONF} {GENERATED} 2>/dev/null
ln -s {SLURM_DIR}/slurm.jwks . 2>/dev/null # a rotation makes it, and reloads in the same command
ln -s {SLURM_DIR}/* . 2>/dev/null # those that the version does not replace
exit 0
""",
    _SSH: f"""\
#!/bin/sh
[ -n "$SSH_ORIGINAL_COMMAND" ] || exec "$SHELL" -l
"$SHELL" -c "$SSH_ORIGINAL_COMMAND"
status=$?
sudo -n {_FOLLOW} </dev/null >/dev/null 2>&1
exit $status
""",
    **{
        f"/usr/local/bin/{program}": f"""\
#!/bin/sh
case $* in *reconf* | *reload*) {_FOLLOW} >/dev/null 2>&1 ;; esac
exec /usr/bin/{program} "$@"
"""
        for program in ("scontrol", "systemctl")
    },
}


@frozen
class Copy:
    """A generated file, without the options that the root's daemons would refuse."""

    text: str
    owner: str
    mode: int
    without: tuple[str, ...]


@frozen(kw_only=True)
class Overlay:
    version: str = ""  # the SHA-256 of the host's `DECIDING_FILES`; empty without Slurm
    files: Mapping[str, str] = Factory(dict)
    copies: Mapping[str, Copy] = Factory(dict)
    devices: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    environment: Mapping[str, str] = Factory(dict)  # of the `CGROUP_READERS`
    for_commands: Mapping[str, str] = Factory(dict)  # and for the other daemons

    def install(self, machine: Machine) -> None:
        """Adds to the overlays that the host has, and leaves the choice to its files."""
        folder = f"{_VERSIONS}/{self.version}"
        files = {path.replace(FOLDER, folder): text for path, text in self.files.items()}
        if self.version:
            variables = {"daemons": self.environment, "commands": self.for_commands}
            for name in filter(variables.get, variables):
                files[f"{folder}/{name}.env"] = "".join(_assignments(variables[name], "\n"))
            files |= _HOOKS
        machine.write_all({path: text.encode() for path, text in files.items()})
        for path, copy in self.copies.items():
            machine.write(path.replace(FOLDER, folder), copy.text.encode(), copy.owner, copy.mode)
        if self.version:
            script = f'mkdir -p "$0"; ln -sfn "$0" {_VERSIONS}/latest; chmod +x "$@"; {_FOLLOW}'
            machine.run("sh", "-ec", script, folder, *_SCRIPTS)
        if self.folders:
            machine.run("mkdir", "-p", "--", *self.folders)
        machine.export(self.for_commands)

    def make_devices(self, machine: Machine) -> None:
        """Called at each boot, since /dev is a tmpfs."""
        for device in self.devices:  # each is a /dev/null, and never the machine's real GPU
            script = 'mkdir -p "${1%/*}"; [ -e "$1" ] || mknod -m 666 "$1" c 1 3'
            machine.run("sh", "-ec", script, "sh", device)

    def described(self) -> Iterator[str]:
        for path, text in self.files.items():
            yield f"{path}: {'; '.join(text.splitlines())}"
        for path, copy in self.copies.items():
            yield f"{path}: a copy without {', '.join(copy.without)}, which the root cannot have"
        yield from _assignments(self.for_commands, " for commands")
        yield from _assignments(self.environment, " for the daemons")
        if self.devices:
            yield f"fake devices: {', '.join(self.devices)}"
        if self.folders:
            yield f"empty folders in place of disks: {', '.join(self.folders)}"


def follow_installed_files(machine: Machine) -> None:
    machine.run("sh", "-c", f"[ ! -e {_FOLLOW} ] || {_FOLLOW}")


def drop_in(service: str, name: str) -> str:
    """Beside the packaged unit, since /etc/systemd is the site's."""
    return f"/usr/lib/systemd/system/{service}.service.d/drill-{name}.conf"


def _assignments(variables: Mapping[str, str], ending: str) -> Iterator[str]:
    return (f"{name}={value}{ending}" for name, value in variables.items())


def _unit_hook(service: str) -> str:
    kinds = ("commands", "daemons") if service in CGROUP_READERS else ("commands",)
    files = "".join(f"EnvironmentFile=-{FOLDER}/{kind}.env\n" for kind in kinds)
    return f"[Service]\nExecStartPre=+{_FOLLOW}\n{files}"


_HOOKS = {
    **_SCRIPTS,
    **{drop_in(service, "overlay"): _unit_hook(service) for service in SERVICES},
    "/etc/ssh/sshd_config.d/overlay.conf": f"ForceCommand {_SSH}\n",
}
