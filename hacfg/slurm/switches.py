"""Checks that the names in the `switch` blocks make a tree."""

from graphlib import CycleError, TopologicalSorter

from hacfg.diagnostics import Code, Report, did_you_mean, error
from hacfg.model import hostlist
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm


def check_switches(site: Site, slurm: Slurm, report: Report) -> None:
    leaves = {facts.switch for facts in site.facts_of(slurm.nodes) if facts.switch}
    upper = {switch.name: switch for switch in slurm.switches}
    for switch in slurm.switches:
        if switch.name in leaves:
            message = f"the switch `{switch.name}` has both nodes and switches below it"
            advice = "Slurm takes one kind only: give the nodes a leaf switch of their own"
            report.add(error(Code.DUPLICATE_NAME, message, switch.at.head, help=advice))
        if switch.at["switches"].text == "[]":
            message = f"the switch `{switch.name}` has nothing below it"
            report.add(error(Code.MISSING_FIELD, message, switch.at["switches"], help="name one"))
        for child in switch.switches:
            unknown = [name for name in child.names if name not in leaves and name not in upper]
            if unknown and slurm.nodes:
                message = f"no node is on {hostlist.describe(unknown)}, and no `switch` declares it"
                fix = did_you_mean(unknown[0], {*leaves, *upper}, "set `switch` on some of `nodes`")
                report.add(error(Code.UNKNOWN_NAME, message, child.span, help=fix))
    try:
        TopologicalSorter({switch.name: switch.children for switch in slurm.switches}).prepare()
    except CycleError as cycle:
        route = cycle.args[1][::-1]
        message = f"the switch `{route[0]}` is below itself: {' -> '.join(route)}"
        span = upper[route[0]].at["switches"]
        report.add(error(Code.CYCLE, message, span, help="break the loop"))
