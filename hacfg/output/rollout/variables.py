"""What the playbook is told of one folder: its part of the manifest, and what follows a change."""

from collections.abc import Iterator, Mapping

from attrs import frozen

from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import Unnamed
from hacfg.model.site import Site
from hacfg.native.configuration import Directory, File, Folder, Secret
from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import file_name
from hacfg.output.manifest import digest
from hacfg.output.rollout import steps
from hacfg.output.rollout.yaml import Value


@frozen
class Variables:
    site: Site
    files: Mapping[str, bytes]  # by path from the root of the tree
    controller: Folder | None  # the primary's

    def of(self, folder: Folder) -> dict[str, Value]:
        """Every folder has them all, so that none is inherited from a dynamic role."""
        bundle, services = folder.bundle, folder.bundle.services
        directories = [self._entry(folder, each) for each in sorted(bundle.directories)]
        files = [
            self._entry(folder, file)
            | {"source": file.stored_as, "then": steps.after_file(file, services)}
            | {"sha256": self._digest(folder, file)}
            for file in sorted(bundle.files, key=lambda file: file.path)
        ]
        contents = {f.path: self.files[f"{folder.name}/{f.stored_as}"] for f in bundle.files}
        secrets = [
            self._entry(folder, secret)
            | {"source": file_name(secret), "then": steps.after_secret(secret, services, contents)}
            for secret in sorted(bundle.secrets)
        ]
        used = [entry.get("storage") for entry in (*directories, *files, *secrets)]
        return {
            "hacfg_folder": folder.name,
            "hacfg_services": services,
            "hacfg_directories": directories,
            "hacfg_files": files,
            "hacfg_secrets": secrets,
            "hacfg_own_disks": list(self._own_disks(folder, used)),
            "hacfg_fetches": self._fetched(folder),
        }

    def _digest(self, folder: Folder, file: File) -> str:
        return digest(self.files[f"{folder.name}/{file.stored_as}"])

    def _entry(self, folder: Folder, thing: Directory | File | Secret) -> dict[str, Value]:
        entry: dict[str, Value] = {"path": thing.path, "owner": thing.owner}
        entry["mode"] = f"{thing.mode:04o}"
        if storage := self.site.storage_of(thing.path):
            joins = folder.dynamic and Unnamed(folder.role, True) in storage.mounted_on.unnamed
            if joins or any(host in storage.mounted_on for host in folder.hosts):
                entry["storage"] = storage.path
        return entry

    def _own_disks(self, folder: Folder, used: list[Value]) -> Iterator[dict[str, Value]]:
        """The hosts on which an entry's `storage` is rightly no mount."""
        for storage in self.site.storage:
            if storage.path in used:
                clients = storage.mounted_on - storage.served_by
                if hosts := natural_order(host for host in folder.hosts if host not in clients):
                    yield {"storage": storage.path, "hosts": hosts}

    def _fetched(self, folder: Folder) -> str:
        """A configless node has no file that would tell it of a change, but for this digest."""
        has_own = any(file.path == f"{SLURM_DIR}/slurm.conf" for file in folder.bundle.files)
        if has_own or "slurmd" not in folder.bundle.services or not self.controller:
            return ""
        served = (
            self._digest(self.controller, file)
            for file in self.controller.bundle.files
            if steps.after_file(file, ["slurmd"]) and file.path.startswith(SLURM_DIR)
        )
        return digest("".join(sorted(served)).encode())
