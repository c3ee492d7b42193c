"""All that a host's files may depend on. Hosts with one profile are lowered once."""

from collections.abc import Iterable
from typing import Protocol

from attrs import frozen

from hacfg.model.hostset import HostSet
from hacfg.model.topology import Facts
from hacfg.native.configuration import Bundle


@frozen(cache_hash=True)
class Profile:
    facts: Facts
    sets: frozenset[HostSet]

    def among(self, hosts: HostSet) -> bool:
        """Whether the host is in a set. It must be one of some lowering's `distinctions`."""
        return hosts in self.sets


class Lowering(Protocol):
    """One part of the output: a scheduler, munge, or the companion files."""

    def distinctions(self) -> Iterable[tuple[str, HostSet]]:
        """The host sets that `lower` asks about, each with a word for it.

        The word of a duty goes into folders' names. That of a block of options or a file does not.
        """

    def lower(self, profile: Profile) -> Bundle: ...
