"""The connections of a Slurm cluster."""

from collections.abc import Iterator

from hacfg.deployment.connections import Connection, Party, calls_to, party_of
from hacfg.deployment.layout import Layout
from hacfg.deployment.listener import ANY, Listener
from hacfg.deployment.slurm.listeners import database_listener
from hacfg.model.hostnames import is_loopback
from hacfg.model.hostset import HostSet
from hacfg.slurm.rest import SLURMRESTD
from hacfg.slurm.services import CALLS, SERVICES, USERS

_IN_CLEAR = (
    "slurmrestd. **It is plain HTTP, so tokens travel in clear**: open it only to networks that you"
    " trust, or to a proxy that adds TLS"
)


def _listeners(layout: Layout, service: str) -> Iterator[Listener]:
    return (each for running in layout.deployment.services(service) for each in running.listeners)


def slurm_connections(layout: Layout) -> Iterator[Connection]:
    slurm, config, database = layout.site.slurm, layout.cluster, layout.database
    if not (slurm and config):
        return
    everyone = Party(slurm.hosts, "every Slurm host")
    others = {
        "configless_nodes": ", configless nodes" if layout.deployment.fetching else "",
        "backups": ", its backups" if len(slurm.controllers) > 1 else "",
    }
    for call in CALLS:
        callers = party_of(layout, *call.callers) if call.callers else everyone
        servers = party_of(layout, SERVICES[call.service].duty or "")
        listeners = _listeners(layout, call.service)
        purpose = f"{call.service}: {call.purpose.format(**others)}"
        yield from calls_to(callers, servers, listeners, purpose, all_listen=True)
    for name in layout.foreign_slurmdbd:
        other = Party(HostSet(), is_outside=True, name=name)
        purpose = "slurmdbd: the controller, `sacct`, `sacctmgr`"
        yield Connection(everyone, other, config.assumed("AccountingStoragePort"), purpose)
        purpose, servers = (
            "slurmctld: slurmdbd calls back with changes",
            party_of(layout, "controller"),
        )
        yield from calls_to(
            other, servers, _listeners(layout, "slurmctld"), purpose, all_listen=True
        )
    users = Party(HostSet(), "the users of the REST API", is_outside=True)
    open_to_them = (it for it in _listeners(layout, SLURMRESTD) if not is_loopback(it.address))
    yield from calls_to(users, party_of(layout, "rest"), open_to_them, _IN_CLEAR, all_listen=False)
    if database and database.name:
        server = Party(database.hosts, is_outside=not database.hosts, name=database.name)
        ports = database_listener(database.config, database.hosts).ports
        yield Connection(party_of(layout, "accounting"), server, ports, "the database")
    if slurm.nodes:
        ports, nodes = config.assumed("SrunPortRange") or ANY, party_of(layout, "node")
        purpose = "`srun` and `salloc`, wherever they run, are called back"
        if ports == ANY:
            purpose += ". `SrunPortRange` narrows this"
        callers = party_of(layout, "controller", "node")
        yield Connection(callers, party_of(layout, *USERS), ports, purpose)
        yield Connection(nodes, nodes, ANY, "jobs on several nodes: MPI and PMI")
