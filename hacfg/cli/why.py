"""Show the value that a host gets for an option, and where it comes from."""

from argparse import ArgumentParser, Namespace

from hacfg.cli import reporting, site

EXAMPLE = "hacfg why site.hac node001 RealMemory"


def configure(parser: ArgumentParser) -> None:
    site.add_arguments(parser)
    parser.add_argument("host", metavar="HOST", help="a host, or a role whose hosts agree")
    parser.add_argument(
        "option", metavar="OPTION", help="of HTCondor or Slurm, or a flag of munged without dashes"
    )
    reporting.add_format(parser, "json", help="of the answer")


def run(options: Namespace) -> int:
    import json

    import attrs

    from hacfg.diagnostics import DiagnosticError
    from hacfg.why import Inquiry, as_text

    compiled = site.compiled(options, "no host has a configuration yet", with_tree=False)
    if not compiled:
        return reporting.FINDINGS
    try:
        explanation = Inquiry(compiled).explain(options.host, options.option)
    except DiagnosticError as mistake:
        reporting.show(options.format, [mistake.diagnostic])
        return reporting.UNUSABLE
    is_json = options.format == "json"
    print(json.dumps(attrs.asdict(explanation), indent=2) if is_json else as_text(explanation))
    return reporting.FINE
