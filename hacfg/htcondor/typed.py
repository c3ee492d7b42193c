"""An expression of a config, with what its names refer to and the types of its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from hacfg.htcondor import constant
from hacfg.htcondor.classad.contexts import ANY_AD
from hacfg.htcondor.classad.inference import Types
from hacfg.htcondor.classad.names import Attribute, attributes_of, known
from hacfg.htcondor.classad.syntax import WORDS_FOR_ABSENT, Kind, Node
from hacfg.htcondor.classad.types import COMPARISONS, IDENTITY, Type, truth
from hacfg.htcondor.definitions import DETECTED

if TYPE_CHECKING:
    from hacfg.htcondor.config import Config
    from hacfg.htcondor.usage import Expression

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_SCOPES = ("MY", "TARGET", "JOB", "SCHEDD", "SLOT", "MACHINE")


class Reference(NamedTuple):
    """`TARGET.Memory` has the scope TARGET and the key MEMORY."""

    scope: str
    key: str
    ads: tuple[str, ...]  # where it is looked for
    attribute: Attribute | None


class Test(NamedTuple):
    """An attribute compared with a constant, turned so that the attribute is on the left."""

    node: Node
    name: Node
    sign: str
    value: constant.Constant


class SiteAttributes:
    """The attributes of one host's ads: HTCondor's, and those that its files advertise."""

    def __init__(self, config: Config) -> None:
        self._config, self._usage = config, config.usage
        self.is_whole = config.whole

    def find(self, ad: str, key: str) -> Attribute | None:
        if ad == ANY_AD:
            return None if key in self._usage.advertised else next(iter(known(key)), None)
        built_in, name = attributes_of(ad).get(key), self._usage.added.get(ad, {}).get(key)
        if ad == "machine" and key in self._types:
            return Attribute(name or key, ad, self._types[key])
        return built_in or (Attribute(name, ad, Type.ANY) if name else None)

    @cached_property
    def _types(self) -> dict[str, Type]:
        """Of the machine's attributes that the files set, over all slots."""
        replaced = (key for key in self._config.last if key in DETECTED)  # such as OPSYS
        found = dict.fromkeys(replaced, Type.ANY)
        for each in self._usage.expressions:
            if each.option.advertised and each.context.my == "machine":
                types = Type.ANY
                if each.certain and isinstance(each.tree, Node):
                    types = Types(each.tree, each.text, lambda _: Type.ANY)[each.tree]
                # A flag is there to be switched, perhaps while the daemon runs.
                types |= Type.BOOL if types & Type.BOOL else types
                found[each.option.plain] = types | found.get(each.option.plain, types)
        return found


class Typed:
    def __init__(self, expression: Expression, tree: Node, site: SiteAttributes) -> None:
        self.expression, self.tree, self.context = expression, tree, expression.context
        self.site = site
        self._references: dict[str, Reference] = {}

    def text(self, node: Node) -> str:
        return self.expression.text[node.start : node.end]

    @cached_property
    def nodes(self) -> list[Node]:
        return list(self.tree.walk(into_records=False))

    @cached_property
    def parents(self) -> dict[int, Node]:
        """By the `id` of a node."""
        return {id(part): node for node in self.nodes for part in node.parts}

    @cached_property
    def names(self) -> list[Node]:
        """Those that are looked up in the context's ads."""
        calls = (it for it in self.nodes if it.kind is Kind.CALL and _quotes_argument(it))
        elsewhere = {id(node) for call in calls for node in call.walk()}
        return [it for it in self.nodes if it.kind is Kind.NAME and id(it) not in elsewhere]

    def reference(self, node: Node) -> Reference:
        if node.name not in self._references:
            first, _, rest = node.name.upper().replace("'", "").partition(".")
            scope, key = (first, rest) if rest and first in _SCOPES else ("", node.name.upper())
            ads = self.context.ads(scope)
            attribute = next(filter(None, (self.site.find(ad, key) for ad in ads)), None)
            self._references[node.name] = Reference(scope, key, ads, attribute)
        return self._references[node.name]

    def attribute(self, node: Node) -> Attribute | None:
        return self.reference(node).attribute if node.kind is Kind.NAME else None

    def _of_name(self, node: Node) -> Type:
        reference = self.reference(node)
        if reference.attribute:
            return reference.attribute.type | Type.UNDEFINED
        return Type.UNDEFINED if node.name.lower() in WORDS_FOR_ABSENT else Type.ANY

    @cached_property
    def types(self) -> Types:
        return self.assuming({})

    def assuming(self, pinned: Mapping[int, Type]) -> Types:
        return Types(self.tree, self.expression.text, self._of_name, pinned)

    def fails(self, pinned: Mapping[int, Type]) -> bool:
        """Whether it then never has the type that it must have, or as a policy is never true."""
        result, wanted = self.assuming(pinned)[self.tree], self.context.gives
        if wanted is not Type.BOOL:
            return not result & wanted
        return not truth(result) & (Type.BOOL if self.context.total else Type.TRUE)

    def constant(self, node: Node) -> constant.Constant | None:
        if node.kind is Kind.STRING:
            inside = self.text(node).strip()[1:-1]
            return None if "$(" in inside else inside.replace('\\"', '"')
        is_plain = node.kind in (Kind.LITERAL, Kind.UNARY, Kind.CHAIN)
        return constant.evaluate(self.text(node)) if is_plain else None

    def comparisons(self) -> Iterator[tuple[Node, Node, str, Node]]:
        """Each one both ways round, as the whole, one side, the sign and the other side."""
        for node in self.nodes:
            if node.kind is Kind.CHAIN and len(node.signs) == 1 and node.signs[0] in COMPARISONS:
                [sign], (left, right) = node.signs, node.parts
                yield node, left, sign, right
                yield node, right, _MIRRORED.get(sign, sign), left

    @cached_property
    def tests(self) -> list[Test]:
        named = (it for it in self.comparisons() if it[1].kind is Kind.NAME)
        found = ((node, name, sign, self.constant(other)) for node, name, sign, other in named)
        return [Test(*each[:3], each[3]) for each in found if each[3] is not None]

    @cached_property
    def uses(self) -> dict[tuple[str, str], list[Node]]:
        """The places that name each attribute, by its ad (or its scope, if unknown) and its key."""
        found: dict[tuple[str, str], list[Node]] = {}
        for node in self.names:
            scope, key, _, attribute = self.reference(node)
            found.setdefault((attribute.ad if attribute else scope, key), []).append(node)
        return found

    def is_guarded(self, uses: list[Node]) -> bool:
        """Whether the expression allows for the attribute being undefined."""
        parents = filter(None, (self.parents.get(id(each)) for each in uses))
        return any(
            it.kind is Kind.FALLBACK or it.sign in IDENTITY or it.name.lower().startswith("is")
            for it in parents
        )


def _quotes_argument(call: Node) -> bool:
    """Whether it may evaluate an argument in another ad, or not at all."""
    names = ("evalineachcontext", "countmatches", "sloteval", "unparse", "unresolved")
    return call.name.lower() in names
