"""State that several hosts must see. These need a site, and read the paths in effect."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config as HTCondorConfig
from hacfg.htcondor.config import Value
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.rules.deployment import Deployment
from hacfg.rules.registry import Findings, error, rule
from hacfg.rules.sharing import SharedFolder
from hacfg.slurm.config import Config as SlurmConfig


def _state(deployment: Deployment) -> Iterator[tuple[SlurmConfig, SharedFolder]]:
    site = deployment.site
    for config in deployment.slurm:
        path, given = config.option("StateSaveLocation"), config.get("StateSaveLocation")
        if site and path and len(config.controllers) > 1:
            hosts = site.hosts_named(controller.name for controller in config.controllers)
            backup = config.controllers[1].span
            span = given.span if given else backup
            yield (
                config,
                SharedFolder(
                    site, config.image.generated, "StateSaveLocation", path, span, hosts, backup
                ),
            )


def _queues(deployment: Deployment) -> Iterator[tuple[Site, list[HTCondorConfig], HostSet, Value]]:
    """Each schedd that fails over: its hosts' configs, those hosts, and their MASTER_HA_LIST."""
    by_name: dict[str, list[tuple[HTCondorConfig, Value]]] = defaultdict(list)
    for config in deployment.htcondor:
        listed, name = config.get("MASTER_HA_LIST"), config.get("SCHEDD_NAME", "SCHEDD")
        if listed and "SCHEDD" in listed.text.upper():
            by_name[name.text if name else ""].append((config, listed))
    for members in by_name.values() if deployment.site else ():
        assert deployment.site
        configs = [config for config, _ in members]
        hosts = HostSet.union(config.image.host_set for config in configs)
        yield deployment.site, configs, hosts, members[0][1]


def _spools(deployment: Deployment) -> Iterator[SharedFolder]:
    for site, configs, hosts, listed in _queues(deployment):
        for config in configs:
            lock = config.get("HA_SCHEDD_LOCK_URL") or config.get("HA_LOCK_URL")
            paths: dict[str, Value] = {}
            for value in (lock, config.get("SPOOL", "SCHEDD")):
                if value and value.certain:
                    paths[value.text.removeprefix("file:")] = value
            for path, value in paths.items():
                span = value.span if value.given else listed.span
                yield SharedFolder(
                    site, config.image.generated, value.name, path, span, hosts, listed.span
                )


@rule
def state_not_shared(deployment: Deployment) -> Findings:
    """Slurm's controllers do not all mount the folder of its saved state.

    Before 23.11 the backup takes over with an empty queue, and kills the running jobs. From then
    on it waits for the primary's heartbeat file, and never takes over.

    Bad:

        slurm { version = "24.11", controllers = head, state = "/var/spool/slurmctld" }

    Good:

        slurm { version = "24.11", controllers = head, state = "/shared/slurm" }
    """
    for config, state in _state(deployment):
        backup = config.controllers[1].name
        effect = (
            f"after a takeover {backup} would start with an empty queue and kill the running jobs"
        )
        if config.version.at_least("23.11"):
            effect = f"{backup} would wait for the primary's heartbeat file, and never take over"
        yield from state.unshared("the backup controller cannot see Slurm's saved state", effect)


@rule
def spool_not_shared(deployment: Deployment) -> Findings:
    """The hosts of a queue that fails over do not all mount its spool and its lock.

    Each host then takes a lock of its own, or finds no jobs when it takes over.

    Bad:

        htcondor { version = "24.0", managers = head }
        htcondor { queue main { hosts = head, spool = "/var/spool/q", auth_dir = "/shared/auth" } }

    Good:

        htcondor { version = "24.0", managers = head }
        htcondor { queue main { hosts = head, spool = "/shared/q", auth_dir = "/shared/auth" } }
    """
    for folder in _spools(deployment):
        what = "lock" if "LOCK" in folder.option.upper() else "spool"
        effect = "each would run a schedd of its own, or take over with other jobs"
        yield from folder.unshared(f"the hosts of the queue do not share its {what}", effect)


@rule
def auth_dir_not_shared(deployment: Deployment) -> Findings:
    """A queue's hosts and clients do not all mount the folder in which users prove who they are.

    FS_REMOTE has the client make a file that the schedd must then find.

    Bad:

        htcondor { version = "24.0", managers = head }
        htcondor { queue main { hosts = head, spool = "/shared/q", auth_dir = "/tmp/auth" } }

    Good:

        htcondor { version = "24.0", managers = head }
        htcondor { queue main { hosts = head, spool = "/shared/q", auth_dir = "/shared/auth" } }
    """
    site = deployment.site
    queues = site.htcondor.queues if site and site.htcondor else ()
    for queue, config in product(queues, deployment.htcondor):
        folder = config.get("FS_REMOTE_DIR", "SCHEDD")
        if site and folder and folder.certain and queue.hosts & config.image.host_set:
            users, span = (
                queue.hosts | queue.clients,
                queue.at["clients" if queue.clients else "hosts"],
            )
            yield from SharedFolder(
                site, config.image.generated, folder.name, folder.text, folder.span, users, span
            ).unshared(
                "not every host that uses the queue can see its folder for authentication",
                "users there could not prove who they are to a schedd on another host",
            )


@rule
def storage_not_redundant(deployment: Deployment) -> Findings:
    """Shared state is served by one of the hosts whose crash it is meant to survive.

    When that host dies, the backup has nothing to take over.

    Bad:

        storage nfs { path = "/nfs", mounted_on = head, served_by = head1 }
        slurm { version = "24.11", controllers = head, state = "/nfs/slurm" }

    Good:

        storage nfs { path = "/nfs", mounted_on = head, served_by = login1 }
        slurm { version = "24.11", controllers = head, state = "/nfs/slurm" }
    """
    for _, state in _state(deployment):
        yield from state.served_from_within("Slurm's controller")
    for spool in _spools(deployment):
        yield from spool.served_from_within("the queue")


@rule
def node_spool_shared(deployment: Deployment) -> Findings:
    """Slurm's nodes would all keep their spool in one folder on shared storage.

    Each slurmd takes the folder for its own, and overwrites the others' state. A `%n` or `%h` in
    the path gives each node its own.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { SlurmdSpoolDir = "/shared/slurmd" }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { SlurmdSpoolDir = "/shared/slurmd/%n" }
    """
    site = deployment.site
    for config in deployment.slurm:
        spool = config.get("SlurmdSpoolDir")
        storage = site.storage_of(spool.text) if site and spool and "%" not in spool.text else None
        if not (site and spool and storage):
            continue
        nodes = site.hosts_named(config.node_lines) & storage.mounted_on
        if len(nodes) > 1:
            yield error(
                f"{describe(nodes)} would share one `SlurmdSpoolDir`",
                spool.span,
                related=(Label(storage.at["path"], "they all mount this"),),
                help="put it on a local disk, or end it in `/%n`",
                hosts=tuple(nodes),
                option=spool.name,
            )
