"""Brings Slurm's catalog into line with the parser tables of one release."""

from pathlib import Path
from typing import Any

from hacfg.native.catalog import Spec
from tools.catalogs.catalog_file import CatalogFile
from tools.catalogs.release import Refresh, Release
from tools.catalogs.slurm_source import PLUGIN_TABLES, Key, parser_tables, version_of
from tools.catalogs.upstream import RefreshError, Upstream

_TYPES: dict[str, dict[str, Any]] = {
    "S_P_BOOLEAN": {"type": "bool"},
    "S_P_UINT16": {"type": "int", "min": 0, "max": 2**16 - 1},
    "S_P_UINT32": {"type": "int", "min": 0, "max": 2**32 - 1},
    "S_P_UINT64": {"type": "int", "min": 0},
    "S_P_LONG": {"type": "int"},
    "S_P_FLOAT": {"type": "float"},
    "S_P_DOUBLE": {"type": "float"},
    "S_P_LONG_DOUBLE": {"type": "float"},
}
_DEFUNCT = "_defunct_option"


def refresh(upstream: Upstream, checkout: Path) -> Refresh:
    main = CatalogFile(checkout, "hacfg/slurm/options.toml")
    of_plugins = CatalogFile(checkout, "hacfg/slurm/plugin_files/options.toml")
    release = Release(version_of(upstream), main.newest)
    result, tables = Refresh(release, [main, of_plugins]), parser_tables(upstream)
    if release.is_new:
        main.set_newest(release.series)
    for table, keys in tables.items():
        catalog = of_plugins if table in PLUGIN_TABLES else main
        specs = catalog.specs(table)
        is_expected = any(spec.known_to(release.version) for spec in specs.values())
        if not keys and is_expected and not _has_no_line(table, catalog, tables):
            # Otherwise a renamed array would pass for the removal of all its options.
            raise RefreshError(
                f"found no parser table for [{table}] in {upstream.tag}: "
                "say in tools/catalogs/slurm_source.py where it went"
            )
        for name in sorted(keys.keys() | specs.keys()):
            key, spec = keys.get(name), specs.get(name)
            if changed := _changes(key, spec, release):
                catalog.amend(table, spec.name if spec else keys[name].name, changed)
            if question := _question(key, spec, release):
                result.questions.append(f"[{table}] {question}")
            if table == "acct-gather" and key and not spec:
                result.questions.append(f"[{table}] {key.name}: which `plugins` know it?")
    return result


def _has_no_line(table: str, catalog: CatalogFile, tables: dict[str, dict[str, Key]]) -> bool:
    """Whether it holds the keys of a kind of line that this release does not have."""
    openers = [
        name in keys
        for outer, keys in tables.items()
        for name, spec in catalog.specs(outer).items()
        if spec.type == "record" and spec.values == table
    ]
    return bool(openers) and not any(openers)


def _changes(key: Key | None, spec: Spec | None, release: Release) -> dict[str, Any]:
    if not key:
        return _removal(spec, release) if spec else {}
    fresh = _TYPES.get(key.type, {"type": "string"}) | {"since": release.label}
    changed = release.earlier_since(spec) if spec else fresh
    if key.handler == _DEFUNCT and not (spec and (spec.ignored or spec.removed)):
        changed["ignored"] = release.label
    # One with a parser of its own is most likely a record, which repeats by its nature.
    if key.type == "S_P_ARRAY" and not key.handler and not (spec and spec.repeats):
        changed["repeats"] = release.label
    return changed


def _removal(spec: Spec, release: Release) -> dict[str, str]:
    is_missed = spec.known_to(release.version)
    return {"removed": release.label} if is_missed and release.is_new else {}


def _question(key: Key | None, spec: Spec | None, release: Release) -> str | None:
    if key and not spec:
        if key.handler not in ("", _DEFUNCT):
            return (
                f"{key.name}: {key.handler} parses it; is it a `record`, with a table of its own?"
            )
        return f"{key.name} is an {key.type}: {_open_points(key)}"
    if spec and not key and spec.known_to(release.version):
        if release.is_new:
            return f"{spec.name} went: has it a successor, for `use`?"
        return f"{spec.name} is not in {release.version}: is its `since` or `removed` too wide?"
    if spec and key and release.is_new and release.has_removed(spec):
        return f"{spec.name} is `removed` but in the table: is it there only to be refused?"
    return None


def _open_points(key: Key) -> str:
    if key.type == "S_P_BOOLEAN":
        return "`takes`"
    if key.type in _TYPES:
        return "its unit, range and spelling of no limit; `takes`"
    return "a closer type, with the values of an enum or flags; `takes`"
