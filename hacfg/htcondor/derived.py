"""The options that hosts must agree on, and the topology that each follows from."""

from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import HTCondor

_MANAGERS, _PORT = "`managers`", "`port`"
_ALWAYS = {
    "CONDOR_HOST": _MANAGERS,
    "COLLECTOR_HOST": _MANAGERS,
    "HAD_LIST": _MANAGERS,
    "HAD_CONTROLLEE": _MANAGERS,
    "HAD_USE_SHARED_PORT": _MANAGERS,
    "HAD_USE_REPLICATION": _MANAGERS,
    "REPLICATION_LIST": _MANAGERS,
    "MASTER_NEGOTIATOR_CONTROLLER": _MANAGERS,
    "MASTER_HA_LIST": "`queue`",
    "HA_LOCK_URL": "the queue's `spool`",
    "DAEMON_LIST": "`managers`, `submit` and `execute`",
    "SHARED_PORT_PORT": _PORT,
    "COLLECTOR_PORT": _PORT,
    "CONDOR_IDS": "`run_as`",
    "DEDICATEDSCHEDULER": "`parallel`",
}
_WITH_HAD = ("STATE_FILE", "ACCOUNTANT_DATABASE_FILE", "REPLICATION.SPOOL")


def source_of(name: str, hosts: HostSet, pool: HTCondor) -> str | None:
    """The field that an option is derived from on these hosts, if it is."""
    name = name.upper().removeprefix("MASTER.")  # the master is who acts on most of these
    if name.startswith(("HAD.HAD_", "REPLICATION.REPLICATION_", "SCHEDD.SCHEDD_", "SCHEDD.SPOOL")):
        name = name.partition(".")[2]
    if name in _ALWAYS:
        return _ALWAYS[name]
    if name in _WITH_HAD and pool.elects_negotiator and pool.managers.hosts & hosts:
        return _MANAGERS
    if name == "USE_SHARED_PORT" and (pool.elects_negotiator or pool.collectors):
        return _PORT if pool.managers.hosts & hosts else None
    if name in ("FLOCK_TO", "SCHEDD.FLOCK_TO") and pool.flocking_hosts.meets(hosts):
        return "`to` in `flock`"
    for queue in pool.queues:
        fields = {"SPOOL": "the queue's `spool`", "SCHEDD_NAME": "the queue's name"}
        if queue.auth_dir:
            fields["FS_REMOTE_DIR"] = "the queue's `auth_dir`"
        if name in fields and queue.hosts & hosts:
            return fields[name]
    return None
