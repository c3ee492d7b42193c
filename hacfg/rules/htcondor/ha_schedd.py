"""A schedd that fails over: it runs on the host that holds a lock, and keeps one name."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import Lock, described, hosts_of, locks, queues
from hacfg.deployment.paths import is_within, looks_local, normalized
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import OWN_NAME
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.rules.reporting import fix_for


@htcondor_rule
def ha_lock_unusable(config: Config) -> Findings:
    """A daemon is in MASTER_HA_LIST, but HA_LOCK_URL is missing or is not a `file:` URL.

    Without a lock each host starts the daemon, after one warning in its log: two schedds then
    write one queue. With any other kind of URL, a bare path included, the master exits.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_URL = /shared/spool

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_URL = file:/shared/spool
    """
    for lock in locks(config):
        url, fix = lock.setting("LOCK_URL"), "set `HA_LOCK_URL = file:/a/folder/that/all/mount`"
        if not url and config.whole:
            message = f"{lock.daemon.name} is in `MASTER_HA_LIST`, but `HA_LOCK_URL` is not set"
            effect = "with no lock to take, every host will start it"
        elif url and url.certain and not lock.folder:
            message = f"`{url.name}` is not `file:` followed by a folder's absolute path"
            effect = "the master will fail to create the lock, and exit"
        else:
            continue
        yield error(
            message,
            config.span_of(url) if url else lock.listed.span,
            consequence=effect,
            help=fix_for(config, "HA_LOCK_URL", fix),
            option=url.name if url else "HA_LOCK_URL",
        )


def _local_paths(lock: Lock) -> Iterator[tuple[str, Value, str]]:
    spool = lock.daemon.known("SPOOL") if lock.daemon.kind == "SCHEDD" else None
    if spool and looks_local(spool.text):
        yield "SPOOL", spool, "the standby will take over with an empty queue"
    url = lock.setting("LOCK_URL")
    in_spool = spool and lock.folder and is_within(lock.folder, spool.text)
    if url and lock.folder and looks_local(lock.folder) and not in_spool:
        yield url.name, url, "each host will take a lock of its own"


@htcondor_rule
def ha_state_looks_local(config: Config) -> Findings:
    """The spool or the lock of a daemon that fails over is where a host keeps its own files.

    Unless a shared file system is mounted there, the hosts see different locks or queues. With a
    site, `spool-not-shared` decides it instead.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_URL = file:/shared/spool

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        HA_LOCK_URL = file:/shared/spool
        SPOOL = /shared/spool
    """
    for lock in () if config.image.site else locks(config):
        for option, value, effect in _local_paths(lock):
            yield warning(
                f"{lock.daemon.name} fails over, but `{option}` looks local: {value.text}",
                config.span_of(value, lock.listed),
                consequence=f"unless that is a shared mount, {effect}",
                help=f"put `{option}` on a file system that all of its hosts mount",
                option=option,
            )


@htcondor_rule
def ha_schedd_name_varies(config: Config) -> Findings:
    """A schedd that fails over would have another name on each host.

    To a SCHEDD_NAME with no `@`, HTCondor adds the host's own name. After a failover, whatever
    names the schedd no longer finds it: remote users, SCHEDD_HOST, the parallel universe.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        SCHEDD_NAME = queue

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        SCHEDD_NAME = queue@
    """
    for queue in queues(config):
        name = queue.daemon.get("SCHEDD_NAME")
        if name and OWN_NAME.search(f"{name.raw} {name.text}"):
            problem = "has the host's name in it"
        elif name and name.certain and "@" not in name.text:
            problem = "does not end in `@`"
        elif not name and config.whole and not queue.daemon.argument("-n(?:ame)?"):
            problem = "is not set"
        else:
            continue
        yield error(
            f"the schedd fails over, but `SCHEDD_NAME` {problem}",
            config.span_of(name, queue.listed),
            consequence="its name will change with its host, and clients will no longer find it",
            help=fix_for(config, "SCHEDD_NAME", "give it a fixed name that ends in `@`: `queue@`"),
            option="SCHEDD_NAME",
        )


def _identity(queue: Lock) -> dict[str, tuple[str, Value]]:
    found = {}
    if name := queue.daemon.known("SCHEDD_NAME"):
        found["SCHEDD_NAME"] = name.text.lower(), name
    if queue.folder and (url := queue.setting("LOCK_URL")):
        found["HA_LOCK_URL"] = normalized(queue.folder), url
    if spool := queue.daemon.known("SPOOL"):
        found["SPOOL"] = normalized(spool.text), spool
    return found


def _pairs(all_queues: list[Lock]) -> Iterator[tuple[Lock, Lock]]:
    """Pairs that share a name, and pairs that share a lock unless both are paired by name."""
    groups: dict[tuple[str, str], list[Lock]] = {}
    for queue in all_queues:
        for option, (text, _) in _identity(queue).items():
            groups.setdefault((option, text), []).append(queue)
    paired = set()
    for (option, _), (first, *others) in groups.items():
        if option == "SCHEDD_NAME" and (others or len(first.config.image.hosts) > 1):
            paired.update([first, *others])
            yield from ((first, other) for other in others)
    for (option, _), (first, *others) in groups.items():
        if option == "HA_LOCK_URL":
            rivals = (other for other in others if other.daemon.name == first.daemon.name)
            yield from ((first, other) for other in rivals if not paired >= {first, other})


@rule
def ha_queue_differs(deployment: Deployment) -> Findings:
    """The hosts of a schedd that fails over disagree on its name, its lock or its spool.

    With two locks both run it, with two spools the jobs do not follow it, and with two names its
    clients do not.

    Bad:

        ==> ap1: ha.conf
        CONDOR_HOST = cm1
        MASTER_HA_LIST = SCHEDD
        SCHEDD_NAME = queue@
        HA_LOCK_URL = file:/shared/spool
        ==> ap2: ha.conf
        CONDOR_HOST = cm1
        MASTER_HA_LIST = SCHEDD
        SCHEDD_NAME = queue@
        HA_LOCK_URL = file:/shared/lock

    Good:

        ==> ap1, ap2: ha.conf
        CONDOR_HOST = cm1
        MASTER_HA_LIST = SCHEDD
        SCHEDD_NAME = queue@
        HA_LOCK_URL = file:/shared/spool
    """
    effects = {
        "SCHEDD_NAME": "after a failover its clients will not find it",
        "HA_LOCK_URL": "each will take a lock of its own, and run the schedd",
        "SPOOL": "the jobs will not follow it to the other host",
    }
    for pool in deployment.pools:
        for pair in _pairs([queue for host in pool.hosts for queue in queues(host.config)]):
            (one, other), (first, second) = map(_identity, pair), (q.config.master for q in pair)
            for option in (name for name in effects if name in one and name in other):
                if one[option][0] == other[option][0] or OWN_NAME.search(one[option][1].raw):
                    continue
                there = first.config.span_of(one[option][1])
                yield error(
                    f"`{option}` differs between {described(first, second)}, which share a queue",
                    second.config.span_of(other[option][1]),
                    f"on {described(second)}",
                    related=(Label(there, f"on {described(first)}"),),
                    consequence=effects[option],
                    help=fix_for(first.config, option, "give all of its hosts the same value"),
                    hosts=hosts_of([first, second]),
                    option=option,
                )


@htcondor_rule
def ha_address_file_local(config: Config) -> Findings:
    """The address file of a schedd that fails over is not on shared storage.

    Tools read it before they ask a collector. A host that has crashed keeps a stale copy, so
    `condor_q` there goes on calling the dead schedd.

    Bad:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        SPOOL = /shared/spool
        SCHEDD_ADDRESS_FILE = $(LOG)/.schedd_address

    Good:

        ==> ha.conf
        MASTER_HA_LIST = SCHEDD
        SPOOL = /shared/spool
    """
    site = config.image.site
    for queue in queues(config):
        spool = queue.daemon.get("SPOOL")
        shared = [path for path in (spool and spool.text, queue.folder) if path]
        for option in ("SCHEDD_ADDRESS_FILE", "SCHEDD_DAEMON_AD_FILE"):
            file = queue.daemon.known(option)
            if not file or any(is_within(file.text, folder) for folder in shared):
                continue
            if site and site.storage_of(file.text):
                continue
            sure = site or looks_local(file.text)
            yield (error if sure else warning)(
                f"the schedd is in `MASTER_HA_LIST`, but `{option}` is outside its shared spool",
                config.span_of(file, queue.listed),
                related=(Label(queue.listed.span, "it moves between hosts"),),
                consequence=("" if sure else "unless that folder is shared too, ")
                + "after a failover tools on the former host will call the dead schedd",
                help=f"leave `{option}` at its default, which is in `SPOOL`",
                option=option,
            )
