"""What the rules on the types of ClassAd expressions share in making a finding."""

import re
from collections.abc import Callable
from typing import TypeAlias

from attrs import evolve

from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import IDENTITY, LOGIC, ORDERINGS, Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.pasting import torn_macros
from hacfg.htcondor.typed import Typed
from hacfg.rules.registry import Findings, on_each_config
from hacfg.rules.reporting import once_per_span, severity_of_line

Added: TypeAlias = set[tuple[str, str]]  # each a kind of ad, and an attribute's upper-case name

_LONGEST_QUOTE = 50


def across_hosts(deployment: Deployment, check: Callable[[Typed, Added], Findings]) -> Findings:
    """Checks each expression, given the attributes that the files of any host add to ads."""
    ads = (config.usage.added for config in dict.fromkeys(deployment.htcondor_alike.values()))
    added = {(ad, key) for each in ads for ad, names in each.items() for key in names}

    @once_per_span
    def on_config(config: Config) -> Findings:
        found = (each for typed in config.usage.typed for each in check(typed, added))
        return (evolve(each, hosts=config.image.hosts) for each in found)

    return on_each_config(deployment, on_config)


def as_written(config: Config) -> list[Typed]:
    """The expressions but those with a torn macro, which is then the cause of whatever is odd."""

    def is_torn(typed: Typed) -> bool:
        return any(any(torn_macros(config, line)) for line in typed.expression.parts)

    return [each for each in config.usage.typed if not is_torn(each)]


def tests_comparison(typed: Typed, chain: Node) -> bool:
    """`a > b is undefined`, which does not ask about `b`."""
    if chain.signs[-1] not in IDENTITY or typed.text(chain.parts[-1]).lower() != "undefined":
        return False
    first = chain.parts[0]
    return bool(chain.signs[1:]) or (first.sign in ORDERINGS and not first.bracketed)


def swallowed(typed: Typed, choice: Node) -> Node | None:
    """The `a > b is undefined` or `a + isUndefined(b)` before a `?`, which takes all of it."""
    if choice.kind is not Kind.CHOICE:
        return None
    test = choice.parts[0]
    while test.sign in LOGIC and not test.bracketed:
        test = test.parts[-1]
    if test.kind is not Kind.CHAIN or test.bracketed:
        return None
    is_flag = [typed.types[test.parts[at]] & Type.VALUE == Type.BOOL for at in (0, -1)]
    counts_flag = is_flag == [False, True] and test.sign in (*ORDERINGS, "+", "-", "*", "/")
    return test if counts_flag or tests_comparison(typed, test) else None


def quoted(typed: Typed, node: Node) -> str:
    text = " ".join(typed.text(node).split())
    if len(text) > _LONGEST_QUOTE:  # a secret that is cut short would not be recognised and masked
        text = re.sub(r'"(?:[^"\\]|\\.)*+"', '"…"', text)
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + '…'}`"


def flaw(
    typed: Typed,
    node: Node,
    problem: str,
    consequence: str,
    fix: str,
    *,
    comes_to: Type | None = None,
    sure: bool | None = None,
) -> Diagnostic:
    """A finding on one part of an expression.

    `comes_to` is all that the part can be. Unless `sure` says otherwise, it is an error if that
    ruins the whole expression.
    """
    expression, context = typed.expression, typed.context
    ruins = comes_to is not None and typed.fails({id(node): comes_to})
    lost = "the daemon exits" if context.total else context.lost
    harms = (ruins if sure is None else sure) and expression.certain
    return severity_of_line(expression.option.definition, harms)(
        f"`{expression.option.name}` {problem}",
        expression.locate(node),
        consequence=f"{consequence}, so {lost}" if ruins and lost else consequence,
        help=fix,
    )
