"""One try at a site: its text, what the compiler says of it, and how it differs from the files."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from attrs import define

from hacfg.compiler import Compiled, compile_source
from hacfg.diagnostics import Diagnostic, DiagnosticError, Source
from hacfg.diagnostics.limits import OverLimit
from hacfg.importer.attachments import Attachments
from hacfg.importer.document import Block, Item, Setting, SiteLine
from hacfg.importer.originals import Originals
from hacfg.plan import Plan, plan_against_files
from hacfg.syntax.formatter import formatted


@define(eq=False)
class Attempt:
    lines: Sequence[SiteLine]
    originals: Originals
    attachments: Attachments

    @property
    def name(self) -> str:
        return str(self.attachments.site_file)

    @cached_property
    def text(self) -> str:
        """Formatted, so that the findings of the last attempt point into the file as written."""
        text = "".join(f"{line}\n" for line, _ in self.lines)
        try:
            return formatted(Source(self.name, text))
        except (DiagnosticError, OverLimit):  # the compiler reports it
            return text

    @cached_property
    def compiled(self) -> Compiled:
        return compile_source(self.attachments.with_site(self.text))

    @cached_property
    def plan(self) -> Plan | None:
        """Just as `hacfg plan --against` the files would have it. None if there is no tree."""
        paths, loaded = self.originals.paths, self.originals.deployment
        return plan_against_files(self.compiled, paths, loaded) if self.compiled.tree else None

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(_solid_length(line) for line, _ in self.lines)]

    def item_at(self, finding: Diagnostic) -> Item | None:
        """The statement that a finding is in."""
        if finding.file != self.name or not finding.line:
            return None
        offset = _solid_length(self.text[: finding.span.start])
        index = bisect_right(self._line_starts, offset) - 1
        line, item = self.lines[index] if index < len(self.lines) else ("", None)
        if isinstance(item, Block) and line.endswith(" }"):  # it is all on this line
            start = self._line_starts[index] + _solid_length(f"{item.head} {{")
            for each in item.items:
                if isinstance(each, Setting) and not each.is_omitted:
                    end = start + _solid_length(each.key + each.operator + each.value)
                    if start <= offset < end:
                        return each
                    start = end
        return item


def _solid_length(text: str) -> int:
    """Without white space and commas, which are all that the formatter changes."""
    return len("".join(text.split())) - text.count(",")
