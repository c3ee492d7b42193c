"""Which release some files were written for, going by the options and plugins that they use."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from attrs import frozen

from hacfg.diagnostics import in_words
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.file import File
from hacfg.slurm.tables import CATALOG, HISTORY
from hacfg.slurm.values import Value


@frozen
class Guess:
    version: Version
    plausible: tuple[Version, ...]
    reason: str


@frozen
class _Use:
    spec: Spec
    fatal: bool  # a release that lacks it does not start


def infer(files: Iterable[File]) -> Guess:
    uses = list(dict.fromkeys(use for file in files for use in _uses(file)))
    fatal = [use.spec for use in uses if use.fatal]
    refused = {version: _lacking(fatal, version) for version in HISTORY}
    plausible = tuple(version for version in HISTORY if refused[version] == min(refused.values()))
    specs = [use.spec for use in uses]
    version = min(reversed(plausible), key=lambda version: _lacking(specs, version))
    return Guess(version, plausible, _reason(specs, version))


def _lacking(specs: list[Spec], version: Version) -> int:
    return sum(not spec.known_to(version) for spec in specs)


def _reason(specs: list[Spec], version: Version) -> str:
    known = [spec for spec in specs if spec.known_to(version)]
    if version != HISTORY[-1]:
        following = HISTORY[HISTORY.index(version) + 1]
        gone = [f"`{spec.name}`" for spec in known if not spec.known_to(following)]
        return f"{in_words(gone[:3])}, which {following} no longer has"
    return "the files having nothing that ties them to an older release"


@lru_cache(maxsize=64)
def _uses(file: File) -> tuple[_Use, ...]:
    values = [(file.table, value) for value in file.settings]
    for line in file.lines:
        values.append((file.table, line.name))
        values += [(line.table, value) for value in line.values]
    uses: dict[_Use, None] = {}
    seen = set()
    for table, value in values:
        spec = CATALOG.table(table).get(value.spelling)
        key = (
            (table, spec.name, spec.type != "record" and spec.values and value.text)
            if spec
            else None
        )
        if spec and key not in seen:
            seen.add(key)
            uses |= dict.fromkeys((_Use(spec, True), *_choices(spec, value)))
    return tuple(uses)


def _choices(spec: Spec, value: Value) -> Iterator[_Use]:
    if spec.values and spec.type != "record":
        table = CATALOG.table(spec.values)
        for name in value.flags:
            if chosen := table.get(name) or table.get(spec.prefix + name):
                yield _Use(chosen, spec.type == "enum" or bool(spec.prefix))
