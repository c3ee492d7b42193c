"""Check a site, then write the configuration of every role."""

from argparse import ArgumentParser, Namespace

from hacfg.cli import reporting, site

EXAMPLE = "hacfg build site.hac && git diff generated/"


def configure(parser: ArgumentParser) -> None:
    site.add_arguments(parser)
    reporting.add_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="DIR", help="where to write (default: generated/<site name>)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="only say whether the output is current")
    mode.add_argument("--force", action="store_true", help="replace files that were edited by hand")


def run(options: Namespace) -> int:
    from hacfg.compiler import build
    from hacfg.diagnostics import plural

    flags = {"check": options.check, "force": options.force, "strict": options.strict}
    result = build(options.site, options.output, allow_read=options.allow_read, **flags)
    if not result.ok:
        summary = reporting.tally(result.diagnostics)
        summary += "" if options.check else "; nothing was written"
    elif options.check:
        summary = f"{result.output} is current"
    else:
        counts = [f"{plural(len(result.written), 'file')} written"]
        counts += [f"{len(result.deleted)} deleted"] if result.deleted else []
        summary = f"{result.output}: {', '.join(counts)}, {len(result.unchanged)} unchanged"
    return reporting.report(options.format, result, summary)
