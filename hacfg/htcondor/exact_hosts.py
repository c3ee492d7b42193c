"""Names single hosts in access lists, on releases where one IPv4 address matches them all.

No netmask helps there, since the widest that works covers two addresses, and a plain name is
resolved to an address. A pattern is compared with the peer's name instead, but none is anchored
at its end. So `name*` is allowed, and every name that goes on after it is denied.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, collapse_addresses
from os.path import commonprefix
from string import ascii_lowercase, digits

from hacfg.model.site import Site
from hacfg.model.topology import Subnet
from hacfg.model.version import Version

LONGER_NAMES = "LONGER_HOST_NAMES"  # the macro that holds what is denied
LOCAL_ADDRESSES = "{:local_ips:}"  # understood from 23.9
# From the first release up to the second (HTCONDOR-2805).
_WITH_ADDRESS_BUG = (("23.9", "23.10.19"), ("24.0", "24.0.3"), ("24.1", "24.3"))
_FULL_NAME = re.compile(r"(?i)(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*")
_IN_LABELS = "-" + digits + ascii_lowercase  # HTCondor takes no peer's name with another character


def has_address_bug(version: Version) -> bool:
    since = version.at_least
    return any(since(broken) and not since(mended) for broken, mended in _WITH_ADDRESS_BUG)


def any_has_address_bug(site: Site) -> bool:
    if not (pool := site.htcondor):
        return False
    versions = (each.htcondor_version or pool.version for each in site.facts_of(pool.hosts))
    return any(map(has_address_bug, versions))


def exact_entries(site: Site, names: Iterable[str]) -> list[str]:
    """An address or a short name has no exact spelling. It is left for a rule to refuse."""
    if not any_has_address_bug(site):
        return list(names)
    return [f"{name}*" if _FULL_NAME.fullmatch(name) else name for name in names]


def exact_blocks(
    site: Site, addresses: Iterable[IPv4Address | IPv6Address], subnets: Iterable[Subnet]
) -> tuple[list[str], set[IPv4Address]]:
    """Entries that cover these addresses and no other host's, and the addresses that none can."""
    given, has_bug = set(addresses), any_has_address_bug(site)
    ipv4 = {each for each in given if isinstance(each, IPv4Address)}
    # No host has a subnet's first or last address, so its neighbour can pair up with it.
    wide = (each for each in subnets if isinstance(each, IPv4Network) and each.prefixlen < 31)
    pairs = [pair for each in wide for pair in ((each[0], each[1]), (each[-1], each[-2]))]
    unused = {end for end, neighbour in pairs if has_bug and neighbour in ipv4}
    blocks = list(collapse_addresses(map(IPv4Network, ipv4 | unused)))
    singles = {block[0] for block in blocks if block.prefixlen == 32}
    left = singles if has_bug else set()
    entries = [str(each).removesuffix("/32") for each in blocks if each[0] not in left]
    return [*entries, *sorted(map(str, given - ipv4))], left


def names_in(entries: Iterable[str]) -> list[str]:
    """The hosts that `exact_entries` turned into patterns."""
    names = (each[:-1].rpartition("/")[2] for each in entries if each.endswith("*"))
    return list(filter(_FULL_NAME.fullmatch, names))


def longer_names(names: Iterable[str]) -> list[str]:
    """Patterns for whatever goes on after one of these names, by a label or within the last."""
    labels, ordered = defaultdict(list), sorted({name.lower() for name in names})
    for name in ordered:
        label, _, domain = name.partition(".")
        labels[domain].append(label)
    # Hosts of one domain share these. A further label may well be one of the site's other domains.
    within = [
        f"{commonprefix(labels[domain])}*.{domain}{character}*"  # noqa: RUF071 (these are no paths)
        for domain in sorted(labels)
        for character in _IN_LABELS
    ]
    return [*(f"{name}.*" for name in ordered), *within]
