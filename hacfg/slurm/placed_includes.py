"""`Include = "PATH"` in `slurm`: a file that is read where the statement stands.

Slurm takes the last line that sets an option, and a DEFAULT line reaches only the lines below it.
"""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from hacfg.diagnostics import Code, LoopSpan, Report, Span
from hacfg.model.scalars import InvalidValue
from hacfg.native.configuration import Entry, Record, Section, Setting
from hacfg.resolve import hooks
from hacfg.slurm.write import INCLUDE
from hacfg.syntax.tree import Assign


def split_includes(options: Iterable[Assign], report: Report) -> tuple[list[Setting], list[Assign]]:
    """The Include lines, and the other options."""
    includes, others = [], []
    for option in options:
        if option.key.text.lower() != INCLUDE.lower() or not option.is_option:
            others.append(option)
            continue
        try:
            path = hooks.path(option.value, windows=False)
            includes.append(Setting(INCLUDE, path, option.value.span))
        except InvalidValue as invalid:
            report.add(invalid.about(INCLUDE, Code.WRONG_TYPE))
    return includes, others


def around(includes: Sequence[Setting], sections: Sequence[Section]) -> Iterator[Section]:
    """A line follows each Include that stands above its statement, in the same file of the site."""

    def part_of(entry: Entry) -> int:
        origin = _statement((entry.settings[0] if isinstance(entry, Record) else entry).origin)
        places = enumerate((_statement(each.origin) for each in includes), 1)
        above = (n for n, at in places if at.source is origin.source and at.start < origin.start)
        return max(above, default=0)

    for part in range(len(includes) + 1):
        if part:
            yield Section(
                "It may replace what is above, and not what is below", [includes[part - 1]]
            )
        for section in sections:
            own = [entry for entry in section.entries if not includes or part_of(entry) == part]
            yield evolve(section, entries=own)


def _statement(span: Span) -> Span:
    return span.use if isinstance(span, LoopSpan) else span
