"""plugstack.conf, which lists SPANK plugins in a syntax of its own, with what it includes."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from attrs import Factory, define

from hacfg.diagnostics import Code, Label, Report, Source, Span, did_you_mean, error, warning
from hacfg.diagnostics.limits import Budget, OverLimit
from hacfg.native import limits
from hacfg.native.image import SLURM_DIR, Image
from hacfg.slurm import templates
from hacfg.slurm.services import PLUGSTACK_CONF

_KEYWORDS = ("required", "optional", "include")
_FIRST_WORDS = re.compile(r"^[ \t]*+([^ \t\n#]++)[ \t]*+([^ \t\n#]*+)", re.MULTILINE)
_SKIPPED = "Slurm logs an error for each job, and loads nothing from this line"


def read_plugstack(image: Image, path: str, source: Source, report: Report) -> list[Source]:
    """The sources that were read."""
    reader = _Reader(
        image,
        limits.ReadBudget(PLUGSTACK_CONF, limits.SLURM_FILES, limits.SLURM_LINES),
        limits.budget(PLUGSTACK_CONF, limits.UNREADABLE_LINES, "lines that Slurm cannot read"),
    )
    try:
        reader.visit(source, (path,))
        report.extend(reader.report)
    except OverLimit as refusal:
        report.add(refusal.diagnostic)
    return reader.sources or [source]


def includes_beside(image: Image) -> Iterator[Span]:
    """The paths that plugstack.conf includes, and the files beside it that it includes by name."""
    names = [PLUGSTACK_CONF]
    for name in names:
        source = image.files.read(f"{SLURM_DIR}/{name}")
        if not source or source.text.count("\n") > limits.SLURM_LINES:
            continue
        for line in _FIRST_WORDS.finditer(source.text):
            if line[1] == "include" and line[2] and not templates.has_placeholder(line[0]):
                yield source.span(*line.span(2))
                if len(names) < limits.SLURM_FILES and "/" not in line[2] and line[2] not in names:
                    names.append(line[2])


@define
class _Reader:
    image: Image
    reading: limits.ReadBudget
    errors: Budget
    report: Report = Factory(Report)
    sources: list[Source] = Factory(list)
    loaded: dict[str, Span] = Factory(dict)

    def visit(self, source: Source, stack: tuple[str, ...]) -> None:
        self.reading.spend(source)
        self.sources.append(source)
        regions = templates.regions(source.text)
        for line in _FIRST_WORDS.finditer(source.text):
            keyword, path = (source.span(*line.span(group)) for group in (1, 2))
            if templates.has_placeholder(line[0]) or templates.overlap(regions, *line.span()):
                self.image.caveats.skip(f"the lines of {source.name} that a template fills in")
            elif keyword.text == "\r":
                continue
            elif keyword.text not in _KEYWORDS or not path.text.strip("\r"):
                self._report_unreadable(keyword)
            elif path.text.endswith("\r"):
                message = "the line ends in CRLF, so the carriage return is a part of this path"
                fix = "save the file with LF endings"
                self.report.add(error(Code.SYNTAX_ERROR, message, path, help=fix))
            elif keyword.text == "include":
                self._include(path, stack)
            else:
                self._load(path)

    def _report_unreadable(self, keyword: Span) -> None:
        self.errors.spend(1, keyword)
        if keyword.text in _KEYWORDS:
            message, fix = f"`{keyword.text}` has no path after it", "add one, or delete the line"
        else:
            message = "a line of plugstack.conf starts with `required`, `optional` or `include`"
            usual = "write `required PLUGIN.so ARGUMENTS`, all on one line"
            fix = did_you_mean(keyword.text, _KEYWORDS) or usual
        self.report.add(error(Code.SYNTAX_ERROR, message, keyword, consequence=_SKIPPED, help=fix))

    def _load(self, path: Span) -> None:
        if (first := self.loaded.setdefault(path.text, path)) is not path:
            self.errors.spend(1, path)
            finding = warning(
                Code.DUPLICATE_KEY,
                f"plugstack.conf lists {path.text} twice",
                path,
                related=(Label(first, "first here"),) if first != path else (),
                consequence=_SKIPPED,
                help="keep one line, with all the arguments",
            )
            self.report.add(finding)

    def _include(self, written: Span, stack: tuple[str, ...]) -> None:
        pattern = posixpath.normpath(posixpath.join(posixpath.dirname(stack[-1]), written.text))
        folder, wanted = posixpath.split(pattern)
        files = self.image.files
        names = [name for name in files.names(folder) if fnmatchcase(name, wanted)]
        for path in (f"{folder}/{name}" for name in names if name[0] != "." or wanted[0] == "."):
            if path in stack or len(stack) > limits.SLURM_INCLUDE_DEPTH:
                message, effect = f"{path} includes itself", "slurmd and srun crash"
                fix = "delete this line, or narrow its pattern"
                self.report.add(error(Code.CYCLE, message, written, consequence=effect, help=fix))
            elif source := files.read(path):
                self.visit(source, (*stack, path))
        if names or set(pattern) & set("*?["):
            return
        if files.shows(pattern):
            finding = warning(
                Code.EMPTY_INCLUDE,
                f"{pattern}, which plugstack.conf includes, does not exist",
                written,
                consequence="Slurm goes on without its plugins, and logs nothing",
                help="add the file, or delete the line",
            )
            self.report.add(finding)
        else:
            self.image.caveats.skip(f"{pattern}, which {written.source.name} includes")
