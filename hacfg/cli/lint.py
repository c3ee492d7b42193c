"""Check existing HTCondor, Slurm and munge files."""

import sys
from argparse import ArgumentParser, Namespace

from hacfg.cli import reporting, site

EXAMPLE = "hacfg lint /etc/slurm --slurm-version 23.02.7"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        help="a file, a folder of them, a host's image (it has etc/), or a folder of images",
    )
    for product in ("HTCondor", "Slurm"):
        about = f"the release of {product} (default: from a manifest or the site, or inferred)"
        parser.add_argument(f"--{product.lower()}-version", metavar="V", help=about)
    parser.add_argument("--site", metavar="SITE", help="a .hac file that describes these hosts")
    site.add_allow_read(parser)
    parser.add_argument(
        "--ignore", metavar="RULE", action="append", default=[], help="leave out a rule; may repeat"
    )
    reporting.add_arguments(parser)


def run(options: Namespace) -> int:
    from hacfg.linter import BadArgument, lint

    try:
        result = lint(
            *options.paths,
            site=options.site,
            htcondor_version=options.htcondor_version,
            slurm_version=options.slurm_version,
            ignore=options.ignore,
            strict=options.strict,
            allow_read=options.allow_read,
        )
    except BadArgument as reason:
        print(f"hacfg: {reason}", file=sys.stderr)
        return reporting.UNUSABLE
    summary = [reporting.tally(result.diagnostics)]
    summary += [f"assumed: {what}" for what in result.assumed]
    summary += [f"not checked: {what}" for what in result.not_checked]
    return reporting.report(options.format, result, "\n".join(summary))
