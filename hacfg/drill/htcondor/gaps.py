"""HTCondor ignores an option that it does not know, but stops at such a metaknob."""

from collections.abc import Iterator

from hacfg.htcondor.metaknobs import calls
from hacfg.htcondor.names import CATALOG
from hacfg.model.version import Version
from hacfg.patterns import regex

_USE = regex(r"(?im)^[ \t]*use[ \t]+(\w+)[ \t]*:(.*)$")


def unknown_metaknobs(text: str, release: Version) -> Iterator[str]:
    for category, names in _USE.findall(text):
        for call in calls(names):
            spec = CATALOG.table("metaknobs").get(f"{category}:{call.name}")
            if spec and not spec.known_to(release):
                yield spec.name
