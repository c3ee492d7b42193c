"""One try at a site: its text, what the compiler says of it, and how it differs from the files."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from attrs import frozen

from hacfg.compiler import Compiled, compile_source, passes
from hacfg.diagnostics import Diagnostic, Source
from hacfg.importer.document import Block, Item, Placed, laid_out
from hacfg.importer.topology import Topology
from hacfg.plan import Plan, plan_against_files
from hacfg.plan.change import Change
from hacfg.syntax.formatter import formatted


@frozen(eq=False)
class Attempt:
    document: Block
    originals: Sequence[Path]
    name: str  # of the site's file
    is_final: bool = False

    @cached_property
    def _lines(self) -> list[Placed]:
        return laid_out(self.document.items)

    @cached_property
    def text(self) -> str:
        text = "".join(f"{line}\n" for line, _ in self._lines)
        return formatted(Source(self.name, text)) if self.is_final else text

    @cached_property
    def compiled(self) -> Compiled:
        return compile_source(Source(self.name, self.text))

    @property
    def builds(self) -> bool:
        return passes(self.compiled.findings)

    @cached_property
    def plan(self) -> Plan | None:
        """Just as `hacfg plan --against` the files would have it. None if there is no tree."""
        return plan_against_files(self.compiled, self.originals) if self.compiled.tree else None

    @property
    def differences(self) -> list[Change]:
        return self.plan.changes if self.plan else []

    def item_at(self, finding: Diagnostic) -> Item | None:
        """Within a block on one line, the statement that the finding is in."""
        number, column = finding.line, finding.column or 1
        if finding.file != self.name or not number or number > len(self._lines):
            return None
        line, item = self._lines[number - 1]
        if isinstance(item, Block) and line.endswith("}"):
            starts = {line.find(f" {getattr(each, 'key', '')} "): each for each in item.items}
            return starts.get(max((at for at in starts if at < column), default=-1), item)
        return item


class Part(Protocol):
    """One scheduler's share of a site. Making it adds its hosts and their facts to the draft."""

    def blocks(self, topology: Topology) -> list[Item]: ...

    def mend(self, attempt: Attempt) -> bool:
        """Edits its blocks where the attempt differs from the files. Says whether it did."""
