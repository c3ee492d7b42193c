"""How much input hacfg takes: far above real use, and within 1 GiB. See docs/limits.md."""

from attrs import define

from hacfg.diagnostics.codes import Code
from hacfg.diagnostics.diagnostic import error
from hacfg.diagnostics.source import Span

MIB = 2**20

# Files. One that is included twice counts twice.
FILE_BYTES = 16 * MIB  # of any one file
SITE_BYTES = 16 * MIB  # of a site's .hac files together
COMPANION_BYTES = 64 * MIB  # of a site's companion files together
OUTPUT_BYTES = 2048 * MIB  # of the config and companion files, in all folders
LINE_LENGTH = 1_000_000
TOKENS = 2_000_000  # words, strings, signs and line ends of a site
INCLUDES = 10_000
INCLUDE_DEPTH = 32
GLOB_ENTRIES = 100_000  # names that the globs of a site look at

# Structure
NESTING = 32  # of braces, brackets and parentheses
CHAIN = 50  # of constants, groups or `extends` that each lead to the next
INHERITED = 200_000  # statements that `extends` hands down among blocks of one kind
ERRORS = 1_000  # those about one statement of a loop count as one

# Loops
TABLE_BYTES = 64 * MIB  # of all tables; each loop reads its own
TABLE_LINES = 2_000_000  # a spreadsheet may save all of its million empty rows
TABLE_ROWS = 250_000
TABLE_COLUMNS = 16_384  # as in a spreadsheet
TITLE_ROWS = 1_000  # above a header
LOOP_WORDS = 1_000_000  # passes, statements and values that loops write out
LOOP_CHARACTERS = 32_000_000  # of those values
CELL_ERRORS = 20_000

# Hosts
HOSTS = 250_000  # of a site, and of one range; also its addresses
NAME_LENGTH = 253  # as in DNS
RANGE_NAMES = 1_000_000  # that all ranges stand for: hosts, addresses, devices and sets
RANGE_CHARACTERS = 32_000_000  # of those names
SET_MEMBERS = 10_000_000  # hosts of every field and `on` that takes a host set
SET_OPERANDS = 5_000_000  # hosts on either side of every `-` and `&`

# Constants
VALUE_SIZE = 1_000_000  # characters of one string
EXPANSION = 16_000_000  # characters that all uses of constants stand for
EXPANSION_ITEMS = 500_000


class OverLimit(Exception):
    """Stops the whole compilation, where a DiagnosticError skips only one statement."""

    def __init__(self, message: str, span: Span, fix: str) -> None:
        super().__init__(message)
        self.diagnostic = error(Code.OVER_LIMIT, message, span, help=fix)


@define
class Budget:
    """A limit on a total. Spend before doing the work, so that a refusal costs nothing."""

    most: int
    message: str  # with `{}` for the limit
    fix: str
    spent: int = 0

    def spend(self, amount: int, span: Span) -> None:
        self.spent += amount
        if self.spent > self.most:
            raise OverLimit(self.message.format(f"{self.most:,}"), span, self.fix)
