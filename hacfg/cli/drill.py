"""Boot a site on real daemons, in namespaces, and rehearse a failover or a change."""

import gc
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from hacfg.cli import reporting
from hacfg.cli import rotate as rotate_flag
from hacfg.cli import site as site_argument
from hacfg.cli.reporting import FINDINGS, FINE

EXAMPLE = "sudo hacfg drill site.hac"


def configure(parser: ArgumentParser) -> None:
    site_argument.add_arguments(parser)
    parser.add_argument(
        "--against",
        metavar="REF-or-PATH",
        help="rehearse the plan from this commit or generated tree, in place of the failover",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        help="where `build` writes, and so where a commit has it (default: generated/<site name>)",
    )
    rotate_flag.add_argument(
        parser,
        help="rehearse a new key too; it may be repeated (default --against: HEAD)",
    )
    parser.add_argument(
        "--rootfs",
        metavar="DIR",
        type=Path,
        help="a Debian root with the schedulers, which is only read (default: a cached one)",
    )
    reporting.add_format(parser, "json", help="of the result, on standard output")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--keep", action="store_true", help="leave the cluster up afterwards")
    mode.add_argument("--shell", metavar="HOST", help="open a shell on a host that was left up")
    mode.add_argument("--down", action="store_true", help="take down the cluster that was left up")


def run(options: Namespace) -> int:
    from hacfg.drill import drill, kept, report
    from hacfg.drill.built_site import BuiltSite
    from hacfg.drill.errors import DrillSetupError
    from hacfg.drill.hosts.namespaces import PATH, check_privileges
    from hacfg.drill.rehearsal import Request, rehearse
    from hacfg.drill.step_log import Progress

    site = Path(options.site)
    if options.output and options.against is None and not options.rotate:
        raise DrillSetupError("--output is for a rehearsal", "add --against, or leave it out")
    check_privileges()
    if options.shell is not None:
        command = kept.shell_command(site, options.shell)
        os.execvpe(command[0], command, {"PATH": PATH})
    if options.down:
        print(f"the cluster of {site} {'is down' if kept.take_down(site) else 'was not up'}")
        return FINE
    if not (compiled := site_argument.compiled(options, "nothing was booted")):
        return FINDINGS
    if options.format != "json":  # which has the findings in it
        reporting.show("text", compiled.findings)
    again = f"hacfg drill {quote(str(site))}"
    if options.keep and kept.is_up(site):
        fix = f"take it down first: {again} --down"
        raise DrillSetupError(f"a cluster of {site} is still up", fix)

    gc.enable()  # unlike the other commands, it runs for minutes
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress, keep_as = Progress(sys.stderr), site if options.keep else None
    if options.against is not None or options.rotate:
        against = "HEAD" if options.against is None else options.against
        request = Request(compiled, site, against, options.output, options.rotate)
        outcome = rehearse(request, progress, options.rootfs, keep_as)
    else:
        outcome = drill(BuiltSite.of(compiled), progress, options.rootfs, keep_as)
    if options.format == "json":
        print(report.as_json(outcome, compiled.findings))
    else:
        print(f"\n{report.as_table(outcome)}", flush=True)
    if options.keep and outcome.hosts:
        print(
            f"The cluster is still up.\n  a shell:  {again} --shell {outcome.hosts[-1].name}\n"
            f"  the end:  {again} --down",
            file=sys.stderr,
        )
    return FINE if outcome.ok else FINDINGS
