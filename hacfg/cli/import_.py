"""Turn the HTCondor and Slurm files that you run today into a site."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hacfg.cli import reporting
from hacfg.cli.reporting import FINDINGS, FINE

if TYPE_CHECKING:
    from hacfg.importer import Imported
    from hacfg.importer.originals import Originals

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
    parser.add_argument("--force", action="store_true", help="replace the site and its files")
    for product in ("HTCondor", "Slurm"):
        about = f"the release of {product} to write for (default: one that fits the files)"
        parser.add_argument(f"--{product.lower()}-version", metavar="V", help=about)


def run(options: Namespace) -> int:
    from hacfg.diagnostics import in_words
    from hacfg.importer import Importer, report
    from hacfg.importer.originals import CannotImport, read

    output, versions = options.output, (options.htcondor_version, options.slurm_version)
    if output and os.path.lexists(output) and not options.force:
        raise CannotImport(f"{output} exists", "choose another name, or give --force")
    files = read(options.paths, output or Path("site.hac"), *versions)
    imported = Importer(files, has_folder=bool(output)).run()
    if output:
        _save(imported, files, replace=options.force)
    else:
        print(imported.text, end="", flush=True)
    reporting.show("text", imported.findings)
    verdict = "it builds" if imported.builds else "mend its errors, and it will build"
    if imported.attachments and not output:
        verdict += f" beside {in_words(imported.attachments)}, which only `-o SITE` writes"
    closing = f"{output or 'the site'}: {reporting.tally(imported.findings)}; {verdict}"
    print(report.as_text(imported), closing, sep="\n\n", file=sys.stdout if output else sys.stderr)
    return FINE if imported.builds else FINDINGS


def _save(imported: "Imported", files: "Originals", *, replace: bool) -> None:
    from hacfg.cli.saving import write_together
    from hacfg.importer.originals import CannotImport

    site, contents, programs = files.site_file, {}, set()
    if not site.parent.is_dir():
        raise CannotImport(f"{site} has no folder", f"make {site.parent} first")
    for name, file in imported.attachments.items():
        path = site.parent / name
        if not (path.is_file() and path.read_bytes() == file.content):
            contents[path] = file.content
            if file.is_executable:
                programs.add(path)
    contents[site] = imported.text.encode()
    for path in contents:
        if _is_an_input(path, files):
            raise CannotImport(f"{path} is among the files to import", "choose another name")
        if os.path.lexists(path) and not replace:
            fix = "give the site another name or folder, or give --force"
            raise CannotImport(f"{path} exists, and the site needs a file of that name", fix)
    write_together(contents, programs, replace=replace)


def _is_an_input(path: Path, files: "Originals") -> bool:
    """Also through a link. In an imported folder, only a site and its tables may be replaced."""
    if not path.exists():
        return False
    is_inside = any(path.resolve().is_relative_to(each.resolve()) for each in files.paths)
    is_ours = path.suffix in (".hac", ".csv")
    return (is_inside and not is_ours) or any(map(path.samefile, files.inputs))
