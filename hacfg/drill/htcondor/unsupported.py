"""The metaknobs that a release lacks. They stop HTCondor, unlike unknown options."""

import re
from collections.abc import Iterator

from hacfg.htcondor.metaknobs import calls
from hacfg.htcondor.names import CATALOG
from hacfg.model.version import Version

_USE = re.compile(r"(?im)^[ \t]*use[ \t]+(\w+)[ \t]*:(.*)$")


def unknown_metaknobs(text: str, release: Version) -> Iterator[str]:
    for category, names in _USE.findall(text):
        for name, _ in calls(names):
            spec = CATALOG.table("metaknobs").get(f"{category}:{name}")
            if spec and not spec.known_to(release):
                yield spec.name
