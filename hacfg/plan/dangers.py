"""Changes that can lose jobs or lock people out, and why."""

import re
from collections.abc import Iterator

from attrs import evolve

from hacfg.htcondor.config import split
from hacfg.model.hostlist import describe
from hacfg.model.hostset import Member, name_of
from hacfg.model.version import Version
from hacfg.plan.change import Change, Kind
from hacfg.plan.state import GroupState, State
from hacfg.slurm.services import SLURM_CONF, SLURMDBD_CONF
from hacfg.slurm.tables import HISTORY, oldest_peer

_CANNOT_TALK = (
    "hosts with the old and the new value cannot talk to each other, so all must change at once"
)
_OTHER_DATABASE = (
    "slurmdbd finds no history, account or limit there, unless the database is moved too"
)
_EMPTY_QUEUE = "unless it is copied while the schedd is stopped, the queue starts empty"
_SKIPS = "it skips too many releases"
_KILLS_JOBS = "Slurm jobs that still run there are killed"
_OPTIONS = {
    SLURM_CONF: {
        "StateSaveLocation": "unless the state is copied while slurmctld is stopped, it starts "
        "with an empty queue and kills the running jobs",
        "ClusterName": "slurmctld refuses its saved state, and accounting sees a new cluster with "
        "no associations",
        "AuthType": _CANNOT_TALK,
        "CredType": "running jobs hold credentials that the nodes will no longer accept",
        "SelectType": "the saved state of running jobs can be lost with the plugin",
        "SlurmUser": "the state, the logs and the keys must be handed to the new account",
        "SlurmctldPort": _CANNOT_TALK,
        "SlurmdPort": _CANNOT_TALK,
        "SlurmdSpoolDir": "slurmd loses track of the jobs that are running",
    },
    SLURMDBD_CONF: {
        "DbdHost": "the primary slurmdbd changes; a database on the old host must be moved",
        "StorageHost": _OTHER_DATABASE,
        "StorageLoc": _OTHER_DATABASE,
    },
    "munge": {"--key-file": "unless it holds the same key, this host is locked out"},
    "htcondor": {
        "TRUST_DOMAIN": "every token names the old domain, and must be issued again",
        "UID_DOMAIN": "users get new identities: they no longer own their queued jobs, and their "
        "priorities start afresh",
        "CONDOR_IDS": "the spool, the logs and the locks must be handed to the new account",
        "SHARED_PORT_PORT": "running jobs cannot find their schedd again at its old port",
    },
}
_OF_A_SCHEDD = {
    "SPOOL": _EMPTY_QUEUE,
    "JOB_QUEUE_LOG": _EMPTY_QUEUE,
    "SCHEDD_NAME": "the queue gets another name: scripts that use the old one fail, and execute "
    "hosts that are dedicated to it must follow",
}


def marked(changes: list[Change], old: State, new: State) -> list[Change]:
    return [evolve(each, danger="; ".join(_dangers(each, old, new))) for each in changes]


def _dangers(change: Change, old: State, new: State) -> Iterator[str]:
    if change.name == "DAEMON_LIST":
        yield from _of_lost_duties(change, old, new)
    elif change.kind is Kind.OPTION and not change.record:
        yield from _of_option(change, old, new)
    elif change.kind is Kind.RECORD and change.new is None:
        if change.name == "PartitionName":
            yield "its jobs are killed, queued ones too, and scripts that name it fail"
        elif change.name == "NodeName":
            yield _KILLS_JOBS
    elif change.kind is Kind.SOFTWARE and change.old and change.new and change.name != "os":
        yield from _of_release(change.name, Version(change.old), Version(change.new))
    elif change.kind is Kind.ACCOUNT and change.old and change.new:
        yield "hosts that disagree on it refuse each other, and its files need a new owner"
    elif change.kind is Kind.ADDRESS and change.hosts & old.running("slurmctld"):
        yield "a controller moves: every host must learn of it at once"
    elif change.kind in (Kind.HOST, Kind.SERVICE):
        yield from _of_lost_duties(change, old, new)


def _of_option(change: Change, old: State, new: State) -> Iterator[str]:
    name = change.name.upper() if change.file == "htcondor" else change.name
    if danger := _OPTIONS.get(change.file, {}).get(name):
        yield danger
    elif name == "AccountingStorageHost" and old.database and new.database:
        if old.database != new.database:
            yield _OTHER_DATABASE
    elif name == "AccountingStorageEnforce" and change.new and not change.old:
        yield "users with no association in the database can no longer submit jobs"
    elif name in ("SlurmctldHost", "CONDOR_HOST"):
        yield from _of_servers(change)
    elif change.file == "htcondor":
        daemons = (old.hosts[host].htcondor_daemons for host in change.hosts)
        if name in _OF_A_SCHEDD and any("SCHEDD" in each for each in daemons):
            yield _OF_A_SCHEDD[name]
        if name == "SEC_DEFAULT_AUTHENTICATION_METHODS":
            lost = set(split((change.old or "").upper())) - set(split((change.new or "").upper()))
            if lost:
                yield f"whoever proves who they are by {' or '.join(sorted(lost))} is locked out"
            else:
                yield "the way in which users and daemons prove who they are changes"


def _of_servers(change: Change) -> Iterator[str]:
    before, after = (
        [re.split(r"[(:]", each)[0] for each in split(text or "")]
        for text in (change.old, change.new)
    )
    if before and after and before[0] != after[0]:
        yield f"the primary changes from {before[0]} to {after[0]}"
        if not set(before) & set(after):
            kept = "saved state" if change.name == "SlurmctldHost" else "user priorities"
            yield f"none of the old hosts stays, so the {kept} must be carried over"


def _of_lost_duties(change: Change, old: State, new: State) -> Iterator[str]:
    gone = [host for host in change.hosts if host in old.hosts]
    if change.kind is Kind.HOST and not old.running("slurmd").isdisjoint(gone):
        yield _KILLS_JOBS
    if change.name not in ("role", "condor", "DAEMON_LIST"):
        return

    def losing(daemon: str) -> list[Member]:
        had = (host for host in gone if daemon in old.hosts[host].htcondor_daemons)
        return [h for h in had if h not in new.hosts or daemon not in new.hosts[h].htcondor_daemons]

    if losing("STARTD"):
        yield "HTCondor jobs that still run there are evicted"
    queues = set(map(_shared_spool, new.groups)) - {None}
    if hosts := [host for host in losing("SCHEDD") if _shared_spool(old.hosts[host]) not in queues]:
        yield f"the queue on {describe(map(name_of, hosts))} goes, with the jobs in it"


def _shared_spool(side: GroupState) -> str | None:
    """The spool of a schedd that any of several hosts may run."""
    config = side.group.htcondor if "SCHEDD" in side.htcondor_daemons else None
    spool = config.get("SPOOL", "SCHEDD") if config and config.get("MASTER_HA_LIST") else None
    return spool.text if spool else None


def _of_release(product: str, old: Version, new: Version) -> Iterator[str]:
    if product == "Slurm" and new.series < old.series:
        yield "a daemon cannot read the state or the database that a later release has saved"
    elif product == "Slurm" and not _reads(new, old):
        route = ", then ".join(map(str, _route(old, new)))
        yield f"{_SKIPS}: {new} reads nothing older than {oldest_peer(new)}. Upgrade to {route}"
    elif product == "HTCondor":
        # 23 followed 10.
        before, after = (
            v.numbers[0] if v.numbers[0] < 23 else v.numbers[0] - 12 for v in (old, new)
        )
        if after - before > 1:
            yield f"{_SKIPS}: HTCondor works only with the major release before and after"
        elif after < before:
            yield "an earlier major release may not read the spool that a later one has written"


def _reads(new: Version, old: Version) -> bool:
    oldest = oldest_peer(new)
    return not oldest or old.series >= oldest.series


def _route(old: Version, new: Version) -> Iterator[Version]:
    while not _reads(new, old):
        old = next(each for each in reversed(HISTORY) if _reads(each, old))
        yield old
    yield new
