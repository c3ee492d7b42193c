"""The site's `failover`, which the files state only through their timeouts."""

from hacfg.importer.draft import Draft
from hacfg.importer.slurm.sources import Sources
from hacfg.model.failover import DEFAULT_FAILOVER, SHORTEST_FOR_CONTROLLERS
from hacfg.model.units import format_duration, parse_duration


def add_failover(sources: Sources, draft: Draft) -> None:
    """Call it last, as HTCondor's timeouts may have given one. hacfg's timeout is half of it."""
    given, stated = sources.config.get("SlurmctldTimeout"), draft.fields.get("failover")
    timeout = int(given.integer or 0) if given and sources.config.controllers[1:] else 0
    allowed = (stated and parse_duration(stated)) or DEFAULT_FAILOVER
    twice = format_duration(2 * timeout)
    if sources.is_generated and 2 * timeout in range(SHORTEST_FOR_CONTROLLERS, DEFAULT_FAILOVER):
        draft.fields.setdefault("failover", twice)
    elif timeout and timeout + SHORTEST_FOR_CONTROLLERS > allowed:
        draft.withdraw(draft.marks.get("failover", ()))
        what = f"a failover may take {twice}, twice the `SlurmctldTimeout` of the files"
        draft.fields["failover"], draft.marks["failover"] = twice, draft.assume(what)
