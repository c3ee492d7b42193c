"""Host names and addresses, and who can reach whom."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from ipaddress import ip_address
from itertools import chain, compress, filterfalse, groupby
from operator import attrgetter, methodcaller
from string import digits

from hacfg.deployment.slurm.callers import slurm_calls
from hacfg.diagnostics import Label, Span
from hacfg.model.hostlist import describe, is_numeric
from hacfg.model.hostnames import is_loopback
from hacfg.model.hostset import HostSet
from hacfg.model.overrides import breadth
from hacfg.model.runs import grouped_by
from hacfg.model.site import InterfaceAddresses, Site
from hacfg.model.topology import Network
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning

_MAY_BE_LOCAL = re.compile(r"(?i)127\.|localhost|[0.]*$|[^:]*:")


def _address_runs(site: Site) -> Iterator[tuple[Network | None, InterfaceAddresses, list[str]]]:
    """Neighbours that have an address on one network. The hosts' own addresses come first."""
    own = InterfaceAddresses(site.addresses, site.address_spans)
    networks = map(attrgetter("network"), map(site.facts.__getitem__, site.addresses))
    for network, hosts in groupby(site.addresses, partial(next, networks)):
        yield network, own, list(hosts)
    yield from ((network, each, list(each.addresses)) for network, each in site.interfaces.items())


def _outside_subnet(
    site: Site, network: Network | None, table: InterfaceAddresses, hosts: list[str]
) -> list[str]:
    if not (network and (subnet := network.subnet)):
        return []
    # HTCondor listens on nothing but the subnet of the network that it is given.
    is_exclusive = bool(site.htcondor and site.htcondor.network is network)

    def is_outside(address: str) -> bool:
        if not is_numeric(address) or (ip := ip_address(address)).is_loopback:
            return False
        return (ip.version == subnet.version or is_exclusive) and ip not in subnet

    addresses = list(map(table.addresses.__getitem__, hosts))
    # A subnet of /24 or wider holds all the addresses of a /24, or none.
    is_wide = subnet.prefixlen <= 24 and set("".join(addresses)) <= {*digits, "."}
    keys = list(map(methodcaller("rstrip", digits), addresses)) if is_wide else addresses
    samples = dict(zip(keys, addresses, strict=True))
    wrong = {key for key, address in samples.items() if is_outside(address)}
    return list(compress(hosts, map(wrong.__contains__, keys)))


@site_rule
def address_repeated(site: Site) -> Findings:
    """Two hosts on one network, or two interfaces of one host, have the same address.

    Slurm accepts that silently, and sends one node's work to the other.

    Bad:

        role gpu { hosts g[1-2] { address = 10.0.1.[4-5] } }

    Good:

        role gpu { hosts g[1-2] { address = 10.0.1.[5-6] } }
    """
    every = [*chain(*(table.values() for table in site.address_tables))]
    if len(set(map(str.lower, every))) == len(every) and ":" not in "".join(every):
        return
    owners: dict[tuple[object, str], tuple[str, InterfaceAddresses]] = {}
    repeats: dict[Span, list[tuple[str, str, tuple[str, InterfaceAddresses]]]] = defaultdict(list)
    for network, table, hosts in _address_runs(site):
        private = network if network and not network.inbound else None  # each NAT has its own
        is_further = table.addresses is not site.addresses
        misplaced = set(_outside_subnet(site, network, table, hosts) if is_further else ())
        for host in filterfalse(misplaced.__contains__, hosts):
            address, here = table.addresses[host], (host, table)
            canonical = str(ip_address(address)) if ":" in address else address.lower()
            firsts = [owners.setdefault((within, canonical), here) for within in (private, host)]
            if first := next((each for each in firsts if each is not here), None):
                repeats[table.spans[host]].append((host, address, first))
    for span, found in repeats.items():
        hosts, (_, address, (owner, owners_table)) = [each[0] for each in found], found[0]
        message, each = f"{hosts[0]} and {owner} both have the address {address}", "host"
        if owner == hosts[0]:
            message, each = f"{owner} has the address {address} on two networks", "interface"
        yield error(
            message,
            span,
            f"for {describe(hosts)}",
            related=(Label(owners_table.spans[owner], f"for {owner}"),),
            help=f"give each {each} an address of its own",
            hosts=tuple(hosts),
        )


@site_rule
def address_outside_subnet(site: Site) -> Findings:
    """The address of a host or of an interface is not in the subnet of its network.

    The daemons bind to that subnet and trust it, so one of the two is wrong.

    Bad:

        role gpu { hosts g1 { address = 10.1.0.1 } }

    Good:

        role gpu { hosts g1 { address = 10.0.2.1 } }
    """
    outside: dict[tuple[Network, Span, bool], list[str]] = defaultdict(list)
    for network, table, hosts in _address_runs(site):
        for host in _outside_subnet(site, network, table, hosts):
            assert network
            outside[network, table.spans[host], table.addresses is site.addresses].append(host)
    for (network, span, is_own), hosts in outside.items():
        other = ", or give these hosts another `network`" if is_own else ""
        yield error(
            f"the network `{network.name}` does not hold the address of {describe(hosts)}",
            span,
            related=(Label(network.at["subnet"], "its subnet"),),
            help=f"correct the address or the subnet{other}",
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
    for _, table, run in _address_runs(site):
        suspects = compress(run, map(_MAY_BE_LOCAL.match, map(table.addresses.__getitem__, run)))
        local = [host for host in suspects if _leads_to_caller(table.addresses[host])]
        for span, hosts in grouped_by(local, table.spans.__getitem__).items():
            message = f"no other host can reach {describe(hosts)} at this address"
            yield error(message, span, help="give its address on the network", hosts=tuple(hosts))


def _without_inbound(site: Site, hosts: HostSet) -> set[Network]:
    networks = (facts.network for facts in site.facts_of(hosts))
    return {network for network in networks if network and not network.inbound}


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
    calls: list[tuple[str, set[Network], HostSet]] = []
    if pool := site.htcondor:
        # Those that have the pool's network call a manager there, if it has it too.
        managers, network = pool.managers.hosts, pool.network
        is_shared = network and not site.lacking(network, managers)
        callers = site.lacking(network, pool.hosts) if network and is_shared else pool.hosts
        calls.append(("the managers", _without_inbound(site.for_htcondor, managers), callers))
    if slurm := site.slurm:
        for title, called, callers in slurm_calls(slurm):
            closed = _without_inbound(site.for_slurm, called)
            # `host-lacks-network` is about Slurm's own.
            calls.append((title, {each for each in closed if each is not slurm.network}, callers))
    for what, networks, callers in calls:
        for network in networks:
            if outside := site.lacking(network, callers):
                message = f"{outside.in_words} cannot reach {what} on `{network.name}`"
                fix = "put them on a network that takes inbound connections, or all on one"
                yield error(message, network.at["inbound"], help=fix)
    if not pool:
        return
    execute, site = pool.execute, site.for_htcondor
    if pool.network and not site.lacking(pool.network, pool.schedds):
        execute = site.lacking(pool.network, execute)
    of_managers = _without_inbound(site, pool.managers.hosts)
    for network in _without_inbound(site, pool.schedds) - of_managers:
        for other in _without_inbound(site, site.lacking(network, execute)):
            if not site.lacking(other, pool.schedds):
                continue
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
