"""The command line. Each command imports its work only when it runs."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from hacfg import __version__
from hacfg.cli import build, check, explain, lint

_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # whatever the locale
    options = _parser().parse_args(arguments)
    gc.disable()  # a run is short, and nearly all that it allocates stays in use
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return _BROKEN_PIPE
    finally:
        gc.enable()
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hacfg",
        description="A config compiler for HTCondor and Slurm clusters.",
        epilog="example: hacfg build site.hac",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"hacfg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (build, check, lint, explain):
        summary = command.__doc__ or ""
        subparser = commands.add_parser(
            command.__name__.rpartition(".")[2],
            help=summary,
            description=summary,
            epilog=f"example: {command.EXAMPLE}",
            allow_abbrev=False,
        )
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    return parser
