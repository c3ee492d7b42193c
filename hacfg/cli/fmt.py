"""Lay site files out in the one style."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from hacfg.cli import reporting
from hacfg.cli.reporting import FINDINGS, FINE

EXAMPLE = "hacfg fmt --check site.hac racks/"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        type=Path,
        default=[Path()],
        help="a file, a folder of .hac files (default: the current one), or - for standard input",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; show what would change, and fail if so"
    )


def run(options: Namespace) -> int:
    from hacfg.diagnostics import DiagnosticError, plural
    from hacfg.diagnostics.limits import OverLimit

    status, changed, files = FINE, 0, list(dict.fromkeys(_files(options.paths)))
    for path in files:
        try:
            changed += _format(path, check=options.check)
        except (DiagnosticError, OverLimit) as refusal:
            reporting.show("text", [refusal.diagnostic])
            status = max(status, FINDINGS)
        except OSError as failure:
            status = reporting.report_os_error("text", failure)
    if files != [Path("-")]:
        verb = "to format" if options.check else "formatted"
        print(f"{changed} of {plural(len(files), 'file')} {verb}", file=sys.stderr)
    return max(status, FINDINGS) if changed and options.check else status


def _files(paths: list[Path]) -> Iterator[Path]:
    from hacfg.syntax.files import site_files

    for path in paths:
        yield from site_files(path) if path.is_dir() else [path]


def _format(path: Path, *, check: bool) -> bool:
    """Says whether the file was not in the style."""
    from difflib import unified_diff

    from hacfg.cli.saving import write_atomically
    from hacfg.diagnostics import Span
    from hacfg.diagnostics.limits import FILE_BYTES
    from hacfg.diagnostics.render import printable
    from hacfg.diagnostics.secrecy import masked
    from hacfg.syntax.files import check_size, decode_site, read_bytes
    from hacfg.syntax.formatter import formatted

    is_piped = path == Path("-")
    name = "<stdin>" if is_piped else str(path)
    piped = sys.stdin.buffer.read(FILE_BYTES + 1) if is_piped else b""
    check_size(len(piped) if is_piped else path.stat().st_size, name, Span.of_file(name))
    before = piped if is_piped else read_bytes(path)
    source = decode_site(name, before, keeps_comments=True)
    after = formatted(source)
    if 0 < before.replace(b"\0", b"").count(b"\r\n") == source.text.count("\n"):  # in UTF-16 too
        after = after.replace("\n", "\r\n")  # git may have been told to check it out so
    differs = after.encode() != before
    if check and differs:
        lines = (source.shown.text.splitlines(), masked(after).splitlines())
        diff = list(unified_diff(*lines, source.name, source.name, n=1, lineterm=""))
        for line in diff or [f"{source.name}: only its encoding or line ends would change"]:
            print(printable(line))
    elif is_piped and not check:
        sys.stdout.buffer.write(after.encode())
    elif differs:
        write_atomically(path, after.encode(), replace=True)
    return differs
