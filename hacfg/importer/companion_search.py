"""Finds the scripts, plugins' files and secrets that belong with the imported configuration."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from pathlib import Path

from attrs import evolve, frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics.secrecy import is_secret_path
from hacfg.htcondor import references as htcondor
from hacfg.importer.originals import Originals
from hacfg.linter.disk import FilesOnDisk
from hacfg.model.backups import backup_suffix
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.native.contents import SCRIPT
from hacfg.native.image import CONDOR_DIR, ENTRY_POINT_DIR, SLURM_DIR
from hacfg.native.references import Reference, RunAs, Use
from hacfg.native.render import BANNER
from hacfg.native.secrets import SITE_SECRET
from hacfg.output.listing import ListedFolder
from hacfg.plan.compare.files import sources_of
from hacfg.slurm import references as slurm
from hacfg.slurm.plugin_files.plugstack import includes_beside
from hacfg.slurm.services import FILES, PLUGSTACK_CONF, SERVICES

_OWN_FOLDERS = (SLURM_DIR, CONDOR_DIR, ENTRY_POINT_DIR)
_PACKAGED = re.compile(r"(?:/usr)?/(?:s?bin|lib\w*|share)/")
_ACCOUNTS = {"slurmctld": RunAs.SERVICE}
_READ_BY_ALL = Use("srun", RunAs.USER, required=False)


@frozen(kw_only=True)
class Found:
    """A file that some of the site's hosts need."""

    path: str
    hosts: HostSet
    content: bytes | None = None  # None for a secret of which there is no copy
    original: Path | None = None
    kept_as: str = ""  # in the folder of keys, which tells secrets at one path apart
    is_guess: bool = False  # the copy has only the name of the file that is needed
    is_for_users: bool = False
    owner: str = "root"  # if others may not read it
    mode: int | None = None  # None if the copy does not tell


@frozen(eq=False)
class Copy:
    """One of the imported images, and the site's hosts whose own it is."""

    group: HostGroup
    files: FilesOnDisk
    hosts: HostSet

    def was_imported(self, file: Path | None) -> bool:
        source = self.files.reader.seen.get(file) if file else None
        # A plugin's file becomes a block only if it can; then the site installs it already.
        read = sources_of(self.group).items()
        return any(
            source in own for name, own in read if not (name in FILES and FILES[name].opaque)
        )


@frozen(eq=False)
class CompanionSearch:
    originals: Originals
    site: Site
    built: Deployment

    def everything(self) -> Iterator[Found]:
        """A path may come many times, and may be one that the site installs already."""
        if listed := self.originals.manifest:
            for folder in listed.folders.values():
                yield from self._listed(folder)
            return
        for group in self.built.groups:
            for reference, run_as in self._references(group):
                yield from self._needed(reference, run_as, group.hosts)
        for copy in self.copies:
            yield from self._unnamed(copy)

    @cached_property
    def copies(self) -> list[Copy]:
        return [
            Copy(group, group.image.files, self.site.hosts_named(group.image.hosts))
            for group in self.originals.deployment.groups
            if isinstance(group.image.files, FilesOnDisk)
        ]

    def _listed(self, folder: ListedFolder) -> Iterator[Found]:
        """A generated tree says exactly who has what."""
        roles = (role for role in self.site.roles if folder.dynamic and role.name == folder.role)
        hosts = HostSet.of(folder.hosts, (role.unnamed for role in roles))
        copies = [each for each in self.copies if each.group.image.name == folder.name]
        for copy, file in product(copies[:1], folder.files):
            stored = f"/{file.stored_as}"
            place, content = copy.files.locate(stored), copy.files.content(stored)
            if content is None or BANNER.encode() in content[:200] or copy.was_imported(place):
                continue
            yield Found(
                path=file.path,
                hosts=hosts,
                content=content,
                original=place,
                owner=file.owner,
                mode=file.mode,
            )
        for each in folder.secrets:
            if each.kind == SITE_SECRET:
                path, owner, mode = each.path, each.owner, each.mode
                yield Found(path=path, hosts=hosts, kept_as=each.file, owner=owner, mode=mode)

    def _references(self, group: HostGroup) -> Iterator[tuple[Reference, str]]:
        """What a built group's daemons and commands use, with the account of its scheduler."""
        if group.htcondor and (pool := self.site.htcondor):
            named = htcondor.references(group.htcondor)
            yield from ((each, pool.run_as) for each in named if each.path.startswith("/"))
        if not ((config := group.slurm) and (cluster := self.site.slurm)):
            return
        named = (each for file in config.all_files for each in slurm.references(config, file))
        for each in (*named, *self._plugin_files):
            if each.use.by not in SERVICES or group.runs(each.use.by):
                yield each, cluster.run_as

    @cached_property
    def _plugin_files(self) -> list[Reference]:
        """Slurm's files that no option names, and what these name in turn."""
        found: list[Reference] = []
        for copy in self.copies:
            if not (config := copy.group.local_slurm):
                continue
            at = self.site.at.head
            for name in FILES.keys() & copy.files.names(SLURM_DIR):
                is_read = slurm.is_read(config, name) is not False
                if is_read and not copy.was_imported(copy.files.locate(f"{SLURM_DIR}/{name}")):
                    by_all = name == PLUGSTACK_CONF or name.endswith(".lua")
                    uses = (
                        [_READ_BY_ALL]
                        if by_all
                        else [Use(by, _ACCOUNTS.get(by, RunAs.ROOT)) for by in FILES[name].readers]
                    )
                    found += (Reference(name, name, use, at) for use in uses)
            for span in includes_beside(config.image):
                found.append(Reference("include", span.text, _READ_BY_ALL, at, is_glob=True))
            for file in config.all_files:  # the built site lacks those that are yet to be shipped
                found += slurm.references(config, file) if FILES[file.name].opaque else ()
        return sorted(set(found), key=lambda each: (each.path, each.use.by))

    def _needed(self, reference: Reference, run_as: str, hosts: HostSet) -> Iterator[Found]:
        """A host's own copy decides. One that has none gets that of another."""
        path = posixpath.normpath(posixpath.join(SLURM_DIR, reference.path))
        use, rest, stand_in = reference.use, hosts, list[Found]()
        owner = run_as if use.account is RunAs.SERVICE else "root"
        like = Found(path=path, hosts=hosts, owner=owner, is_for_users=use.account is RunAs.USER)
        for copy in self.copies:
            found = self._in_copy(copy, path, reference.is_glob)
            stand_in = stand_in or found
            if found and (own := hosts & copy.hosts).members:
                yield from (_for(like, own, each) for each in found)
                rest -= own
        if rest.members and stand_in:
            yield from (_for(like, rest, each) for each in stand_in)
        elif rest.members and is_secret_path(path) and _is_in_own_folder(path) and use.required:
            yield like

    def _in_copy(self, copy: Copy, path: str, is_glob: bool) -> list[Found]:
        folder, name = posixpath.split(path)
        is_guess = not copy.files.whole and not _is_in_own_folder(path)
        if _PACKAGED.match(path):
            return []
        # A loose folder stands for /etc/slurm and /etc/condor alike, and may for any other.
        below = posixpath.basename(folder) if is_glob else ""
        looked_in = posixpath.join(SLURM_DIR, below).rstrip("/") if is_guess else folder
        names = copy.files.names(looked_in) if is_glob else [name]
        wanted = (it for it in names if it == name or (it[0] != "." and fnmatchcase(it, name)))
        found = (_read(copy, f"{looked_in}/{it}", f"{folder}/{it}", is_guess) for it in wanted)
        return [each for each in found if each and (is_guess or _is_the_sites(each))]

    def _unnamed(self, copy: Copy) -> Iterator[Found]:
        """HTCondor-CE's files, and the secrets in a whole host's folders."""
        pool = self.site.htcondor
        hosts = copy.hosts or (pool.schedds if pool else HostSet())
        for folder in _OWN_FOLDERS if copy.files.whole and hosts else ():
            for name, _ in copy.files.below(folder):
                path = f"{folder}/{name}"
                is_wanted = folder == ENTRY_POINT_DIR or (copy.hosts and is_secret_path(path))
                if is_wanted and not backup_suffix(name) and (it := _read(copy, path, path, False)):
                    yield _for(it, hosts, it)


def _is_in_own_folder(path: str) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in _OWN_FOLDERS))


def _is_the_sites(found: Found) -> bool:
    """Elsewhere, a program or a certificate comes from a package, or is issued to each host."""
    is_script = (found.content or b"").startswith(SCRIPT)
    return is_script or _is_in_own_folder(found.path) or is_secret_path(found.path)


def _read(copy: Copy, at: str, path: str, is_guess: bool) -> Found | None:
    if (content := copy.files.content(at)) is None or not (file := copy.files.locate(at)):
        return None
    # A copy that was made under a strict umask has no file that is open to others.
    mode, others = file.stat().st_mode & 0o777, copy.files.reader.seen
    is_closed = not mode & 0o004 and any(it.stat().st_mode & 0o004 for it in others if others[it])
    return Found(
        path=path,
        hosts=HostSet(),
        content=content,
        original=file,
        is_guess=is_guess,
        mode=mode if is_closed else None,
    )


def _for(like: Found, hosts: HostSet, file: Found) -> Found:
    return evolve(file, hosts=hosts, owner=like.owner, is_for_users=like.is_for_users)
