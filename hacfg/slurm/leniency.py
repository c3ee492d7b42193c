"""The values that Slurm's parsers accept, beyond the spellings in the catalog."""

import re
from collections.abc import Iterable

from attrs import evolve

from hacfg.diagnostics import Diagnostic, Severity, closest
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.tables import CATALOG

# One unknown item in these lists stops the daemon. It searches the others for what it knows.
_STRICT_LISTS = {
    "accounting-enforce",
    "debug-flag",
    "influxdb-flag",
    "influxdb-tag",
    "preempt-mode",
    "profile-series",
    "prolog-flag",
    "reconfig-flag",
    "resource-limit",
    "select-parameter",
    "task-parameter",
}
_GOVERNORS = r"co|perf|pow|user|onde|sche"
# Slurm looks only at the start of these values.
_STARTS = {
    "autodetect": r".*(?:nvml|rsmi|oneapi|nrt|nvidia)",
    "default-governor": _GOVERNORS,
    "governor": _GOVERNORS,
    "log-level": r"[0-9]",
    "mpi-plugin": r"pmix_v[0-9]+$",
    "node-state": r"cloud|drain|fail",
    "partition-select-parameter": r"cr_core|cr_socket",
    "partition-state": r"down|up|drain|inactive",
    "profile-series": r".*(?:none|all|energy|task|lustre|network)",
}
_ANY_NONE_SINCE = "23.11"  # a plugin's name with `none` in it means no plugin, but for these
_EXACT_NONE = {"auth-plugin", "cred-plugin", "tls-plugin"}


def choice(spec: Spec, name: str) -> Spec | None:
    """One of an option's values. A plugin may go without its prefix."""
    table = CATALOG.table(spec.values or "")
    return table.get(name) or table.get(spec.prefix + name)


def is_strict(spec: Spec, chosen: Spec | None = None) -> bool:
    """Whether a value that the release lacks stops the daemon, or costs the whole setting."""
    if chosen and chosen.fatal and chosen.removed:
        return True
    return spec.type == "enum" or bool(spec.prefix) or spec.values in _STRICT_LISTS


def may_be_unlisted(spec: Spec, name: str) -> bool:
    """Whether a value can exist outside the catalog: a newer flag, or a site's own plugin."""
    if not spec.open or not (spec.values or "").endswith("-plugin"):
        return spec.open
    plugins = [each.partition("/") for each in CATALOG.table(spec.values or "") if "/" in each]
    kind, known = plugins[0][0], [word for _, _, word in plugins]
    own = re.fullmatch(rf"(?:{kind}/){'?' if spec.prefix else ''}(?!{kind}|none$)([\w-]+)", name)
    near = closest(own[1], known) if own else None
    return bool(own and (not near or near in own[1]))


def is_searched(spec: Spec, version: Version) -> bool:
    """Before 21.08, Slurm only looked for the words that it knew in this strict list."""
    return spec.name == "AccountingStorageEnforce" and not version.at_least("21.08")


def is_case_sensitive(spec: Spec, chosen: Spec) -> bool:
    """A plugin's name is a file name, so its case counts."""
    return chosen.exact_case or "/" in chosen.name or spec.values == "resource-limit"


def reads_leading_digits(spec: Spec) -> bool:
    return spec is CATALOG.table("partition")["OverTimeLimit"]


def in_full(spec: Spec, chosen: Spec) -> Spec:
    """Names a numeric choice with its option, as in `FastSchedule=2`, for messages."""
    return evolve(chosen, name=f"{spec.name}={chosen.name}") if chosen.name.isdigit() else chosen


def items(spec: Spec, text: str) -> list[str]:
    if spec.type == "enum":
        return [text]
    separators = {"resource-limit": r"[,\s]", "cpu-bind": "[,;]"}.get(spec.values or "", ",")
    unseen = " \t" if is_strict(spec) else " \t="  # a search finds the flag in `Key==flag`
    return [item for part in re.split(separators, text) if (item := part.lstrip(unseen).rstrip())]


def is_understood(spec: Spec, item: str, version: Version) -> bool:
    """Whether Slurm takes an item that the catalog does not list for one that it does."""
    assert spec.values
    table, text = CATALOG.table(spec.values), item.lower()
    if spec.values in _STARTS:
        return bool(re.match(_STARTS[spec.values], text))
    if spec.values.endswith("-plugin"):
        may_be_none = choice(spec, "none") is not None and spec.values not in _EXACT_NONE
        return "none" in text and may_be_none and version.at_least(_ANY_NONE_SINCE)
    if is_strict(spec):
        return False
    found = [each for each in table if each.lower() in text and not table[each].type]
    # `defer_bacth` is read as `defer`, but is not meant so.
    return bool(found) and closest(item.partition("=")[0], table) in (None, *found)


def softened(findings: Iterable[Diagnostic], consequence: str | None) -> list[Diagnostic]:
    """Makes warnings of errors that Slurm lets pass."""
    return [
        evolve(each, severity=Severity.WARNING, consequence=consequence)
        if each.severity is Severity.ERROR
        else each
        for each in findings
    ]
