"""How hosts find their central managers, and can be reached in turn."""

import re
from collections import defaultdict

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import Peers, described, elections, hosts_of, queues
from hacfg.diagnostics import Label, in_words
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import THIS_HOST, Endpoint
from hacfg.htcondor.master import MasterHost
from hacfg.model.hostnames import same_host
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.rules.reporting import fix_for


@htcondor_rule
def condor_host_unset(config: Config) -> Findings:
    """A host runs daemons, but neither CONDOR_HOST nor COLLECTOR_HOST is set.

    There is no default, not even on the manager itself. No daemon finds a collector, and no job is
    matched. `condor_q` and `condor_submit` still work locally, which hides the problem.

    Bad:

        ==> pool.conf
        CENTRAL_MANAGER = cm1
        use ROLE : Execute

    Good:

        ==> pool.conf
        CONDOR_HOST = cm1
        use ROLE : Execute
    """
    host = config.master
    # A schedd that flocks needs no pool of its own.
    kinds = ["NEGOTIATOR", "STARTD"] + ([] if config.get("FLOCK_TO", "SCHEDD") else ["SCHEDD"])
    for daemon in (each for kind in kinds if config.whole for each in host.running(kind)):
        value = daemon.get("COLLECTOR_HOST")
        # `$(CONDOR_HOST):9618` is left with a port and no host.
        if not value or (value.certain and re.match("[:?](?!:)", value.text)):
            yield error(
                "`CONDOR_HOST` is not set, and `COLLECTOR_HOST` names no host",
                config.span_of(value),
                consequence="the daemons will find no collector, and no job will be matched",
                help=fix_for(config, "CONDOR_HOST", "set `CONDOR_HOST` to the central managers"),
                option="CONDOR_HOST",
            )
            return


@rule
def manager_has_no_collector(deployment: Deployment) -> Findings:
    """The host that is named as central manager runs no collector.

    Most often it is `localhost` or `$(FULL_HOSTNAME)`, copied from the manager or from a pool of
    one. The host then reports to itself, and never joins the pool.

    Bad:

        ==> pool.conf
        CONDOR_HOST = 127.0.0.1
        use ROLE : Execute

    Good:

        ==> pool.conf
        CONDOR_HOST = cm1
        use ROLE : Execute
    """
    for pool in deployment.pools:
        for host in pool.hosts:
            value = host.collector_list
            for entry in host.collectors if set(host.daemons) - {"MASTER"} else ():
                target = pool.find(entry.host, host)
                if not (value and target and target.lists_all) or target.running("COLLECTOR"):
                    continue
                what = "this host itself" if target is host else described(target)
                fix = "name the central manager, or add COLLECTOR to that host's `DAEMON_LIST`"
                yield error(
                    f"`{value.name}` names {what}, which runs no collector",
                    host.config.span_of(value),
                    related=(Label(target.config.span, "its daemons"),),
                    consequence="ads sent there will be lost",
                    help=fix_for(host.config, value.name, fix),
                    hosts=hosts_of([host]),
                    option=value.name,
                )


@rule
def no_negotiator(deployment: Deployment) -> Findings:
    """A pool has schedds and execute hosts, but none of its managers runs a negotiator.

    Jobs stay idle, unless a host that was not given runs one.

    Bad:

        ==> pool.conf
        CONDOR_HOST = $(FULL_HOSTNAME)
        DAEMON_LIST = MASTER, COLLECTOR, SCHEDD, STARTD

    Good:

        ==> pool.conf
        CONDOR_HOST = $(FULL_HOSTNAME)
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD
    """
    for pool in deployment.pools:
        managers = pool.running("COLLECTOR")
        works = managers and pool.running("SCHEDD") and pool.running("STARTD")
        if not works or pool.running("NEGOTIATOR") or pool.running("HAD"):
            continue
        all_given = all(pool.find(it.host, host) for host in pool.hosts for it in host.collectors)
        if all_given and all(host.lists_all for host in pool.hosts):
            yield warning(
                "no host of this pool has NEGOTIATOR in `DAEMON_LIST`",
                managers[0].config.span,
                consequence="jobs will stay idle, unless some other host runs one",
                help="add NEGOTIATOR on the central manager",
                hosts=hosts_of(managers),
                option="DAEMON_LIST",
            )


@rule
def manager_not_redundant(deployment: Deployment) -> Findings:
    """A queue fails over, but one of its hosts is also the pool's only central manager.

    When that host dies, the schedd moves to the other one and keeps its jobs, and running jobs go
    on. But no job is matched until the manager returns, and commands on other hosts cannot look the
    schedd up. Name a second manager, or put the only one on a host of its own, so that the failure
    of a queue's host leaves the pool working.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { queue main { hosts = head, spool = "/shared/spool" } }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { queue main { hosts = head, spool = "/shared/spool" } }
    """
    for pool in deployment.pools:
        managers = pool.running("COLLECTOR")
        if len(managers) != 1 or len(hosts_of(managers)) != 1:
            continue
        host, value = managers[0], managers[0].collector_list
        is_only = {pool.find(entry.host, host) for entry in host.collectors} == {host}
        if value and is_only and (queue := next(queues(host.config), None)):
            fix = f"add another of the queue's hosts to `{value.name}`, and set up HAD on both"
            if host.config.image.generated:
                fix = "add another of the queue's hosts to `managers`"
            yield warning(
                f"{described(host)} is the only manager, and a host of a queue that fails over",
                host.config.span_of(value),
                related=(Label(queue.listed.span, "the queue that fails over"),),
                consequence="if it dies the queue moves, but no new job starts until it returns",
                help=fix,
                hosts=hosts_of(managers),
                option=value.name,
            )


def _unlisted(pool: Peers, host: MasterHost, candidates: tuple[Endpoint, ...]) -> list[str]:
    names = [entry.host for entry in host.collectors]

    def is_named(candidate: str) -> bool:
        target = pool.find(candidate, host)
        alone = target and len(target.config.image.hosts) == 1
        return any(
            same_host(name, candidate) or (alone and pool.find(name, host) is target)
            for name in names
        )

    missing = [it.host for it in candidates if it.host != THIS_HOST and not is_named(it.host)]
    # Any name that matches no candidate might be an alias of one.
    matched = len(candidates) - len(missing)
    return missing if 0 < matched == len(names) else []


@rule
def manager_not_listed(deployment: Deployment) -> Findings:
    """A host reports to only some of the managers in HAD_LIST.

    When the others take over, they know nothing of its slots or jobs.

    Bad:

        ==> cm1, cm2: ha.conf
        CONDOR_HOST = cm1, cm2
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
        ==> n1: pool.conf
        CONDOR_HOST = cm1
        use ROLE : Execute

    Good:

        ==> cm1, cm2: ha.conf
        CONDOR_HOST = cm1, cm2
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_LIST = cm1:9618, cm2:9618
        ==> n1: pool.conf
        CONDOR_HOST = cm1, cm2
        use ROLE : Execute
    """
    for pool in deployment.pools:
        election = next(elections(*pool.running("COLLECTOR")), None)
        if not election:
            continue
        short: dict[tuple[Value, str], list[MasterHost]] = defaultdict(list)
        for host in pool.hosts:
            if host.collector_list and (missing := _unlisted(pool, host, election.candidates)):
                short[host.collector_list, in_words(missing)].append(host)
        for (value, names), hosts in short.items():
            yield error(
                f"`{value.name}` lacks {names}, which `HAD_LIST` has",
                hosts[0].config.span_of(value),
                related=(Label(election.host.config.span_of(election.listed), "the managers"),),
                consequence="after a failover these hosts will drop out of the pool",
                help=fix_for(hosts[0].config, value.name, f"list every manager in `{value.name}`"),
                hosts=hosts_of(hosts),
                option=value.name,
            )
