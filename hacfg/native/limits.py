"""How much native text hacfg takes, in `lint` and in `verbatim`. See docs/limits.md.

Each limit is on what one daemon reads. A file that is included twice counts twice.
"""

from hacfg.diagnostics import Code, DiagnosticError, Source, Span, error, limits
from hacfg.diagnostics.limits import Budget
from hacfg.syntax.tree import Text

UNREADABLE_LINES = 1_000  # lines that cannot be read

HTCONDOR_LINES = 50_000  # also its statements, with those of metaknobs
HTCONDOR_FILES = 1_000
MACRO_DEPTH = 60
MACRO_GROWTH = 4_000_000  # characters by which one value may outgrow the files
MACRO_TOTAL = 8  # how many values of the greatest size all values together may come to

SLURM_LINES = 200_000
SLURM_SETTINGS = 800_000
SLURM_FILES = 10_000
SLURM_INCLUDE_DEPTH = 64
SLURM_NODES = 1_000_000  # on the NodeName lines of a file
SLURM_DISTINCT_NAMES = 5_000_000  # that the different host lists of a file stand for
SLURM_NAMES = 20_000_000  # the same, each time that a list, a NodeSet or ALL is named

TOO_MUCH_FIX = "look for a file that is no config, or that is included over and over"


class ReadBudget:
    """What the files of one daemon have cost so far."""

    def __init__(self, what: str, files: int, lines: int) -> None:
        self._files = budget(what, files, "files")
        self._lines = budget(what, lines, "lines")
        self._characters = budget(what, limits.FILE_BYTES, "characters")

    def spend(self, source: Source, asked_at: Span | None = None) -> None:
        """Before the text is parsed. Raises OverLimit."""
        span = asked_at or Span.of_file(source.name)
        self._files.spend(1, span)
        self._characters.spend(len(source.text), span)
        self._lines.spend(source.text.count("\n"), span)


def budget(what: str, most: int, unit: str) -> Budget:
    return Budget(most, f"{what} comes to more than {{}} {unit}", TOO_MUCH_FIX)


def refuse_long(text: Text, most_lines: int) -> None:
    if text.text.count("\n") > most_lines:
        message = f"this text has more than {most_lines:,} lines"
        raise DiagnosticError(error(Code.OVER_LIMIT, message, text.span, help="shorten it"))
