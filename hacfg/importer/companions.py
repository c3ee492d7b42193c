"""Gives the site a `file` or a `secret` block for each file that its hosts need besides."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence, Set
from operator import attrgetter
from pathlib import Path

from attrs import evolve

from hacfg.compiler import Compiled
from hacfg.diagnostics import NOWHERE, first_in_words, in_words
from hacfg.importer import literals
from hacfg.importer.companion_search import CompanionSearch, Copy, Found
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.originals import Originals
from hacfg.importer.topology import Topology
from hacfg.linter.disk import entries
from hacfg.model.backups import backup_suffix
from hacfg.model.declaration import FilePath, Mode
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.runs import grouped_by
from hacfg.model.scalars import InvalidValue
from hacfg.model.site import Companion
from hacfg.model.topology import File, pure_path
from hacfg.native.contents import is_program
from hacfg.native.image import CONDOR_DIR, SLURM_DIR
from hacfg.resolve import hooks
from hacfg.resolve.secret_companions import refusal_for_content
from hacfg.syntax.tree import Text

_MOST_NAMED = 20


class Companions:
    def __init__(self, originals: Originals, draft: Draft, topology: Topology) -> None:
        self._originals, self._draft, self._topology = originals, draft, topology
        self._is_done = False

    def blocks(self, compiled: Compiled) -> list[Item]:
        """Once, from the first trial build that has the imported settings."""
        if self._is_done or not (compiled.site and compiled.deployment and compiled.folders):
            return []
        self._is_done = True
        search = CompanionSearch(self._originals, compiled.site, compiled.deployment)
        bundles = [folder.bundle for folder in compiled.folders]
        keys = {secret.path for bundle in bundles for secret in bundle.secrets}
        installed = keys | {file.path for bundle in bundles for file in bundle.files}
        found = [each for each in search.everything() if _has_fit_name(each)]
        new = _joined(each for each in found if each.path not in installed)
        self._note_keys([each for each in found if each.path in keys and each.original])
        self._note_the_rest(search, found, installed)
        by_secrecy = grouped_by(new, _is_secret)
        files = self._files(by_secrecy.get(False, []))
        return [*files, *filter(None, map(self._secret, by_secrecy.get(True, [])))]

    def _files(self, found: Sequence[Found]) -> Iterator[Block]:
        def alike(each: Found) -> object:
            settings = tuple((it.key, it.value) for it in self._settings(each))
            return posixpath.dirname(each.path), each.is_guess, settings

        sizes = grouped_by(found, lambda each: posixpath.dirname(each.path))
        for some in grouped_by(found, alike).values():
            folder = posixpath.dirname(some[0].path)
            sources = [self._attach(each) for each in some]
            # A glob takes in a file that is added later, as the daemon's own does.
            is_whole = folder.endswith(".d") and len(some) == len(sizes[folder])
            names = [posixpath.basename(each.path) for each in some]
            if is_whole and self._is_all_of(sources, names):
                yield self._file(f"{folder}/", f"{posixpath.dirname(sources[0])}/*", some[0])
            else:
                yield from (self._file(e.path, s, e) for e, s in zip(some, sources, strict=True))

    def _attach(self, found: Found) -> str:
        assert found.content is not None
        path = pure_path(found.path)
        is_own = found.path.startswith((f"{SLURM_DIR}/", f"{CONDOR_DIR}/"))
        parts = path.parts[3:] if is_own else path.parts[1:]
        wanted, runs = "/".join(("files", *parts)), is_program(found.content)
        return self._draft.attachments.add(wanted, found.content, is_executable=runs)

    def _is_all_of(self, sources: Sequence[str], names: Sequence[str]) -> bool:
        """Whether a glob would match these attachments, under these names, and no other."""
        folder = posixpath.dirname(sources[0])
        there = {it for it in self._draft.attachments.files if posixpath.dirname(it) == folder}
        is_plain = not any(map(backup_suffix, names))
        return is_plain and there == {*sources} == {f"{folder}/{name}" for name in names}

    def _file(self, path: str, source: str, like: Found) -> Block:
        settings: list[Item] = [Setting("source", literals.string(source)), *self._settings(like)]
        mark = self._draft.assume(f"{path} is a copy of {source}") if like.is_guess else ()
        return Block(f"file {literals.string(path)}", settings, comments=mark)

    def _settings(self, found: Found) -> Iterator[Setting]:
        yield Setting("hosts", self._topology.set_of(map(name_of, found.hosts.members)))
        if found.mode is not None and found.owner != "root":
            yield Setting("owner", literals.word(found.owner))
        is_run = is_program(found.content or b"")
        if found.mode not in (None, 0o600 if _is_secret(found) else 0o755 if is_run else 0o644):
            yield Setting("mode", f"{found.mode:04o}")

    def _secret(self, found: Found) -> Block | None:
        if found.is_for_users:
            self._draft.note(
                f"{found.path} is not imported: it holds a secret, and every user has to read it. "
                "Take the secret out, and add a `file` block"
            )
            return None
        mode = (found.mode or 0o600) & 0o750 | (0o100 if is_program(found.content or b"") else 0)
        note = self._draft.note(
            f"{found.path} is a secret, and is not copied: `hacfg keys` says where to keep it"
        )
        settings: list[Item] = [*self._settings(evolve(found, mode=mode))]
        return Block(f"secret {literals.string(found.path)}", settings, comments=note.comments)

    def _note_keys(self, keys: Sequence[Found]) -> None:
        if paths := sorted({each.path for each in keys}):
            self._draft.note(
                f"not copied: {in_words(paths)}. To keep such a key in use, put it into the "
                "folder of `hacfg keys` before you run that"
            )

    def _note_the_rest(
        self, search: CompanionSearch, taken: Sequence[Found], installed: Set[str]
    ) -> None:
        """Names what else lies in the schedulers' folders, but for backups."""
        known = {each.original.resolve() for each in taken if each.original}
        built = (copy.files.locate(path) for copy in search.copies for path in installed)
        known.update(file.resolve() for file in (*built, self._originals.site_file) if file)
        known.update(Path(source.name).resolve() for source in self._originals.database)
        left = {name for copy in search.copies for name in _unread_in(copy, known)}
        if others := sorted(it for it in left if it[0] != "." and not backup_suffix(it)):
            named = first_in_words(others, _MOST_NAMED)
            self._draft.note(
                f"not imported, as no option names them: {named}. A `file` block installs one, "
                "and a `secret` block a key or a password"
            )


def _unread_in(copy: Copy, known: set[Path]) -> Iterator[str]:
    """A folder stands for its files if none was read."""
    tops = {SLURM_DIR: copy.group.local_slurm, CONDOR_DIR: copy.group.htcondor}
    for top in filter(tops.get, tops):
        place = copy.files.locate(top)
        if not (place and copy.files.links.is_given(place.resolve())):
            continue
        for entry in entries(place):
            names = [f"{entry.name}/{each.name}" for each in entries(entry)] or [entry.name]
            unread = [name for name in names if _is_unread(copy, f"{top}/{name}", known)]
            yield from [f"{entry.name}/"] if entry.is_dir() and unread == names else unread


def _is_unread(copy: Copy, path: str, known: set[Path]) -> bool:
    if file := copy.files.locate(path):
        return not (file.resolve() in known or copy.was_imported(file))
    # A broken link has a note already, if anything tried to read it.
    return all(f"/{posixpath.basename(path)}: " not in it for it in copy.files.reader.failures)


def _joined(found: Iterable[Found]) -> list[Found]:
    """One for each path and content. A host keeps the first content that it was given."""
    joined = []
    for _, same_path in sorted(grouped_by(found, lambda each: each.path).items()):
        served = HostSet()
        for some in grouped_by(same_path, attrgetter("content", "kept_as", "mode")).values():
            hosts = HostSet.union(each.hosts for each in some) - served
            served |= hosts
            owner = next((each.owner for each in some if each.owner != "root"), "root")
            is_for_users = any(each.is_for_users for each in some)
            if hosts.members:
                joined.append(evolve(some[0], hosts=hosts, owner=owner, is_for_users=is_for_users))
    return joined


def _has_fit_name(found: Found) -> bool:
    try:
        return bool(hooks.file_path(Text(found.path, NOWHERE)))
    except InvalidValue:
        return False


def _is_secret(found: Found) -> bool:
    if found.content is None:
        return True
    file = File(path=FilePath(found.path), mode=Mode(found.mode or 0o644))
    return bool(refusal_for_content(Companion(file, Path(found.path), found.content)))
