"""The generated tree that the playbook is in."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from attrs import frozen

from hacfg.deployment.units import readers_of_file
from hacfg.native.image import SLURM_DIR
from hacfg.output import manifest
from hacfg.output.layout import PLAYBOOK, PREFLIGHT
from hacfg.output.listing import ListedFile, ListedFolder, Manifest, read_manifest
from hacfg.output.rollout import playbook
from hacfg.plan.playbook.request import Refusal
from hacfg.plan.state import State
from hacfg.syntax.files import read_bytes

_BUILD = "run `hacfg build`"


@frozen(eq=False)
class Tree:
    manifest: Manifest
    files: Mapping[str, bytes]  # by path from its root

    @classmethod
    def read(cls, root: Path) -> Self:
        try:
            listed = read_manifest(read_bytes(root / manifest.NAME))
        except ValueError as reason:
            raise Refusal(f"cannot read {root / manifest.NAME}: {reason}", _BUILD) from None
        files = {
            name: read_bytes(root / name) for name in listed.checksums if (root / name).exists()
        }
        needed = (name for name in listed.checksums if "/" in name or name == PREFLIGHT)
        for name in needed:
            if name not in files or manifest.digest(files[name]) != listed.checksums[name]:
                raise Refusal(f"{root / name} is not as its manifest lists it", _BUILD)
        if listed.files.get(PLAYBOOK) != manifest.digest(playbook()):
            message = f"another release of hacfg built {root}"
            raise Refusal(message, f"{_BUILD}, or pass that release as -e hacfg_command=PATH")
        return cls(listed, files)

    def folder(self, name: str) -> ListedFolder:
        if name not in self.manifest.folders:
            raise Refusal(f"inventory.yml has a folder {name}, and manifest.toml has not", _BUILD)
        return self.manifest.folders[name]

    def content(self, folder: ListedFolder, file: ListedFile) -> bytes:
        return self.files[f"{folder.name}/{file.stored_as}"]

    @cached_property
    def state(self) -> State:
        return State.of_tree(self.manifest, self.files)

    def fetched_by(self, folder: ListedFolder) -> str:
        """A checksum of what configless nodes fetch. No file of their own shows them a change."""
        return self._served if folder in self._fetching else ""

    @cached_property
    def _fetching(self) -> set[ListedFolder]:
        return {side.folder for side in self.state.groups if side.group.served_by}

    @cached_property
    def _served(self) -> str:
        served = {
            (file.path, file.sha256)
            for each in self.manifest.folders.values()
            for file in (each.files if "slurmctld" in each.services else ())
            if file.path.startswith(f"{SLURM_DIR}/") and "slurmd" in readers_of_file(file.path)
        }
        return manifest.digest("".join(sorted(checksum for _, checksum in served)).encode())
