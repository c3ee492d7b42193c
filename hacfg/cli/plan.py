"""Show what a site changes on which hosts, and how to roll that out."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hacfg.cli import reporting, site
from hacfg.cli.reporting import FINDINGS, FINE, UNUSABLE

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
        "--format",
        choices=("text", "markdown", "json"),
        default="text",
        help="of the plan, on standard output",
    )


def run(options: Namespace) -> int:
    from hacfg.plan import plan, render
    from hacfg.plan.git import BaselineError

    form = "json" if options.format == "json" else "text"
    try:
        compiled = site.compiled(options, form, "there is no plan")
        if not compiled:
            return FINDINGS
        made = plan(compiled, Path(options.site), options.against, options.output)
    except BaselineError as reason:
        reporting.print_error(str(reason), reason.help)
        return UNUSABLE
    except OSError as failure:
        return reporting.report_os_error(form, failure)
    if form == "json":
        print(render.as_json(made, compiled.findings))
    else:
        print((render.as_text if options.format == "text" else render.as_markdown)(made))
    return FINE
