"""What the checking commands share: their flags, printing findings, and the exit status."""

from __future__ import annotations

import errno
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hacfg import __version__

if TYPE_CHECKING:
    from hacfg.compiler import Result
    from hacfg.diagnostics import Diagnostic

FINE, FINDINGS, UNUSABLE, CHANGES = 0, 1, 2, 3
PATH_FIX = "check the path, its permissions and the free space; then run hacfg again"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    about = "of the findings: text goes to standard error, the others to standard output"
    add_format(parser, "json", "github", "sarif", help=about)


def add_format(parser: ArgumentParser, *besides_text: str, help: str) -> None:
    parser.add_argument("--format", choices=("text", *besides_text), default="text", help=help)


def report(form: str, result: Result, summary: str) -> int:
    if result.diagnostics or form != "text":
        show(form, result.diagnostics, assumed=result.assumed, not_checked=result.not_checked)
    if form == "text":
        print(summary, file=sys.stdout if result.ok else sys.stderr)
    return FINE if result.ok else FINDINGS


def print_error(message: str, fix: str) -> None:
    """For an error that has no place in a file."""
    print(f"hacfg: {message}\n  help: {fix}", file=sys.stderr)


def report_os_error(form: str, failure: OSError) -> int:
    from hacfg.diagnostics import Code, Span, error

    path = failure.filename or ""
    message = f"cannot use `{path}`: {failure.strerror}"
    show(form, [error(Code.UNREADABLE_FILE, message, Span.of_file(path), help=_fix_for(failure))])
    return UNUSABLE


def _fix_for(failure: OSError) -> str:
    path = Path(os.fsdecode(failure.filename or "."))
    if failure.errno in (errno.ENOENT, errno.EINVAL):
        for similar in filter(os.path.isfile, (f"{path}.hac", str(path / "site.hac"))):
            return f"did you mean `{similar}`?"
    if failure.errno == errno.ENOENT and path == Path("site.hac"):
        return "name the site's file, or start one with `hacfg init` or `hacfg import`"
    return PATH_FIX


def tally(findings: Sequence[Diagnostic]) -> str:
    from hacfg.diagnostics import Severity, in_words, plural

    found = [finding.severity for finding in findings]
    counts = [plural(found.count(kind), kind) for kind in Severity if kind in found]
    return in_words(counts) if counts else "no findings"


def show(form: str, findings: Sequence[Diagnostic], **caveats: Sequence[str]) -> None:
    from hacfg.checks.pages import pages
    from hacfg.diagnostics import formats, render
    from hacfg.model.hostlist import describe

    if form == "json":
        print(formats.as_json(findings, **{key: text for key, text in caveats.items() if text}))
    elif form == "sarif":
        summaries = {name: page.summary for name, page in pages().items()}
        print(formats.as_sarif(findings, summaries, __version__))
    elif form == "github":
        sys.stdout.writelines(formats.as_github(finding) + "\n" for finding in findings)
    else:
        colour = sys.stderr.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
        for finding in findings:
            text = " ".join([finding.message, finding.label, *(r.text for r in finding.related)])
            hosts = describe(finding.hosts) if finding.hosts else ""
            hosts = "" if hosts in text else hosts
            print(render.as_text(finding, colour=colour, hosts=hosts), end="\n\n", file=sys.stderr)
