"""What a host's daemons must find again after a boot, and so cannot keep in an image."""

from collections.abc import Iterator

from attrs import frozen

from hacfg.deployment.groups import HostGroup
from hacfg.deployment.slurm.daemons import database_server
from hacfg.deployment.state import Holds
from hacfg.diagnostics import NOWHERE, Span

_DATABASE_FOLDER = "/var/lib/mysql"  # MariaDB's and MySQL's default


@frozen
class LastingState:
    what: str
    path: str
    span: Span = NOWHERE


def lasting_state(group: HostGroup) -> Iterator[LastingState]:
    """slurmd's spool is not among it: a node is drained before it boots."""
    for service, holds, what in (
        ("slurmctld", Holds.STATE, "Slurm's queue"),
        ("condor", Holds.SPOOL, "the schedd's queue"),
    ):
        paths = group.services[service].state if group.runs(service) else ()
        yield from (LastingState(what, p.path, p.span) for p in paths if p.holds is holds)
    pool = group.htcondor.as_if_whole() if group.htcondor and group.runs("condor") else None
    if pool and "NEGOTIATOR" in pool.daemons and not pool.flag("HAD_USE_REPLICATION"):
        file = pool.get("ACCOUNTANT_DATABASE_FILE", "NEGOTIATOR")
        yield from [LastingState("the users' priorities", file.text)] if file else ()
    if group.slurm and group.runs("slurmdbd") and database_server(group.slurm) is None:
        yield LastingState("the accounting database", _DATABASE_FOLDER)
