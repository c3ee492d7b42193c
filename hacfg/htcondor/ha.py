"""High availability: the elected negotiator, and the queue that fails over."""

from collections.abc import Iterator

from hacfg.htcondor.network import this_host
from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.model.htcondor import QUEUE_PORT, Queue
from hacfg.native.configuration import Section, Setting


def ha_sections(host: PoolHost) -> Iterator[Section]:
    """The content of ha.conf."""
    if host.is_candidate:
        yield Section("One negotiator, elected among the managers", _election(host))
        title = "User priorities: on local disk, copied between the managers"
        yield Section(title, _replication(host))
    if host.queue and host.queue.fails_over:
        title = f"The queue {host.queue.name}: its schedd runs on the host that holds the lock"
        yield Section(title, [*queue_identity(host, host.queue), *_lock(host, host.queue)])


def _timer(host: PoolHost, name: str, seconds: int, reason: str = "") -> Setting:
    return Setting(name, str(seconds), host.pool.site.at["failover"], reason)


def _election(host: PoolHost) -> Iterator[Setting]:
    pool, origin = host.pool, host.pool.block.at["managers"]
    managers = _candidates(pool)
    yield Setting("HAD_LIST", ", ".join(f"{m}:$(SHARED_PORT_PORT)" for m in managers), origin)
    yield Setting("HAD_USE_SHARED_PORT", "TRUE", origin)
    yield Setting("HAD_USE_PRIMARY", "TRUE")
    yield Setting("HAD_CONTROLLEE", "NEGOTIATOR", origin)
    yield Setting("MASTER_NEGOTIATOR_CONTROLLER", "HAD", origin)
    yield _timer(host, "HAD_CONNECTION_TIMEOUT", pool.site.timers.had_timeout(len(pool.managers)))
    reason = "Equal timeouts let managers that call each other at once both give up, and both lead."
    yield Setting("HAD_TIMEOUT_MULTIPLIER", _rank(pool), reason=reason)
    reason = "Under one name, the new negotiator's ad replaces the dead one's."
    yield Setting("NEGOTIATOR_NAME", f"{pool.site.name}@", reason=reason)
    further = (
        pool.site.interface_address(m, pool.block.network) for m in pool.block.managers.hosts
    )
    if pool.is_all_ipv6 or any(further):
        way = "IPv4" if pool.is_all_ipv6 else "its name"
        reason = f"It finds its own collector by {way} only, and would wait a minute on a dead one."
        own_first = f"{this_host(host)}:$(SHARED_PORT_PORT), $(HAD_LIST)"
        yield Setting("NEGOTIATOR.COLLECTOR_HOST", own_first, origin, reason)
        if host.has_schedd:
            yield Setting("SCHEDD.COLLECTOR_HOST", own_first, origin)
    has_time = pool.site.timers.can_wait_for_a_dead_collector(len(pool.managers))
    if not (has_time or host.version.at_least("24.6")):
        reason = "Sending these to a dead manager blocks for 20 s. Use condor_userprio -negotiator."
        yield Setting("NEGOTIATOR_ADVERTISE_ACCOUNTING", "FALSE", pool.site.at["failover"], reason)


def _candidates(pool: Pool) -> list[str]:
    """All managers need the same list, so it is on a private network only if all of them are."""
    lack_it = pool.block.managers.hosts - pool.private_hosts
    return pool.managers if lack_it else pool.managers_on(pool.views[-1])


def _rank(pool: Pool) -> str:
    """An expression, as managers share their files: 1 on the last, and most on the primary."""
    names = [pool.site.full_name(host) for host in pool.block.managers.hosts]
    expression = "1"
    for rank, name in enumerate(reversed(names[:-1]), start=2):
        own_name = "$(FULL_HOSTNAME)" if "." in name else "$(HOSTNAME)"
        expression = f'ifThenElse("{own_name}" == "{name}", {rank}, {expression})'
    return expression


def _replication(host: PoolHost) -> Iterator[Setting]:
    origin = host.pool.block.at["managers"]
    yield Setting("HAD_USE_REPLICATION", "TRUE", origin)
    yield Setting("REPLICATION_LIST", "$(HAD_LIST)", origin)
    yield _timer(host, "REPLICATION_INTERVAL", host.pool.site.timers.replication)
    yield Setting("ACCOUNTANT_DATABASE_FILE", host.local_file("Accountantnew.log"), origin)
    yield Setting("STATE_FILE", "$(ACCOUNTANT_DATABASE_FILE)", origin)
    if host.queue:
        yield Setting("REPLICATION.SPOOL", host.local_spool, origin)


def queue_identity(host: PoolHost, queue: Queue) -> Iterator[Setting]:
    yield Setting("SCHEDD_NAME", host.pool.schedd_name(queue), queue.at.head)
    yield Setting("SPOOL", queue.spool, queue.at["spool"])
    if host.is_manager and not host.is_candidate:
        reason = "User priorities belong to this manager, not to the queue."
        log = host.local_file("Accountantnew.log")
        yield Setting("ACCOUNTANT_DATABASE_FILE", log, reason=reason)


def _lock(host: PoolHost, queue: Queue) -> Iterator[Setting]:
    timers, managers = host.pool.site.timers, host.pool.block.managers.hosts
    hold, poll = timers.lock(len(managers) if queue.hosts & managers else 1)
    yield Setting("MASTER_HA_LIST", "SCHEDD", queue.at["hosts"])
    yield Setting("HA_LOCK_URL", f"file:{queue.spool}", queue.at["spool"])
    yield _timer(host, "HA_LOCK_HOLD_TIME", hold)
    yield _timer(host, "HA_POLL_PERIOD", poll)
    yield Setting("VALID_SPOOL_FILES", "$(VALID_SPOOL_FILES) SCHEDD.lock")
    reason = "It starts before the shared port does, and would be unreachable for a minute."
    yield Setting("SCHEDD.USE_SHARED_PORT", "FALSE", reason=reason)
    yield Setting("SCHEDD_ARGS", f"-p {QUEUE_PORT}")
    if host.pool.is_all_ipv6:
        reason = "Or it listens for its shadows on IPv4, and tells them its IPv6 address."
        yield Setting("SCHEDD.ENABLE_IPV4", "FALSE", reason=reason)


def recovery(host: PoolHost) -> Iterator[Setting]:
    """What the rest of the pool needs in order to follow a failover promptly."""
    block, timers = host.pool.block, host.pool.site.timers
    if len(block.managers) > 1:
        reason = "By default, a manager that was down is shunned for up to an hour."
        yield _timer(host, "DEAD_COLLECTOR_MAX_AVOIDANCE_TIME", timers.collector_avoidance, reason)
        reason = "A manager that comes back starts empty, and learns the pool from these updates."
        for name, applies in (
            ("MASTER_UPDATE_INTERVAL", host.has_daemons),
            ("UPDATE_INTERVAL", host.executes),
            ("SCHEDD_INTERVAL", host.has_schedd),
            ("NEGOTIATOR_UPDATE_INTERVAL", host.is_manager),
        ):
            if applies:
                yield _timer(host, name, timers.ad_update, reason)
                reason = ""
    if host.executes and any(queue.fails_over for queue in block.queues):
        reason = "A job that ends during a failover must not wait long on the dead host."
        yield _timer(host, "STARTER_UPLOAD_TIMEOUT", timers.output_upload, reason)
    if host.queue and host.queue.fails_over:
        reason = "After a failover, keep trying to reach the running jobs."
        yield _timer(host, "RECONNECT_BACKOFF_CEILING", timers.reconnect_backoff, reason)
