"""Show what a site changes on which hosts, and how to roll that out."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hacfg.cli import reporting, site
from hacfg.cli.reporting import FINDINGS, FINE

EXAMPLE = "hacfg plan site.hac --against origin/main --format markdown"


def configure(parser: ArgumentParser) -> None:
    site.add_arguments(parser)
    parser.add_argument(
        "--against",
        metavar="REF-or-PATH",
        default="HEAD",
        help="a commit with the earlier output, or native files as `lint` takes (default: HEAD)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        help="where `build` writes (default: generated/<site name>)",
    )
    reporting.add_format(parser, "markdown", "json", help="of the plan, on standard output")


def run(options: Namespace) -> int:
    from hacfg.plan import plan, render

    if not (compiled := site.compiled(options, "there is no plan")):
        return FINDINGS
    if options.format != "json":  # which has the findings in it
        reporting.show("text", compiled.findings)
    made = plan(compiled, Path(options.site), options.against, options.output)
    if options.format == "json":
        print(render.as_json(made, compiled.findings))
    else:
        print((render.as_text if options.format == "text" else render.as_markdown)(made))
    return FINE
