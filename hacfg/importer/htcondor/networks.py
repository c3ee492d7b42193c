"""The networks of the hosts, and the further one that the pool talks on."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from itertools import islice

from hacfg.htcondor.config import split
from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor.config_groups import HostConfigGroup
from hacfg.model.topology import Subnet

_BINDINGS = ("PRIVATE_NETWORK_INTERFACE", "NETWORK_INTERFACE")


def add_networks(groups: Sequence[HostConfigGroup], draft: Draft) -> str:
    """Returns the name of the pool's further network, if it has one."""
    trusted = list(dict.fromkeys(net for each in groups for net in _trusted_subnets(each)))
    name, subnet = _further_network(groups, trusted)
    for block in draft.networks if subnet else ():
        if block.head == f"network {name}" and not block.items:
            block.items.append(Setting("subnet", literals.word(str(subnet))))
    _add_own_networks(groups, [each for each in trusted if each != subnet], bool(name), draft)
    return name


def _further_network(
    groups: Sequence[HostConfigGroup], trusted: Sequence[Subnet]
) -> tuple[str, Subnet | None]:
    """That of an `interface` which a manifest lists, and to which the daemons bind."""
    for group in groups:
        own = group.hosts[0]
        for option in _BINDINGS if own.interfaces else ():
            subnet = next((each for each in trusted if _binds(group, option, each)), None)
            if not subnet or _holds(subnet, own.address):
                continue
            named = group.given("PRIVATE_NETWORK_NAME").partition(".")[0]
            for name, address in own.interfaces.items():
                if name == named or _holds(subnet, address) or len(own.interfaces) == 1:
                    return name, subnet
    return "", None


def _add_own_networks(
    groups: Sequence[HostConfigGroup], trusted: Sequence[Subnet], by_address: bool, draft: Draft
) -> None:
    """Hosts that use CCB are behind NAT. A subnet counts if the files both trust and bind to it."""
    bound = {
        each: next((n for n in trusted if _is_on(each, n, by_address)), None) for each in groups
    }
    spare = [net for net in trusted if net not in bound.values()]
    open_subnets = [net for each, net in bound.items() if net and not _is_behind_nat(each)]
    names: dict[tuple[Subnet | None, str], str] = {}
    for group, subnet in bound.items():
        private = ""
        if _is_behind_nat(group):
            private = group.given("PRIVATE_NETWORK_NAME").partition(".")[0] or "nat"
            subnet = subnet or next((net for net, name in names if name == private), None)
        if not subnet and group.is_generated:
            subnet = spare.pop(0) if spare else None if private else next(iter(open_subnets), None)
        if (subnet or private) and (subnet, private) not in names:
            name = names[subnet, private] = draft.unique_name((private or "lan")[:60])
            fields: list[Item] = [Setting("subnet", literals.word(str(subnet)))] if subnet else []
            fields += [Setting("inbound", "false")] if private else []
            draft.networks.append(Block(f"network {name}", fields))
        if subnet or private:
            group.set_fact("network", names[subnet, private])


def _is_behind_nat(group: HostConfigGroup) -> bool:
    return bool(group.endpoints("CCB_ADDRESS")) and not group.is_manager


def _trusted_subnets(group: HostConfigGroup) -> list[Subnet]:
    subnets = []
    for item in split(group.given("ALLOW_READ")):
        with suppress(ValueError):
            subnets += [ip_network(item)] if "/" in item else []
    return subnets


def _is_on(group: HostConfigGroup, subnet: Subnet, by_address: bool) -> bool:
    if "." in group.given("NETWORK_INTERFACE") and not by_address:
        return _binds(group, "NETWORK_INTERFACE", subnet)
    return _holds(subnet, group.hosts[0].address)


def _binds(group: HostConfigGroup, option: str, subnet: Subnet) -> bool:
    patterns = (each for each in split(group.given(option)) if each not in ("*", "*:*"))
    firsts = [str(each) for each in islice(subnet, 2)]  # a small subnet is listed host by host
    return any(fnmatchcase(address, each) for each in patterns for address in firsts)


def _holds(subnet: Subnet, address: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(address or "") in subnet
    return False
