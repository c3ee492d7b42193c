"""Turns the paths that `lint` is given into images of hosts."""

import errno
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from attrs import evolve

from hacfg.diagnostics import Report, first_in_words
from hacfg.diagnostics.limits import FILE_BYTES
from hacfg.diagnostics.secrecy import sounds_secret
from hacfg.linter.disk import FilesOnDisk, Reader, entries
from hacfg.linter.links import THIS_MACHINE, BrokenLink, Links
from hacfg.linter.sniffing import CONDOR_DROP_INS, WELL_KNOWN, Other, kind_of
from hacfg.model.backups import backup_suffix
from hacfg.native.image import CONDOR_DIR, ENTRY_POINT_DIR, SLURM_DIR, Caveats, Image
from hacfg.output import manifest
from hacfg.output.listing import Manifest, read_manifest
from hacfg.slurm.services import PLUGIN_FILES, SLURM_CONF
from hacfg.syntax.files import read_bytes

_PACKAGED_FOLDERS = {
    "condor": CONDOR_DIR,
    "condor-ce": ENTRY_POINT_DIR,
    "slurm": SLURM_DIR,
    "slurm-llnl": SLURM_DIR,
}
_MUNGE_FILES = ("default/munge", "sysconfig/munge")
_DEEPEST = 4
_MOST_NAMED = 20
_NOTHING = "No HTCondor, Slurm or munge configuration"
_UNREAD = "nothing that was checked reads it"


class Discovery:
    def __init__(self, report: Report, caveats: Caveats) -> None:
        self._caveats = caveats
        self._reader = Reader(report, caveats)
        self.manifests: dict[Path, Manifest | None] = {}  # by the resolved folder that has each
        self._expected: dict[Path, str] = {}  # with what to say if nothing reads it
        self._whole: list[FilesOnDisk] = []
        self._paths: list[Path] = []

    def images(self, paths: Sequence[Path]) -> list[Image]:
        """Raises OSError for a path that is missing, or has nothing to check."""
        self._paths += paths
        images: list[Image] = []
        loose: dict[Path, dict[Path, str]] = defaultdict(dict)
        others: dict[Path, str] = {}
        for path in dict.fromkeys(paths):
            if path.is_dir():
                if not (inside := list(self._in_folder(path, depth=0))):
                    raise OSError(errno.ENOENT, _NOTHING, str(path))
                images += inside
                continue
            if not path.is_file() or path.stat().st_size <= FILE_BYTES:
                read_bytes(path)  # raises OSError with the reason, if it cannot be read
            if isinstance(kind := kind_of(path), Other):
                others[path] = kind.reason
            else:
                loose[path.parent][path] = kind
        for folder, files in loose.items():
            images += self._from_files(folder, self._without_backups(files))
        for path, reason in others.items() if not images else ():
            raise OSError(errno.ENOENT, f"{_NOTHING} ({reason})", str(path))
        self._expected |= others
        return images

    @property
    def files_read(self) -> frozenset[Path]:
        """So far: loading an image reads what its files include."""
        return frozenset(file for file, source in self._reader.seen.items() if source)

    @property
    def borrowed(self) -> list[str]:
        """A sentence for each file that a link led to, outside the paths given."""
        return list(self._reader.borrowed)

    def note_unread(self) -> None:
        """Raises OSError if the images turned out to have no file to read."""
        if self._paths and not (self.files_read or self._reader.refused):
            why = next(iter(self._reader.failures), "it has none of their files")
            raise OSError(errno.ENOENT, f"{_NOTHING} ({why})", str(self._paths[0]))
        opened = {os.path.realpath(file) for file in self._reader.seen}
        for file, reason in self._expected.items():
            if os.path.realpath(file) not in opened:
                self._caveats.skip(f"{file}: {reason}")

    def note_unread_on_hosts(self) -> None:
        """What else is in the schedulers' folders of whole hosts, but for secrets."""
        for folder in dict.fromkeys(_PACKAGED_FOLDERS.values()):
            unread = {
                name
                for files in self._whole
                for name, file in files.below(folder)
                if file and file not in self._reader.seen and not sounds_secret(name)
            }
            if unread:
                named = first_in_words(sorted(unread), _MOST_NAMED)
                self._caveats.skip(f"what is in {named} of {folder}, which hacfg does not read")

    def _image(self, name: str, files: FilesOnDisk, hosts: tuple[str, ...] = ()) -> Image:
        if files.whole:
            self._whole.append(files)
        return Image(
            name=name, files=files, caveats=self._caveats, complete=files.whole, hosts=hosts
        )

    def _links(self, top: Path, root: Path = THIS_MACHINE) -> Links:
        return Links(top, root.resolve(), self._real_paths)

    @cached_property
    def _real_paths(self) -> list[Path]:
        return [Path(os.path.realpath(path)) for path in self._paths]

    def _without_backups(self, files: Mapping[Path, str]) -> dict[Path, str]:
        """Beside a file that a daemon opens by its name, no daemon looks for others."""
        if all(file.name not in WELL_KNOWN for file in files):
            return dict(files)
        backups = [file for file in files if backup_suffix(file.name)]
        self._expected |= dict.fromkeys(backups, "it looks like a backup")
        return {file: path for file, path in files.items() if file not in backups}

    def _in_folder(self, folder: Path, depth: int) -> Iterator[Image]:
        subfolders = [each for each in entries(folder) if each.is_dir() and each.name[0] != "."]
        if _is_image(folder):
            # On its own, a folder's name need not be a host's.
            named = depth > 0 or "." in folder.resolve().name
            yield from self._host(folder, named=named)
        elif folder.resolve().name == "etc" and _is_image(folder.resolve().parent):
            yield from self._host(folder.resolve().parent, named=False)
        elif not any(map(_is_image, subfolders)) and (image := self._from_folder(folder)):
            yield image
        elif depth < _DEEPEST:
            for subfolder in subfolders:
                if _is_image(subfolder) or not subfolder.is_symlink():
                    yield from self._in_folder(subfolder, depth + 1)

    def _host(self, root: Path, *, named: bool) -> Iterator[Image]:
        folders, name = {"": root}, root.resolve().name
        files = FilesOnDisk(self._reader, self._links(root, root), folders=folders, whole=True)
        if (usual := files.locate(SLURM_DIR)) and not usual.is_dir():
            folders[SLURM_DIR] = root / "etc/slurm-llnl"
        image = self._image(name or str(root), files, (name,) if named else ())
        if (tree := root.resolve().parent) not in self.manifests:
            self.manifests[tree] = self._read_manifest(tree)
        listed = found.folders.get(name) if (found := self.manifests[tree]) else None
        if not listed:
            yield image
            return
        secrets = frozenset(secret.path for secret in listed.secrets)
        system = listed.systems[0] if len(listed.systems) == 1 else None
        known = evolve(
            image, hosts=listed.hosts, services=listed.services, provided=secrets, system=system
        )
        # Hosts in the middle of an upgrade share a folder: every release must accept it.
        # A list that runs out before the others repeats its first release.
        releases = (listed.htcondor_versions, listed.slurm_versions, listed.munge_versions)
        for at in range(max(1, *map(len, releases))):
            htcondor, slurm, munge = (next(iter(each[at:] or each), None) for each in releases)
            yield evolve(known, htcondor_version=htcondor, slurm_version=slurm, munge_version=munge)

    def _read_manifest(self, tree: Path) -> Manifest | None:
        file = tree / manifest.NAME
        source = self._reader.read(file, str(file))
        try:
            return read_manifest(source.text.encode()) if source else None
        except ValueError as reason:
            self._caveats.skip(f"the hosts and versions in {file}: {reason}")
            return None

    def _from_folder(self, folder: Path) -> Image | None:
        """A folder such as /etc/slurm, or a repository's copy of one."""
        real = folder.resolve()
        if real.parent.name == "etc" and real.name in _PACKAGED_FOLDERS:
            folders = {_PACKAGED_FOLDERS[real.name]: folder}
            links = self._links(folder, real.parent.parent)
            whole = FilesOnDisk(self._reader, links, folders=folders, whole=True)
            return self._image(str(folder), whole)
        visible = [entry for entry in entries(folder) if entry.name[0] != "."]
        kinds = {file: kind_of(file) for file in visible if file.is_file()}
        host_paths = {file: kind for file, kind in kinds.items() if isinstance(kind, str)}
        host_paths, links = self._without_backups(host_paths), self._links(folder)
        has_drop_ins = (folder / "config.d").is_dir()
        if not host_paths and not has_drop_ins:
            return None
        for broken in map(links.follow, visible):
            if isinstance(broken, BrokenLink):
                self._reader.skip(str(broken))
        self._expected |= dict.fromkeys(host_paths, _UNREAD)
        self._expected |= {
            f: it.reason for f, it in kinds.items() if isinstance(it, Other) and it.has_settings
        }
        files = {host_path: file for file, host_path in reversed(host_paths.items())}
        if folder / SLURM_CONF in kinds:  # beside which job_container.conf.example is not in use
            files = {
                p: file for p, file in files.items() if posixpath.basename(p) not in PLUGIN_FILES
            }
        files |= {
            host_path: file for file, host_path in host_paths.items() if file.name in WELL_KNOWN
        }
        if has_drop_ins or f"{CONDOR_DIR}/condor_config" in files:  # then the rest are includes
            files = {p: file for p, file in files.items() if not p.startswith(CONDOR_DROP_INS)}
        folders = {CONDOR_DIR: folder, SLURM_DIR: folder}
        return self._image(str(folder), FilesOnDisk(self._reader, links, files, folders))

    def _from_files(self, folder: Path, given: Mapping[Path, str]) -> Iterator[Image]:
        """Files that are named together are one host's, unless two would take the same place."""
        groups: list[dict[str, Path]] = []
        for file, host_path in given.items():
            if all(host_path in group for group in groups):
                groups.append({})
            next(group for group in groups if host_path not in group)[host_path] = file
        self._expected |= dict.fromkeys(given, _UNREAD)
        folders = {CONDOR_DIR: folder, SLURM_DIR: folder}  # for their includes
        hidden = frozenset([*WELL_KNOWN.values(), CONDOR_DROP_INS])
        for group in groups:
            files = FilesOnDisk(self._reader, self._links(folder), group, folders, hidden=hidden)
            yield self._image(str(next(iter(group.values()))), files)


def _is_image(folder: Path) -> bool:
    names = (*_PACKAGED_FOLDERS, *_MUNGE_FILES)
    return any(os.path.lexists(folder / "etc" / name) for name in names)
