"""How a node's name leads to its host, and a host to its node."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from operator import attrgetter

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.deployment.slurm.daemons import controller_names, has_front_end
from hacfg.diagnostics import Label, plural
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import is_loopback, short
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.rules.registry import Findings, error, rule, slurm_rule
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config, NodeLine, Value
from hacfg.slurm.values import expand_hosts


@frozen
class _Node:
    name: str
    hostname: str
    address: str
    port: str
    line: NodeLine


def _ports(value: Value) -> tuple[str, ...]:
    try:
        return expand_hosts(value.text if "[" in value.text else f"[{value.text}]")
    except ValueError:
        return ()


def _nodes_with_address(config: Config) -> Iterator[_Node]:
    """The nodes whose address is settled: a cloud node gets its own when it starts."""
    for line in () if has_front_end(config) else config.nodes:
        state, port = line.get("State"), line.get("Port")
        ports = _ports(port) if port else (config.option("SlurmdPort") or "",)
        lists = (line.hostnames, line.addresses, ports)
        if state and state.text.upper() in ("CLOUD", "FUTURE"):
            continue
        if line.names and all(len(each) in (1, len(line.names)) for each in lists):
            padded = (chain(each, repeat(each[-1])) for each in lists)
            for name, hostname, address, number in zip(line.names, *padded, strict=False):
                if config.node_lines[name] is line:
                    yield _Node(name, hostname.lower(), address.lower(), number, line)


def _may_share(config: Config) -> bool:
    """A cheap test that lets most clusters skip the check of each node."""

    def repeats(lists: Iterable[tuple[str, ...]]) -> bool:
        return len(set(map(str.lower, chain(*lists)))) < len(config.node_lines)

    if not any(line.get("NodeAddr") or line.get("NodeHostname") for line in config.nodes):
        names = "".join(config.node_lines)
        return names != names.lower()
    lines = config.nodes
    is_regular = all(len(it.names) == len(it.hostnames) == len(it.addresses) for it in lines)
    if config.repeats_nodes or not is_regular:
        return True
    return repeats(it.addresses for it in lines) or repeats(it.hostnames for it in lines)


def _address_value(line: NodeLine) -> Value:
    """What gives the line's nodes their addresses."""
    return line.get("NodeAddr") or line.get("NodeHostname") or line.record.name


def _has_site_address(config: Config, node: _Node) -> bool:
    """Whether the site gives the node this address, which the site's own rules then check."""
    site = config.image.site if config.image.generated else None
    return bool(site and site.for_slurm.addresses.get(node.name, "").lower() == node.address)


@slurm_rule
def node_list_lengths_differ(config: Config) -> Findings:
    """NodeAddr, NodeHostname, BcastAddr or Port has more or fewer items than the line has nodes.

    Slurm pairs them off in order, and takes one item for all or one for each. With any other count
    slurmctld refuses to start, or before 20.02 drops the line. Before 24.11 some builds let a
    surplus of names or addresses pass.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4] NodeAddr=10.0.1.[1-3]

    Good:

        ==> slurm.conf
        NodeName=n[1-4] NodeAddr=10.0.1.[1-4]
    """
    for line in config.nodes:
        nodes = len(line.names)
        for value in filter(None, map(line.get, ("NodeAddr", "NodeHostname", "BcastAddr", "Port"))):
            count = len(_ports(value) if value.name == "Port" else value.hosts or ())
            if nodes and count > 1 and count != nodes:
                certain = count < nodes or value.name == "Port" or config.since("24.11")
                effect = f"{REFUSED}; before 20.02 it drops the line"
                yield graded(certain)(
                    f"`{value.name}` has {count:,} items for {plural(nodes, 'node')}",
                    value.span,
                    related=(Label(line.span, "`NodeName`"),),
                    consequence=effect if certain else f"in some builds, and from 24.11, {REFUSED}",
                    help="give one for each node, in the same order",
                    option=value.name,
                )


@slurm_rule
def nodes_share_address(config: Config) -> Findings:
    """Two nodes have the same NodeAddr or NodeHostname, and the same port.

    Slurm may start and log nothing. One slurmd then gets the work of both, or a slurmd cannot tell
    which node it is. Several nodes on one host need a `Port` each.

    Bad:

        ==> slurm.conf
        NodeName=n1 NodeAddr=10.0.1.1
        NodeName=n2 NodeAddr=10.0.1.1

    Good:

        ==> slurm.conf
        NodeName=n1 NodeAddr=10.0.1.1
        NodeName=n2 NodeAddr=10.0.1.2
    """
    owners: dict[tuple[bool, str, str], _Node] = {}
    clashes: dict[tuple[NodeLine, bool], list[tuple[_Node, _Node]]] = {}
    for node in _nodes_with_address(config) if _may_share(config) else ():
        for by_address, text in ((True, node.address), (False, node.hostname)):
            owner = owners.setdefault((by_address, text, node.port), node)
            if owner.name != node.name:
                are_declared = all(_has_site_address(config, each) for each in (node, owner))
                if not (by_address and are_declared):
                    clashes.setdefault((node.line, by_address), []).append((node, owner))
                break
    for (line, by_address), pairs in clashes.items():
        (node, owner), names = pairs[0], describe(each.name for each, _ in pairs)
        value = _address_value(line) if by_address else line.get("NodeHostname") or line.record.name
        key, text = ("NodeAddr", node.address) if by_address else ("NodeHostname", node.hostname)
        key = value.name if value.name == "NodeHostname" else key  # it stands in for the address
        yield graded(by_address)(
            f"{node.name} and {owner.name} both have the `{key}` {text}",
            value.span,
            f"for {names}",
            related=() if owner.line is line else (Label(owner.line.span, owner.name),),
            consequence="one slurmd gets the work of both"
            if by_address
            else "without `slurmd -N`, both hosts take themselves for the same node",
            help="give each node its own, or each slurmd on one host its own `Port`",
            option=value.name,
        )


@slurm_rule
def node_on_loopback(config: Config) -> Findings:
    """In a cluster of several hosts, a node has an address that leads every host to itself.

    The controller calls itself in place of the node. If the node is the controller's own host, it
    is srun and slurmd on the other hosts that cannot reach it.

    Bad:

        ==> slurm.conf
        SlurmctldHost=head1
        NodeName=n1 NodeAddr=127.0.0.1
        NodeName=n2 NodeAddr=10.0.1.2

    Good:

        ==> slurm.conf
        SlurmctldHost=head1
        NodeName=n1 NodeAddr=10.0.1.1
        NodeName=n2 NodeAddr=10.0.1.2
    """
    texts = (" ".join(["", *line.addresses]).lower() for line in config.nodes)
    if not any(sign in text for text in texts for sign in (" 127.", ":", " localhost")):
        return
    nodes, controllers = list(_nodes_with_address(config)), controller_names(config)
    local = [node for node in nodes if is_loopback(node.address)]
    hosts = {short(node.hostname) for node in nodes if not is_loopback(node.address)}
    hosts |= controllers - {"localhost"}
    if site := config.image.site:
        hosts.update(map(short, site.slurm.hosts) if site.slurm else ())
    # A node on loopback may be one of several slurmd on the controller's host, whatever its name.
    unchecked = (node for node in local if not _has_site_address(config, node))
    for line, some in grouped_by(unchecked, attrgetter("line")).items() if len(hosts) > 1 else ():
        value = _address_value(line)
        is_remote = bool(controllers) and not line.get("Port")
        is_remote &= (controllers | {"localhost"}).isdisjoint(map(short, line.hostnames))
        yield graded(is_remote)(
            f"`{value.name}` gives {describe(it.name for it in some)} a loopback address",
            value.span,
            consequence="every other host of the cluster calls itself in place of the node",
            help="set `NodeAddr` to its address on the network",
            option=value.name,
        )


def _names_and_addresses(config: Config) -> set[str]:
    lists = (each for line in config.nodes for each in (line.names, line.hostnames, line.addresses))
    return {form for names in lists for name in names for form in (name.lower(), short(name))}


def _slurmd_hosts(site: Site | None, groups: list[HostGroup]) -> list[tuple[str, ...]]:
    """The hosts that the slurm.conf of these groups must list. A controller's needs them all."""
    if site and site.slurm and any(group.runs("slurmctld") for group in groups):
        return [hosts.names for hosts in site.by_facts(site.slurm.nodes).values()]
    return [group.image.hosts for group in groups if group.runs("slurmd")]


@rule
def host_not_a_node(deployment: Deployment) -> Findings:
    """A host runs slurmd, and no NodeName line covers it.

    slurmd looks for its host's name among NodeName and NodeHostname, and exits if it is not there.
    It takes a site or a manifest to know which hosts run slurmd.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        ==> head1: slurm.conf
        NodeName=n[1-3]

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        ==> head1: slurm.conf
        NodeName=n[1-4]
    """
    site = deployment.site
    addresses = site.for_slurm.addresses if site else {}
    own = (config for config in deployment.slurm if config.slurm)
    for configs in grouped_by(own, attrgetter("slurm")).values():
        config, groups = configs[0], [deployment.group_of(each.image) for each in configs]
        assert config.slurm
        hosts = dict.fromkeys(
            h for some in _slurmd_hosts(site, groups) for h in config.by_line(some).get(None, ())
        )
        if not hosts or not config.knows_all_nodes or config.has_dynamic_nodes:
            continue
        known = _names_and_addresses(config)
        unlisted = [h for h in hosts if known.isdisjoint((short(h), addresses.get(h)))]
        if unlisted and "localhost" not in known and not has_front_end(config):
            yield error(
                f"slurmd runs on {describe(unlisted)}, which no `NodeName` line defines",
                config.nodes[-1].span if config.nodes else config.slurm.span,
                consequence="slurmd exits, unable to determine its NodeName",
                help="add a NodeName line, which needs no partition; or stop running slurmd there",
                hosts=tuple(unlisted),
                option="NodeName",
            )
