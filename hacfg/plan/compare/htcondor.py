"""HTCondor's options, each as the daemons would find it after every file, macro and default."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from attrs import evolve

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Report
from hacfg.htcondor import constant
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.defaults import LOCAL_FOLDER, PACKAGE_FOLDER, ROOT_FILE, SECURITY_DROP_INS
from hacfg.htcondor.effects import effect_of
from hacfg.htcondor.load import load
from hacfg.htcondor.names import BUILT_IN, CATALOG, names_with
from hacfg.htcondor.secrets import known_secrets
from hacfg.htcondor.services import CONDOR
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.htcondor.value_encoder import log_size
from hacfg.model.site import Site
from hacfg.native.effect import Action, Effect
from hacfg.native.image import FilesInMemory, Image, LayeredFiles
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.compare.pair import Comparable, Pair, differing
from hacfg.plan.state import GroupState

FILE = "htcondor"
_PACKAGED = (ROOT_FILE, *(f"{LOCAL_FOLDER}/{name}" for name in SECURITY_DROP_INS))
_IN_ANY_ORDER = re.compile(
    r"(?:\w+\.)?(?:(?:HOST)?(?:ALLOW|DENY)_\w+|\w+_(?:ATTRS|EXPRS)|\w*DAEMON_LIST|QUEUE_SUPER_USERS|VALID_SPOOL_FILES)"
)
_REFERENCE = re.compile(r"\$\w*\(([^()$]*)")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.]+|\S')
_UNREAD = Effect(Action.NOTHING, reason="it is the site's own macro, and nothing uses it")


def config_of(image: Image, host: str | None = None, site: Site | None = None) -> Config | None:
    """With no `host`, `$(FULL_HOSTNAME)` is left as it is, and all hosts show the same values."""
    return load(evolve(image, complete=True, hosts=(host,) if host else (), site=site), Report())


def installed_over(host: Image, generated: Image) -> Image:
    """Generated files beside the package's own, which a host keeps."""
    if not (host.complete and host.files.read(ROOT_FILE)):
        return generated
    kept = {path: source for path in _PACKAGED if (source := host.files.read(path))}
    return evolve(generated, files=LayeredFiles(generated.files, FilesInMemory(kept)))


def extra_drop_ins(old: GroupState, new: GroupState) -> list[str]:
    """The drop-ins in a copy of a host, which would go on being read beside the generated files."""
    if not (old.is_copy and old.htcondor and new.htcondor and old.htcondor.image.complete):
        return []
    paths = (f"{LOCAL_FOLDER}/{name}" for name in old.htcondor.image.files.names(LOCAL_FOLDER))
    return [p for p in paths if p not in _PACKAGED and not new.group.image.files.read(p)]


def distance(old: HostGroup, new: HostGroup) -> tuple[int, int]:
    """The number of daemons that differ, and then of options."""
    before, after = config_of(old.image), config_of(installed_over(old.image, new.image))
    if not (before and after):
        return 0, 0
    return len(set(before.daemons) ^ set(after.daemons)), len(differences(before, after))


def changes(pairs: Sequence[Pair], site: Site) -> Iterator[Change]:
    """Compares each distinct pair of configs once, however many folders have it."""
    alike: dict[object, tuple[Image, Image, list[Pair]]] = {}
    for pair in pairs:
        old, new = pair.old.htcondor, pair.new.htcondor
        if old and new and (before := inputs_of(old)) != (after := inputs_of(new)):
            images = old.image, installed_over(old.image, new.image)
            alike.setdefault((before, after), (*images, []))[2].append(pair)
    for old_image, new_image, same in alike.values():
        yield from _changes(old_image, new_image, same, site)


def inputs_of(config: Config) -> Hashable:
    """All that its values follow from, but for the host's name."""
    image, texts = config.image, tuple(source.text for source in config.sources)
    order = tuple(each.key for each in config.definitions)
    return config.version, image.system, image.complete, texts, order


def _changes(was: Image, now: Image, pairs: Sequence[Pair], site: Site) -> Iterator[Change]:
    old, new = config_of(was), config_of(now)
    if not (old and new and (found := differences(old, new))):
        return
    effects, known = _Effects(old, new, site), known_secrets((old, new))
    for pair in pairs:
        names, (host, *others) = set(found), pair.hosts
        if isinstance(host, str) and not others:  # `$(FULL_HOSTNAME)` is its name too
            on_host = filter(None, (config_of(it, host, site) for it in (was, now)))
            names &= differences(*on_host).keys()
        for name, (before, after) in found.items():
            if name in names and (effect := effects.of(name, before, after)):
                yield Change(
                    kind=Kind.OPTION,
                    file=FILE,
                    name=name,
                    old=before and known.hide_in_value(name, before),
                    new=after and known.hide_in_value(name, after),
                    hosts=pair.hosts,
                    needs=tuple(_needs(effect, pair, old)),
                    is_certain=effect.is_known,
                    reason=effect.reason,
                )


def differences(old: Config, new: Config) -> dict[str, tuple[str | None, str | None]]:
    """Among the options that either side sets. A release's changes of default are left out.

    Within one release the package's security policy counts too, since only one side may read it.
    """
    if old.whole and new.whole:
        return _differences(old, new)
    # What is out of sight is taken to be the same on both sides, and to set nothing that shows.
    found = _differences(old.as_if_whole(), new.as_if_whole())
    for name, texts in _differences(old, new).items() if old.whole == new.whole else ():
        before, after = (each.get(name) for each in (old, new))
        if before and after and references(before.raw) != references(after.raw):
            found.setdefault(name, texts)
    return found


def _differences(old: Config, new: Config) -> dict[str, tuple[str | None, str | None]]:
    definitions = (each for config in (old, new) for each in config.in_effect)
    is_upgrade = old.version != new.version
    counted = (it for it in definitions if it.given or (it.metaknob and not is_upgrade))
    names = {each.key: each.name.text for each in counted}.values()
    values = ({name: m for name in names if (m := _value_of(each, name))} for each in (old, new))
    return {name: (before, after) for name, before, after in differing(*values)}


def _value_of(config: Config, name: str) -> Comparable | None:
    prefix, dot, plain = name.partition(".")
    value = config.get(plain, prefix) if dot else config.get(name)
    return Comparable(normalised(name, value.text), value.text) if value else None


def normalised(name: str, text: str) -> Hashable:
    """Equal for two spellings of one value."""
    spec = BUILT_IN.find(name)
    kind = spec.type if spec else "expr"
    if is_unrecorded(text):  # whatever the type, it may have taken in a boolean
        text = re.sub(r"(?i)\b(?:true|false)\b", lambda found: found[0].lower(), text)
    if _IN_ANY_ORDER.fullmatch(name.upper()):
        return frozenset(split(text.lower()))
    if name.upper() == "LOCAL_CONFIG_DIR":  # only some packages name their own folder
        return tuple(folder for folder in split(text) if folder != PACKAGE_FOLDER)
    if kind in ("list", "flags"):
        return split(text.lower() if kind == "flags" or "METHODS" in name else text)
    if kind == "script":
        return tuple(line.strip() for line in text.splitlines() if line.strip()[:1] not in "#")
    if kind == "log-size" and (size := log_size(text)):
        return size
    if kind in ("string", "path") and not (spec and spec.expr):
        return text
    if not (spec and spec.literal) and (value := constant.evaluate(text)) is not None:
        return value
    return tuple(token if token[0] == '"' else token.lower() for token in _TOKEN.findall(text))


class _Effects:
    """What each difference between two configs takes."""

    def __init__(self, old: Config, new: Config, site: Site) -> None:
        self._configs, self._new = (old, new), new
        self._names = names_with((*old.daemons, *new.daemons))
        self._allowed = {name.upper() for allow in site.allows for name in allow.options}
        self._added_or_removed = set(old.daemons) ^ set(new.daemons)

    def of(self, name: str, before: str | None, after: str | None) -> Effect | None:
        """None for a macro that shows in the options which use it."""
        key, spec = name.upper(), self._names.find(name)
        if self._is_of_added_or_removed_daemon(key):
            return Effect(Action.RECONFIGURE)
        is_option = spec and not self._names.is_guessed(name)
        if is_option or key in self._allowed or key in self._new.daemons:
            return effect_of(name, self._new.version, before, after)
        read_later, expanded = self._macros_in_use
        if key in read_later:
            return Effect(Action.RECONFIGURE)
        if key in expanded:
            return None
        # It may fit a pattern such as <NAME>_LIMIT.
        return effect_of(name, self._new.version, before, after) if spec else _UNREAD

    def _is_of_added_or_removed_daemon(self, key: str) -> bool:
        """A reconfigure starts or stops a daemon that joins or leaves DAEMON_LIST."""
        heads = (key[: gap.start()] for gap in re.finditer("[._]", key))
        is_its_option = any(
            h in self._added_or_removed and h not in CATALOG.table("SUBSYS") for h in heads
        )
        return key in self._added_or_removed or (is_its_option and not BUILT_IN.find(key))

    @cached_property
    def _macros_in_use(self) -> tuple[set[str], set[str]]:
        """Those that a daemon looks up itself, and those that other values take in."""
        read_later: set[str] = set()
        expanded: set[str] = set()
        for config in self._configs:
            for each in (it for it in config.in_effect if it.given):
                text = value.text.upper() if (value := config.get(each.key)) else ""
                listed = split(text) if each.key.endswith(("_ATTRS", "_EXPRS")) else ()
                read_later |= {*listed, *references(text)} - {each.key}
                expanded |= references(each.raw.text) - {each.key}
        return read_later, expanded


def references(text: str) -> set[str]:
    """The names within each `$(…)` or `$INT(…)`, in upper case."""
    bodies = _REFERENCE.findall(text.upper())
    return {name for body in bodies for name in re.findall(r"[\w.]+", body)}


def _needs(effect: Effect, pair: Pair, old: Config) -> Iterator[Need]:
    if CONDOR.name not in pair.kept_services:
        return
    running = {"MASTER", *old.daemons}
    parts = [each for each in effect.daemons if each in running]
    yield Need(min(effect.action, Action.RECONFIGURE), CONDOR.name, pair.hosts)
    for part in parts if effect.action >= Action.RESTART else ():
        kills_jobs = "STARTD" in running and part in ("MASTER", "STARTD")
        action = Action.DRAIN if kills_jobs else Action.RESTART
        yield Need(action, CONDOR.name, pair.hosts, "" if part == "MASTER" else part)
