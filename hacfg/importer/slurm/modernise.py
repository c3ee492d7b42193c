"""Old spellings as the target release has them, and what that release has dropped."""

import re
from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from hacfg.diagnostics.secrecy import holds_secret, masked
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm import leniency
from hacfg.slurm.config import CONTROLLER_KEYS, Config, File, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import LOG_LEVELS

# Their successor is a daemon that the site would have to set up first.
_NOT_REPLACED = ("accounting_storage/filetxt", "accounting_storage/mysql")
# These successors are in every release that hacfg builds for.
_SUCCESSORS = {"select/cons_res": "select/cons_tres", "crypto/openssl": "cred/munge"}
_FALLBACKS = {
    f"DefaultStorage{each}": f"AccountingStorage{each}" for each in ("Host", "Port", "Type")
}


@frozen
class Option:
    name: str
    texts: tuple[str, ...]  # several only for an option that takes several lines
    origin: Value | None = None

    @property
    def text(self) -> str:
        return ",".join(self.texts)


@frozen
class Remark:
    """A note on a setting that was changed or left out."""

    text: str
    origin: Value | None = None


Entry = Option | Remark


def modernised(table: str, values: Iterable[Value], target: Version) -> list[Entry]:
    """Each option once, in the place of its last line."""
    rewriter = _Rewriter(table, target)
    entries = [entry for value in values for entry in rewriter.rewrite(value)]
    return rewriter.deduplicated(entries)


def global_entries(config: Config, file: File, target: Version) -> Iterator[Entry]:
    """Those of slurm.conf. An upgrade adds each option whose default it would change."""
    hosts = (f"{c.name}({c.address})" if c.address else c.name for c in config.controllers)
    first = next(value for value in file.settings if value.name in CONTROLLER_KEYS)
    yield Option("SlurmctldHost", tuple(hosts), first)
    plain = (value for value in file.settings if value.name not in CONTROLLER_KEYS)
    yield from modernised("slurm", plain, target)
    newest = config.plausible[-1]
    for name in CATALOG.table("slurm") if target.series > newest.series else ():
        has_changed = default("slurm", name, target) != default("slurm", name, newest)
        if has_changed and not config.get(name) and (old := config.option(name)):
            why = f"the default where the files ran, but not in {target}"
            yield from (Remark(f"`{name}={old}` is added: {why}"), Option(name, (old,)))


class _Rewriter:
    def __init__(self, table: str, target: Version) -> None:
        self._table, self._target = CATALOG.table(table), target
        self._additions: list[Option] = []  # flags that have moved to another option
        self._fallbacks: list[Option] = []  # values for an option that is not set

    def rewrite(self, value: Value) -> Iterator[Entry]:
        written, current = self._table.get(value.spelling), self._table.get(value.name)
        setting = f"{value.spelling}={value.text}"
        if holds_secret(value.name, value.text):
            fix = "keep that line in a file of its own, and `Include` that in `verbatim`"
            what = f"the line of `{value.name}` holds a password and is left out"
            yield Remark(f"{what}: {fix}", value)
        elif not (written and current):
            is_a_key = re.fullmatch(r"[A-Za-z][\w.]*", value.name)
            name = value.name[0].upper() + value.name[1:]
            unknown = Remark(f"`{masked(setting)}` is left out: Slurm has no such option", value)
            yield Option(name, (value.text,), value) if is_a_key else unknown
        else:
            spec = current if current.known_to(self._target) else written
            yield from self._known(value, setting, spec, written)

    def _known(self, value: Value, setting: str, spec: Spec, written: Spec) -> Iterator[Entry]:
        reason = self._why_unused(spec)
        if not reason:
            yield from self._with_current_items(value, spec, written)
            return
        choice = CATALOG.table(spec.values).get(value.text) if spec.values else None
        reason = (choice and self._why_unused(choice)) or reason
        use = (choice and choice.use) or spec.use or ""
        if spec.name in _FALLBACKS:
            is_short = spec.name.endswith("Type") and "/" not in value.text
            prefix = "accounting_storage/" if is_short else ""
            self._fallbacks.append(Option(_FALLBACKS[spec.name], (prefix + value.text,), value))
        elif not ((value.boolean or choice) and self._move(use, "", value)):
            advice = f"; see {use}" if use and value.boolean is not False else ""
            yield Remark(f"`{setting}` is left out: {reason}{advice}", value)
            return
        yield Remark(f"`{setting}` is now `{use}`", value)

    def _why_unused(self, spec: Spec) -> str | None:
        """Why the target has no use for it."""
        target = self._target
        if spec.removed and target.at_least(spec.removed):
            return f"Slurm {spec.removed} dropped it"
        if spec.ignored and target.at_least(spec.ignored):
            return f"Slurm ignores it since {spec.ignored}"
        return None if spec.known_to(target) else f"Slurm has it only from {spec.since}"

    def _move(self, use: str, argument: str, origin: Value) -> bool:
        """Adds a successor such as `AccountingStoreFlags=job_comment`, if the target has it."""
        name, _, flag = use.partition("=")
        home = self._table.get(name)
        if not (flag and home and home.known_to(self._target)):
            return False
        self._additions.append(Option(home.name, (flag + argument,), origin))
        return True

    def _with_current_items(self, value: Value, spec: Spec, written: Spec) -> Iterator[Entry]:
        if written.type not in ("enum", "flags") or not written.values or not value.text:
            yield Option(spec.name, (value.text,), value)
            return
        choices, kept = CATALOG.table(written.values), []
        for item in leniency.items(written, value.text):
            name, joiner, argument = item.partition("=")
            choice = choices.get(name) or choices.get(written.prefix + name)
            if written.values == "log-level":
                item = LOG_LEVELS.get(item, item)
            elif spec is not written and item.startswith("crypto/") and item not in _SUCCESSORS:
                item = item.replace("crypto/", "cred/")
            reason = choice and self._why_unused(choice)
            use = choice and self._successor(choice, is_due=bool(reason) or spec is not written)
            about = f"`{item}` in `{spec.name}`"
            if use and "=" not in use:
                kept.append(use + joiner + argument)
                yield Remark(f"{about} is now `{use}`", value)
            elif use and self._move(use, joiner + argument, value):
                yield Remark(f"{about} is now `{use}`", value)
            elif reason:
                advice = f"; see {choice.use}" if choice and choice.use else ""
                yield Remark(f"{about} is left out: {reason}{advice}", value)
            else:
                kept.append(item)
        if kept:
            yield Option(spec.name, (",".join(kept),), value)

    def _successor(self, choice: Spec, *, is_due: bool) -> str | None:
        if choice.name in _NOT_REPLACED:
            return None
        is_due |= bool(choice.deprecated and self._target.at_least(choice.deprecated))
        return _SUCCESSORS.get(choice.name) or (choice.use if is_due else None)

    def deduplicated(self, entries: list[Entry]) -> list[Entry]:
        by_key: dict[object, Entry] = {}
        for entry in entries:
            if isinstance(entry, Remark):
                by_key[entry] = entry
                continue
            earlier, spec = by_key.pop(entry.name.lower(), None), self._table.get(entry.name)
            if isinstance(earlier, Option) and earlier.origin:
                if spec and spec.repeats and self._target.at_least(spec.repeats):
                    entry = evolve(earlier, texts=(*earlier.texts, *entry.texts))
                elif earlier.text != entry.text:
                    note = f"`{earlier.name}={earlier.text}` is left out: a later line replaced it"
                    by_key[earlier] = Remark(note, earlier.origin)
            by_key[entry.name.lower()] = entry
        for fallback in self._fallbacks:
            by_key.setdefault(fallback.name.lower(), fallback)
        for addition in self._additions:
            existing = by_key.setdefault(addition.name.lower(), addition)
            if isinstance(existing, Option) and addition.text not in existing.text.split(","):
                joined = ",".join(filter(None, (existing.text, addition.text)))
                by_key[addition.name.lower()] = evolve(existing, texts=(joined,))
        return list(by_key.values())
