"""Folders that each host needs for itself."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import normpath

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import locks
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, Value
from hacfg.model.hostset import HostSet
from hacfg.rules.registry import Findings, rule
from hacfg.rules.reporting import graded

# An option, the daemon that keeps its own files there, and what sharing them does.
_PATHS = (
    ("LOCK", "MASTER", "the first master takes the lock, and the others do not start"),
    ("LOG", "MASTER", "the daemons overwrite each other's logs and address files"),
    ("RUN", "MASTER", "the daemons overwrite each other's pipes and address files"),
    ("EXECUTE", "STARTD", "a startd that starts deletes the folders of the others' jobs"),
    ("SPOOL", "SCHEDD", "the schedds write to one job queue, and corrupt it"),
    ("JOB_QUEUE_LOG", "SCHEDD", "the schedds write to one job queue, and corrupt it"),
)
# Without a site, only its name suggests that a folder is on a network's file system.
_LOOKS_SHARED = re.compile(r"(?i)/(?:nfs|afs|gpfs|lustre|ceph|beegfs|shared)\w*/")


def _users(deployment: Deployment, option: str, daemon: str) -> Iterator[tuple[Config, Value, str]]:
    """Each config that has this daemon, the user's line that gives the path, and the path."""
    for config in deployment.htcondor:
        fails_over = daemon == "SCHEDD" and any(locks(config))
        value = config.known(option, daemon) if config.runs(daemon) and not fails_over else None
        if value and value.text.startswith("/"):
            origin = value if value.given else config.get("LOCAL_DIR", daemon)
            if origin and origin.given and value.text.startswith(origin.text):
                yield config, origin, normpath(value.text)


@rule
def host_folder_shared(deployment: Deployment) -> Findings:
    """Several hosts have the same LOG, LOCK, EXECUTE or SPOOL on shared storage.

    Each daemon takes these for its own. `$(HOSTNAME)` in the path, or in `LOCAL_DIR`, keeps the
    hosts apart. A site says which storage is shared. Without one it is a warning, for a path that
    has a name such as `/nfs`. The hosts of a queue that fails over are meant to share its spool.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { EXECUTE = "/shared/execute" }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { EXECUTE = "/scratch/execute" }
    """
    site, reported = deployment.site, set()
    for option, daemon, effect in _PATHS:
        by_path = defaultdict(list)
        for config, origin, path in _users(deployment, option, daemon):
            by_path[path].append((config, origin))
        for path, users in by_path.items():
            storage, origin = site.storage_of(path) if site else None, users[0][1]
            if not (storage if site else _LOOKS_SHARED.search(f"{path}/")):
                continue
            hosts = HostSet.union(config.image.host_set for config, _ in users)
            hosts = hosts & (storage.mounted_on | storage.served_by) if storage else hosts
            if (len(hosts) > 1 or hosts.dynamic) and origin.name not in reported:
                reported.add(origin.name)
                through = (
                    "" if origin.name.upper().endswith(option) else f", through `{origin.name}`"
                )
                yield graded(storage is not None)(
                    f"{hosts.in_words} have one `{option}` on shared storage{through}",
                    origin.span,
                    related=(Label(storage.at["path"], "they all mount this"),) if storage else (),
                    consequence=effect,
                    help="put it on a local disk, or put `$(HOSTNAME)` into the path",
                    hosts=tuple(hosts),
                    option=origin.name,
                )
