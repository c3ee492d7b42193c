"""Check a site, and write nothing."""

from argparse import ArgumentParser, Namespace

from hacfg.cli import reporting

EXAMPLE = "hacfg check site.hac --strict"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("site", metavar="SITE", help="the site's .hac file")
    reporting.add_arguments(parser)


def run(options: Namespace) -> int:
    from hacfg.compiler import check

    return reporting.report(
        options,
        lambda: check(options.site, strict=options.strict),
        lambda result: f"{options.site}: {reporting.tally(result)}",
    )
