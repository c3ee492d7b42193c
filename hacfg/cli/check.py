"""Check a site, and write nothing."""

from argparse import ArgumentParser, Namespace

from hacfg.cli import reporting, site

EXAMPLE = "hacfg check site.hac --strict"


def configure(parser: ArgumentParser) -> None:
    site.add_arguments(parser)
    reporting.add_arguments(parser)


def run(options: Namespace) -> int:
    from hacfg.compiler import check

    result = check(options.site, strict=options.strict, allow_read=options.allow_read)
    summary = f"{options.site}: {reporting.tally(result.diagnostics)}"
    return reporting.report(options.format, result, summary)
