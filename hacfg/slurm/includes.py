"""Follows Include lines through an image, and puts a file together."""

import posixpath
from functools import lru_cache

from attrs import Factory, define

from hacfg.diagnostics import Code, Report, Source, Span, error
from hacfg.native.image import SLURM_DIR, Image
from hacfg.slurm.file import TABLES, File, Record, by_name
from hacfg.slurm.parse import Run, parse
from hacfg.slurm.values import Value
from hacfg.syntax.tree import Text

_NESTED_FROM_TOP = "23.02"  # before it, a relative path starts at the file that includes it
_DEEPEST, _MOST_INCLUDES = 64, 10_000
# A slurm.conf that sets none of these is a part of one.
_IDENTITY = ("ClusterName", "SlurmctldHost", "ControlMachine")


def read_file(image: Image, name: str, report: Report) -> File | None:
    path = f"{SLURM_DIR}/{name}"
    source = image.files.read(path)
    if source is None:
        return None
    walk = _Walk(image, TABLES[name], report)
    walk.visit(source, (path,))
    span = parse(source, walk.table, image.generated).span
    sources = tuple(dict.fromkeys(walk.sources))
    return _assemble(name, tuple(walk.runs), sources, span, walk.whole, image.complete)


@define
class _Walk:
    image: Image
    table: str
    report: Report
    runs: list[Run] = Factory(list)
    sources: list[Source] = Factory(list)
    whole: bool = True
    cluster: str | None = None

    def visit(self, source: Source, trail: tuple[str, ...]) -> None:
        parsed = parse(source, self.table, self.image.generated)
        self.sources.append(source)
        self.report.extend(parsed.findings)
        if parsed.is_template:
            self._skip(f"the lines of {source.name} that a template has yet to fill in")
        for part in parsed.parts:
            if isinstance(part, Run):
                self.runs.append(part)
                self.cluster = part.cluster or self.cluster
            else:
                self._include(part.path, trail)

    def _include(self, written: Text, trail: tuple[str, ...]) -> None:
        name = self._name(written)
        if name is None:
            return
        paths = self._places(name, trail[-1])
        provided = paths[0] in self.image.provided
        for path in () if provided else paths:
            if source := self.image.files.read(path):
                self._enter(source, written, (*trail, path))
                return
        if provided or not self.image.files.shows(paths[0]):
            self._skip(f"{paths[0]}, which {written.span.source.name} includes")
        else:
            fix = "add the file, or delete the line"
            self._refuse(Code.UNREADABLE_FILE, f"{paths[0]} does not exist", written.span, fix)

    def _name(self, written: Text) -> str | None:
        name, span = written.text, written.span
        if "*" in name or name.startswith(('"', "=")):
            message = "`Include` takes one plain path, with no `=`, quotes or wildcards"
            self._refuse(Code.SYNTAX_ERROR, message, span, "write `Include PATH` for each file")
        elif "%c" not in name or self.cluster:
            return name.replace("%c", (self.cluster or "").lower())
        elif self.whole and (self.image.complete or self.table != "slurm"):
            message = "`%c` stands for ClusterName, which this file has not set yet"
            self._refuse(Code.UNREADABLE_FILE, message, span, "set it first, or write the name")
        else:
            self._skip(f"{name}, which {span.source.name} includes")
        return None

    def _places(self, name: str, including: str) -> list[str]:
        """Where the daemon looks, and then where the file may be in a copy of the folder."""
        if name.startswith("/"):
            return [posixpath.normpath(name), f"{SLURM_DIR}/{posixpath.basename(name)}"]
        folders = [SLURM_DIR, posixpath.dirname(including)]
        if version := self.image.slurm_version:
            folders = folders[:1] if version.at_least(_NESTED_FROM_TOP) else folders[1:]
        return [posixpath.normpath(f"{folder}/{name}") for folder in folders]

    def _enter(self, source: Source, written: Text, trail: tuple[str, ...]) -> None:
        if trail[-1] not in trail[:-1]:
            if len(trail) > _DEEPEST or len(self.sources) > _MOST_INCLUDES:
                self._skip(f"what {written.span.source.name} includes: there are too many files")
            else:
                self.visit(source, trail)
        elif written.text.startswith("/") and posixpath.normpath(written.text) != trail[-1]:
            self._skip(f"{written.text}, which {written.span.source.name} includes")  # a namesake
        else:
            message = f"{trail[-1]} includes itself"
            self.report.add(error(Code.CYCLE, message, written.span, help="delete this line"))

    def _skip(self, what: str) -> None:
        self.whole = False
        self.image.caveats.skip(what)

    def _refuse(self, rule: Code, message: str, span: Span, fix: str) -> None:
        self.whole = False
        effect = "Slurm's daemons and commands refuse the whole file"
        self.report.add(error(rule, message, span, consequence=effect, help=fix))


@lru_cache(maxsize=64)
def _assemble(
    name: str,
    runs: tuple[Run, ...],
    sources: tuple[Source, ...],
    span: Span,
    whole: bool,
    complete: bool,
) -> File:
    """Hosts that have the same sources share one File, and all that is worked out from it."""
    settings = tuple(value for run in runs for value in run.settings)
    if name == "slurm.conf" and not complete:
        whole = whole and any(value.name in _IDENTITY for value in settings)
    return File(name, whole, span, sources, settings, _records(runs))


def _records(runs: tuple[Run, ...]) -> tuple[Record, ...]:
    records = []
    defaults: dict[str, dict[str, Value]] = {}
    for run in runs:
        for table, name, values in run.records:
            inherited = defaults.setdefault(table, {})
            record = Record(name, values, by_name(values), inherited, table)
            records.append(record)
            if record.is_default:
                defaults[table] = {**inherited, **record.own}
    return tuple(records)
