"""Work on whole blocks before they are typed: merging, uniqueness and `extends`."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from hacfg.diagnostics import Code, Report, declared_twice, did_you_mean, error, limits
from hacfg.resolve.chains import too_long
from hacfg.syntax.tree import Assign, Block, Statement, Text, Word


def name_of(block: Block) -> str | None:
    return block.label.text if isinstance(block.label, Word | Text) else None


def merged(blocks: Iterable[Block]) -> list[Block]:
    """Blocks of the same name, joined into one."""
    groups: dict[str | None, list[Block]] = {}
    for block in blocks:
        groups.setdefault(name_of(block), []).append(block)
    return [
        evolve(group[0], body=tuple(statement for block in group for statement in block.body))
        for group in groups.values()
    ]


def unique(blocks: Iterable[Block], report: Report, *, by_name: bool = True) -> list[Block]:
    """The first block of each name, or the first of all."""
    firsts: dict[str | None, Block] = {}
    for block in blocks:
        name = name_of(block) if by_name else None
        if (first := firsts.setdefault(name, block)) is not block:
            what = f"`{block.key.text} {name}`" if name else f"`{block.key.text}`"
            fix = "join the two, or rename one" if name else "join the two"
            report.add(declared_twice(what, block.head, first.head, fix))
    return list(firsts.values())


def extended(blocks: Sequence[Block], report: Report) -> list[Block]:
    """Each block with what it inherits written out."""
    by_name = {name_of(block): block for block in blocks}
    done: dict[str | None, Block] = {}
    generations: dict[str | None, int] = {}
    inherited = limits.Budget(
        limits.INHERITED, "`extends` hands down more than {} statements", "extend smaller blocks"
    )
    for block in blocks:
        ancestry = [block]
        while name_of(ancestry[-1]) not in done and (parent := _parent(ancestry, by_name, report)):
            ancestry.append(parent)
            if len(ancestry) - 1 + generations.get(name_of(parent), 1) > limits.CHAIN:
                raise too_long("blocks with `extends`", ancestry[-2].head)
        body: tuple[Statement, ...] = ()
        generation = 0
        for child in reversed(ancestry):
            if (name := name_of(child)) not in done:
                inherited.spend(_count(body), child.head)
                done[name] = evolve(child, parent=None, body=_overlay(body, child.body))
                generations[name] = generation + 1
            body, generation = done[name].body, generations[name]
    return [done[name_of(block)] for block in blocks]


def _count(body: Sequence[Statement]) -> int:
    return len(body) + sum(_count(each.body) for each in body if isinstance(each, Block))


def _parent(
    ancestry: list[Block], by_name: dict[str | None, Block], report: Report
) -> Block | None:
    child = ancestry[-1]
    if child.parent is None:
        return None
    kind, name, span = child.key.text, child.parent.text, child.parent.span
    names = [name_of(block) or "" for block in ancestry]
    if name not in by_name:
        others = {other for other in by_name if other} - {names[-1]}
        fix = did_you_mean(name, others, f"declare `{kind} {name} {{ … }}`")
        report.add(error(Code.UNKNOWN_NAME, f"no {kind} is named `{name}`", span, help=fix))
    elif name in names:
        route = " -> ".join([*names[names.index(name) :], name])
        message = f"{kind} `{name}` extends itself: {route}"
        report.add(error(Code.CYCLE, message, span, help="drop one `extends`"))
    else:
        return by_name[name]
    return None


def _overlay(inherited: Sequence[Statement], own: Sequence[Statement]) -> tuple[Statement, ...]:
    """`=` replaces what is inherited, `+=` adds to it, and like nested blocks are overlaid."""
    replaced = {s.key.text.lower() for s in own if isinstance(s, Assign) and not s.appends}
    body, rest = [], list(own)
    for statement in inherited:
        if isinstance(statement, Assign) and statement.key.text.lower() in replaced:
            continue
        if isinstance(statement, Block) and (same := _same_block(statement, rest)):
            rest.remove(same)
            statement = evolve(same, body=_overlay(statement.body, same.body))
        body.append(statement)
    return (*body, *rest)


def _same_block(block: Block, among: Iterable[Statement]) -> Block | None:
    blocks = (other for other in among if isinstance(other, Block))
    identity = (block.key.text, name_of(block))
    return next((other for other in blocks if (other.key.text, name_of(other)) == identity), None)
