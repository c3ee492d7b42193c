"""Options that HTCondor may have added or removed outside its table. They are only reported."""

import re
from collections.abc import Iterator

from tools.catalogs.catalog_file import CatalogFile
from tools.catalogs.param_info import ParameterTable, parameter_table
from tools.catalogs.release import Release
from tools.catalogs.upstream import Upstream

_READ_BY_NAME = r'\bparam(_[a-z_]+)? *\( *([A-Za-z_.>-]+, *)?"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+" *[,)]'
_QUOTED_NAME = '"[A-Z][A-Z0-9_]+"'
_SOURCES = ("src/*.cpp", "src/*.h", ":!src/condor_tests", ":!src/condor_unit_tests")


def read_only_by_source(
    upstream: Upstream, options: CatalogFile, table: ParameterTable, composed: re.Pattern[str]
) -> Iterator[str]:
    read = _names(upstream, _READ_BY_NAME)
    for name in sorted(read - table.options.keys() - options.specs("options").keys()):
        if not composed.fullmatch(name):
            yield f"{name} is not in the table, but the source reads it: is it an option?"


def possible_removals(
    upstream: Upstream,
    previous: Upstream | None,
    options: CatalogFile,
    defaults: CatalogFile,
    table: ParameterTable,
    release: Release,
) -> Iterator[str]:
    """Without the previous release, only a recorded default shows that a name was there."""
    entries = defaults.entries("defaults")
    listed = {name.upper() for name in entries if release.value_in(entries[name]) is not False}
    unnamed: set[str] = set()
    if previous:
        listed |= parameter_table(previous).options.keys()
        unnamed = _names(previous, _QUOTED_NAME) - _names(upstream, _QUOTED_NAME)
    for name, spec in options.specs("options").items():
        if name in table.options or not spec.known_to(release.version):
            continue
        if name in listed:
            yield f"{spec.name} left the table: set `removed` unless the source still reads it"
        elif name in unnamed:
            yield f"{spec.name} left the source: set `removed` unless the source composes the name"


def set_by_build(defaults: CatalogFile, table: ParameterTable, release: Release) -> Iterator[str]:
    for name in defaults.entries("defaults") if release.is_new else ():
        parameter = table.options.get(name.upper())
        if parameter and parameter.is_set_by_build:
            yield f"{name}: is its default still what {parameter.properties['macro']} says?"


def _names(upstream: Upstream, pattern: str) -> set[str]:
    return {found.split('"')[1] for found in upstream.matches(pattern, *_SOURCES)}
