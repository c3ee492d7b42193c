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


def compiled(options: Namespace, consequence: str, *, with_tree: bool = True) -> Compiled | None:
    """None if the site has errors. It then shows them, and what therefore does not happen."""
    from hacfg.compiler import compile_site, passes

    done = compile_site(Path(options.site), options.allow_read, with_tree=with_tree)
    if passes(done.findings):
        return done
    reporting.show(getattr(options, "format", "text"), done.findings)
    print(f"{reporting.tally(done.findings)}; {consequence}", file=sys.stderr)
    return None
