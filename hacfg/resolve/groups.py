"""`group`: hosts that are listed, or that have a feature."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress

from attrs import field, frozen

from hacfg.diagnostics import Code, Report, error
from hacfg.model.declaration import Declaration, Name, host_set, label
from hacfg.model.hostset import FeatureSet, HostSet, Member
from hacfg.model.overrides import breadth
from hacfg.model.topology import Facts
from hacfg.resolve.hosts import OnBlock
from hacfg.resolve.structure import Structurer
from hacfg.syntax.tree import Assign, Block, Text, Word, items_of


@frozen(kw_only=True, eq=False)
class Group(Declaration):
    name: Name = label(Name(""), "debug_nodes")
    hosts: HostSet = host_set()
    feature: Name | None = None


@frozen
class Groups:
    facts: Mapping[Member, Facts]  # before any `on` block has changed a feature
    on_blocks: Sequence[Block]
    read: Structurer
    report: Report
    _typed: dict[int, OnBlock] = field(init=False, factory=dict)  # by the id of each that was read

    def hosts_of(self, block: Block) -> HostSet:
        group = self.read.one(block, Group)
        self._check(group)
        if not group.feature:
            return group.hosts
        hosts = HostSet.of_distinct(self._having(group.feature))
        return FeatureSet(
            hosts.names,
            hosts.unnamed,
            name=group.name,
            feature=group.feature,
            span=group.at["feature"],
        )

    def _check(self, group: Group) -> None:
        given = [key for key, span in group.at.settings.items() if span.text != "unset"]
        if len(given) > 1:
            message = "a `group` takes `hosts` or `feature`, not both"
            fix = "give the feature a group of its own, then write `hosts = … & that` for the "
            fix += "hosts that are in both, or `hosts = … + that` for those in either"
            self.report.add(error(Code.UNKNOWN_FIELD, message, group.at["feature"], help=fix))
        elif not given:
            message = "`group` needs `hosts` or `feature`"
            fix = "add a line such as `hosts = node[01-04]` or `feature = avx512`"
            self.report.add(error(Code.MISSING_FIELD, message, group.at.head, help=fix))

    def _having(self, feature: Name) -> list[Member]:
        """Only the `on` blocks that bear on it are read, so the others may name this group."""
        has = cache(lambda facts: feature in facts.features)
        verdicts = dict(zip(self.facts, map(has, self.facts.values()), strict=True))
        deciding = (self._on(block) for block in self.on_blocks if _decides(block, feature))
        for on in sorted(deciding, key=lambda each: breadth(each.hosts), reverse=True):
            verdicts |= dict.fromkeys((*on.hosts, *on.hosts.unnamed), feature in on.features)
        return list(compress(verdicts, verdicts.values()))

    def _on(self, block: Block) -> OnBlock:
        if id(block) not in self._typed:
            self._typed[id(block)] = self.read.one(block, OnBlock)
        return self._typed[id(block)]


def _decides(block: Block, feature: Name) -> bool:
    """Whether it replaces its hosts' features, or adds this one."""
    own = [it for it in block.body if isinstance(it, Assign) and it.key.text == "features"]
    items = (item for each in own for item in items_of(each.value))
    added = (item.text for item in items if isinstance(item, Word | Text))
    return not all(each.appends for each in own) or feature in added
