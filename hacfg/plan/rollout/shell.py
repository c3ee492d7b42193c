"""Commands for an admin's shell. Whatever comes from a site is quoted."""

import re
from collections.abc import Iterable, Iterator
from shlex import quote

from attrs import frozen

from hacfg.model.hostlist import compact
from hacfg.model.hostset import Member, name_of
from hacfg.model.systems import Family
from hacfg.plan.state import State

_UPGRADE = {
    Family.DEBIAN: "apt-get update && apt-get install --yes --only-upgrade {}",
    Family.EL: "dnf upgrade --assumeyes {}",
    Family.SUSE: "zypper --non-interactive update {}",
}
_ON_WINDOWS = {
    "systemctl start condor": "net start condor",
    "systemctl stop condor": "net stop condor",
    "systemctl restart condor": "net stop condor && net start condor",
    "systemctl enable --now condor": "sc config condor start= auto && net start condor",
    "systemctl disable --now condor": "net stop condor && sc config condor start= disabled",
}


def folded(hosts: Iterable[Member]) -> str:
    return compact(host for host in hosts if isinstance(host, str))


def in_words(hosts: Iterable[Member]) -> str:
    hosts = list(hosts)
    roles = sorted(f"every {host.role}" for host in hosts if not isinstance(host, str))
    return ", ".join(filter(None, [folded(hosts), *roles]))


@frozen
class Shell:
    old: State
    new: State

    def _family(self, host: Member) -> Family:
        side = self.new.hosts.get(host) or self.old.hosts.get(host)
        system = side.group.image.system if side else None
        return system.family if system else Family.DEBIAN

    def on_windows(self, hosts: Iterable[Member]) -> set[Member]:
        return {host for host in hosts if self._family(host) is Family.WINDOWS}

    def on(self, hosts: Iterable[Member], command: str) -> Iterator[str]:
        """Hosts that have no name, or no ssh, get a comment."""
        hosts = set(hosts)
        windows = self.on_windows(hosts)
        by_hand = {host for host in hosts - windows if not isinstance(host, str)}
        remote = _for_ssh(command)
        if len(named := hosts - windows - by_hand) == 1:
            yield f"ssh {quote(name_of(named.pop()))} {remote}"
        elif named:
            yield f"clush -bS -w {quote(folded(named))} {remote}"
        if by_hand:
            yield f"# on {in_words(by_hand)}: {command}"
        if windows:
            yield f"# on {in_words(windows)}: {_for_windows(command)}"

    def one_by_one(self, hosts: Iterable[Member], command: str) -> Iterator[str]:
        for host in hosts:
            yield from self.on([host], command)

    def upgrade(self, hosts: Iterable[Member], packages: str) -> Iterator[str]:
        hosts = list(hosts)
        for family in Family:
            command = _UPGRADE.get(family, "run the installer").format(quote(packages))
            yield from self.on((host for host in hosts if self._family(host) is family), command)


def _for_windows(command: str) -> str:
    if waiting := re.fullmatch(r"until (.*) >/dev/null .*", command):
        return f"wait until {waiting[1]} answers"
    if waiting := re.match(r"while pgrep -x (\w+)", command):
        return f"wait until {waiting[1]} has exited"
    return _ON_WINDOWS.get(command, command.replace("cp -a", "copy"))


def _for_ssh(command: str) -> str:
    """Quoted if need be: in double quotes, if that is safe and avoids escaped single ones."""
    if re.fullmatch(r"[\w@%+=:,./ -]+", command, re.ASCII):
        return command
    is_safe = not re.search(r'["$`\\!]', command)
    return f'"{command}"' if "'" in command and is_safe else quote(command)


def until(command: str) -> str:
    return f"until {command} >/dev/null 2>&1; do sleep 2; done"
