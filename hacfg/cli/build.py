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
    from hacfg.compiler import Result, build
    from hacfg.diagnostics import plural

    def summary(result: Result) -> str:
        if not result.ok:
            return reporting.tally(result) + ("" if options.check else "; nothing was written")
        if options.check:
            return f"{result.output} is current"
        counts = [f"{plural(len(result.written), 'file')} written"]
        counts += [f"{len(result.deleted)} deleted"] if result.deleted else []
        return f"{result.output}: {', '.join(counts)}, {len(result.unchanged)} unchanged"

    flags = {"check": options.check, "force": options.force, "strict": options.strict}
    flags["allow_read"] = options.allow_read
    return reporting.report(options, lambda: build(options.site, options.output, **flags), summary)
