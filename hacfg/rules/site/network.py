"""Host names and addresses, and who can reach whom."""

from collections import defaultdict
from ipaddress import ip_address

from hacfg.diagnostics import Label
from hacfg.model.hostlist import describe, is_numeric
from hacfg.model.hostnames import is_loopback
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.overrides import breadth
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.model.topology import Network
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning
from hacfg.slurm.services import CALLS, SERVICES


@site_rule
def address_repeated(site: Site) -> Findings:
    """Two hosts on one network have the same address.

    Slurm accepts that silently, and sends one node's work to the other.

    Bad:

        role gpu { hosts g[1-2] { address = 10.0.1.[4-5] } }

    Good:

        role gpu { hosts g[1-2] { address = 10.0.1.[5-6] } }
    """
    owners: dict[tuple[Network | None, str], str] = {}
    first_owners: dict[str, str] = {}
    for host, address in site.addresses.items():
        network = site.facts[host].network
        private = network if network and not network.inbound else None  # each NAT has its own
        canonical = str(ip_address(address)) if ":" in address else address.lower()
        if (owner := owners.setdefault((private, canonical), host)) != host:
            first_owners[host] = owner
    for span, hosts in grouped_by(first_owners, site.address_spans.__getitem__).items():
        first = first_owners[hosts[0]]
        yield error(
            f"{hosts[0]} and {first} both have the address {site.addresses[first]}",
            span,
            f"for {describe(hosts)}",
            related=(Label(site.address_spans[first], f"for {first}"),),
            help="give each host an address of its own",
            hosts=tuple(hosts),
        )


@site_rule
def address_outside_subnet(site: Site) -> Findings:
    """A host's address is not in the subnet of its network.

    The daemons bind to that subnet and trust it, so one of the two is wrong.

    Bad:

        role gpu { hosts g1 { address = 10.1.0.1 } }

    Good:

        role gpu { hosts g1 { address = 10.0.2.1 } }
    """
    outside: dict[Network, list[str]] = defaultdict(list)
    answers: dict[tuple[Network, str], bool] = {}
    for host, address in site.addresses.items():
        network = site.facts[host].network
        if network and network.subnet and is_numeric(address):
            # A subnet of /24 or wider holds all the addresses of a /24, or none.
            is_wide = network.subnet.prefixlen <= 24 and ":" not in address
            key = (network, address.rpartition(".")[0] if is_wide else address)
            if key not in answers:
                ip = ip_address(address)
                is_comparable = ip.version == network.subnet.version and not ip.is_loopback
                answers[key] = is_comparable and ip not in network.subnet
            if answers[key]:
                outside[network].append(host)
    for network, all_hosts in outside.items():
        for span, hosts in grouped_by(all_hosts, site.address_spans.__getitem__).items():
            yield error(
                f"the network `{network.name}` does not hold the address of {describe(hosts)}",
                span,
                related=(Label(network.at["subnet"], "its subnet"),),
                help="correct the address or the subnet, or give these hosts another `network`",
                hosts=tuple(hosts),
            )


def _leads_to_caller(address: str) -> bool:
    is_unspecified = not address.strip("0:.")  # 0.0.0.0 or ::
    return is_unspecified or is_loopback(address)


@site_rule
def address_is_loopback(site: Site) -> Findings:
    """In a site of several hosts, one has an address that leads every host to itself.

    The others cannot reach it.

    Bad:

        on head1 { address = 127.0.0.1 }

    Good:

        on head1 { address = 10.0.0.1 }
    """
    if sum(breadth(role.hosts) for role in site.roles) < 2:
        return
    local = [host for host, address in site.addresses.items() if _leads_to_caller(address)]
    for span, hosts in grouped_by(local, site.address_spans.__getitem__).items():
        message = f"no other host can reach {describe(hosts)} at this address"
        yield error(message, span, help="give its address on the network", hosts=tuple(hosts))


def _without_inbound(site: Site, hosts: HostSet) -> set[Network]:
    networks = (facts.network for facts in site.facts_of(hosts))
    return {network for network in networks if network and not network.inbound}


def _outside(site: Site, network: Network, hosts: HostSet) -> list[str]:
    if all(facts.network is network for facts in site.facts_of(hosts)):
        return []
    others = (host for host in hosts.members if site.facts[host].network is not network)
    return [name_of(host) for host in others]


@site_rule
def host_unreachable(site: Site) -> Findings:
    """A host that takes no inbound connections must be called from another network.

    With CCB, either an execute host or a submit host may be behind NAT, but not both, and never
    a manager. Slurm has no broker: each of its daemons must be reachable by all its callers.

    Bad:

        network nat { inbound = false }
        on head { network = nat }
        htcondor { version = "24.0", managers = head, execute = work }

    Good:

        network nat { inbound = false }
        on work { network = nat }
        htcondor { version = "24.0", managers = head, execute = work }
    """
    calls: list[tuple[str, HostSet, HostSet]] = []
    if pool := site.htcondor:
        calls.append(("the managers", pool.managers.hosts, pool.hosts))
    if slurm := site.slurm:
        duties = dict(slurm.duties())
        for service, incoming in grouped_by(CALLS, lambda call: SERVICES[call.service]).items():
            calling = (duty for call in incoming for duty in call.callers or duties)
            callers = HostSet.union(duties[duty] for duty in calling if duty in duties)
            calls.append((service.title, duties.get(service.duty or "", HostSet()), callers))
    for what, called, callers in calls:
        for network in _without_inbound(site, called):
            if outside := _outside(site, network, callers):
                message = f"{describe(outside)} cannot reach {what} on `{network.name}`"
                fix = "put them on a network that takes inbound connections, or all on one"
                yield error(message, network.at["inbound"], help=fix)
    if not pool:
        return
    of_managers = _without_inbound(site, pool.managers.hosts)
    for network in _without_inbound(site, pool.schedds) - of_managers:
        for other in _without_inbound(site, pool.execute) - {network}:
            yield warning(
                f"no job can go from a schedd on `{network.name}` to a host on `{other.name}`",
                network.at["inbound"],
                related=(Label(other.at["inbound"], "nor does this one take connections"),),
                help="CCB needs one of the two to take inbound connections",
            )


@precondition
def host_named_twice(site: Site) -> Findings:
    """One machine is declared twice: by its short and its full name, or in two cases.

    It would be given two sets of files, and Slurm would count it as two nodes.

    Bad:

        role gpu { hosts n1.demo.test }

    Good:

        role gpu { hosts n1.other.test }
    """
    firsts: dict[str, tuple[str, Label]] = {}
    for role in site.roles if site.irregular_names else ():
        again, label = {}, Label(role.span, "first here")
        for host in role.hosts:
            first = firsts.setdefault(site.full_name(host).lower(), (host, label))
            if first[0] != host:
                again[host] = first
        if again:
            names, labels = zip(*again.values(), strict=True)
            yield error(
                f"{describe(again)} and {describe(names)} name the same machine",
                role.span,
                related=() if labels[0] is label else labels[:1],
                help="declare each host once; a `group` can name it again",
                hosts=tuple(again),
            )


@site_rule
def own_manager_quoted(site: Site) -> Findings:
    """A quoted manager, which means another site's, is a host of this site.

    hacfg writes no collector and no negotiator for it.

    Bad:

        htcondor { version = "24.0", managers = "head1", execute = work }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
    """
    for name in site.htcondor.managers.foreign if site.htcondor else ():
        if own := site.hosts_named([name.text.partition(":")[0]]):
            yield warning(
                f"{own.first} is a host of this site, but in quotes it is another site's manager",
                name.span,
                consequence="nothing is written that would make it one",
                help=f"write `{own.first}`, without quotes",
                hosts=(own.first,),
            )
