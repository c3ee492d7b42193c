"""Who calls which of Slurm's daemons at the address that slurm.conf gives, by the site alone."""

from collections.abc import Iterator

from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.model.slurm import Slurm
from hacfg.slurm.services import CALLS, SERVICES


def slurm_calls(slurm: Slurm) -> Iterator[tuple[str, HostSet, HostSet]]:
    """The title of a service's hosts, those hosts, and their callers."""
    duties = dict(slurm.duties())
    for service, incoming in grouped_by(CALLS, lambda call: SERVICES[call.service]).items():
        calling = {duty: None for call in incoming for duty in call.callers or duties}
        if slurm.network and service.name == "slurmctld":
            calling.pop("accounting", None)  # it calls back wherever it was called from
        callers = HostSet.union(duties[duty] for duty in calling if duty in duties)
        yield service.title, duties.get(service.duty or "", HostSet()), callers
