"""The `flock` block, from FLOCK_TO, FLOCK_FROM and the managers' access lists."""

import re
from collections.abc import Iterator, Sequence

from hacfg.deployment.htcondor.access_lists import Access
from hacfg.diagnostics import NOWHERE, DiagnosticError
from hacfg.htcondor.config import split
from hacfg.importer import literals
from hacfg.importer.document import Block, Setting, one_or_list
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor.config_groups import HostConfigGroup
from hacfg.importer.htcondor.hosts import most_frequent
from hacfg.importer.htcondor.queues import names_of
from hacfg.importer.topology import Topology
from hacfg.model.hostnames import is_loopback, same_host
from hacfg.model.htcondor import HOST_BASED
from hacfg.model.scalars import InvalidValue
from hacfg.resolve.hooks import remote_hosts
from hacfg.syntax.tree import Text

_GUEST = re.compile(r"([^@/]+)@flock\.[^@/]+")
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
    manager = next(managers, None) if has_tokens or auth == HOST_BASED else None
    if manager and (guests := _value(_guests(manager, has_tokens), draft, with_port=False)):
        block.items.append(Setting("from", guests))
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
    return _value(names, draft, with_port=True)


def _guests(manager: HostConfigGroup, has_tokens: bool) -> list[str]:
    access = Access.of(manager.config.policy("COLLECTOR"), "ADVERTISE_SCHEDD")
    listed = split(manager.given("ALLOW_ADVERTISE_SCHEDD"))
    if has_tokens and (found := [*filter(None, map(_GUEST.fullmatch, listed))]):
        return [each[1] for each in found]
    if manager.is_generated:
        others = listed if has_tokens else split(manager.given("ALLOW_DAEMON"))
        return [name.removesuffix("*") for name in listed if name not in others]
    # Lists that go by identity would refuse the tokens that `from` stands for.
    is_admitted = not has_tokens or any(entry.any_user for _, entry in access.entries())
    return [*split(manager.given("FLOCK_FROM"))] if is_admitted else []


def _value(names: Sequence[str], draft: Draft, *, with_port: bool) -> str:
    """Empty unless the field takes them all, as full names outside the site."""
    try:
        read = [remote_hosts(Text(name, NOWHERE), with_port=with_port) for name in names]
    except (InvalidValue, DiagnosticError):
        return ""
    hosts = [host.host for each in read for host in each.each]
    domain = draft.fields.get("domain", "").strip('"')
    own = [host if "." in host or not domain else f"{host}.{domain}" for host in draft.hosts]
    if (
        not hosts
        or len(hosts) != len(names)
        or any(is_loopback(it) or "." not in it for it in hosts)
    ):
        return ""
    is_own = any(same_host(host, each.lower()) for host in hosts for each in own)
    return "" if is_own else one_or_list([*map(literals.string, names)])
