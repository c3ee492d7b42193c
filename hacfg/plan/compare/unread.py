"""The differing lines of Slurm's and munge's files that their readers do not take in.

The comparers see only what was read. Each other line is a change whose effect is unknown.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence, Set

from attrs import frozen

from hacfg.diagnostics import Source, Span
from hacfg.diagnostics.secrecy import sounds_secret
from hacfg.munge.config import Config as MungeConfig
from hacfg.munge.services import MUNGE
from hacfg.native.effect import Action
from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import PASSWORD
from hacfg.plan.change import UNREAD, Change, Kind, set_after_it
from hacfg.plan.compare.files import MUNGE_FILE
from hacfg.plan.compare.pair import Pair
from hacfg.slurm import templates
from hacfg.slurm.config import CONTROLLER_KEYS, Config, File
from hacfg.slurm.file import UnseenInclude
from hacfg.slurm.parse import parse
from hacfg.slurm.read import Line, lines
from hacfg.slurm.services import FILES
from hacfg.slurm.tables import CATALOG
from hacfg.syntax.tree import Text

_NOT_UNDERSTOOD = "hacfg does not understand this line"


@frozen
class _Unread:
    old: str | None
    new: str | None
    reason: str


def changes(pairs: Sequence[Pair], known: Sequence[Change]) -> Iterator[Change]:
    """`known` are the changes that the comparers have found."""
    changed = {(each.file, each.name) for each in known}
    passwords = {
        secret.path
        for pair in pairs
        for secret in (*pair.old.folder.secrets, *pair.new.folder.secrets)
        if secret.kind == PASSWORD  # its include shows as a change of that secret
    }
    found: dict[object, list[_Unread]] = {}
    for pair in pairs:
        old, new = pair.old.group, pair.new.group
        for name, after in new.slurm_files.items():
            if (before := old.slurm_files.get(name)) and old.slurm and new.slurm:
                if (before, after) not in found:
                    sides = _Side(old.slurm, before, passwords), _Side(new.slurm, after, passwords)
                    found[before, after] = list(_of_slurm(*sides, changed))
                yield from _changes(found[before, after], pair, name, FILES[name].readers)
        if old.munge and new.munge:
            yield from _changes(
                list(_of_munge(old.munge, new.munge)), pair, MUNGE_FILE, [MUNGE.name]
            )


def _changes(
    found: Sequence[_Unread], pair: Pair, file: str, readers: Sequence[str]
) -> Iterator[Change]:
    for each in found:
        needs = pair.needs(Action.RESTART, *readers)
        yield Change(
            kind=Kind.LINE,
            file=file,
            name=UNREAD,
            old=each.old,
            new=each.new,
            hosts=pair.hosts,
            needs=needs,
            is_certain=False,
            reason=each.reason,
        )


@frozen(eq=False)
class _Side:
    config: Config
    file: File
    passwords: Set[str]

    def includes(self) -> dict[str, Span | None]:
        """By path, and with its place if it is out of sight."""
        found: dict[str, Span | None] = {}
        for written, span in self.config.includes(self.file):
            path = posixpath.normpath(posixpath.join(SLURM_DIR, written))
            if path not in self.passwords:
                is_read = self.config.image.files.read(path) in self.file.sources
                found[path] = None if is_read else span
        return found

    def _place_of(self, path: str) -> UnseenInclude:
        own = (it for it in self.file.unseen if posixpath.normpath(it.path) == path)
        return next(own, UnseenInclude(path, len(self.file.settings), len(self.file.lines)))

    def set_after(self, path: str) -> set[str]:
        later = self.file.settings[self._place_of(path).settings_before :]
        return {"SlurmctldHost" if it.name in CONTROLLER_KEYS else it.name for it in later}

    def follows(self, path: str) -> dict[str, bool]:
        """For each node and partition, whether a DEFAULT line in that file would reach it."""
        before = self._place_of(path).records_before
        return {
            f"{line.name.name}={name}": index >= before
            for index, line in enumerate(self.file.lines)
            if line.table in ("node", "partition") and not line.is_default
            for name in line.name.hosts or ()
        }

    def lines(self) -> dict[str, tuple[Line, Source]]:
        wholes = (Text(each.text, each.span(0, len(each.text))) for each in self.file.sources)
        return {it.text.strip(): (it, whole.span.source) for whole in wholes for it in lines(whole)}

    def unread(self, line: Line, source: Source) -> str | None:
        """How to show a line, unless all of it was read. A broken one may be part of a password."""
        if line.include():
            return None
        pairs, stop = line.pairs()
        place = f"line {line.span(0, 1).position[0]} of {posixpath.basename(source.name)}"
        is_template = parse(source, self.file.table, self.config.image.generated).is_template
        if stop is not None or (is_template and templates.has_placeholder(line.text)):
            return place
        spec = CATALOG.table(self.file.table).get(pairs[0][1])
        if len(pairs) == 1 or (spec and spec.type == "record"):
            return None
        return place if sounds_secret(line.text) else line.text.strip()


def _of_slurm(old: _Side, new: _Side, changed: Set[tuple[str, str]]) -> Iterator[_Unread]:
    if [each.text for each in old.file.sources] == [each.text for each in new.file.sources]:
        return
    yield from _includes(old, new, changed)
    before, after = old.lines(), new.lines()
    for text in (text for text in {**before, **after} if (text in before) != (text in after)):
        was = old.unread(*before[text]) if text in before else None
        now = new.unread(*after[text]) if text in after else None
        if was or now:
            yield _Unread(was, now, _NOT_UNDERSTOOD)


def _includes(old: _Side, new: _Side, changed: Set[tuple[str, str]]) -> Iterator[_Unread]:
    before, after = old.includes(), new.includes()
    for path in {**before, **after}:
        was, now = before.get(path), after.get(path)
        text, reason = f"Include {path}", f"hacfg cannot see what {path} sets"
        if bool(was) != bool(now):
            yield _Unread(text if was else None, text if now else None, reason)
        elif was and now:
            moved = old.set_after(path) ^ new.set_after(path)
            earlier = old.follows(path)
            moved |= {it for it, does in new.follows(path).items() if earlier.get(it, does) != does}
            if names := sorted(name for name in moved if (new.file.name, name) not in changed):
                yield _Unread(text, text, f"{reason}; {set_after_it(names)}")
    order = [[p for p in side if before.get(p) and after.get(p)] for side in (before, after)]
    if order[0] != order[1]:
        first, second = (f"Include {', '.join(paths)}" for paths in order)
        yield _Unread(first, second, "hacfg cannot see these files, which come in another order")


def _of_munge(old: MungeConfig, new: MungeConfig) -> Iterator[_Unread]:
    (before, unread_before), (after, unread_after) = _munge_lines(old), _munge_lines(new)
    yield from (_Unread(it, None, _NOT_UNDERSTOOD) for it in unread_before if it not in after)
    yield from (_Unread(None, it, _NOT_UNDERSTOOD) for it in unread_after if it not in before)


def _munge_lines(config: MungeConfig) -> tuple[list[str], list[str]]:
    """All that are no comments, and those of them that did not give munged's flags."""
    source = config.image.files.read(config.file) if config.file else None
    stripped = map(str.strip, source.text.splitlines() if source else ())
    found = [line for line in stripped if line and not line.startswith("#")]
    own = re.compile(rf"(?:export\s+)?{config.variable}\s*=")
    return found, [line for line in found if not (config.whole and own.match(line))]
