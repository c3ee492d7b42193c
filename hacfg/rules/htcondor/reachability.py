"""Daemons that others cannot call back."""

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import Peers, hosts_of
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config
from hacfg.htcondor.master import MasterHost
from hacfg.model.hostnames import is_loopback
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import Network
from hacfg.rules.registry import Findings, error, htcondor_host_rule, rule, warning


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


def _callers(deployment: Deployment, site: Site) -> HostSet:
    """The hosts whose daemons open connections to others."""
    hosts = (config.master for config in deployment.htcondor)
    calling = (host for host in hosts if host.running("SCHEDD") or host.running("NEGOTIATOR"))
    sets = [host.config.image.host_set for host in calling if host.config.image.site]
    if site.htcondor:
        sets += [site.htcondor.managers.hosts, site.htcondor.schedds]
    return HostSet.union(sets)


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
    if not (site := deployment.site):
        return
    callers, foreign = _callers(deployment, site), site.htcondor and site.htcondor.managers.foreign
    for config in deployment.htcondor:
        host = config.master
        called = [*host.running("STARTD"), *host.running("SCHEDD")]
        hidden = [d for d in called if not (d.get("CCB_ADDRESS") or d.get("TCP_FORWARDING_HOST"))]
        if not (hidden and config.whole) or host.running("COLLECTOR"):
            continue  # no broker helps a manager: see host-unreachable
        advertised = site.for_htcondor.facts_of(config.image.host_set)
        for network in dict.fromkeys(facts.network for facts in advertised):
            if network and not network.inbound and (foreign or site.lacking(network, callers)):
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


@htcondor_host_rule
def interface_not_chosen(config: Config) -> Findings:
    """The pool has a `network`, but nothing tells a host which of its addresses is on which.

    Hosts share their files, so hacfg writes a pattern for the network's subnet. Without one,
    HTCondor advertises whichever address it likes best.

    Bad:

        network ib {}
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        htcondor { version = "24.0", network = ib, managers = head1, execute = n1 }

    Good:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        htcondor { version = "24.0", network = ib, managers = head1, execute = n1 }
    """
    site = config.image.site
    if not (site and (pool := site.htcondor) and pool.network and config.whole):
        return
    facts = next((each for each in config.image.facts if pool.network in each.interfaces), None)
    if not (facts and pool.daemon_hosts.meets(config.image.host_set)):
        return
    wanted: dict[str, Network | None] = {"NETWORK_INTERFACE": pool.network}
    if not site.for_htcondor.seen_on:
        wanted = {"PRIVATE_NETWORK_INTERFACE": pool.network}
        if not (config.get("CCB_ADDRESS") or config.get("TCP_FORWARDING_HOST")):
            wanted["NETWORK_INTERFACE"] = facts.network
    for option, network in wanted.items():
        if not ((value := config.get(option, "MASTER")) and value.given):
            which = f"`{network.name}`" if network else "their own network"
            fix = f"give {which} a `subnet`" if network else "give them a `network` with a `subnet`"
            yield warning(
                f"no `{option}` tells these hosts which of their addresses is on {which}",
                pool.at["network"],
                consequence="their daemons may advertise another",
                help=f"set `{option}`"
                if network and network.subnet
                else f"{fix}, or set `{option}`",
                option=option,
            )
