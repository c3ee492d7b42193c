"""State that several hosts must see."""

from hacfg.diagnostics import Label, Span, in_words
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.rules.registry import Findings, fault, rule


@rule
def state_not_shared(site: Site) -> Findings:
    """With two or more controllers, `state` must be on storage that all of them mount."""
    slurm = site.slurm
    if not slurm or len(slurm.controllers) < 2:
        return
    message = "the backup controller cannot see Slurm's saved state"
    backup, needed = list(slurm.controllers)[1], slurm.at["controllers"]
    if slurm.version.at_least("23.11"):
        effect = f"{backup} would wait for the primary's heartbeat file, and never take over"
    else:
        effect = (
            f"after a takeover {backup} would start with an empty queue and kill the running jobs"
        )
    if slurm.state:
        where = Label(slurm.at["state"], slurm.state)
        yield from _unshared(site, where, slurm.controllers, needed, message, effect)
    else:
        fix = "set `state`, and " + _advice(site, slurm.controllers)
        hosts = tuple(slurm.controllers)
        yield fault(
            message, needed, "there is no `state`", consequence=effect, help=fix, hosts=hosts
        )


@rule
def spool_not_shared(site: Site) -> Findings:
    """A queue's `spool` must be on storage that all of its hosts mount."""
    for queue in site.htcondor.queues if site.htcondor else ():
        if queue.fails_over:
            message = f"the hosts of the queue `{queue.name}` do not share its spool"
            effect = "each would take a lock of its own, and run a schedd with different jobs"
            where = Label(queue.at["spool"], queue.spool)
            yield from _unshared(site, where, queue.hosts, queue.at["hosts"], message, effect)


@rule
def auth_dir_not_shared(site: Site) -> Findings:
    """A queue's `auth_dir` must be on storage that its hosts and its clients mount."""
    for queue in site.htcondor.queues if site.htcondor else ():
        hosts = queue.hosts | queue.clients
        if queue.auth_dir and len(hosts.members) > 1:
            message = f"not every host that uses the queue `{queue.name}` can see its `auth_dir`"
            effect = "users there could not prove who they are to a schedd on another host"
            where = Label(queue.at["auth_dir"], queue.auth_dir)
            needed = queue.at["clients" if queue.clients else "hosts"]
            yield from _unshared(site, where, hosts, needed, message, effect)


@rule
def storage_not_redundant(site: Site) -> Findings:
    """Shared state should not be served by one of the hosts whose crash it is to survive."""
    needs = [
        (str(queue.spool), queue.hosts, f"the queue `{queue.name}`")
        for queue in (site.htcondor.queues if site.htcondor else ())
    ]
    if site.slurm and site.slurm.state:
        needs.append((site.slurm.state, site.slurm.controllers, "Slurm's controller"))
    for path, hosts, service in needs:
        storage = site.storage_of(path)
        if storage and len(hosts) > 1 and len(storage.served_by) == 1 and storage.served_by & hosts:
            server = storage.served_by.first
            yield fault(
                f"{service} cannot fail over when {server} dies",
                storage.at["served_by"],
                f"{path} goes down with it",
                help="serve it from another host, or from a pair",
                hosts=(server,),
            )


def _unshared(
    site: Site, where: Label, hosts: HostSet, needed: Span, message: str, effect: str
) -> Findings:
    storage = site.storage_of(where.text)
    missing = hosts - storage.mounted_on - storage.served_by if storage else hosts
    if not missing:
        return
    names = describe([*missing, *(host.role for host in missing.dynamic)])
    if storage:
        problem, fix = f"on the storage `{storage.name}`", f"mount it on {names}, and say so here"
        related = Label(storage.at["mounted_on"], f"which is not mounted on {names}")
    else:
        problem, fix = "not under any storage", _advice(site, hosts)
        related = Label(needed, f"{names} {_all(hosts)} need it")
    yield fault(
        message,
        where.span,
        problem,
        related=(related,),
        consequence=effect,
        help=fix,
        hosts=tuple(missing),
    )


def _advice(site: Site, hosts: HostSet) -> str:
    shared = [storage.path for storage in site.storage if not hosts - storage.mounted_on]
    if shared:
        return f"put it under {in_words(shared, 'or')}, which {_all(hosts)} mount"
    return (
        f"declare the file system that {_all(hosts)} mount: `storage NAME {{ path, mounted_on }}`"
    )


def _all(hosts: HostSet) -> str:
    return "both" if len(hosts.members) == 2 else "all"
