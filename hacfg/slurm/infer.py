"""Which release some files were written for, going by the options and plugins that they use."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from attrs import frozen

from hacfg.diagnostics import in_words
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.file import File
from hacfg.slurm.leniency import in_full, is_strict
from hacfg.slurm.tables import CATALOG, HISTORY
from hacfg.slurm.values import Value


@frozen
class InferredRelease:
    version: Version
    plausible: tuple[Version, ...]
    reason: str


@frozen
class _Use:
    spec: Spec
    fatal: bool  # a release that lacks it does not start


def infer(files: Iterable[File]) -> InferredRelease:
    uses = list(dict.fromkeys(use for file in files for use in _uses(file)))
    fatal = [use.spec for use in uses if use.fatal]
    refused = {version: _lacking(fatal, version) for version in HISTORY}
    plausible = tuple(version for version in HISTORY if refused[version] == min(refused.values()))
    specs = [use.spec for use in uses]
    version = min(reversed(plausible), key=lambda version: _lacking(specs, version))
    return InferredRelease(version, plausible, _reason(specs, version))


def _lacking(specs: list[Spec], version: Version) -> int:
    return sum(not spec.known_to(version) for spec in specs)


def _reason(specs: list[Spec], version: Version) -> str:
    known = [spec for spec in specs if spec.known_to(version)]
    if version != HISTORY[-1]:
        following = HISTORY[HISTORY.index(version) + 1]
        gone = [f"`{spec.name}`" for spec in known if not spec.known_to(following)]
        return f"{in_words(gone[:3])}, which {following} no longer has"
    return "the options in use, none of which needs an older release"


@lru_cache(maxsize=64)
def _uses(file: File) -> tuple[_Use, ...]:
    uses: dict[_Use, None] = {}
    seen = set()
    for table, value in file.values():
        spec = CATALOG.table(table).get(value.spelling)
        has_choices = spec and spec.type in ("enum", "flags")
        key = (table, value.spelling, has_choices and value.text)
        if spec and key not in seen:
            seen.add(key)
            uses[_Use(spec, True)] = None
            uses |= dict.fromkeys(_choices(spec, value) if has_choices else ())
    return tuple(uses)


def _choices(spec: Spec, value: Value) -> Iterator[_Use]:
    table = CATALOG.table(spec.values or "")
    for name in value.flags:
        if chosen := table.get(name) or table.get(spec.prefix + name):
            yield _Use(in_full(spec, chosen), is_strict(spec, chosen))
