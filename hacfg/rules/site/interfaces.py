"""Further networks: the hosts' interfaces, and the network that a scheduler is given."""

from collections.abc import Iterator
from itertools import combinations

from hacfg.deployment.slurm.callers import slurm_calls
from hacfg.diagnostics import Label, Span, in_words
from hacfg.model.hostset import HostSet, Member
from hacfg.model.htcondor import HTCondor
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.model.topology import Facts, Network
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning


def _with_interfaces(site: Site) -> Iterator[tuple[Facts, HostSet]]:
    for role in site.roles if site.interfaces else ():
        yield from (each for each in site.by_facts(role.hosts).items() if each[0].interfaces)


def _by_place(site: Site, network: Network, hosts: HostSet) -> dict[Span, HostSet]:
    """The hosts, by the statement that gives them this interface."""
    table = site.interfaces[network]

    def place(host: Member) -> Span:
        if isinstance(host, str) and host in table.addresses:
            return table.spans[host]
        roles = (role.unnamed for role in site.roles if role.hosts.has_member(host))
        return table.bare.get(host) or table.bare.get(next(roles), network.at.head)

    groups = grouped_by(hosts.members, place)
    return {span: HostSet.of_distinct(some) for span, some in groups.items()}


@precondition
def interface_on_own_network(site: Site) -> Findings:
    """A host has an `interface` on the network that is already its own.

    An interface is a further network. A host has one address on each.

    Bad:

        role gpu { hosts g1 { interface lan { address = 10.0.2.1 } } }

    Good:

        role gpu { hosts g1 { address = 10.0.2.1 } }
    """
    twice = (each for each in _with_interfaces(site) if each[0].network in each[0].interfaces)
    for network, kinds in grouped_by(twice, lambda each: each[0].network).items():
        assert network
        hosts = HostSet.union(some for _, some in kinds)
        yield error(
            f"`{network.name}` is already the network of {hosts.in_words}",
            next(iter(_by_place(site, network, hosts))),
            help="give the address as the host's own `address`, or name another network",
            hosts=hosts.names,
        )


@site_rule
def subnets_overlap(site: Site) -> Findings:
    """A host is on two networks whose subnets overlap.

    HTCondor picks its interface by the subnet and access lists trust by it, so neither can tell
    the two apart.

    Bad:

        network ib { subnet = 10.0.128.0/17 }
        on head1 { interface ib { address = 10.0.128.1 } }

    Good:

        network ib { subnet = 10.1.0.0/16 }
        on head1 { interface ib { address = 10.1.0.1 } }
    """
    pairs: dict[frozenset[Network], list[HostSet]] = {}
    for facts, hosts in _with_interfaces(site):
        for one, other in combinations({facts.network, *facts.interfaces}, 2):
            if one and one.subnet and other and other.subnet and one.subnet.overlaps(other.subnet):
                pairs.setdefault(frozenset((one, other)), []).append(hosts)
    for pair, sets in pairs.items():
        (one, other), hosts = sorted(pair, key=lambda each: each.name), HostSet.union(sets)
        yield warning(
            f"the subnets of `{one.name}` and `{other.name}` overlap, and some hosts are on both",
            one.at["subnet"],
            related=(Label(other.at["subnet"], "the other"),),
            help="correct one of the subnets",
            hosts=hosts.names,
        )


def _schedulers(site: Site) -> Iterator[tuple[str, Slurm | HTCondor, Network]]:
    for name, block in (("Slurm", site.slurm), ("HTCondor", site.htcondor)):
        if block and block.network:
            yield name, block, block.network


@site_rule
def network_without_hosts(site: Site) -> Findings:
    """A scheduler is given a `network` that none of its hosts has.

    It goes on talking on the hosts' own networks.

    Bad:

        network ib { subnet = 10.1.0.0/16 }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1 }

    Good:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1 }
    """
    for name, block, network in _schedulers(site):
        facts = site.facts_of(block.hosts)
        if not any(network in (each.network, *each.interfaces) for each in facts):
            yield warning(
                f"none of {name}'s hosts is on `{network.name}`",
                block.at["network"],
                consequence=f"{name} talks on their own networks",
                help=f"give them `interface {network.name} {{ address = … }}`, or drop this",
            )


def _known_by_address(block: Slurm | HTCondor) -> HostSet:
    """The hosts that the scheduler's files name."""
    if isinstance(block, Slurm):
        return HostSet.union(called for _, called, _ in slurm_calls(block))
    queues = [queue for queue in block.queues if queue.auth_dir]
    if block.host_based or not {"munge", "fs_remote", "password"}.isdisjoint(block.methods):
        users = [block.clients, block.schedds, *(queue.clients for queue in block.queues)]
    else:
        users = [hosts for queue in queues for hosts in (queue.hosts, queue.clients)]
    return HostSet.union([block.managers.hosts, *users])


@site_rule
def interface_without_address(site: Site) -> Findings:
    """A scheduler's files must name a host on its `network`, but the interface has no address.

    They then have the host's own name or address, which leads to another network. Slurm needs the
    address of each daemon. HTCondor needs those of the managers, and of the hosts that its access
    lists name one by one.

    Bad:

        network ib { subnet = 10.1.0.0/16 }
        on head1 { interface ib { address = 10.1.0.1 } }
        on n1 { interface ib {} }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1 }

    Good:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1 }
    """
    needed: dict[Network, list[HostSet]] = {}
    for _, block, network in _schedulers(site):
        if network in site.interfaces:
            needed.setdefault(network, []).append(_known_by_address(block))
    for network, sets in needed.items():
        hosts = HostSet.union(sets) - HostSet.of(site.interfaces[network].addresses)
        bare = HostSet.of(host for host in hosts if network in site.facts[host].interfaces)
        for span, some in _by_place(site, network, bare).items():
            yield warning(
                f"the interface of {some.in_words} on `{network.name}` has no address",
                span,
                consequence="the scheduler knows them only by their own name or address",
                help="give the interface an `address` in the `hosts` block, as a number or a name",
                hosts=some.names,
            )


@site_rule
def host_lacks_network(site: Site) -> Findings:
    """A host must call Slurm's daemons on a network that it is not on.

    All hosts share one slurm.conf, which has a single address for each daemon. This is an error
    if that network has `inbound = false`. Otherwise a router may join the two, and `allow` says so.

    Bad:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 { interface ib { address = 10.1.0.[1-2] } }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1, clients = login }

    Good:

        network ib { subnet = 10.1.0.0/16 }
        on head1 + n1 + login { interface ib { address = 10.1.0.[1-3] } }
        slurm { version = "24.11", network = ib, controllers = head1, nodes = n1, clients = login }
    """
    slurm = site.slurm
    if not (slurm and (network := slurm.network) and site.lacking(network, slurm.hosts)):
        return
    cut_off = {}
    for title, called, callers in slurm_calls(slurm):
        facts = site.facts_of(called)
        # Hosts whose own network it is were always called there.
        is_closed = not network.inbound and any(each.network is network for each in facts)
        is_there = is_closed or any(network in each.interfaces for each in facts)
        if is_there and (outside := site.lacking(network, callers)):
            cut_off[title] = outside
    if not cut_off:
        return
    hosts, what = HostSet.union(cut_off.values()), in_words(cut_off)
    fix = f"give them an `interface {network.name}`, or drop Slurm's `network`"
    if network.inbound:
        yield warning(
            f"{hosts.in_words} must call {what} on `{network.name}`, without being on it",
            slurm.at["network"],
            consequence="unless a router leads there, Slurm does not work on them",
            help=fix,
            hosts=hosts.names,
        )
    else:
        yield error(
            f"{hosts.in_words} cannot reach {what} on `{network.name}`",
            slurm.at["network"],
            related=(Label(network.at["inbound"], "nothing leads there"),),
            help=fix,
            hosts=hosts.names,
        )
