"""Brings HTCondor's three catalogs into line with the parameter table of one release."""

import re
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from tools.catalogs.catalog_file import CatalogFile
from tools.catalogs.htcondor_hints import possible_removals, read_only_by_source, set_by_build
from tools.catalogs.installed import Installed
from tools.catalogs.literals import literal
from tools.catalogs.metaknobs import NEEDS, facts_of
from tools.catalogs.param_info import Parameter, ParameterTable, parameter_table, version_of
from tools.catalogs.plain import fact_of
from tools.catalogs.release import Refresh, Release, is_same
from tools.catalogs.upstream import Upstream

_TYPES = {"bool": "bool", "int": "int", "long": "int", "double": "float", "path": "path"}
_FREE = {"NAME": r"[\w.]+", "N": "[0-9]+"}
# Dozens of machine images, by region of a cloud.
_UNRECORDED = re.compile(r"\w+\.ANNEX_DEFAULT_ODI_IMAGE_ID")


def refresh(
    upstream: Upstream, checkout: Path, previous: Upstream | None, installed: Installed | None
) -> Refresh:
    names = ("options", "defaults", "metaknobs")
    catalogs = [CatalogFile(checkout, f"hacfg/htcondor/{name}.toml") for name in names]
    options, defaults, metaknobs = catalogs
    version, table = version_of(upstream), parameter_table(upstream)
    if installed:
        version, table = installed.version(), installed.corrected(table)
    release = Release(version, options.newest)
    if release.is_new:
        options.set_newest(release.series)
    composed = _composed_names(options)
    questions = [
        *_add_options(options, table, composed, release),
        *possible_removals(upstream, previous, options, defaults, table, release),
        *set_by_build(defaults, table, release),
        *read_only_by_source(upstream, options, table, composed),
    ]
    _date_metaknobs(options, table, release)
    _record_defaults(defaults, table, release)
    _record_metaknobs(metaknobs, table, release)
    return Refresh(release, catalogs, questions)


def _composed_names(options: CatalogFile) -> re.Pattern[str]:
    """Matches the names that [patterns] covers. One that starts with <NAME> is too broad."""

    def choices(found: re.Match[str]) -> str:
        return f"(?:{_FREE.get(found[1]) or '|'.join(map(re.escape, options.entries(found[1])))})"

    patterns = (each for each in options.entries("patterns") if not each.startswith("<NAME>"))
    return re.compile("|".join(re.sub(r"<(\w+)>", choices, p) for p in patterns), re.IGNORECASE)


def _add_options(
    options: CatalogFile, table: ParameterTable, composed: re.Pattern[str], release: Release
) -> Iterator[str]:
    specs = options.specs("options")
    # A name may be there only with a daemon's prefix. Its plain entry, if it has one, comes last.
    prefixed_first = sorted(table.options.values(), key=lambda each: "." not in each.name)
    parameters = {each.plain_name.upper(): each for each in prefixed_first}
    for name, parameter in sorted(parameters.items()):
        if spec := specs.get(name):
            # `removed` is kept, since upstream leaves unused names in the table.
            if changed := release.earlier_since(spec):
                options.amend("options", spec.name, changed)
        elif not composed.fullmatch(name):
            entry = {"type": _type_of(parameter), "since": release.label}
            options.amend("options", parameter.plain_name, entry)
            yield f"{parameter.plain_name}: {_open_points(parameter)}"


def _type_of(parameter: Parameter) -> str:
    return _TYPES.get(parameter.properties.get("type", ""), "string")


def _open_points(parameter: Parameter) -> str:
    points = {
        "bool": "whether it is an `expr`; ",
        "int": "its unit, range and spelling of no limit; ",
        "float": "its unit and range; ",
        "string": "a closer type, with the values of an enum or flags; ",
    }.get(_type_of(parameter), "")
    given = parameter.properties
    hints = ", ".join(f"{each}={given[each]}" for each in ("range", "restart") if each in given)
    return f"{points}`takes`" + (f" (the table says {hints})" if hints else "")


def _date_metaknobs(options: CatalogFile, table: ParameterTable, release: Release) -> None:
    """Unlike an option, a metaknob exists only in the table."""
    specs = options.specs("metaknobs")
    for name in sorted(specs.keys() | table.metaknobs.keys()):
        if not (spec := specs.get(name)):
            options.amend("metaknobs", table.metaknobs[name].name, {"since": release.label})
        elif name in table.metaknobs:
            is_back = release.has_removed(spec) and not release.is_old
            if changed := {"removed": None} if is_back else release.earlier_since(spec):
                options.amend("metaknobs", spec.name, changed)
        elif spec.known_to(release.version) and release.is_new:
            options.amend("metaknobs", spec.name, {"removed": release.label})


def _record_defaults(defaults: CatalogFile, table: ParameterTable, release: Release) -> None:
    parameters = table.options.values()
    exempt = {p.name.upper() for p in parameters if p.is_set_by_build or _UNRECORDED.match(p.name)}
    everywhere = {it.name: fact_of(it.name, it.default) for it in parameters if it.default}
    own = {each.name: each.windows_default for each in parameters}
    on_windows = {name: fact_of(name, text) for name, text in own.items() if text is not None}
    _record(defaults, "defaults", everywhere, release, exempt)
    _record(defaults, "windows", on_windows, release, exempt)


def _record_metaknobs(metaknobs: CatalogFile, table: ParameterTable, release: Release) -> None:
    titles = {name.upper(): name for name in metaknobs.tables}
    for key in sorted(titles.keys() | table.metaknobs.keys()):
        if key not in titles:
            titles[key] = table.metaknobs[key].name
            metaknobs.add_table(titles[key])
        if key in table.metaknobs:
            _record(metaknobs, titles[key], facts_of(key, table), release)
        else:  # its other rows stay, for a config that still uses it
            rows = {name.upper() for name in metaknobs.entries(titles[key]) if name != NEEDS}
            _record(metaknobs, titles[key], {}, release, rows)


def _record(
    catalog: CatalogFile,
    table: str,
    values: Mapping[str, object],
    release: Release,
    exempt: Container[str] = (),
) -> None:
    """Extends the history of each name whose value is not the one on record."""
    entries = catalog.entries(table)
    spellings = {name.upper(): name for name in (*values, *entries)}
    found = {name.upper(): value for name, value in values.items()}
    for upper, name in sorted(spellings.items()):
        entry, value = entries.get(name, {}), found.get(upper, False)
        if not is_same(value, release.value_in(entry)) and upper not in exempt:
            what = "none" if value is False else literal(value)
            catalog.put(
                table, name, release.with_value(entry, value), f"{what} from {release.label}"
            )
