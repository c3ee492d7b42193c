"""The one rule for `on` blocks that set the same key: the narrower wins, and a tie is an error."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.diagnostics import Code, Diagnostic, Label, Span, error
from hacfg.model.hostset import HostSet, Member


@frozen(eq=False)
class Override:
    """One `on` block giving one key a value."""

    key: str
    hosts: HostSet
    span: Span


def breadth(hosts: HostSet) -> int:
    """Sorted by this in reverse, blocks apply so that the narrowest wins."""
    return len(hosts) + len(hosts.dynamic)


def conflicts(overrides: Iterable[Override]) -> Iterator[Diagnostic]:
    owners: dict[str, dict[Member, Override]] = {}
    for override in sorted(overrides, key=lambda override: breadth(override.hosts), reverse=True):
        owner, members = owners.setdefault(override.key, {}), override.hosts.members
        for other in dict.fromkeys(owner[host] for host in members if host in owner):
            if override.hosts - other.hosts or breadth(override.hosts) == breadth(other.hosts):
                yield _conflict(override, other)
                break
        else:
            owner.update(dict.fromkeys(members, override))


def _conflict(override: Override, other: Override) -> Diagnostic:
    shared = override.hosts & other.hosts
    return error(
        Code.DUPLICATE_KEY,
        f"two `on` blocks set `{override.key}` for {shared.in_words}",
        override.span,
        "one value",
        related=(Label(other.span, "and the other"),),
        help="take those hosts out of one block, or make its hosts a strict subset of the other's",
        hosts=tuple(shared),
    )
