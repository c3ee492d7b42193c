"""What lowering needs to know of the cluster as a whole."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from attrs import frozen

from hacfg.model import hostlist
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.model.systems import Family
from hacfg.model.topology import Hardware
from hacfg.model.version import Version
from hacfg.slurm.options import Options


@frozen(eq=False)
class Cluster:
    _declared: Site
    block: Slurm
    options: Options

    @cached_property
    def site(self) -> Site:
        return self._declared.for_slurm

    def host_list(self, names: Iterable[str]) -> str:
        """A set of hosts, in ranges that the oldest release in use can read."""
        return self.ordered_list(hostlist.natural_order(names))

    def ordered_list(self, names: Iterable[str]) -> str:
        suffixes = all(version.at_least("23.11") for version in self.options.versions)
        return ",".join(hostlist.fold(names, suffixes=suffixes))

    def address(self, host: str) -> str | None:
        """How to reach a host, where its short name is not known to be enough."""
        address = self.site.addresses.get(host) or self.host_name(host)
        return None if address == host else address

    @property
    def node_addresses(self) -> dict[str, str]:
        """The `address` of each node that needs one."""
        site, nodes = self.site, self.block.nodes
        kinds, own = site.by_facts(nodes).items(), set(nodes if site.addresses else ())
        elsewhere = (hosts for facts, hosts in kinds if facts.domain != site.domain)
        addresses = {node: self.host_name(node) for node in chain(*elsewhere)}
        addresses.update(pair for pair in site.addresses.items() if pair[0] in own)
        return {node: address for node, address in addresses.items() if address != node}

    def host_name(self, host: str) -> str:
        """Like `address`, but a name wherever the host's name leads to the right network."""
        return self.site.interface_address(host, self.block.network) or self.own_name(host)

    def own_name(self, host: str) -> str:
        """On the host's own network, whichever Slurm talks on."""
        site = self._declared
        elsewhere = site.facts[host].domain != site.domain
        return site.contact_name(host) or (site.full_name(host) if elsewhere else host)

    def given(self, name: str) -> str | None:
        """The value that the site itself gives a global option."""
        return self.options.value(self.block, name)

    def given_flags(self, name: str) -> set[str]:
        return set((self.given(name) or "").lower().split(","))

    @cached_property
    def nodes_by_hardware(self) -> dict[Hardware, list[str]]:
        nodes = self.site.names_by(self.block.nodes, lambda facts: facts.hardware)
        return {each: nodes[each] for each in sorted(filter(None, nodes), key=lambda it: it.name)}

    @property
    def has_cgroups(self) -> bool:
        cgroup = self.block.cgroup
        return not cgroup or self.options.value(cgroup, "CgroupPlugin") != "disabled"

    @property
    def polls_memory(self) -> bool:
        """Whether the site has jobs killed by what the gathering plugin measures."""
        return "overmemorykill" in self.given_flags("JobAcctGatherParams")

    @cached_property
    def has_switches(self) -> bool:
        return any(facts.switch for facts in self.site.facts_of(self.block.nodes))

    def spool(self, daemon: str) -> str:
        """slurm.conf is the same everywhere, so the primary's OS decides the layout."""
        debian = self.site.facts[self.block.controllers.first].system.family is Family.DEBIAN
        return f"/var/lib/slurm/{daemon}" if debian else f"/var/spool/{daemon}"


def pid_file(daemon: str, versions: Iterable[Version]) -> str:
    """From 23.11 the packaged units drop root, and make a folder that the daemon can write."""
    own_folder = all(version.at_least("23.11") for version in versions)
    folder = "slurm" if daemon == "slurmd" else daemon
    return f"/run/{folder}/{daemon}.pid" if own_folder else f"/run/{daemon}.pid"
