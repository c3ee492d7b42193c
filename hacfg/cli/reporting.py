"""What the checking commands share: their flags, printing findings, and the exit status."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from hacfg import __version__

if TYPE_CHECKING:
    from hacfg.compiler import Result

FINE, FINDINGS, UNUSABLE = 0, 1, 2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--format",
        choices=("text", "json", "github", "sarif"),
        default="text",
        help="of the findings: text goes to standard error, the others to standard output",
    )


def report(options: Namespace, work: Callable[[], Result], summary: Callable[[Result], str]) -> int:
    from hacfg.compiler import Result
    from hacfg.diagnostics import Code, Span, error

    try:
        result = work()
    except OSError as failure:
        path = failure.filename or ""
        message = f"cannot use `{path}`: {failure.strerror}"
        fix = "check the path, its permissions and the free space; then run hacfg again"
        finding = error(Code.UNREADABLE_FILE, message, Span.of_file(path), help=fix)
        _print(options.format, Result((finding,), ok=False))
        return UNUSABLE
    _print(options.format, result)
    if options.format == "text":
        print(summary(result), file=sys.stdout if result.ok else sys.stderr)
    return FINE if result.ok else FINDINGS


def tally(result: Result) -> str:
    from hacfg.diagnostics import Severity, in_words, plural

    found = [finding.severity for finding in result.diagnostics]
    counts = [plural(found.count(kind), kind) for kind in Severity if kind in found]
    return in_words(counts) if counts else "no findings"


def _print(form: str, result: Result) -> None:
    from hacfg.diagnostics import formats, render
    from hacfg.model.hostlist import describe
    from hacfg.rules.pages import pages

    findings = result.diagnostics
    if form == "json":
        caveats = {"assumed": result.assumed, "not_checked": result.not_checked}
        print(formats.as_json(findings, **{key: said for key, said in caveats.items() if said}))
    elif form == "sarif":
        summaries = {name: page.summary for name, page in pages().items()}
        print(formats.as_sarif(findings, summaries, __version__))
    elif form == "github":
        sys.stdout.writelines(formats.as_github(finding) + "\n" for finding in findings)
    else:
        colour = sys.stderr.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
        for finding in findings:
            said = " ".join([finding.message, finding.label, *(r.text for r in finding.related)])
            hosts = describe(finding.hosts) if finding.hosts else ""
            hosts = "" if hosts in said else hosts
            print(render.as_text(finding, colour=colour, hosts=hosts), end="\n\n", file=sys.stderr)
