"""Follows Include lines through an image, and puts a file together."""

import posixpath
from functools import lru_cache

from attrs import Factory, define

from hacfg.diagnostics import Code, Report, Source, Span, error
from hacfg.diagnostics.limits import Budget, OverLimit
from hacfg.native import limits
from hacfg.native.image import SLURM_DIR, Image
from hacfg.slurm.file import File, Record, UnseenInclude, by_name
from hacfg.slurm.host_list_budget import HostListBudget
from hacfg.slurm.parse import Run, parse
from hacfg.slurm.services import SLURM_CONF, TABLES
from hacfg.slurm.values import Value
from hacfg.syntax.tree import Text

NESTED_FROM_TOP = "23.02"  # before it, a relative path starts at the file that includes it
# A slurm.conf that sets none of these is a fragment.
_CLUSTER_KEYS = ("ClusterName", "SlurmctldHost", "ControlMachine")


def read_file(image: Image, name: str, report: Report) -> File | None:
    source = image.files.read(f"{SLURM_DIR}/{name}")
    if source is None:
        return None
    try:
        return _read_file(image, name, source, report)
    except OverLimit as refusal:
        report.add(refusal.diagnostic)
        unread = Source(source.name, "")  # so that no rule reads it
        return File(name, False, refusal.diagnostic.span, (unread,), (), ())


def _read_file(image: Image, name: str, source: Source, report: Report) -> File:
    walk = _IncludeWalker(
        image,
        TABLES[name],
        limits.ReadBudget(name, limits.SLURM_FILES, limits.SLURM_LINES),
        settings=limits.budget(name, limits.SLURM_SETTINGS, "settings"),
        errors=limits.budget(name, limits.UNREADABLE_LINES, "lines that Slurm cannot read"),
    )
    walk.visit(source, (f"{SLURM_DIR}/{name}",))
    span = source.span(0, len(source.line(1).rstrip()))
    sources = tuple(dict.fromkeys(walk.sources))
    unseen = tuple(walk.unseen)
    file = _assemble(name, tuple(walk.runs), sources, span, walk.whole, image.complete, unseen)
    report.extend(walk.report)
    return file


@define
class _IncludeWalker:
    image: Image
    table: str
    reading: limits.ReadBudget
    settings: Budget
    errors: Budget
    report: Report = Factory(Report)  # passed on only if the file is within the limits
    runs: list[Run] = Factory(list)
    sources: list[Source] = Factory(list)
    unseen: list[UnseenInclude] = Factory(list)
    whole: bool = True
    cluster: str | None = None
    setting_count: int = 0
    record_count: int = 0

    def visit(self, source: Source, stack: tuple[str, ...], asked_at: Span | None = None) -> None:
        self.reading.spend(source, asked_at)
        self.settings.spend(source.text.count("="), asked_at or Span.of_file(source.name))
        parsed = parse(source, self.table, self.image.generated)
        if parsed.findings:
            self.errors.spend(len(parsed.findings), parsed.findings[0].span)
        self.sources.append(source)
        self.report.extend(parsed.findings)
        if parsed.is_template:
            self._skip(f"the lines of {source.name} that a template has yet to fill in")
        for part in parsed.parts:
            if isinstance(part, Run):
                self.runs.append(part)
                self.cluster = part.cluster or self.cluster
                self.setting_count += len(part.settings)
                self.record_count += len(part.records)
                continue
            visited = len(self.sources)
            self._include(part.path, stack)
            if len(self.sources) == visited:
                name = part.path.text.replace("%c", (self.cluster or "%c").lower())
                path = posixpath.join(SLURM_DIR, name)
                self.unseen.append(UnseenInclude(path, self.setting_count, self.record_count))

    def _include(self, written: Text, stack: tuple[str, ...]) -> None:
        name = self._name(written)
        if name is None:
            return
        paths = self._candidate_paths(name, stack[-1])
        provided = paths[0] in self.image.provided
        is_shown = self.image.files.shows(paths[0])
        # Where the daemon's own path is in sight, a file of that name elsewhere does not stand in.
        for path in () if provided else paths[:1] if is_shown and name[0] == "/" else paths:
            if source := self.image.files.read(path):
                self._enter(source, written, (*stack, path))
                return
        if provided or not is_shown:
            self._skip(f"{paths[0]}, which {written.span.source.name} includes")
        else:
            fix = "add the file, or delete the line"
            if paths[-1] not in stack and self.image.files.read(paths[-1]):
                fix = f"did you mean `Include {paths[-1]}`?"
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

    def _candidate_paths(self, name: str, including: str) -> list[str]:
        """Where the daemon looks, and then where the file may be in a copy of the folder."""
        if name.startswith("/"):
            return [posixpath.normpath(name), f"{SLURM_DIR}/{posixpath.basename(name)}"]
        folders = [SLURM_DIR, posixpath.dirname(including)]
        if version := self.image.slurm_version:
            folders = folders[:1] if version.at_least(NESTED_FROM_TOP) else folders[1:]
        return [posixpath.normpath(f"{folder}/{name}") for folder in folders]

    def _enter(self, source: Source, written: Text, stack: tuple[str, ...]) -> None:
        if stack[-1] not in stack[:-1]:
            if len(stack) > limits.SLURM_INCLUDE_DEPTH:
                message = f"includes nest more than {limits.SLURM_INCLUDE_DEPTH} files deep"
                raise OverLimit(message, written.span, "include them from slurm.conf itself")
            self.visit(source, stack, written.span)
        elif written.text.startswith("/") and posixpath.normpath(written.text) != stack[-1]:
            # It is another file of the same name.
            self._skip(f"{written.text}, which {written.span.source.name} includes")
        else:
            message = f"{stack[-1]} includes itself"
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
    unseen: tuple[UnseenInclude, ...],
) -> File:
    """Hosts that have the same sources share one File, and all that is worked out from it."""
    settings = tuple(value for run in runs for value in run.settings)
    if len({value.name for value in settings}) > limits.UNREADABLE_LINES:  # Slurm has far fewer
        message = f"{name} has more than {limits.UNREADABLE_LINES:,} different options"
        raise OverLimit(message, span, limits.TOO_MUCH_FIX)
    if name == SLURM_CONF and not complete:
        whole = whole and any(value.name in _CLUSTER_KEYS for value in settings)
    file = File(name, whole, span, sources, settings, _records(runs), unseen)
    HostListBudget().add_file(file, (value for run in runs for value in run.with_ranges))
    return file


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
