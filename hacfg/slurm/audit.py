"""Checks the names and values in existing files, as a site's options are checked."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from attrs import evolve

from hacfg.diagnostics import Code, Diagnostic, Label, Report, Severity, error, warning
from hacfg.model.hostset import HostSet
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.option_scope import OptionScope
from hacfg.slurm.audit_values import NUMBERS, ValueCheck, with_predecessor
from hacfg.slurm.config import Config
from hacfg.slurm.file import File, Record, is_preferred
from hacfg.slurm.leniency import softened
from hacfg.slurm.misreadings import flags_found_by_search, run_together
from hacfg.slurm.plugin_files.yaml_file import Document
from hacfg.slurm.references import is_read
from hacfg.slurm.services import FILES, PLUGIN_FILES, TABLES
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.value_encoder import PER_NODE
from hacfg.slurm.values import Value
from hacfg.syntax.tree import Word

# The catalog's tables of options, in the order in which a misplaced key is looked for.
_TABLE_TITLES = {
    "slurm": "slurm.conf",
    "partition": "a PartitionName line",
    "node": "a NodeName line",
    **{table: name for name, table in TABLES.items() if name not in PLUGIN_FILES},
    "gres": "a Name or NodeName line of gres.conf",
    "switch": "a SwitchName line",
    "block": "a BlockName line",
    "ring": "a RingName line",
    "nodeset": "a NodeSet line",
    "downnodes": "a DownNodes line",
    "frontend": "a FrontendName line",
    "poweraction": "a PowerAction line",
    **{table: name for name, table in TABLES.items() if name in PLUGIN_FILES},
    "base-path": "a BasePath or NodeName line of job_container.conf",
    "helper": "a Feature or NodeName line of helpers.conf",
    "qos": "a QOS",
    "account": "an account",
}
# The lines of a file on which a stray key most likely belongs.
_LINES_OF = {
    "gres-file": ["gres"],
    "topology": ["switch"],
    "job-container": ["base-path"],
    "helpers": ["helper"],
}
_PER_HOST = {("slurm", "NodeName"), ("node", "NodeAddr"), ("node", "NodeHostname")}
_PARSED_AT_ONCE = (*NUMBERS, "bool", "float")  # so fatal even where a later line wins
_UNREAD_BESIDE = {"PropagateResourceLimits": "PropagateResourceLimitsExcept"}


def audit(config: Config, report: Report) -> None:
    """Leaves consistency between settings to the rules."""
    if config.image.generated:
        return
    releases = config.version, config.plausible
    findings = [each for file in config.files for each in _findings(file, *releases)]
    findings += _in_plugin_files(config)
    report.extend(evolve(finding, hosts=config.image.hosts) for finding in findings)


def _in_plugin_files(config: Config) -> Iterator[Diagnostic]:
    files, releases = config.plugin_files, (config.version, config.plausible)
    for name, found in files.findings.items():
        if not config.has_release_for(name):
            continue  # `slurm-file-unread` says so
        if conf := files.confs.get(name):
            found = [*found, *_findings(conf, *releases)]
        elif document := files.documents.get(name):
            found = [*found, *_in_document(document, *releases)]
        if is_read(config, name) is False:
            yield from softened(found, f"Slurm will refuse {name} once it comes to read it")
            continue
        effect = FILES[name].if_invalid
        found = [evolve(each, consequence=each.consequence or effect) for each in found]
        yield from found if FILES[name].strict else softened(found, effect)


@lru_cache(maxsize=64)
def _in_document(
    document: Document, version: Version, plausible: tuple[Version, ...]
) -> list[Diagnostic]:
    """The keys in a mapping that is too new for the release are not reported again."""
    findings, entries = [], list(document.entries)
    for entry in entries:
        for key, value in entry.values.items():
            findings += _check_all_releases(entry.table, value, True, version, plausible)
            if CATALOG.table(entry.table)[key].known_to(version):
                entries += entry.children.get(key, ())
    return findings


@lru_cache(maxsize=64)
def _findings(file: File, version: Version, plausible: tuple[Version, ...]) -> list[Diagnostic]:
    findings = [*_repeats(file.settings, file.table, version), *_detached_partition_keys(file)]
    for line in file.lines:
        findings += _in_record(line, version)
    overridden = {value for value in file.settings if _is_overridden(value, file)}
    valid = set()
    for table, value in file.values():
        key = (table, value.spelling, value.text, value in overridden)
        if key not in valid and not _is_plain_host(table, value):
            found = _check_all_releases(table, value, value not in overridden, version, plausible)
            findings += found
            if not found:
                valid.add(key)
    return findings


def _is_overridden(value: Value, file: File) -> bool:
    rival = _UNREAD_BESIDE.get(value.name)
    return file.get(value.name) is not value or bool(rival and file.get(rival))


def _is_plain_host(table: str, value: Value) -> bool:
    """A plain host name needs no check, which saves time where each node has a line."""
    plain = "[" not in value.text and "]" not in value.text and "=" not in value.text
    return plain and (table, value.name) in _PER_HOST


def _check_all_releases(
    table: str, value: Value, in_effect: bool, version: Version, plausible: tuple[Version, ...]
) -> list[Diagnostic]:
    """An error needs every plausible release to agree."""
    findings = _check(table, value, in_effect, version)
    for other in plausible if any(map(_is_error, findings)) else ():
        if other != version and not any(map(_is_error, _check(table, value, in_effect, other))):
            return softened(
                findings, f"Slurm {other} takes it, and the files may be for that release"
            )
    return findings


def _is_error(finding: Diagnostic) -> bool:
    return finding.severity is Severity.ERROR


def _check(table: str, value: Value, in_effect: bool, version: Version) -> list[Diagnostic]:
    scope = OptionScope(CATALOG, HostSet(), (version,), Report())
    spec = CATALOG.table(table).get(value.spelling)
    if not spec:
        _unknown(scope, table, value)
    elif misread := (
        _takes_next_pair(table, value)
        or _cut_by_comment(value, spec)
        or run_together(table, spec, value)
    ):
        scope.add_finding(misread, value.name)
    elif spec.name == "FastSchedule" and in_effect:  # its values were removed one by one
        ValueCheck(scope, value, spec).run()
    else:
        scope.check_lifetime(spec, value.key_span, spec.name, Code.UNKNOWN_OPTION)
        if _is_read(spec, in_effect, version):  # a range is held only against the last value
            ValueCheck(scope, value, spec if in_effect else evolve(spec, fatal=False)).run()
            scope.report.extend(flags_found_by_search(value, spec, version))
    return [with_predecessor(each, table, spec, version) if spec else each for each in scope.report]


def _is_read(spec: Spec, in_effect: bool, version: Version) -> bool:
    if spec.secret or not spec.is_read_by(version):
        return False
    return in_effect or spec.type in _PARSED_AT_ONCE


def _unknown(scope: OptionScope, table: str, value: Value) -> None:
    key, what = Word(value.spelling, value.key_span), f"an option of {_TABLE_TITLES[table]}"
    inner = _LINES_OF.get(table, [])
    homes = (each for each in (*inner, *_TABLE_TITLES) if key.text in CATALOG.table(each))
    if not (home := next(homes, None)):
        fix = "delete it; if it is newer than hacfg, ignore `unknown-option`"
        scope.unknown(key, CATALOG.table(table), what, fix)
    elif home in inner or (table == "slurm" and home in ("partition", "node")):
        fix = "put it on that line, or end the line before it with `\\`"
        scope.unknown(key, (), what, f"it is one of {_TABLE_TITLES[home]}: {fix}")
    else:
        scope.unknown(key, (), what, f"it is one of {_TABLE_TITLES[home]}: move it there")


def _takes_next_pair(table: str, value: Value) -> Diagnostic | None:
    """Spaces may follow `=`, so a key with no value takes the next pair for one."""
    key, equals, _ = value.text.partition("=")
    if not equals or key not in CATALOG.table(table) or value.name.endswith("Pass"):
        return None
    if not value.key_span.to(value.span).text.partition("=")[2][:1].isspace():
        return None
    message = f"`{value.name}` has no value, so Slurm takes `{key}=…` for it"
    fix = f'delete `{value.spelling}=`, or write `{value.spelling}=""`'
    return error(Code.INVALID_VALUE, message, value.span, consequence=f"`{key}` is lost", help=fix)


def _cut_by_comment(value: Value, spec: Spec) -> Diagnostic | None:
    span = value.span
    if span.source.text[span.end : span.end + 1] != "#":
        return None
    in_quotes = value.text.startswith('"')
    if not in_quotes and not spec.secret:
        return None
    message = f"`#` starts a comment even here, and cuts `{value.name}` short"
    is_sure = in_quotes or span.source.text[span.end + 1 : span.end + 2].strip()
    effect = "the daemon logs in with only the part before it" if spec.secret else None
    report = error if is_sure else warning
    return report(Code.INVALID_VALUE, message, span, consequence=effect, help="write `\\#`")


def _in_record(line: Record, version: Version) -> Iterator[Diagnostic]:
    if len(line.own) < len(line.values):
        yield from _repeats(line.values, line.table, version)
        yield from _yielding_spellings(line)
    for value in line.values if line.is_default and line.table == "node" else ():
        if value.name in PER_NODE:
            message = f"`{value.name}` is not an option of NodeName=DEFAULT"
            fix = "move it to the lines of the nodes"
            yield error(Code.UNKNOWN_OPTION, message, value.key_span, help=fix, option=value.name)


def _yielding_spellings(line: Record) -> Iterator[Diagnostic]:
    for value in line.values:
        read = line.own[value.name.lower()]
        if is_preferred(read) and not is_preferred(value):
            yield warning(
                Code.DUPLICATE_KEY,
                f"`{value.spelling}` is another spelling of `{read.spelling}`, which the line has",
                value.key_span,
                related=(Label(read.key_span, "this one wins"),),
                consequence=f"Slurm ignores `{value.spelling}`, and logs nothing",
                help="keep one",
                option=value.name,
            )


def _repeats(values: Iterable[Value], table: str, version: Version) -> Iterator[Diagnostic]:
    earlier: dict[str, Value] = {}
    for value in values:
        spec = CATALOG.table(table).get(value.spelling)
        repeats = spec and spec.repeats and version.at_least(spec.repeats)
        if not spec or not spec.known_to(version) or repeats:
            continue
        if before := earlier.get(spec.name):
            is_list = spec.type in ("list", "flags") and before.text != value.text
            yield warning(
                Code.DUPLICATE_KEY,
                f"`{spec.name}` is given twice",
                value.key_span,
                "this one wins",
                related=(Label(before.key_span, "first here"),),
                consequence="Slurm logs an error and uses only the last",
                help="join them in one list, with commas" if is_list else "keep one",
                option=spec.name,
            )
        earlier[spec.name] = value


def _detached_partition_keys(file: File) -> Iterator[Diagnostic]:
    """Keys that a partition and the cluster both have, right below a partition's line."""
    shared = CATALOG.table("partition")
    below = {}
    for line in file.records("PartitionName"):
        span = line.name.line_span
        below[span.source, span.source.position(span.end)[0] + 1] = line
    at = {(value.key_span.source, value.key_span.position[0]): value for value in file.settings}
    clusters = set()  # the lines that lead, with no gap, to a key that only the cluster has
    for (source, number), value in reversed(at.items()):
        if value.name not in shared or (source, number + 1) in clusters:
            clusters.add((source, number))
    for (source, number), value in at.items():
        partition = below.get((source, number))
        if not partition or value.name not in shared or value.name not in CATALOG.table("slurm"):
            continue
        below[source, number + 1] = partition
        indented = value.key_span.position[1] > partition.name.key_span.position[1]
        if indented or (source, number) not in clusters:
            yield warning(
                Code.UNKNOWN_OPTION,
                f"`{value.name}` on a line of its own is no option of `{partition.name.text}`",
                value.key_span,
                consequence="Slurm sets it for the whole cluster",
                help="end the line before it with `\\`; or, if that is meant, add a blank line",
                option=value.name,
            )
