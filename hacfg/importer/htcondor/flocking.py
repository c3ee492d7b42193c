"""The `flock` block, from FLOCK_TO, FLOCK_FROM and the managers' access lists."""

import re
from collections.abc import Iterator, Sequence

from hacfg.deployment.htcondor.access_lists import Access
from hacfg.htcondor.config import split
from hacfg.importer import literals
from hacfg.importer.document import Block, Setting, one_or_list
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor.config_groups import ENDPOINT, HostConfigGroup, host_of
from hacfg.importer.htcondor.hosts import most_frequent
from hacfg.importer.htcondor.queues import names_of
from hacfg.importer.topology import Topology
from hacfg.model.hostnames import is_loopback, same_host

_FULL_NAME = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})+", re.ASCII)
_GUEST = re.compile(rf"({_FULL_NAME.pattern})@flock\..+", re.ASCII)
_BLOCK_ONLY = "SCHEDD.SEC_ENABLE_REMOTE_ADMINISTRATION"  # in a tree, a sign of `flock { to }`


def flock_block(
    groups: Sequence[HostConfigGroup], auth: str, topology: Topology, draft: Draft
) -> Iterator[Block]:
    """`auth` is that field's value, and empty for the default."""
    block, has_tokens = Block("flock"), not auth or "token" in auth
    schedds = [each for each in groups if each.runs("SCHEDD")]
    targets = {each: _targets(each, draft) for each in schedds}
    if usual := most_frequent(targets.values()):
        block.items.append(Setting("to", usual))
        if (flocking := [each for each in schedds if targets[each] == usual]) != schedds:
            block.items.append(Setting("hosts", topology.set_of(names_of(flocking))))
        if has_tokens and not flocking[0].is_generated:
            draft.note("`hacfg keys` says where to put the tokens of the pools in `flock { to }`")
    managers = (each for each in groups if each.runs("COLLECTOR"))
    if (has_tokens or auth == "host_based") and (manager := next(managers, None)):
        names = _guests(manager, has_tokens)
        if names and not any(_is_own(name, draft) for name in names):
            block.items.append(Setting("from", one_or_list([*map(literals.string, names)])))
    if block.items:
        yield block


def _targets(group: HostConfigGroup, draft: Draft) -> str:
    """The value for `to`. Empty unless FLOCK_TO alone says where it flocks, by full names."""
    names = split(group.given("FLOCK_TO"))
    lists = ("FLOCK_TO", "FLOCK_COLLECTOR_HOSTS", "FLOCK_NEGOTIATOR_HOSTS")
    values = (group.config.get(name, "SCHEDD") for name in lists)
    is_plain = all(value and split(value.text) == names for value in values)
    if not is_plain or (group.is_generated and not group.given(_BLOCK_ONLY)):
        return ""
    hosts = [host_of(name) for name in names if ENDPOINT.fullmatch(name)]
    if sum(bool(_FULL_NAME.fullmatch(it)) and not _is_own(it, draft) for it in hosts) < len(names):
        return ""
    return one_or_list([*map(literals.string, names)])


def _guests(manager: HostConfigGroup, has_tokens: bool) -> list[str]:
    access = Access.of(manager.config.policy("COLLECTOR"), "ADVERTISE_SCHEDD")
    listed = split(manager.given("ALLOW_ADVERTISE_SCHEDD"))
    if has_tokens and (found := [*filter(None, map(_GUEST.fullmatch, listed))]):
        return [each[1] for each in found]
    if manager.is_generated:
        others = split(manager.given("ALLOW_DAEMON"))
        names = [name.removesuffix("*") for name in listed if name not in others]
        return [] if has_tokens else [*filter(_FULL_NAME.fullmatch, names)]
    names = [*split(manager.given("FLOCK_FROM"))]
    # Lists that go by identity would refuse the tokens that `from` stands for.
    is_admitted = not has_tokens or any(entry.any_user for _, entry in access.entries())
    return names if is_admitted and all(map(_FULL_NAME.fullmatch, names)) else []


def _is_own(name: str, draft: Draft) -> bool:
    domain = draft.fields.get("domain", "").strip('"')
    own = (host if "." in host or not domain else f"{host}.{domain}" for host in draft.hosts)
    return is_loopback(name) or any(same_host(name.lower(), host.lower()) for host in own)
