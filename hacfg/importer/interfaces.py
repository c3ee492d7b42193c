"""What a manifest tells of further networks and of images."""

from collections.abc import Iterable

from hacfg.importer.document import Block
from hacfg.importer.draft import Draft
from hacfg.output.listing import Manifest


def add_listed(listed: Manifest, draft: Draft) -> None:
    names: dict[str, None] = {}
    for folder in listed.folders.values():
        for name in folder.member_names if folder.image else ():
            draft.host(name).facts["image"] = "true"
        for network, addresses in folder.interfaces.items():
            names[network] = None
            for name, address in addresses.items():
                draft.host(name).interfaces[network] = address
    draft.networks += (Block(f"network {name}") for name in names)


def network_with(addresses: Iterable[tuple[str, str]], draft: Draft) -> str | None:
    """The further network on which hosts have these addresses, by which a scheduler knows them."""
    for name, address in addresses:
        if (host := draft.hosts.get(name)) and address != host.address:
            for network, own in host.interfaces.items():
                if own == address:
                    return network
    return None
