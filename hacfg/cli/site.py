"""What the commands that read a site share: its arguments, and compiling it."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hacfg.cli import reporting

if TYPE_CHECKING:
    from hacfg.compiler import Compiled


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", metavar="SITE", help="the site's .hac file")
    add_allow_read(parser)


def add_allow_read(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allow-read",
        metavar="DIR",
        action="append",
        default=[],
        help="let the site read this folder outside its repository; may repeat",
    )


def compile_named(options: Namespace) -> Compiled:
    from hacfg.compiler import compile_site

    return compile_site(Path(options.site), options.allow_read)


def compiled(options: Namespace, form: str, consequence: str) -> Compiled | None:
    """Compiles the site and shows its findings. None if it has errors."""
    from hacfg.compiler import Result, passes

    done = compile_named(options)
    if not passes(done.findings):
        report_errors(done, form, consequence)
        return None
    if form == "text":  # otherwise they belong in the command's own JSON
        reporting.show(form, Result(done.findings, ok=True))
    return done


def report_errors(done: Compiled, form: str, consequence: str) -> int:
    """Shows the findings of a site that has errors, and what therefore did not happen."""
    from hacfg.compiler import Result

    result = Result(done.findings, ok=False)
    reporting.show(form, result)
    print(f"{reporting.tally(result)}; {consequence}", file=sys.stderr)
    return reporting.FINDINGS
