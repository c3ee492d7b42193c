"""State that several hosts must see. These need a site, and read the paths in effect."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.sharing import SharedPath, auth_dirs, controller_state, queue_state
from hacfg.deployment.state import slurm_state
from hacfg.diagnostics import NOWHERE, Label, in_words
from hacfg.model.hostlist import describe
from hacfg.native.image import Image
from hacfg.rules.registry import Findings, error, rule, slurm_rule
from hacfg.slurm.config import Config as SlurmConfig
from hacfg.slurm.services import SERVICES


def _controllers(deployment: Deployment) -> Iterator[tuple[SlurmConfig, SharedPath]]:
    site = deployment.site
    for config in deployment.distinct_slurm:
        shared = controller_state(site, config) if site and len(config.controllers) > 1 else None
        if shared and shared.state.certain and shared.state.path:
            yield config, shared


def _unshared(shared: SharedPath, image: Image, message: str, effect: str) -> Findings:
    missing, count = shared.hosts_without, len(shared.hosts.members)
    if not missing or count < 2:
        return
    names, both = missing.in_words, "both" if count == 2 else "all"
    if storage := shared.storage:
        problem = f"on the storage `{storage.name}`"
        related = Label(storage.at["mounted_on"], f"which is not mounted on {names}")
        fix = f"mount it on {names}, and say so in `mounted_on`"
    else:
        problem = "not under any storage"
        related = Label(shared.hosts_span, f"{names} {both} need it")
        # A site has a field for it, so there the option's name is no help.
        it = "it" if image.generated else f"`{shared.state.option}`"
        fix = f"put {it} on a file system that {both} mount, and declare that as `storage`"
        if fit := [each.path for each in shared.site.storage if not shared.hosts - each.mounted_on]:
            fix = f"put {it} under {in_words(fit, 'or')}, which {both} mount"
    yield error(
        message,
        shared.span,
        problem,
        related=(related,),
        consequence=effect,
        help=fix,
        hosts=tuple(missing),
        option=shared.state.option,
    )


def _served_by_own_host(shared: SharedPath, service: str) -> Findings:
    storage, server = shared.storage, shared.sole_server
    if storage and server and len(shared.hosts) > 1 and server in shared.hosts:
        yield error(
            f"{service} cannot fail over when {server} dies",
            storage.at["served_by"],
            f"{shared.state.path} goes down with it",
            help="serve it from another host, or from a pair",
            hosts=(server,),
            option=shared.state.option,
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
    for config, state in _controllers(deployment):
        backup = config.controllers[1].name
        effect = (
            f"after a takeover {backup} would start with an empty queue and kill the running jobs"
        )
        if config.version.at_least("23.11"):
            effect = f"{backup} would wait for the primary's heartbeat file, and never take over"
        message = "the backup controller cannot see Slurm's saved state"
        yield from _unshared(state, config.image, message, effect)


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
    for config, shared in queue_state(deployment):
        message = f"the hosts of the queue do not share its {shared.state.holds.value}"
        effect = "each would run a schedd of its own, or take over with other jobs"
        yield from _unshared(shared, config.image, message, effect)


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
    for config, shared in auth_dirs(deployment):
        message = "not every host that uses the queue can see its folder for authentication"
        effect = "users there could not prove who they are to a schedd on another host"
        yield from _unshared(shared, config.image, message, effect)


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
    for _, state in _controllers(deployment):
        yield from _served_by_own_host(state, "Slurm's controller")
    for _, state in queue_state(deployment):
        yield from _served_by_own_host(state, "the queue")


@slurm_rule
def node_spool_shared(config: SlurmConfig) -> Findings:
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
    (spool,), site = slurm_state(config, SERVICES["slurmd"]), config.image.site
    if not site or spool.span == NOWHERE or "%" in spool.path:
        return
    storage = site.storage_of(spool.path)
    if storage and len(nodes := site.hosts_named(config.node_lines) & storage.mounted_on) > 1:
        yield error(
            f"{describe(nodes)} would share one `{spool.option}`",
            spool.span,
            related=(Label(storage.at["path"], "they all mount this"),),
            help="put it on a local disk, or end it in `/%n`",
            hosts=tuple(nodes),
            option=spool.option,
        )
