"""Values that do not have the form which their entry in the catalog names."""

from collections.abc import Iterator
from functools import cache, partial

from attrs import frozen

from hacfg.model.version import Version
from hacfg.native.image import SLURM_DIR
from hacfg.rules.constraints import refusal
from hacfg.rules.registry import Findings, slurm_rule
from hacfg.rules.reporting import graded
from hacfg.slurm.config import Config, File, Value
from hacfg.slurm.grammars import Check, grammar, matches
from hacfg.slurm.references import is_read
from hacfg.slurm.services import SLURM_CONF, SLURMDBD_CONF, TABLES
from hacfg.slurm.tables import CATALOG


@frozen
class _Failure:
    message: str
    part: str  # of the value
    check: Check
    example: str | None
    is_error: bool


def _in_effect(file: File) -> Iterator[tuple[str, Value]]:
    """Leaves out what a later line, or a later key of the same line, replaces."""
    for value in file.settings:
        spec = CATALOG.table(file.table).get(value.spelling)
        if file.get(value.name) is value or (spec and spec.repeats):
            yield file.table, value
    for line in file.lines:
        yield file.table, line.name
        yield from ((line.table, value) for value in line.own.values())


def _values(config: Config) -> Iterator[tuple[str, Value]]:
    """Each that Slurm may read, with the catalog's table for its key."""
    for file in config.all_files:
        if is_read(config, file.name) is not False:
            yield from _in_effect(file)
    for name, document in config.plugin_files.documents.items():
        for entry in document.every_entry if is_read(config, name) is not False else ():
            yield from ((entry.table, value) for value in entry.values.values())


def _texts(table: str, key: str, text: str, version: Version) -> Iterator[tuple[str, str, str]]:
    """The grammar, the name for messages and the text: of a value, and of its flags' arguments."""
    spec = CATALOG.table(table).get(key)
    if not spec or not spec.is_read_by(version):
        return
    if spec.grammar and (text or grammar(spec.grammar).judges_empty):
        yield spec.grammar, f"`{spec.name}`", text
    for item in text.split(",") if spec.type == "flags" else ():
        name, _, argument = item.partition("=")
        flag = CATALOG.table(spec.values or "").get(name)
        if flag and flag.grammar and argument and flag.is_read_by(version):
            yield flag.grammar, f"`{flag.name}` in `{spec.name}`", argument


def _is_given(check: Check, config: Config, table: str) -> bool:
    file = SLURMDBD_CONF if table == TABLES[SLURMDBD_CONF] else SLURM_CONF
    texts = ((config.option(name, file), pattern) for name, pattern in check.given.items())
    return all(text is not None and matches(pattern, text) for text, pattern in texts)


def _is_shipped(config: Config, path: str) -> bool:
    """`companion-missing` knows whether such a relative path is found."""
    site = config.image.site
    companions = site.companions if site else ()
    return any(each.file.path == f"{SLURM_DIR}/{path}" for each in companions)


def _failures(config: Config, table: str, key: str, whole: str) -> list[_Failure]:
    failures = []
    for name, subject, text in _texts(table, key, whole, config.version):
        form = grammar(name)
        failed = [
            (check, part)
            for check in form.checks
            if (part := check.first_failure(text)) is not None and _is_given(check, config, table)
        ]
        for check, part in [each for each in failed if each[0].applies_to(config.version)][:1]:
            errors = [each for each, _ in failed if each.is_error]
            sure = all(any(it.applies_to(each) for it in errors) for each in config.plausible)
            message = f"{subject} {check.says}"
            message = message if part == text else f"`{part}` in {message}"
            failures.append(_Failure(message, part, check, form.example, check.is_error and sure))
    return [] if failures and _is_shipped(config, whole) else failures


@slurm_rule
def slurm_value_malformed(config: Config) -> Findings:
    """A value does not have the form in which Slurm reads it.

    The catalog gives each option that is text a grammar: paths, programs, hosts, ports, `Gres`,
    lists of CPUs, TRES and their weights, licences, and the names of the cluster and its database.
    It is an error where a daemon refuses the value or the setting cannot work, and a warning where
    Slurm drops it or reads something else.

    Bad:

        ==> slurm.conf
        Licenses=matlab:ten

    Bad:

        ==> slurm.conf
        PartitionName=batch TRESBillingWeights="CPU=1.0,Memory=0.25G"

    Good:

        ==> slurm.conf
        Licenses=matlab:10
        PartitionName=batch TRESBillingWeights="CPU=1.0,Mem=0.25G"
    """
    failures = cache(partial(_failures, config))  # many lines have the same values
    for table, value in _values(config):
        for each in failures(table, value.spelling, value.text):
            yield graded(each.is_error)(
                each.message,
                value.span_of(each.part),
                consequence=each.check.then or refusal(each.check.refused_by),
                help=each.check.fix or f"write it like `{each.example}`",
                option=value.name,
            )
