"""What every command shares: its flags for findings, printing them, and the exit status."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hacfg.compiler import Result
    from hacfg.diagnostics import Diagnostic

FINE, FINDINGS, UNUSABLE = 0, 1, 2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", metavar="SITE", help="the site's .hac file")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="findings as text on standard error, or as JSON on standard output",
    )


def report(options: Namespace, work: Callable[[], Result], summary: Callable[[Result], str]) -> int:
    from hacfg.diagnostics import Code, Span, error

    try:
        result = work()
    except OSError as failure:
        path = failure.filename or options.site
        message = f"cannot use `{path}`: {failure.strerror}"
        fix = "check the path, its permissions and the free space; then run hacfg again"
        _print(options, [error(Code.UNREADABLE_FILE, message, Span.of_file(path), help=fix)])
        return UNUSABLE
    _print(options, result.diagnostics)
    if options.format == "text":
        print(summary(result), file=sys.stdout if result.ok else sys.stderr)
    return FINE if result.ok else FINDINGS


def tally(result: Result) -> str:
    from hacfg.diagnostics import Severity, in_words, plural

    found = [finding.severity for finding in result.diagnostics]
    counts = [plural(found.count(kind), kind) for kind in Severity if kind in found]
    return in_words(counts) if counts else "no findings"


def _print(options: Namespace, findings: Sequence[Diagnostic]) -> None:
    from hacfg.diagnostics.render import as_json, as_text

    if options.format == "json":
        print(as_json(findings))
        return
    colour = sys.stderr.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    for finding in findings:
        print(as_text(finding, colour=colour), end="\n\n", file=sys.stderr)
