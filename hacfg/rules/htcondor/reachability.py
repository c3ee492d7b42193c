"""Daemons that others cannot call back."""

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import Peers, hosts_of
from hacfg.diagnostics import Label
from hacfg.htcondor.master import MasterHost
from hacfg.model.hostnames import is_loopback
from hacfg.model.topology import Network
from hacfg.rules.registry import Findings, error, rule


def _has_remote_peers(pool: Peers, host: MasterHost) -> bool:
    if len(hosts_of(pool.hosts)) > 1:
        return True
    is_remote = (not is_loopback(it.host) and not host.is_called(it.host) for it in host.collectors)
    return host.lists_all and not host.running("COLLECTOR") and any(is_remote)


@rule
def interface_is_loopback(deployment: Deployment) -> Findings:
    """In a pool of several hosts, NETWORK_INTERFACE is the loopback.

    The daemons advertise that address, which leads each caller to itself. The setting is often
    left over from `minicondor`.

    Bad:

        ==> pool.conf
        CONDOR_HOST = cm1
        NETWORK_INTERFACE = 127.0.0.1
        use ROLE : Execute

    Good:

        ==> pool.conf
        CONDOR_HOST = cm1
        NETWORK_INTERFACE = 10.0.*
        use ROLE : Execute
    """
    for pool in deployment.pools:
        for host in pool.hosts:
            value = host.config.known("NETWORK_INTERFACE", "MASTER")
            items = (value and value.items) or ("*",)
            local = all(it == "lo" or it.startswith("127.") or is_loopback(it) for it in items)
            stands_in = host.config.get("TCP_FORWARDING_HOST") or host.config.get("CCB_ADDRESS")
            if local and not stands_in and _has_remote_peers(pool, host):
                yield error(
                    "`NETWORK_INTERFACE` is the loopback, but the pool has other hosts",
                    host.config.span_of(value),
                    consequence="they will not be able to reach these daemons",
                    help="give the address or the interface by which the others reach this host",
                    hosts=hosts_of([host]),
                    option="NETWORK_INTERFACE",
                )


def _networks(deployment: Deployment) -> set[Network | None]:
    """Those of the daemons that open connections to other hosts. None is the world outside."""
    site, hosts = deployment.site, (config.master for config in deployment.htcondor)
    callers = [host for host in hosts if host.running("SCHEDD") or host.running("NEGOTIATOR")]
    facts = [each for host in callers for each in host.config.image.facts]
    if site and site.htcondor:
        facts += site.facts_of(site.htcondor.managers.hosts | site.htcondor.schedds)
    foreign = site and site.htcondor and site.htcondor.managers.foreign
    return {each.network for each in facts} | ({None} if foreign else set())


@rule
def ccb_missing(deployment: Deployment) -> Findings:
    """A host takes no inbound connections, and has neither a broker nor a forwarded address.

    It shows in `condor_status` and is matched, but no job starts, since nobody can call it. This
    needs a site, to say which networks have `inbound = false`.

    Bad:

        network nat { inbound = false }
        on work { network = nat }
        htcondor { version = "24.0", managers = head1, submit = login, execute = work }
        ==> n1: pool.conf
        CONDOR_HOST = head1.demo.test
        use ROLE : Execute

    Good:

        network nat { inbound = false }
        on work { network = nat }
        htcondor { version = "24.0", managers = head1, submit = login, execute = work }
        ==> n1: pool.conf
        CONDOR_HOST = head1.demo.test
        CCB_ADDRESS = $(COLLECTOR_HOST)
        use ROLE : Execute
    """
    callers = _networks(deployment) if deployment.site else set()
    for config in deployment.htcondor:
        host = config.master
        called = [*host.running("STARTD"), *host.running("SCHEDD")]
        hidden = [d for d in called if not (d.get("CCB_ADDRESS") or d.get("TCP_FORWARDING_HOST"))]
        if not (hidden and config.whole) or host.running("COLLECTOR"):
            continue  # no broker helps a manager: see host-unreachable
        for network in dict.fromkeys(facts.network for facts in config.image.facts):
            if network and not network.inbound and callers - {network}:
                yield error(
                    f"nothing can connect to `{network.name}`, but `CCB_ADDRESS` is not set",
                    config.span,
                    related=(Label(network.at["inbound"], "its hosts cannot be called"),),
                    consequence="the daemons will advertise an address that the pool cannot reach",
                    help="set `CCB_ADDRESS = $(COLLECTOR_HOST)`; or, if a port is forwarded to"
                    " this host, set `TCP_FORWARDING_HOST` to its public name",
                    hosts=config.image.hosts,
                    option="CCB_ADDRESS",
                )
