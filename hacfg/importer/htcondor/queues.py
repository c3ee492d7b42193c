"""Queues with a name and a spool of their own, and the parallel universe."""

import re
from collections.abc import Iterator, Sequence

from attrs import Factory, define

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.draft import Draft, Duty
from hacfg.importer.htcondor.config_groups import HostConfigGroup
from hacfg.importer.htcondor.hosts import most_frequent, usual_value
from hacfg.importer.topology import Topology
from hacfg.model.hostnames import node_name, short

_FOLDER = re.compile(r"(?:/\w[\w.+-]*)+")


@define(eq=False)
class Queue:
    name: str
    spool: str
    auth_dir: str
    servers: list[HostConfigGroup] = Factory(list)
    clients: list[HostConfigGroup] = Factory(list)

    def block(self, topology: Topology) -> Block:
        fields = {
            "hosts": topology.set_of(names_of(self.servers)),
            "spool": literals.string(self.spool),
            "auth_dir": self.auth_dir and literals.string(self.auth_dir),
            "clients": topology.set_of(names_of(self.clients)) if self.clients else "",
        }
        settings: list[Item] = [Setting(key, value) for key, value in fields.items() if value]
        return Block(f"queue {self.name}", settings)


def names_of(groups: Sequence[HostConfigGroup]) -> list[str]:
    return [host.name for group in groups for host in group.hosts]


def find_queues(groups: Sequence[HostConfigGroup], draft: Draft) -> list[Queue]:
    queues: dict[tuple[str, str], Queue] = {}
    for group in filter(_serves_a_queue, groups):
        key = spool, schedd = group.given("SPOOL").rstrip("/"), group.given("SCHEDD_NAME")
        if key in queues and not group.has_failover_queue:
            continue
        if key not in queues:
            name = schedd[:-1] if re.fullmatch(r"\w[\w.-]{0,50}@", schedd, re.ASCII) else "main"
            is_taken = any(each.name == name for each in queues.values())
            auth_dir = group.given("FS_REMOTE_DIR")
            auth_dir = auth_dir if _FOLDER.fullmatch(auth_dir) else ""
            queues[key] = Queue(f"{name}_{len(queues) + 1}" if is_taken else name, spool, auth_dir)
        queues[key].servers.append(group)
    for queue in queues.values():
        others = (each for each in groups if not each.runs("SCHEDD"))
        queue.clients = [each for each in others if each.given("SCHEDD_HOST") == f"{queue.name}@"]
        _add_standby(queue, draft)
        if len(hosts := names_of(queue.servers)) > 1:
            draft.share(queue.spool, hosts)
        if queue.auth_dir:
            users = [each for each in queue.clients if not each.is_for_windows]
            draft.share(queue.auth_dir, [*hosts, *names_of(users)])
    return list(queues.values())


def _serves_a_queue(group: HostConfigGroup) -> bool:
    has_name = re.fullmatch(r"[\w.-]+@", group.given("SCHEDD_NAME"))
    is_alone = has_name and group.runs("SCHEDD") and len(group.hosts) == 1
    has_spool = _FOLDER.fullmatch(group.given("SPOOL").rstrip("/"))
    is_named = not any(host.is_dynamic for host in group.hosts)
    return bool(has_spool and is_named and (is_alone or group.has_failover_queue))


def _add_standby(queue: Queue, draft: Draft) -> None:
    """A lock on a queue implies a second host, though only one host's files were given."""
    first = queue.servers[0]
    if len(names_of(queue.servers)) == 1 and first.has_failover_queue and not first.is_manager:
        standby = draft.host(draft.unique_name(f"{node_name(first.hosts[0].name)}-standby"))
        standby.duties = first.hosts[0].duties | {Duty.SUBMIT}
        standby.role = first.hosts[0].role
        first.hosts.append(standby)
        standby.comments = draft.assume(f"{standby.name} stands for the other host of the queue")


def add_job_storage(
    groups: Sequence[HostConfigGroup], queues: Sequence[Queue], draft: Draft
) -> None:
    """A FILESYSTEM_DOMAIN that both ends of a job are in stands for storage that they mount."""
    domain = usual_value("FILESYSTEM_DOMAIN", groups)
    posix = (each for each in groups if not each.is_for_windows)
    within = [each for each in posix if domain and each.given("FILESYSTEM_DOMAIN") == domain]
    has_both_ends = all(any(each.runs(it) for each in within) for it in ("SCHEDD", "STARTD"))
    if has_both_ends and len(names_of(within)) > 1:
        spools = (queue.spool for queue in queues if queue.spool in draft.shared)
        draft.share(next(spools, "/home"), names_of(within))


def parallel_block(
    groups: Sequence[HostConfigGroup], queues: Sequence[Queue], topology: Topology
) -> Iterator[Block]:
    workers = [each for each in groups if each.runs("STARTD")]
    named = most_frequent(each.dedicated_scheduler for each in workers)
    in_queues = {each for queue in queues for each in queue.servers}
    schedds = (each for each in groups if each.runs("SCHEDD") and each not in in_queues)
    scheduler = short(named.partition("@")[0])
    choices = [queue.name for queue in queues if named == f"{queue.name}@"]
    hosts = (host for each in schedds for host in each.hosts if not host.is_dynamic)
    choices += [host.name for host in hosts if short(host.name) == scheduler]
    if choices:
        dedicated = [each for each in workers if each.dedicated_scheduler == named]
        block = Block("parallel", [Setting("scheduler", literals.word(choices[0]))])
        if dedicated != workers:
            block.items.append(Setting("hosts", topology.set_of(names_of(dedicated))))
        yield block
