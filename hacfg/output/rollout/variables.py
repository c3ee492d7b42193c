"""The inventory's variables: what each folder installs, and what must follow a change.

Checksums are not among them. The playbook reads those from the manifest.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import Factory, frozen

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.listeners import listener_of
from hacfg.deployment.units import UNITS, readers_of_file
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import Storage
from hacfg.native.configuration import Directory, File, Folder, Secret
from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import file_name
from hacfg.output.manifest import digest
from hacfg.output.rollout import steps
from hacfg.output.rollout.dumper import Records
from hacfg.output.rollout.groups import Groups


@frozen
class Variables:
    site: Site
    deployment: Deployment
    groups: Groups
    files: Mapping[str, bytes]  # by path from the root of the tree
    _lists: dict[str, Records] = Factory(dict)  # by their repr, so that folders share equal ones
    _storage_users: dict[Storage, list[HostSet]] = Factory(dict)

    def of_site(self) -> dict[str, Any]:
        """Call it after `of_folder`, which notes who has entries on which storage."""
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
        contents = self._contents(folder)
        directories = [self._entry(folder, each) for each in sorted(bundle.directories)]
        files = [
            self._entry(folder, file, source=file.stored_as, then=steps.after_file(file, services))
            for file in sorted(bundle.files, key=lambda file: file.path)
        ]
        secrets = [
            self._entry(
                folder, s, source=file_name(s), then=steps.after_secret(s, services, contents)
            )
            for s in sorted(bundle.secrets)
        ]
        lists = {"directories": directories, "files": files, "secrets": secrets}
        return {
            "hacfg_folder": folder.name,
            "hacfg_services": list(services),
            "hacfg_configless": folder.host_set.meets(self.deployment.fetching),
            **{
                f"hacfg_{kind}": self._lists.setdefault(
                    repr(rows), Records(rows, f"{label}_{kind}")
                )
                for kind, rows in lists.items()
            },
        }

    def _contents(self, folder: Folder) -> dict[str, bytes]:
        return {f.path: self.files[f"{folder.name}/{f.stored_as}"] for f in folder.bundle.files}

    def _entry(
        self, folder: Folder, thing: Directory | File | Secret, **more: Any
    ) -> dict[str, Any]:
        entry = {"path": thing.path, "owner": thing.owner, "mode": f"{thing.mode:04o}"}
        storage = self.site.storage_of(thing.path)
        if storage and folder.host_set.meets(storage.mounted_on):
            entry["storage"] = storage.path
            self._storage_users.setdefault(storage, []).append(folder.host_set)
        return entry | more

    def _collectors(self) -> Iterator[tuple[str, str]]:
        pool = self.site.htcondor
        for config in self.deployment.htcondor:
            if pool and (managers := pool.managers.hosts & config.image.host_set):
                port = next(iter(listener_of(config, "COLLECTOR").bound), pool.port)
                yield from ((host, self.site.endpoint(host, port)) for host in managers)

    def _own_disks(self) -> Iterator[dict[str, Any]]:
        """For each storage that an entry is on, the hosts that are not expected to mount it."""
        for storage in self.site.storage:
            users = HostSet.union(self._storage_users.get(storage, ()))
            if users and (hosts := natural_order(users - (storage.mounted_on - storage.served_by))):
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
