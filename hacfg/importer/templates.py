"""Moves what several blocks share into templates that they extend."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from attrs import define

from hacfg.importer.document import Item, Setting

_MIN_SAVING = 6  # settings that a template saves
_OWN = ("nodes", "Nodes", "Default")

Pair = tuple[str, str]


@define(eq=False)
class Heir:
    """A block that is yet to be written, as its parent may change."""

    name: str
    parent: str | None
    items: list[Item]

    @property
    def pairs(self) -> set[Pair]:
        return {pair for item in self.items if (pair := _pair(item))}


def _pair(item: Item) -> Pair | None:
    return (item.key, item.value) if isinstance(item, Setting) and item.key not in _OWN else None


def templates_for(
    heirs: Sequence[Heir], new_name: Callable[[], str]
) -> Iterator[tuple[Heir, Heir]]:
    """Edits blocks that have one parent. Yields each template, with the first that extends it."""
    while family := _best_family(heirs):
        members, shared = family
        settings = [item for item in members[0].items if _pair(item) in shared]
        template = Heir(new_name(), members[0].parent, settings)
        for each in members:
            each.parent = template.name
            each.items = [item for item in each.items if _pair(item) not in shared]
        yield template, members[0]
        yield from templates_for(members, new_name)
        heirs = [each for each in heirs if each.parent != template.name]


def _best_family(heirs: Sequence[Heir]) -> tuple[Sequence[Heir], set[Pair]] | None:
    """That some have one setting in common may be chance. That all have it, or some two, is not."""
    pairs = {heir: heir.pairs for heir in heirs}
    holders: dict[Pair, list[Heir]] = defaultdict(list)
    for heir, own in pairs.items():
        for pair in sorted(own):
            holders[pair].append(heir)
    best, most = None, _MIN_SAVING - 1
    for members in dict.fromkeys(map(tuple, holders.values())):
        shared = set.intersection(*map(pairs.__getitem__, members))
        saving = len(shared) * (len(members) - 1)
        if saving > most and (len(shared) > 1 or len(members) == len(heirs)):
            best, most = (members, shared), saving
    return best
