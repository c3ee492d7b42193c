"""The reasons for which the playbook stops before it changes anything."""

from collections.abc import Iterator

from hacfg.diagnostics import in_words as listed
from hacfg.htcondor.config import split
from hacfg.model.hostlist import compact
from hacfg.model.hostnames import short
from hacfg.model.hostset import name_of
from hacfg.native.configuration import Secret
from hacfg.native.effect import Action
from hacfg.native.secrets import SITE_SECRET
from hacfg.plan.change import Change
from hacfg.plan.playbook.cluster import Cluster
from hacfg.plan.playbook.host import Host
from hacfg.plan.playbook.request import Refusal
from hacfg.plan.rollout.consent import beyond_the_playbook, danger_names
from hacfg.plan.rollout.keys import rotations
from hacfg.plan.rollout.names import in_words
from hacfg.plan.rollout.parts import Part, part_of
from hacfg.plan.rollout.servers import servers
from hacfg.plan.rollout.steps import Rollout
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import GroupState, Hosts, State
from hacfg.slurm.services import FILES

_PRINTED_STEPS = "run the steps of `hacfg plan SITE --against COMMIT`, with the commit that is live"


def of_staging(cluster: Cluster) -> Iterator[Refusal]:
    options = cluster.request.options
    for host in cluster.installed:
        yield from _of_secrets(cluster, host)
        # A dry run goes on, since a host may get these before the real one.
        if cluster.request.check:
            continue
        if host.unmounted and "storage" not in options.skip:
            message = f"{listed(host.unmounted)} must be mounted first on {host.name}"
            yield Refusal(message, "with -e hacfg_skip=storage, what belongs there is left out")
        known = {*host.seen.accounts, *(user.name for user in cluster.tree.manifest.users)}
        unknown = sorted({each.owner for each in host.folder.contents} - known)
        if unknown and host.has_owners:
            message = f"there is no account {listed(unknown)} on {host.name}"
            yield Refusal(message, "install its package, or give it a `user` block")


def _of_secrets(cluster: Cluster, host: Host) -> Iterator[Refusal]:
    keys, record = host.keys, host.seen.record
    for secret in host.folder.secrets:
        is_there = secret.path in host.seen.secrets
        # With no folder of keys, those that an earlier run installed will do.
        if not (keys.checksum(secret) if keys.path else is_there and secret.path in record.secrets):
            fix = "run `hacfg keys SITE --dir DIR`, and pass -e hacfg_keys=DIR"
            yield Refusal(f"{secret.path} on {host.name} needs {keys.file(secret)}", fix)
        elif (
            is_there
            and secret in host.new_secrets
            and not (cluster.request.options.replace_keys or _is_packaged(cluster, host, secret))
        ):
            fix = (
                f"copy the cluster's own to {keys.file(secret)}, or pass -e hacfg_replace_keys=true"
            )
            yield Refusal(f"another key is in {secret.path} on {host.name}", fix)


def _is_packaged(cluster: Cluster, host: Host, secret: Secret) -> bool:
    """Whether a key is one that a package made, and that no cluster has used."""
    part = part_of(secret.path, secret.kind)
    if secret.kind == SITE_SECRET or secret.path in host.seen.record.secrets or host.works(part):
        return False
    # A login host has no daemon to show that its key is in use, but it has a slurm.conf.
    is_configured = "/etc/slurm/slurm.conf" in host.seen.files and part is not Part.HTCONDOR
    others = (each for each in cluster.seen.values() if each.works(part))
    wanted = host.keys.checksum(secret)
    return not is_configured or any(it.seen.as_read(secret.path) == wanted for it in others)


def of_installing_alone(cluster: Cluster, rollout: Rollout) -> Iterator[Refusal]:
    """A daemon that restarts reads whatever is installed."""
    work = cluster.work
    drains = any(need.action is Action.DRAIN for need in work.needs)
    if work.moves or drains or rollout.emptying or rotations(work):
        message = "these files must not be installed alone: a daemon that read them would lose work"
        yield Refusal(message, "run the playbook with no tags")


def of_activating_alone(cluster: Cluster) -> Iterator[Refusal]:
    if stale := [host.name for host in cluster.installed if not host.is_up_to_date]:
        message = f"this tree is not installed on {compact(stale)}"
        yield Refusal(message, "run the playbook with no tags, or with --tags install first")


def of_rollout(cluster: Cluster, rollout: Rollout) -> Iterator[Refusal]:
    work, options = cluster.work, cluster.request.options
    told = frozenset(options.leave_behind)
    if gone := sorted(_former_servers(work.old, work.new) - set(map(short, told))):
        message = f"the site no longer has {listed(gone)}, which must be stopped and may hold state"
        dead = f"if that is gone for good, pass -e hacfg_leave_behind={','.join(gone)}"
        yield Refusal(message, f"{_PRINTED_STEPS}; {dead}")
    if beyond := beyond_the_playbook(work, rollout):
        yield Refusal(f"this change takes {beyond}", _PRINTED_STEPS)
    if behind := _behind(cluster) - told:
        message = f"{in_words(behind)} would stay on old files, and could take over with them"
        yield Refusal(message, _bring_or_leave(behind))
    if cut_off := rollout.indispensable & work.left_out - told - work.new.may_be_off:
        message = f"all hosts must take this change at once, and {in_words(cut_off)} cannot"
        yield Refusal(message, _bring_or_leave(cut_off))
    reaching = [change for change in work.changes if _can_do_harm(work, change)]
    if set(names := danger_names(reaching)) - set(options.accept):
        fix = f"read them above, and then pass -e hacfg_accept={','.join(names)}"
        yield Refusal("this change has dangers", fix)


def _can_do_harm(work: Work, change: Change) -> bool:
    """Not if it only brings a node to what the controllers have, and restarts nothing there."""
    leading = work.new.running("slurmctld") | work.new.running("slurmdbd")
    if change.file not in FILES or leading & work.differing(Part.SLURM):
        return True
    return bool(change.hosts & work.needing(Action.RESTART, "slurmd"))


def _bring_or_leave(hosts: Hosts) -> str:
    return (
        "bring that into the run; or keep its daemons from starting until the playbook has run "
        f"there, and pass -e hacfg_leave_behind={in_words(hosts)}"
    )


def _behind(cluster: Cluster) -> Hosts:
    """The servers that take no part while the others of their scheduler change."""
    work, behind = cluster.work, set[str]()
    for part in (Part.SLURM, Part.HTCONDOR):
        differing = work.differing(part) - work.new.images
        if not differing - work.left_out:
            continue
        peers = set(map(name_of, servers(work.old, part) - work.old.on_windows))
        seen = peers & cluster.seen.keys()
        # One that cannot be seen is taken to be as its peers are.
        unseen = peers - seen if not seen or seen & differing else set()
        behind |= unseen | (seen & differing & work.left_out)
    return frozenset(behind)


def _former_servers(old: State, new: State) -> set[str]:
    """Those that the old files name and that the site lacks. A stale node's files do not count."""
    known = {short(name_of(host)) for host in new.hosts}
    former: set[str] = set()
    for part, named_in in ((Part.SLURM, _controllers), (Part.HTCONDOR, _managers)):
        witnesses = {old.hosts[host] for host in servers(old, part)} or set(old.groups)
        still = {name for side in new.groups for name in named_in(side)}
        former |= {name for side in witnesses for name in named_in(side)} - still - known
    return former


def _controllers(side: GroupState) -> list[str]:
    config = side.group.slurm
    return [short(each.name) for each in config.controllers] if config else []


def _managers(side: GroupState) -> list[str]:
    named = side.htcondor.get("CONDOR_HOST") if side.htcondor else None
    entries = split(named.text) if named and named.given and named.certain else ()
    return [short(each.partition(":")[0]) for each in entries]
