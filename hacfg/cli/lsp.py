"""Serve an editor: findings as you type, completion, hover, fixes and formatting."""

import gc
import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hacfg.cli import site
from hacfg.cli.reporting import FINDINGS, FINE

EXAMPLE = "hacfg lsp --allow-read ../common"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stdio", action="store_true", help="ignored: it always talks on standard input and output"
    )
    site.add_allow_read(parser)


def run(options: Namespace) -> int:
    from hacfg.lsp.server import serve
    from hacfg.resolve.sandbox import ReadSandbox

    allowed = ReadSandbox.around(Path(), options.allow_read).allowed
    if sys.stdin and sys.stdin.isatty():
        print(
            "hacfg: waiting for an editor; docs/editors.md says how to set one up", file=sys.stderr
        )
    # It has nothing to save, and an orderly stop would wait for one more line of input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.freeze()  # the server's collections need not look at the modules
    return FINE if serve(allowed) else FINDINGS
