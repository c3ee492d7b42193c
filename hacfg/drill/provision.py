"""Gives a fresh host its accounts, and then what the manifest lists for it and nothing else."""

import os
from pathlib import Path

from hacfg import keys
from hacfg.deployment.units import UNITS
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.hosts import accounts
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.overlay import drop_in
from hacfg.drill.selection import HostSelection, HostSpec
from hacfg.model.systems import Family
from hacfg.native.configuration import Secret
from hacfg.native.secrets import FOREIGN_TOKEN, SITE_SECRET
from hacfg.output.listing import ListedFolder

USER = "hacfg-drill"  # the ordinary user
USER_HOME = f"/var/lib/{USER}"

# The packages made these, so every host has the same ones. They would hide a missing secret.
_PACKAGED_SECRETS = "/etc/munge/*.key /etc/slurm/*.key /etc/condor/passwords.d /etc/condor/tokens.d"


def _comes_from_outside(secret: Secret) -> bool:
    return secret.foreign or (secret.kind in (SITE_SECRET, FOREIGN_TOKEN) and bool(secret.file))


def _stand_in(secret: Secret) -> bytes:
    if secret.kind == FOREIGN_TOKEN:  # of a pool that the site flocks to, and that no drill boots
        return keys.token(os.urandom(32), "drill@other-pool.invalid")
    # It serves as a key, and a config or token file may be a comment.
    return f"# {os.urandom(32).hex()}\n".encode()


class Provisioner:
    def __init__(self, built: BuiltSite, selection: HostSelection, secrets: Path) -> None:
        self._built, self._selection, self.keys = built, selection, secrets
        keys.provide(built.manifest, secrets, built.trust)
        listed = (s for folder in built.manifest.folders.values() for s in folder.secrets)
        for secret in filter(_comes_from_outside, listed):
            if not (file := secrets / keys.file_name(secret)).exists():
                file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                file.touch(mode=0o600)
                file.write_bytes(_stand_in(secret))

    def secret(self, kind: str) -> bytes | None:
        listed = (s for f in self._built.manifest.folders.values() for s in f.secrets)
        files = (self.keys / keys.file_name(each) for each in listed if each.kind == kind)
        return next((file.read_bytes() for file in files), None)

    def prepare(self, machine: Machine, host: HostSpec) -> None:
        """What the site's admin does before any rollout."""
        hosts_file = self._selection.addresses.as_hosts_file()
        if not self._selection.addresses.find(host.name):
            hosts_file += f"{host.address} {host.full_name} {host.name}\n"
        machine.use_hosts_file(hosts_file)
        self._make_accounts(machine)
        if (system := host.facts.system).family is not Family.DEBIAN:
            # Debian's units look for their options in another folder.
            unit = "[Service]\nEnvironmentFile=-{}\n"
            texts = {drop_in(n, "options"): unit.format(system.environment_file(n)) for n in UNITS}
            machine.write_all({path: text.encode() for path, text in texts.items()})

    def install(self, machine: Machine, host: HostSpec) -> None:
        machine.run("sh", "-c", f"rm -rf {_PACKAGED_SECRETS}")
        if host.folder:
            self._install(machine, host.folder)

    def _make_accounts(self, machine: Machine) -> None:
        manifest = self._built.manifest
        declared = {user.name: (user.uid, user.gid) for user in manifest.users}
        posix = (f for f in manifest.folders.values() if not any(s.is_windows for s in f.systems))
        owners = (each.owner for folder in posix for each in folder.contents)
        services = (s for group in self._built.deployment.groups for s in group.services.values())
        runners = (each.account for each in services if each.needs_account)
        accounts.make(machine, declared, [USER, *owners, *runners])
        machine.run("usermod", "--home", USER_HOME, "--shell", "/bin/bash", USER)
        machine.run("install", "-d", "-o", USER, USER_HOME)

    def _install(self, machine: Machine, folder: ListedFolder) -> None:
        for directory in folder.directories:
            script = 'mkdir -p "$1"; chown "$2:" "$1"; chmod "$3" "$1"'
            ownership = (directory.owner, f"{directory.mode:o}")
            machine.run("sh", "-ec", script, "sh", directory.path, *ownership)
        for file in folder.files:
            content = self._built.content(folder, file)
            machine.write(file.path, content, file.owner, file.mode)
        for secret in folder.secrets:
            if content := self.content(secret):
                machine.write(secret.path, content, secret.owner, secret.mode)

    def content(self, secret: Secret) -> bytes:
        """Empty for a token that another site issues."""
        made = self.keys / keys.file_name(secret)
        return made.read_bytes() if made.exists() else b""
