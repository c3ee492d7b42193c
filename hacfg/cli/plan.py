"""Show what a site changes on which hosts, and how to roll that out."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hacfg.cli import reporting, site
from hacfg.cli import rotate as rotate_flag
from hacfg.cli.reporting import CHANGES, FINDINGS, FINE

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
    parser.add_argument(
        "--exit-code", action="store_true", help=f"exit with {CHANGES} if there are changes"
    )
    rotate_flag.add_argument(
        parser,
        help="also replace this key; it may be repeated",
    )
    parser.add_argument(
        "--wave",
        metavar="N[%]",
        help="how many nodes to drain or restart at a time (default: 25%%)",
    )
    parser.add_argument(
        "--drain", metavar="SECONDS", help="how long to wait for their jobs (default: 86400)"
    )
    reporting.add_format(parser, "markdown", "json", help="of the plan, on standard output")


def run(options: Namespace) -> int:
    from hacfg.plan import plan, render
    from hacfg.plan.rollout.pace import Pace

    pace = Pace.of_flags(options.wave, options.drain)
    if not (compiled := site.compiled(options, "there is no plan")):
        return FINDINGS
    if options.format != "json":  # which has the findings in it
        reporting.show("text", compiled.findings)
    made = plan(compiled, Path(options.site), options.against, options.output, options.rotate, pace)
    if options.format == "json":
        print(render.as_json(made, compiled.findings))
    else:
        print((render.as_text if options.format == "text" else render.as_markdown)(made))
    return CHANGES if options.exit_code and made.changes else FINE
