"""Turn the HTCondor and Slurm files that you run today into a site."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hacfg.cli import reporting
from hacfg.cli.reporting import FINDINGS, FINE

EXAMPLE = "hacfg import /etc/slurm /etc/condor -o site.hac --slurm-version 24.11"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="as for `lint`")
    parser.add_argument(
        "-o",
        "--output",
        metavar="SITE",
        type=Path,
        help="where to write (default: standard output)",
    )
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    for product in ("HTCondor", "Slurm"):
        about = f"the release of {product} to write for (default: one that fits the files)"
        parser.add_argument(f"--{product.lower()}-version", metavar="V", help=about)


def run(options: Namespace) -> int:
    from hacfg.cli.saving import write_atomically
    from hacfg.importer import Importer, report
    from hacfg.importer.originals import CannotImport, read

    output, versions = options.output, (options.htcondor_version, options.slurm_version)
    if output and os.path.lexists(output) and not options.force:
        raise CannotImport(f"{output} exists", "choose another name, or give --force")
    files = read(options.paths, output or Path("site.hac"), *versions)
    importer = Importer(files)
    if output and _is_an_input(output, options.paths, files.inputs):
        raise CannotImport(f"{output} is among the files to import", "choose another name")
    if output:
        _copy(importer.draft.copies)
    imported = importer.run()
    if output:
        write_atomically(output, imported.text.encode(), replace=options.force)
    else:
        print(imported.text, end="", flush=True)
    reporting.show("text", imported.findings)
    verdict = "it builds" if imported.builds else "mend its errors, and it will build"
    closing = f"{output or 'the site'}: {reporting.tally(imported.findings)}; {verdict}"
    print(report.as_text(imported), closing, sep="\n\n", file=sys.stdout if output else sys.stderr)
    return FINE if imported.builds else FINDINGS


def _is_an_input(output: Path, paths: list[Path], read: frozenset[Path]) -> bool:
    """Also through a link. In a folder that is imported, only an earlier site may be replaced."""
    if not output.exists():
        return False
    is_inside = any(output.resolve().is_relative_to(path.resolve()) for path in paths)
    return (is_inside and output.suffix != ".hac") or any(map(output.samefile, read))


def _copy(copies: dict[Path, Path]) -> None:
    """Masks any secret. Raises FileExistsError rather than replace another file."""
    from hacfg.diagnostics.secrecy import masked

    for copy, original in copies.items():
        text = original.read_bytes().decode(errors="surrogateescape")
        content = masked(text).encode(errors="surrogateescape")
        if not (copy.is_file() and copy.read_bytes() == content):
            with copy.open("xb") as stream:
                stream.write(content)
