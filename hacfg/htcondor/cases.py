"""Splits an expression into cases by the value of one attribute, to see what it can come to.

Only comparisons of that attribute with constants are decided. Types are inferred for the rest.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from hacfg.htcondor.classad.inference import Types
from hacfg.htcondor.classad.syntax import Node
from hacfg.htcondor.classad.types import LOGIC, Type
from hacfg.htcondor.constant import Constant, apply
from hacfg.htcondor.typed import Test, Typed

OTHER_TEXT = "\0"  # equal to no string of a config
_TYPES = {int: Type.INT, float: Type.REAL, str: Type.STRING}
_MOST_WORK = 20_000  # nodes to infer for one expression


def pins(typed: Typed, uses: list[Node], value: Constant | None) -> dict[int, Type]:
    """The types of an attribute and of its tests, if it has a value. None is undefined."""
    if value is None:
        return dict.fromkeys(map(id, uses), Type.UNDEFINED)
    own = _of_truth(value) if isinstance(value, bool) else _TYPES[type(value)]
    pinned = dict.fromkeys(map(id, uses), own)
    for test in tests_of(typed, uses):
        try:
            pinned[id(test.node)] = _of_truth(apply(test.sign, value, test.value))
        except TypeError:
            pinned[id(test.node)] = Type.ERROR
    return pinned


def cases(typed: Typed, uses: list[Node], values: Iterable[Constant | None]) -> list[Types]:
    return [typed.assuming(pins(typed, uses, value)) for value in values]


def splits(typed: Typed) -> Iterator[tuple[Node, list[Types]]]:
    """Each attribute that is named more than once, with cases that cover all of its values."""
    work = 0
    for uses in typed.uses.values():
        if len(uses) > 1:
            # As a condition a number is no different from a boolean, and its truth is not pinned.
            is_condition = all(typed.parents[id(it)].sign in (*LOGIC, "!") for it in uses)
            constants = [test.value for test in tests_of(typed, uses)]
            values = _representatives(constants if is_condition else [*constants, 0])
            work += len(values) * len(typed.nodes)
            if work > _MOST_WORK:
                return
            yield uses[0], cases(typed, uses, values)


def _of_truth(value: bool) -> Type:
    return Type.TRUE if value else Type.FALSE


def tests_of(typed: Typed, uses: list[Node]) -> list[Test]:
    """But those that order strings, for which there are no representatives."""
    places = set(map(id, uses))
    own = (test for test in typed.tests if id(test.name) in places)
    return [it for it in own if not (isinstance(it.value, str) and it.sign[0] in "<>")]


def _representatives(constants: list[Constant]) -> list[Constant | None]:
    """A value for each way in which comparisons with these constants can come out."""
    texts = [it for it in constants if isinstance(it, str)]
    numbers = sorted({it for it in constants if not isinstance(it, str)})
    bounds = [numbers[0] - 2, *numbers, numbers[-1] + 2] if numbers else []
    between = ((low + high) / 2 for low, high in pairwise(bounds))
    exact = (kind(it) for it in numbers for kind in (int, float))
    whole = {int(it) + step for it in numbers for step in (-1, 1)}  # for `isInteger`
    others = (None, True, False, OTHER_TEXT)
    return [*others, *texts, *map(str.swapcase, texts), *between, *exact, *whole]
