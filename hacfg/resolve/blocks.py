"""Work on whole blocks before they are typed: merging, uniqueness and `extends`."""

from collections.abc import Iterable, Sequence
from functools import partial

from attrs import evolve

from hacfg.diagnostics import Code, Report, declared_twice, did_you_mean, error, limits
from hacfg.model.runs import grouped_by
from hacfg.resolve.chains import Chains
from hacfg.syntax.tree import Assign, Block, Statement, Text, Word


def name_of(block: Block) -> str | None:
    return block.label.text if isinstance(block.label, Word | Text) else None


def merged(blocks: Iterable[Block]) -> list[Block]:
    """Blocks of the same name, joined into one."""
    return [
        evolve(group[0], body=tuple(statement for block in group for statement in block.body))
        for group in grouped_by(blocks, name_of).values()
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
    by_name = {name_of(block) or "": block for block in blocks}
    chains = Chains[Block]("blocks with `extends`")
    inherited = limits.Budget(
        limits.INHERITED, "`extends` hands down more than {} statements", "extend smaller blocks"
    )

    def written_out(name: str) -> Block:
        block, body = by_name[name], tuple[Statement, ...]()
        if block.parent:
            kind, parent, span = block.key.text, block.parent.text, block.parent.span
            if parent not in by_name:
                fix = f"declare `{kind} {parent} {{ … }}`"
                fix = did_you_mean(parent, {*by_name} - {name, ""}, fix) or fix
                message = f"no {kind} is named `{parent}`"
                report.add(error(Code.UNKNOWN_NAME, message, span, help=fix))
            elif route := chains.cycle_to(parent):
                message = f"{kind} `{parent}` extends itself: {route}"
                report.add(error(Code.CYCLE, message, span, help="drop one `extends`"))
            else:
                body = chains.follow(parent, block.head, partial(written_out, parent)).body
        inherited.spend(_count(body), block.head)
        return evolve(block, parent=None, body=_overlay(body, block.body))

    return [chains.follow(n, block.head, partial(written_out, n)) for n, block in by_name.items()]


def _count(body: Sequence[Statement]) -> int:
    return len(body) + sum(_count(each.body) for each in body if isinstance(each, Block))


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
