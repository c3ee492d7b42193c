"""One live host beside its folder of the tree: what differs, and what its daemons run on."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from attrs import Factory, evolve, frozen

from hacfg.deployment.paths import is_within
from hacfg.native.configuration import Directory, Secret, mirrored
from hacfg.native.secrets import file_name
from hacfg.output.listing import ListedFile, ListedFolder
from hacfg.output.manifest import digest
from hacfg.plan.playbook.look import OnDisk, Record, Seen
from hacfg.plan.playbook.tree import Tree
from hacfg.plan.rollout.parts import Part, part_of, part_of_service
from hacfg.slurm.services import SERVICES
from hacfg.syntax.files import read_bytes

Thing = Directory | ListedFile | Secret


@frozen(eq=False)
class KeyFolder:
    path: Path | None
    _checksums: dict[Path, str | None] = Factory(dict)

    def file(self, secret: Secret) -> Path:
        return (self.path or Path("DIR")) / file_name(secret)

    def checksum(self, secret: Secret) -> str | None:
        if self.path and (file := self.file(secret)) not in self._checksums:
            self._checksums[file] = digest(read_bytes(file)) if file.is_file() else None
        return self._checksums.get(self.file(secret))


@frozen(kw_only=True, eq=False)
class Host:
    name: str
    seen: Seen
    tree: Tree
    listed: ListedFolder
    keys: KeyFolder
    has_owners: bool  # not under `hacfg_root`

    def _storage(self, path: str) -> str | None:
        holders = (each.path for each in self.listed.storage if is_within(path, each.path))
        return max(holders, key=len, default=None)

    @cached_property
    def unmounted(self) -> list[str]:
        """The storage that the host writes to, and lacks."""
        used = {self._storage(each.path) for each in self.listed.contents}
        mounted = (it.path for it in self.listed.storage if self.name not in it.not_mounted_on)
        return [path for path in mounted if path in used and path in self.seen.unmounted]

    @cached_property
    def folder(self) -> ListedFolder:
        """Less what belongs on storage that is not mounted."""
        if not self.unmounted:
            return self.listed

        def is_wanted(thing: Thing) -> bool:
            return self._storage(thing.path) not in self.unmounted

        return evolve(
            self.listed,
            files=tuple(filter(is_wanted, self.listed.files)),
            secrets=tuple(filter(is_wanted, self.listed.secrets)),
            directories=tuple(filter(is_wanted, self.listed.directories)),
        )

    @cached_property
    def retired(self) -> list[str]:
        """The files that an earlier run installed, and that the host no longer gets."""
        wanted = {each.path for each in self.listed.contents}
        there = {*self.seen.exists, *self.seen.files}
        return [path for path in self.seen.record.files if path in there and path not in wanted]

    @cached_property
    def retired_secrets(self) -> list[str]:
        record, wanted = self.seen.record, {each.path for each in self.listed.contents}
        known = dict.fromkeys((*record.secrets, *record.retired_secrets))
        return [path for path in known if path in self.seen.exists and path not in wanted]

    @cached_property
    def new_secrets(self) -> list[Secret]:
        """Those that are absent, or differ from the folder of keys."""

        def is_new(secret: Secret) -> bool:
            found, wanted = self.seen.secrets.get(secret.path), self.keys.checksum(secret)
            return not found or wanted not in (None, found.checksum)

        return list(filter(is_new, self.folder.secrets))

    @cached_property
    def replaced_secrets(self) -> list[Secret]:
        """Those of which the daemons have read another."""

        def is_replaced(secret: Secret) -> bool:
            found = self.seen.secrets.get(secret.path)
            wanted = self.keys.checksum(secret) or (found and found.checksum)
            return self.seen.as_read(secret.path) not in (None, wanted)

        return list(filter(is_replaced, self.folder.secrets))

    def owner_of(self, thing: Thing, found: OnDisk) -> str:
        is_right = not self.has_owners or found.uid == self.seen.accounts.get(thing.owner)
        return thing.owner if is_right else f"uid {found.uid}"

    def differences(self) -> Iterator[str]:
        """Between its disk and the tree."""
        seen, folder = self.seen, self.folder
        absent = (u.name for u in self.tree.manifest.users if u.name not in seen.accounts)
        yield from (f"there is no account {name}" for name in absent if self.has_owners)
        changed = {
            f.path
            for f in folder.files
            if (it := seen.files.get(f.path)) and it.checksum != f.sha256
        }
        changed |= {secret.path for secret in self.new_secrets}
        on_disk = {**seen.folders, **seen.files, **seen.secrets}
        for thing in folder.contents:
            if not (found := on_disk.get(thing.path)):
                yield f"{thing.path} is missing"
            elif thing.path in changed:
                yield f"{thing.path} differs"
            elif (owner := self.owner_of(thing, found), found.mode) != (thing.owner, thing.mode):
                yield f"{thing.path} has owner {owner} and mode {found.mode:04o}"
        yield from (f"{path} is left over" for path in self.retired)

    @cached_property
    def is_up_to_date(self) -> bool:
        return not any(self.differences())

    def works(self, part: Part) -> bool:
        """Whether a part has been in use here. A package may start munged and condor_master."""
        if self.listed.image:
            return True
        recorded = any(part_of_service(name) is part for name in self.seen.record.services)
        if part is Part.HTCONDOR:
            return recorded or self.seen.has_condor_daemons
        return recorded or not SERVICES.keys().isdisjoint(self.seen.running)

    @cached_property
    def services(self) -> tuple[str, ...]:
        """The site's services that have been in use here, even if they are down."""
        if self.listed.image:  # no run has left a record there
            return self.listed.services
        recorded, wanted, running = (
            self.seen.record.services,
            self.listed.services,
            self.seen.running,
        )
        adopted = (s for s in wanted if s in running and self.works(part_of_service(s)))
        return tuple(dict.fromkeys([*(s for s in recorded if s in (*wanted, *running)), *adopted]))

    @property
    def down(self) -> list[str]:
        return [service for service in self.services if service not in self.seen.running]

    @cached_property
    def foreign_files(self) -> tuple[ListedFile, ...]:
        """Those that the daemons may read, and that no run installs or removes."""
        own = {*(each.path for each in self.listed.contents), *self.retired, *self.retired_secrets}
        return tuple(
            ListedFile(mirrored(path), path, "root", 0o644, found.checksum)
            for path, found in self.seen.files.items()
            if path not in own and self._has(part_of(path))
        )

    def _has(self, part: Part) -> bool:
        return part in (part_of(file.path) for file in self.listed.files) or (
            part in map(part_of_service, self.listed.services)
        )

    @cached_property
    def files_as_read(self) -> tuple[ListedFile, ...]:
        """Without a package's own, where its daemons have never worked."""
        seen, listed = self.seen, {file.path: file for file in self.folder.files}
        secrets = {secret.path for secret in self.listed.secrets}
        files = []
        for path in dict.fromkeys([*listed, *self.retired, *seen.before]):
            is_ours = path in seen.record.files or self.works(part_of(path))
            is_in_place = path in listed and seen.as_read(path) == listed[path].sha256
            if (
                (checksum := seen.as_read(path))
                and (is_ours or is_in_place)
                and path not in secrets
            ):
                file = listed.get(path) or ListedFile(mirrored(path), path, "root", 0o644, "")
                if (found := seen.files.get(path)) and path in listed:
                    file = evolve(file, owner=self.owner_of(file, found), mode=found.mode)
                files.append(evolve(file, sha256=checksum))
        return tuple(files)

    @cached_property
    def secrets_as_read(self) -> tuple[Secret, ...]:
        return tuple(
            evolve(secret, owner=self.owner_of(secret, found), mode=found.mode)
            for secret in self.folder.secrets
            if (found := self.seen.secrets.get(secret.path)) and self.seen.as_read(secret.path)
        )

    def record(self, *, is_activated: bool) -> Record:
        """What to record once the files are installed."""
        old, finished = self.seen.record, Record.of(self.listed, self.tree.fetched_by(self.listed))
        record = evolve(finished, retired_secrets=tuple(self.retired_secrets))
        return (
            record if is_activated else evolve(record, services=old.services, fetches=old.fetches)
        )

    @property
    def record_meanwhile(self) -> Record:
        """So that a run that is cut short leaves nothing that the next one would not know."""
        old, new = self.seen.record, self.record(is_activated=False)
        absent = (path for path in new.secrets if path not in self.seen.secrets)
        return evolve(
            old,
            files=tuple(dict.fromkeys((*old.files, *new.files))),
            secrets=tuple(dict.fromkeys((*old.secrets, *absent))),
        )
