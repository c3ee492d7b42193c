"""Applies the site's own options to hacfg's defaults."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from hacfg.native.configuration import Section, Setting
from hacfg.native.value_encoder import Change
from hacfg.slurm.tables import GLOBAL

# Lists to which hacfg adds something that the topology needs. Setting one keeps that part.
ADDED_TO = (
    *("SlurmctldParameters", "CommunicationParameters", "GresTypes", "PrologFlags"),
    *("AuthInfo", "AuthAltTypes", "AuthAltParameters"),
)


def overlay(defaults: Iterable[Setting | None], changes: Iterable[Change]) -> list[Setting]:
    """A changed default keeps its place; other options follow."""
    settings: dict[str, list[Setting]] = {}
    for default in filter(None, defaults):
        settings.setdefault(default.name, []).append(default)
    for change in changes:
        settings[change.name] = _changed(settings.get(change.name, []), change)
    return [setting for group in settings.values() for setting in group]


def _changed(old: list[Setting], change: Change) -> list[Setting]:
    if change.items is None:
        return []
    kept = [each.value for each in old] if change.appends or change.name in ADDED_TO else []
    spec = GLOBAL.table.get(change.name)
    if spec and spec.repeats:
        return [Setting(change.name, value, change.origin) for value in (*kept, *change.items)]
    earlier = [item for value in kept for item in value.split(",") if item]
    reset = {_flag(item) for item in change.items if "=" in item and item not in earlier}
    earlier = [item for item in earlier if _flag(item) not in reset]  # Slurm reads the first
    items = [*earlier, *(item for item in change.items if item not in earlier)]
    return [Setting(change.name, ",".join(items), change.origin)]


def _flag(item: str) -> str:
    return item.partition("=")[0].lower()


def overlay_sections(sections: Sequence[Section], changes: Iterable[Change]) -> list[Section]:
    """The same for a file whose sections hold plain settings."""
    home = {
        e.name: at for at, s in enumerate(sections) for e in s.entries if isinstance(e, Setting)
    }
    defaults = (e for section in sections for e in section.entries if isinstance(e, Setting))
    entries: list[list[Setting]] = [[] for _ in range(len(sections) + 1)]
    for setting in overlay(defaults, changes):
        entries[home.get(setting.name, -1)].append(setting)
    titled = (*sections, Section("The site's own settings", ()))
    return [evolve(section, entries=own) for section, own in zip(titled, entries, strict=True)]
