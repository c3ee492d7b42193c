"""The inventory's variables: what each folder installs, and what must follow a change.

Checksums are not among them. The playbook reads those from the manifest.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

from attrs import Factory, frozen

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.listeners import listener_of
from hacfg.deployment.units import UNITS, readers_of_file, readers_of_secret
from hacfg.model.hostlist import natural_order
from hacfg.model.site import Site
from hacfg.model.topology import Storage
from hacfg.native.configuration import Directory, File, Folder, Secret
from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import file_name
from hacfg.output.manifest import digest
from hacfg.output.rollout.dumper import Records
from hacfg.output.rollout.groups import Groups

_SYSTEM_STEPS = {
    "/etc/systemd/system/": "daemon-reload",
    "/etc/tmpfiles.d/": "tmpfiles",
    "/etc/sysctl.d/": "sysctl",
}


@frozen
class Variables:
    site: Site
    deployment: Deployment
    groups: Groups
    files: Mapping[str, bytes]  # by path from the root of the tree
    _lists: dict[str, Records] = Factory(dict)  # by their repr, so that folders share equal ones

    def of_site(self) -> dict[str, Any]:
        users = [
            {"name": name, "uid": user.uid, "gid": user.effective_gid}
            for name, user in sorted(self.site.users.items())
        ]
        return {
            "hacfg_users": Records(users),
            "hacfg_known_services": list(UNITS),
            "hacfg_collectors": dict(sorted(self._collectors())),
            "hacfg_own_disks": Records(list(self._own_disks())),
            "hacfg_served": self._served_digest(),
            "hacfg_left_out": self.groups.left_out,
        }

    def of_folder(self, folder: Folder, label: str) -> dict[str, Any]:
        """Every folder sets them all, so that none is inherited from a dynamic role."""
        bundle, services = folder.bundle, folder.bundle.services
        files, secrets = [], []
        for file in sorted(bundle.files, key=lambda file: file.path):
            then = _steps_after_file(file, services)
            files.append(self._entry(folder, file, source=file.stored_as, then=then))
        for secret in sorted(bundle.secrets):
            then = _steps_after_secret(secret, services, self._contents(folder))
            secrets.append(self._entry(folder, secret, source=file_name(secret), then=then))
        directories = [self._entry(folder, each) for each in sorted(bundle.directories)]
        return {
            "hacfg_folder": folder.name,
            "hacfg_services": list(services),
            "hacfg_configless": folder.host_set.meets(self.deployment.fetching),
            "hacfg_directories": self._shared(directories, f"{label}_directories"),
            "hacfg_files": self._shared(files, f"{label}_files"),
            "hacfg_secrets": self._shared(secrets, f"{label}_secrets"),
        }

    def _shared(self, rows: list[dict[str, Any]], anchor: str) -> object:
        return self._lists.setdefault(repr(rows), Records(rows, anchor)) if rows else []

    def _contents(self, folder: Folder) -> dict[str, bytes]:
        return {f.path: self.files[f"{folder.name}/{f.stored_as}"] for f in folder.bundle.files}

    def _entry(self, folder: Folder, it: Directory | File | Secret, **more: Any) -> dict[str, Any]:
        entry = {"path": it.path, "owner": it.owner, "mode": f"{it.mode:04o}"}
        if storage := self._storage(folder, it.path):
            entry["storage"] = storage.path
        return entry | more

    def _storage(self, folder: Folder, path: str) -> Storage | None:
        storage = self.site.storage_of(path)
        return storage if storage and folder.host_set.meets(storage.mounted_on) else None

    def _collectors(self) -> Iterator[tuple[str, str]]:
        pool = self.site.htcondor
        for config in self.deployment.htcondor:
            if pool and (managers := pool.managers.hosts & config.image.host_set):
                port = next(iter(listener_of(config, "COLLECTOR").bound), pool.port)
                yield from ((host, self.site.endpoint(host, port)) for host in managers)

    def _own_disks(self) -> Iterator[dict[str, Any]]:
        """For each storage that a folder writes to, its hosts that need not have mounted it."""
        for folder in self.groups.folders.values():
            things = (*folder.bundle.directories, *folder.bundle.files, *folder.bundle.secrets)
            used = {self._storage(folder, thing.path) for thing in things}
            for storage in filter(used.__contains__, self.site.storage):
                clients = storage.mounted_on - storage.served_by
                if hosts := natural_order(filterfalse(clients.__contains__, folder.hosts)):
                    yield {"storage": storage.path, "hosts": hosts}

    def _served_digest(self) -> str:
        """Of what configless nodes fetch. No file of their own would show them a change."""
        if not self.deployment.fetching:
            return ""
        controllers = (f for f in self.groups.folders.values() if "slurmctld" in f.bundle.services)
        served = {
            (path, digest(content))
            for folder in controllers
            for path, content in self._contents(folder).items()
            if path.startswith(f"{SLURM_DIR}/") and "slurmd" in readers_of_file(path)
        }
        return digest("".join(sorted(checksum for _, checksum in served)).encode())


def _steps_after_file(file: File, services: Sequence[str]) -> list[str]:
    system = (step for folder, step in _SYSTEM_STEPS.items() if file.path.startswith(folder))
    return [*system, *_steps(readers_of_file(file.path), services)]


def _steps_after_secret(
    secret: Secret, services: Sequence[str], files: Mapping[str, bytes]
) -> list[str]:
    """A site's own secret is read by the services that read its folder, or a file that names it."""
    if readers := readers_of_secret(secret.kind):
        return _steps(readers, services)
    naming = (path for path, content in files.items() if secret.path.encode() in content)
    return _steps([s for path in (secret.path, *naming) for s in readers_of_file(path)], services)


def _steps(readers: Sequence[str], services: Sequence[str]) -> list[str]:
    """Such as `restart-slurmd`. A restart applies every option, but would kill some units' jobs."""
    return [f"{'reload' if UNITS[s].reloads else 'restart'}-{s}" for s in services if s in readers]
