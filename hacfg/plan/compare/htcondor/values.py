"""The options whose values differ, as a daemon finds them after every file, macro and default."""

from collections.abc import Hashable, Iterable, Sequence

from attrs import evolve, field, frozen

from hacfg.htcondor.config import Config
from hacfg.htcondor.defaults import ROOT_FILE, SET_BY_SOME_PACKAGES
from hacfg.htcondor.names import BUILT_IN
from hacfg.htcondor.usage import plain
from hacfg.plan.compare.htcondor.configs import Reader, readers_of, readings, reads_own_lines
from hacfg.plan.compare.htcondor.dependence import Dependence, mentions_host, references
from hacfg.plan.compare.htcondor.spelling import normalised


@frozen
class Found:
    """A value, which equals any other that is sure to mean the same."""

    meaning: Hashable
    details: tuple[str, ...]  # what it depends on, where it could not be worked out
    text: str = field(eq=False)
    is_conditional: bool = field(eq=False)


@frozen
class Difference:
    option: str  # with no daemon's prefix
    reader: Reader
    old: Found | None
    new: Found | None

    @property
    def name(self) -> str:
        return f"{self.reader.name}.{self.option}" if self.reader.name else self.option

    @property
    def texts(self) -> tuple[str | None, str | None]:
        return self.old.text if self.old else None, self.new.text if self.new else None

    @property
    def is_conditional(self) -> bool:
        return any(each.is_conditional for each in (self.old, self.new) if each)

    @property
    def follows_host(self) -> bool:
        sides = filter(None, (self.old, self.new))
        return any(mentions_host((each.text, *each.details)) for each in sides)


def differences(old: Config, new: Config) -> list[Difference]:
    """Among the options that either side sets. A daemon is named where it sees its own values."""
    readers = readers_of(old, new)
    apart = [it for it in readers if any(reads_own_lines(it, each) for each in (old, new))]
    found = []
    for option in _options(old, new, readers):
        common = difference(old, new, option, Reader())
        found += [common] if common else []
        for reader in readers[1:] if _varies(old, option) or _varies(new, option) else apart:
            own = difference(old, new, option, reader)
            found += [own] if own and not (common and _is_like(own, common)) else []
    return found


def difference(old: Config, new: Config, option: str, reader: Reader) -> Difference | None:
    """What is out of sight is taken to set nothing, unless a value refers to it."""
    before, after = (found_in(each.as_if_whole(), option, reader) for each in (old, new))
    if before == after and not (old.whole or new.whole) and _refers_anew(old, new, option, reader):
        before, after = (found_in(each, option, reader) for each in (old, new))
    return None if before == after else Difference(option, reader, before, after)


def found_in(config: Config, option: str, reader: Reader) -> Found | None:
    value = reader.get(config, option)
    is_packaged = option.upper() in SET_BY_SOME_PACKAGES and not (value and value.given)
    if is_packaged and not config.image.files.read(ROOT_FILE):
        return Found(None, (), "(the package's)", False)
    if not value:
        return None
    is_attribute = not BUILT_IN.find(option) and plain(option.upper()) in config.usage.advertised
    meaning = normalised(option, value.text, is_attribute)
    if value.resolved:
        return Found(meaning, (), value.text, False)
    dependence = Dependence(config, reader.prefixes)
    details = dependence.details(option, value.text)
    return Found(meaning, details, value.text, dependence.is_conditional(option))


def _refers_anew(old: Config, new: Config, option: str, reader: Reader) -> bool:
    """Whether the sides may take in different things from what is out of sight."""
    before, after = (reader.get(each, option) for each in (old, new))
    if before and after and references(before.raw) != references(after.raw):
        return True
    return any(
        not config.read_by(reader.prefixes).macros.find(key, reader.prefixes)
        for config in (old, new)
        for key in Dependence(config, reader.prefixes).macros_behind(option)[1:]
    )


def _options(old: Config, new: Config, readers: Sequence[Reader]) -> Iterable[str]:
    """The package's lines count too, but for its security policy across an upgrade."""
    is_upgrade = old.version != new.version
    have_packaged_root = not any(each.image.files.read(ROOT_FILE) for each in (old, new))
    prefixes = {prefix for reader in readers for prefix in reader.prefixes}
    found = {}
    for line in (it for side in (old, new) for each in readings(side) for it in each.in_effect):
        if line.given or (not is_upgrade if line.metaknob else have_packaged_root):
            head, _, rest = line.name.text.partition(".")
            option = rest if rest and head.upper() in prefixes else line.name.text
            found[option.upper()] = option
    return found.values()


def _varies(config: Config, option: str) -> bool:
    """Whether daemons that read the same lines may yet find different values."""
    return any(map(config.macros.varies, Dependence(config, ()).macros_behind(option)))


def _is_like(own: Difference, common: Difference) -> bool:
    def as_read(value: Found | None) -> Found | None:
        if not value:
            return None
        text = value.text.replace("$(SUBSYSTEM)", own.reader.subsystem or "")
        return evolve(value, meaning=text.replace("$(LOCALNAME)", own.reader.prefixes[0]))

    return all(
        mine == theirs or as_read(mine) == as_read(theirs)
        for mine, theirs in ((own.old, common.old), (own.new, common.new))
    )
