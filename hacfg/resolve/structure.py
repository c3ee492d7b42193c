"""Turns blocks into the model's frozen classes, with cattrs."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs
from cattrs import Converter

from hacfg.diagnostics import AlreadyReported, Code, DiagnosticError, Report, error
from hacfg.model.declaration import Declaration, Servers
from hacfg.model.hostset import HostSet
from hacfg.model.scalars import InvalidValue
from hacfg.resolve.blocks import extended, name_of, unique
from hacfg.resolve.gather import RANKED, SortedBlock, key_of, schema_of
from hacfg.resolve.hooks import HOOKS
from hacfg.syntax.tree import Assign, Block, Value

D = TypeVar("D", bound=Declaration)


class Structurer:
    """Always returns an object. An unreadable field is reported, and keeps its placeholder."""

    def __init__(self, report: Report, ranked: Callable[[HostSet], HostSet]) -> None:
        self._report, self._ranked = report, ranked
        self._converter = Converter()
        for kind, hook in HOOKS.items():
            self.register(kind, hook)

    def register(self, kind: Any, hook: Callable[[Value], object]) -> None:
        self._converter.register_structure_hook(kind, lambda value, _: hook(value))

    def all(self, blocks: Sequence[Block], model: type[D]) -> tuple[D, ...]:
        """Sibling blocks of one kind."""
        if not blocks:
            return ()
        label = schema_of(model).label
        if label and label.name in ("name", "type", "network"):
            blocks = unique(blocks, self._report)
        if not model.extendable:
            return tuple(self.one(block, model) for block in blocks)
        parents = {block.parent.text for block in blocks if block.parent}
        made = ((self.one(b, model), name_of(b)) for b in extended(blocks, self._report))
        return tuple(
            attrs.evolve(each, at=attrs.evolve(each.at, is_extended=name in parents))
            for each, name in made
        )

    def only(self, blocks: Sequence[Block], model: type[D]) -> D | None:
        """A block that may stand once."""
        firsts = unique(blocks, self._report, by_name=False)
        return self.one(firsts[0], model) if firsts else None

    def one(self, block: Block, model: type[D]) -> D:
        if block.parent:
            message = f"`{block.key.text}` cannot extend another block"
            fix = "only `hardware` and `partition` can; share values with `let` or `include`"
            self._report.add(error(Code.UNKNOWN_FIELD, message, block.parent.span, help=fix))
        parts = SortedBlock(block, schema := schema_of(model), self._report)
        parts.report_missing()
        fields = attrs.fields_dict(model)
        values: dict[str, Any] = {}
        for name, value in parts.values.items():
            kind: Any = fields[name].type
            try:
                values[name] = self._converter.structure(value, kind)
            except (InvalidValue, DiagnosticError, AlreadyReported, ExceptionGroup) as failure:
                key = key_of(name)
                self._report_failure(key if key in parts.spans else block.key.text, failure)
        values |= {name: self._members(fields[name], got) for name, got in parts.members.items()}
        for name in parts.spans.appended:
            if name in values and name in schema.lists:
                values[name] = fields[name].default + values[name]
        for name, hosts in values.items():
            if (block.key.text, name) in RANKED:
                values[name] = self._in_rank(hosts)
        return model(at=parts.spans, **values)

    def _in_rank(self, hosts: HostSet | Servers) -> HostSet | Servers:
        if isinstance(hosts, Servers):
            return attrs.evolve(hosts, hosts=self._ranked(hosts.hosts))
        return self._ranked(hosts)

    def _report_failure(self, key: str, failure: BaseException) -> None:
        if isinstance(failure, ExceptionGroup):  # of a list's items
            for cause in failure.exceptions:
                self._report_failure(key, cause)
        elif isinstance(failure, InvalidValue):
            self._report.add(failure.about(key, Code.WRONG_TYPE))
        elif isinstance(failure, DiagnosticError):
            self._report.add(failure.diagnostic)
        elif not isinstance(failure, AlreadyReported):
            raise failure

    def _members(self, field: "attrs.Attribute[Any]", statements: list[Assign | Block]) -> Any:
        models: dict[str, type[Declaration]] = field.metadata["blocks"]
        if field.metadata.get("options"):  # options and blocks, whose order matters
            return tuple(
                each if isinstance(each, Assign) else self.one(each, models[each.key.text])
                for each in statements
            )
        (model,) = models.values()
        blocks = [each for each in statements if isinstance(each, Block)]
        return self.only(blocks, model) if field.metadata.get("single") else self.all(blocks, model)
