"""The connections of a Slurm cluster."""

from collections.abc import Iterator

from hacfg.deployment.connections import Connection, Party, calls_to, party_of
from hacfg.deployment.layout import Layout
from hacfg.deployment.listener import ANY
from hacfg.deployment.slurm.listeners import database_listener
from hacfg.slurm.services import CALLS, SERVICES, USERS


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
        services = layout.deployment.services(call.service)
        listeners = (listener for service in services for listener in service.listeners)
        purpose = f"{call.service}: {call.purpose.format(**others)}"
        yield from calls_to(callers, servers, listeners, purpose, all_listen=True)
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
