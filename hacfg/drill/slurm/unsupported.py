"""What the site's Slurm has and the root's lacks: options of other releases, and plugins."""

import re
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from attrs import frozen

from hacfg.drill.errors import OTHER_ROOT, DrillSetupError
from hacfg.drill.hosts.rootfs import installed
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.config import File, Value
from hacfg.slurm.tables import CATALOG

_SECURITY = re.compile(r"Auth|Cred|TLS|Cert|.*Pass")
# Built in, a part of auth/slurm, or replaced by the overlay.
_NEEDS_NO_FILE = re.compile(r".*/none|cred/slurm|(?:proctrack|task|cgroup)/.*")
_NEEDS_HARDWARE = re.compile(r"(?:acct_gather_(?:energy|interconnect|filesystem)|switch)/.*")


@frozen
class UnsupportedOption:
    value: Value
    items: tuple[str, ...] = ()  # those that it lacks, if it does have the option

    def __str__(self) -> str:
        return f"{self.value.name}={','.join(self.items)}" if self.items else self.value.name

    @property
    def remainder(self) -> str:
        kept = [item for item in self.value.items if self.items and item not in self.items]
        return f"{self.value.spelling}={','.join(kept)}" if kept else ""


@frozen
class InstalledSlurm:
    """The release and plugins that a root has."""

    release: Version
    plugins: Set[str]

    @classmethod
    def in_root(cls, root: Path) -> "InstalledSlurm | None":
        release = installed(root).get("slurm-client")
        plugins = {path.stem for path in root.glob("usr/lib/*/slurm*/*.so")}
        return cls(release, plugins) if release else None

    def unsupported_in(self, file: File) -> list[UnsupportedOption]:
        """Raises DrillSetupError for a security option, which a drill must not leave out."""
        found = list(self._unsupported(file))
        if needed := next((each for each in found if _SECURITY.match(each.value.name)), None):
            message = f"the root's Slurm {self.release} lacks `{needed}`, which is about security"
            raise DrillSetupError(message, OTHER_ROOT)
        return found

    def orphans_in(self, acct_gather: File, slurm: File) -> list[UnsupportedOption]:
        """The daemons refuse an option of acct_gather.conf once its plugin has been left out."""
        gone = {item.rpartition("/")[2] for it in self._unsupported(slurm) for item in it.items}
        specs = ((it, CATALOG.table(acct_gather.table).get(it.name)) for it in acct_gather.settings)
        return [
            UnsupportedOption(value)
            for value, spec in specs
            if not (spec and spec.known_to(self.release) and gone.isdisjoint(spec.plugins.split()))
        ]

    def _unsupported(self, file: File) -> Iterator[UnsupportedOption]:
        for table, value in file.values():
            spec = CATALOG.table(table).get(value.spelling)
            if not spec or not spec.known_to(self.release):
                yield UnsupportedOption(value)
            elif lacking := tuple(item for item in value.items if self._lacks(spec, item)):
                yield UnsupportedOption(value, lacking)

    def _lacks(self, option: Spec, item: str) -> bool:
        if not option.values or option.type not in ("enum", "flags"):
            return False
        spec = CATALOG.table(option.values).get(item.partition("=")[0])
        if spec and not spec.known_to(self.release):
            return True
        if not re.fullmatch(r"\w+/\w+", item) or _NEEDS_NO_FILE.fullmatch(item):
            return False
        is_missing = bool(self.plugins) and item.replace("/", "_") not in self.plugins
        return is_missing or bool(_NEEDS_HARDWARE.fullmatch(item))


def text_without(file: File, unsupported: Iterable[UnsupportedOption]) -> str:
    """The files that it includes are the site's own, and are not changed."""
    name, text = file.sources[0].name, file.sources[0].text
    own = (option for option in unsupported if option.value.span.source.name == name)
    for option in sorted(own, key=lambda option: -option.value.span.start):
        span = option.value.span
        end = span.end + (text[span.start - 1] == '"')
        text = text[: option.value.key_span.start] + option.remainder + text[end:]
    return text
