"""What is in a file and is no setting of the site's: a template's markers, and a dump's facts."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.diagnostics import Source
from hacfg.htcondor.definitions import DETECTED, IMPOSED, Macros
from hacfg.htcondor.interpreter import DUMP_HEADING
from hacfg.htcondor.read import Assignment, Directive, Unreadable
from hacfg.htcondor.unrecorded import stands_for
from hacfg.importer import comments
from hacfg.importer.htcondor.conditionals import Conditional, Node, start_of
from hacfg.slurm import templates

_OWN_PID = re.compile(r"(?m)^PID = [0-9]+\s*$")  # which tells a dump that has lost its heading
_NESTED_LIST = re.compile(r'\{\{\s*[0-9"\[]|\}\s*,\s*\{')  # of a ClassAd
# For sed, envsubst or a reader to replace. Within longer text, it may be meant for a shell.
_PLACEHOLDER = re.compile(
    r"\$\{\w+\}|@[A-Z_]\w+@|%%?[A-Z_]{3,}%%?|__[A-Z][A-Z_]+__|<[A-Za-z][\w -]*>"
)


@frozen
class Artefacts:
    """Those of one file."""

    templated: list[range]
    is_dump: bool
    is_generated: bool

    @classmethod
    def of(cls, source: Source) -> "Artefacts":
        if comments.is_generated(text := source.text):
            return cls([], False, True)
        # What HTCondor takes for a comment opens no block.
        code = re.sub(r"(?m)^[ \t]*#.*", lambda found: " " * len(found[0]), text)
        found = templates.regions(code)
        regions = [it for it in found if not _is_nested_list(text[it.start : it.stop])]
        return cls(regions, DUMP_HEADING in text or bool(_OWN_PID.search(text)), False)

    def is_unfilled(self, node: Node) -> bool:
        """Whether a template decides what it says, or if it is there. An `if`'s body aside."""
        if isinstance(node, Assignment) and _PLACEHOLDER.fullmatch(node.value.text):
            return not self.is_generated
        return any(templates.overlap(self.templated, *each) for each in _extents(node))

    def has_unfilled(self, node: Node) -> bool:
        inner = (n for arm in node.arms for n in arm.body) if isinstance(node, Conditional) else ()
        return self.is_unfilled(node) or any(map(self.has_unfilled, inner))

    def is_detected(self, key: str) -> bool:
        """A site may mean to replace some of what HTCondor finds out, but a dump only shows it."""
        return not self.is_generated and key in (DETECTED if self.is_dump else IMPOSED)

    def repeats_default(self, node: Assignment, macros: Macros) -> bool:
        if not self.is_dump:
            return False
        entry, text = macros.find(node.name.text.upper()), node.value.text
        return text == entry.text or stands_for(entry.text, text) if entry else not text


def _is_nested_list(tag: str) -> bool:
    return tag.startswith("{{") and "\n" not in tag and bool(_NESTED_LIST.search(tag))


def _extents(node: Node) -> Iterator[tuple[int, int]]:
    match node:
        case Conditional(arms):
            yield from ((it.branch.keyword.span.start, it.branch.condition.span.end) for it in arms)
        case Assignment(value=last) | Directive(argument=last) | Unreadable(line=last):
            yield start_of(node).start, last.span.end
