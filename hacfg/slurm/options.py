"""Checks the native part of a `slurm` block, and the gres.conf options of hardware."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve, frozen

from hacfg.diagnostics import (
    Code,
    Diagnostic,
    DiagnosticError,
    Report,
    Severity,
    Span,
    closest,
    error,
    given_twice,
    plural,
)
from hacfg.diagnostics.limits import OverLimit
from hacfg.model.declaration import Declaration
from hacfg.model.hostset import HostSet
from hacfg.model.overrides import Override, conflicts
from hacfg.model.scalars import InvalidValue
from hacfg.model.site import Site
from hacfg.model.slurm import OptionFile, Slurm
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.configuration import Record, Setting
from hacfg.native.option_scope import OptionScope
from hacfg.native.value_encoder import Change
from hacfg.resolve import hooks
from hacfg.slurm import tables
from hacfg.slurm.host_list_budget import HostListBudget
from hacfg.slurm.misreadings import run_together
from hacfg.slurm.placed_includes import split_includes
from hacfg.slurm.read import Include, Pair, Statement, read
from hacfg.slurm.services import OPTION_FILES
from hacfg.slurm.tables import CATALOG, RELEASES, OptionTable
from hacfg.slurm.value_encoder import PER_NODE, SlurmValueEncoder, may_repeat
from hacfg.slurm.write import INCLUDE
from hacfg.syntax.tree import Assign, Word

# Stands for the block that holds topology.conf's own options, which a site gives in `slurm`.
BLOCK_SIZES = Declaration()
_SIZE_KEYS = ("blocksizes", "blocklevels")


@frozen
class Options:
    versions: tuple[Version, ...]
    changes: Mapping[Declaration, list[Change]]  # by the block that holds them
    lines: list[Setting | Record]  # the records and includes of `verbatim`
    includes: list[Setting]  # those that have a place among the options

    def of(self, block: Declaration | None) -> list[Change]:
        return self.changes.get(block, []) if block else []

    def value(self, block: Declaration, name: str) -> str | None:
        changes = (change for change in self.of(block) if change.name == name)
        return ",".join(item for change in changes for item in change.items or ()) or None


def check_options(site: Site, slurm: Slurm, report: Report) -> Options:
    RELEASES.supported([slurm.version], report)
    # Every host reads the same slurm.conf, so every release in use must understand all of it.
    versions = RELEASES.supported(site.slurm_versions(slurm.hosts) or [slurm.version], report)
    checker = _Checker(site, OptionScope(CATALOG, slurm.hosts, versions, report))
    lines, native_options = checker.verbatim(slurm)
    includes, given = split_includes(slurm.options, report)
    sizes = [each for each in given if each.key.text.lower() in _SIZE_KEYS]
    own = [each for each in given if each not in sizes]
    changes: dict[Declaration, list[Change]] = {
        slurm: checker.block([*own, *native_options], tables.GLOBAL, slurm.hosts),
        BLOCK_SIZES: checker.block_sizes(slurm, sizes),
    }
    for partition in slurm.partitions:
        hosts = partition.nodes or slurm.nodes
        changes[partition] = checker.block(partition.options, tables.PARTITION, hosts)
    for on in slurm.overrides:
        changes[on] = checker.block(on.options, tables.NODE, on.hosts & slurm.nodes)
    if accounting := slurm.accounting:
        changes[accounting] = checker.block(accounting.options, tables.ACCOUNTING, accounting.own)
    for blocks, table in ((slurm.qos, tables.QOS), (slurm.accounts, tables.ACCOUNT)):
        changes |= {each: checker.block(each.options, table, slurm.controllers) for each in blocks}
    for name, table in tables.OF_BLOCK.items():
        if block := slurm.option_file(name):
            changes[block] = checker.block(block.options, table, slurm.nodes)
            report.extend(_missing_key(name, block))
    for hardware in site.hardware:
        hosts = site.named_sets.get(hardware.name, HostSet())
        for gpu in hardware.gpus:
            table = tables.DEVICE if gpu.device_blocks else tables.GPU
            changes[gpu] = checker.block(gpu.options, table, hosts)
            changes |= {
                each: checker.block(each.options, table, hosts) for each in gpu.device_blocks
            }
        changes |= {gres: checker.block(gres.options, tables.GRES, hosts) for gres in hardware.gres}
    _check_overrides(changes, slurm, report)
    return Options(versions, changes, lines, includes)


class _Checker:
    def __init__(self, site: Site, everyone: OptionScope) -> None:
        self._site, self._everyone, self._report = site, everyone, everyone.report

    def block(self, options: Iterable[Assign], target: OptionTable, hosts: HostSet) -> list[Change]:
        scope = evolve(self._everyone, hosts=hosts)
        encoder, changes = SlurmValueEncoder(scope, self._site), []
        seen: dict[str, Span] = {}
        for option in options:
            if not option.is_option:
                scope.unknown_field(option.key, target.table)
                continue
            spec = self._spec(option, target, scope)
            if spec.type == "record" and spec.name not in target.derived:
                message, fix = f"`{spec.name}` opens a whole line", "put that line in `verbatim`"
                self._report.add(error(Code.WRONG_TYPE, message, option.key.span, help=fix))
            if not option.appends and spec.name.lower() in seen:
                self._report.add(given_twice(spec.name, option.key.span, seen[spec.name.lower()]))
            elif not option.appends:
                seen[spec.name.lower()] = option.key.span
            changes.append(encoder.change(option, spec))
        return sorted(changes, key=lambda change: (change.name.lower(), change.appends))

    def block_sizes(self, slurm: Slurm, options: Sequence[Assign]) -> list[Change]:
        everyone, line = self._everyone, tables.TOPOLOGY.table["BlockName"]
        if slurm.blocks and not everyone.knows(line):
            kind, span = evolve(line, name="block"), slurm.blocks[0].at.head
            everyone.check_lifetime(kind, span, line.name, Code.UNKNOWN_FIELD)
            return []
        if options and not slurm.blocks:
            key, fix = options[0].key, "add lines such as `block rack1 { nodes = … }`"
            message = f"`{key.text}` is for blocks, and the site has none"
            self._report.add(error(Code.MISSING_FIELD, message, key.span, help=fix))
        return self.block(options, tables.TOPOLOGY, everyone.hosts)

    def _spec(self, option: Assign, target: OptionTable, scope: OptionScope) -> Spec:
        key, spec = option.key, target.table.get(option.key.text)
        if not spec:
            self._unknown(key, target, scope)
            return Spec(name=key.text)
        spec = target.table[spec.alias] if spec.alias else spec
        if spec.name in target.derived and not (option.appends and spec.type == "list"):
            scope.derived(spec.name, key.span, target.derived[spec.name])
        elif not option.unsets:
            scope.check_lifetime(spec, key.span, spec.name, Code.UNKNOWN_OPTION)
        return spec

    def _unknown(self, key: Word, target: OptionTable, scope: OptionScope) -> None:
        what = f"an option of {target.native}"
        if key.text.lower() == "nodename" and target in tables.OF_BLOCK.values():
            fix = "the block is for all nodes; where they differ, ship the file with a `file` block"
            scope.unknown(key, (), f"an option of {target.block}", fix)
        elif home := next(
            (other for other in tables.OPTION_TABLES if key.text in other.table), None
        ):
            scope.unknown(key, (), what, f"it is one of {home.native}: move it to {home.block}")
        elif key.text.lower() == INCLUDE.lower():
            scope.unknown(key, (), what, 'write `Include = "/path"` in `slurm` itself')
        else:
            waiver = f'allow unknown-option {{ options = [{key.text}], reason = "…" }}'
            known = [*target.table, *(["BlockSizes"] if target is tables.GLOBAL else ())]
            scope.unknown(key, known, what, f"if it is newer than hacfg, write `{waiver}`")

    def verbatim(self, slurm: Slurm) -> tuple[list[Setting | Record], list[Assign]]:
        """Its records and includes, and its plain options, which join the block's own."""
        lines: list[Setting | Record] = []
        options: list[Assign] = []
        statements, budget = [], HostListBudget()
        for passage in slurm.verbatim:
            with self._report.recovering():
                statements += _within_limits(read(passage.text), budget)
        for statement in statements:
            if isinstance(statement, Include):
                lines.append(Setting(INCLUDE, statement.path.text, statement.path.span))
                continue
            first, *rest = statement
            spec = tables.GLOBAL.table.get(first.key.text)
            if spec and (garbled := _run_together(spec, statement)):
                self._report.add(evolve(garbled, severity=Severity.ERROR))
                continue
            if spec and spec.type == "record":
                lines.append(self._record(first, rest, spec))
                continue
            if rest:
                fix = "give each a line of its own, and quote a value that has spaces"
                message = "Slurm takes one global option on a line"
                self._report.add(error(Code.SYNTAX_ERROR, message, rest[0].key.span, help=fix))
            given = (*slurm.options, *options)
            again = any(each.key.text.lower() == first.key.text.lower() for each in given)
            adds = again and spec is not None and may_repeat(spec, self._everyone)
            options.append(evolve(_as_option(first), appends=adds))
        return lines, options

    def _record(self, first: Pair, rest: list[Pair], spec: Spec) -> Record:
        self._spec(_as_option(first), tables.GLOBAL, self._everyone)
        try:
            if spec.name != "PartitionName" or "[" in first.value.text:
                hooks.host_names(first.value)
        except InvalidValue as invalid:
            self._report.add(invalid.about(spec.name, Code.WRONG_TYPE))
        target = OptionTable(spec.values or "", f"a {spec.name} line", "`verbatim`")
        self.block(map(_as_option, rest), target, self._everyone.hosts)
        pairs = [evolve(first, key=Word(spec.name, first.key.span)), *rest]
        return Record(tuple(Setting(p.key.text, p.value.text, p.value.span) for p in pairs))


def _missing_key(name: str, block: OptionFile) -> Iterator[Diagnostic]:
    """The one that opens the line of the others. A misspelt key has been reported."""
    key, given = OPTION_FILES[name].line, [it.key.text for it in block.options if not it.unsets]
    if key and key.lower() not in map(str.lower, given) and not closest(key, given):
        fix = f'add a line such as `{key} = "/local/jobs"`'
        yield error(Code.MISSING_FIELD, f"`{name}` needs `{key}`", block.at.head, help=fix)


def _run_together(first: Spec, pairs: Iterable[Pair]) -> Diagnostic | None:
    table = first.values if first.values and first.type == "record" else "slurm"
    known = ((CATALOG.table(table).get(each.key.text), each.value) for each in pairs)
    found = (run_together(table, spec, value) for spec, value in known if spec)
    return next(filter(None, found), None)


def _within_limits(statements: list[Statement], budget: HostListBudget) -> list[Statement]:
    """Counts the host lists here, because lowering expands them before the loader counts them."""
    try:
        for pair in (pair for line in statements if not isinstance(line, Include) for pair in line):
            budget.add(pair.key.text, pair.value.text, pair.value.span)
    except OverLimit as refusal:
        raise DiagnosticError(refusal.diagnostic) from None
    return statements


def _as_option(pair: Pair) -> Assign:
    """In native text a key need not start with a capital."""
    return Assign(pair.key, pair.value, defines=True)


def _check_overrides(
    changes: Mapping[Declaration, list[Change]], slurm: Slurm, report: Report
) -> None:
    claims = []
    for block in slurm.overrides:
        nodes = block.hosts & slurm.nodes
        for change in changes[block]:
            if not change.appends:
                claims.append(Override(change.name, nodes, change.origin))
            given = len(",".join(change.items or ()).split(","))
            if change.name in PER_NODE and change.items and given != len(nodes):
                names = f"{plural(given, 'name')} in `{change.name}`"
                message = f"{names} for {plural(len(nodes), 'node')}"
                fix = "give one for each node, in order"
                report.add(error(Code.COUNT_MISMATCH, message, change.origin, help=fix))
    report.extend(conflicts(claims))
