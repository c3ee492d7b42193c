"""The one rule for `on` blocks that set the same key: the narrower wins, and a tie is an error."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.diagnostics import Code, Diagnostic, Label, Span, error
from hacfg.model.hostset import HostSet, Member


@frozen(eq=False)
class Claim:
    """One `on` block giving one key a value."""

    key: str
    hosts: HostSet
    span: Span


def breadth(hosts: HostSet) -> int:
    """Sorted by this in reverse, blocks apply so that the narrowest has the last word."""
    return len(hosts) + len(hosts.dynamic)


def conflicts(claims: Iterable[Claim]) -> Iterator[Diagnostic]:
    owners: dict[str, dict[Member, Claim]] = {}
    for claim in sorted(claims, key=lambda claim: breadth(claim.hosts), reverse=True):
        owner, members = owners.setdefault(claim.key, {}), claim.hosts.members
        for rival in dict.fromkeys(owner[host] for host in members if host in owner):
            if claim.hosts - rival.hosts or breadth(claim.hosts) == breadth(rival.hosts):
                yield _conflict(claim, rival)
                break
        else:
            owner.update(dict.fromkeys(members, claim))


def _conflict(claim: Claim, rival: Claim) -> Diagnostic:
    shared = claim.hosts & rival.hosts
    return error(
        Code.DUPLICATE_KEY,
        f"two `on` blocks set `{claim.key}` for {shared.in_words}",
        claim.span,
        "one value",
        related=(Label(rival.span, "and the other"),),
        help="take those hosts out of one block, or make its hosts a strict subset of the other's",
        hosts=tuple(shared),
    )
