"""The command line. Each command imports its work only when it runs."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from hacfg import __version__
from hacfg.cli.reporting import UNUSABLE, print_error, report_os_error
from hacfg.cli.streams import BROKEN_PIPE, Streams

_COMMANDS = (
    *("init", "import_", "build", "check", "fmt", "lint"),
    *("plan", "playbook", "step", "why", "drill", "keys", "lsp", "explain", "completion"),
)
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # whatever the locale
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = _parser(*arguments[:1])
    if not arguments:
        parser.exit(UNUSABLE, parser.format_help())
    options = parser.parse_args(arguments)
    collects = gc.isenabled()
    gc.disable()  # a run is short, and nearly all that it allocates stays in use
    try:
        return _run(options)
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        if collects:
            gc.enable()


def _run(options: argparse.Namespace) -> int:
    """Runs a command, and reports any failure that stops it."""
    from hacfg.diagnostics import ErrorWithHelp

    try:
        return int(options.run(options))
    except ErrorWithHelp as reason:
        print_error(str(reason), reason.help)
        return UNUSABLE
    except BrokenPipeError:
        raise
    except OSError as failure:
        return report_os_error(getattr(options, "format", "text"), failure)


def run_and_exit() -> None:
    """Exits without freeing objects, which would take a tenth of a run."""
    gc.disable()
    streams = Streams()
    try:
        status = main()
    except SystemExit as parsed:  # help, the version or wrong usage
        status = int(parsed.code or 0)
    except BrokenPipeError:
        status = BROKEN_PIPE
    os._exit(streams.finish(status))


def _parser(wanted: str = "") -> argparse.ArgumentParser:
    """With only the `wanted` command, if there is one of that name."""
    parser = argparse.ArgumentParser(
        prog="hacfg",
        description="A config compiler for HTCondor and Slurm clusters.",
        epilog="example: hacfg build site.hac",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"hacfg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS if wanted not in _COMMANDS else [wanted]:
        command = import_module(f"{__name__}.{name}")
        summary = command.__doc__ or ""
        subparser = commands.add_parser(
            name.removesuffix("_"),
            help=summary,
            description=summary,
            epilog=f"example: {command.EXAMPLE}",
            allow_abbrev=False,
        )
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    return parser
