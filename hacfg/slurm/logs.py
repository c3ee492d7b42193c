"""logrotate's rules for the logs of the daemons on one group of like hosts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from hacfg.model.site import Site
from hacfg.native.configuration import NativeFile, Passage
from hacfg.native.profile import Profile
from hacfg.native.system import system_file
from hacfg.syntax.files import decode

_FOLDER = "/etc/logrotate.d"
_TITLE = "Slurm's logs. This file takes the place of the package's, if that has one"
# copytruncate needs no signal, and suits a slurmstepd, which never opens its log again.
_POLICY = ("weekly", "maxsize 100M", "rotate 12", "compress", "copytruncate", "missingok")
# No device, nothing that logrotate would take for a quote or a wildcard, and no final `%h` or
# `%n`, whose wildcard would match the rotated copies too.
_PLAIN_FILE = re.compile(r"/(?!dev/|proc/)[^\"'\\*?\[\]{}#]*(?<!%[hn])")


def rotation(
    site: Site, profile: Profile, logs: Mapping[str, Sequence[str | None]]
) -> Iterator[NativeFile]:
    """`logs` has the paths of each daemon that runs there."""
    rules = (each for each in site.companions if each.file.path.startswith(f"{_FOLDER}/"))
    own = [each for each in rules if profile.among(each.file.hosts)]
    taken = {each.file.path for each in own}
    covered = [pattern for each in own for pattern in _patterns_in(each.content)]
    files: dict[str, list[str]] = defaultdict(list)
    for daemon, paths in logs.items():
        name = f"{_FOLDER}/{profile.facts.system.logrotate_name(daemon)}"
        for path in paths if name not in taken else ():
            pattern = _pattern_for(site, path)
            if pattern and not any(fnmatchcase(pattern, each) for each in covered):
                covered.append(pattern)  # logrotate refuses a log that is listed twice
                files[name].append(pattern)
    for name, patterns in files.items():
        heading = " ".join(f'"{each}"' if " " in each else each for each in patterns)
        lines = (f"{heading} {{", *(f"    {each}" for each in _POLICY), "}")
        yield system_file(name, _TITLE, [Passage("\n".join(lines))])


def _pattern_for(site: Site, path: str | None) -> str | None:
    """None also on shared storage, where hosts would rotate each other's logs."""
    if not path or not _PLAIN_FILE.fullmatch(path) or site.storage_of(path):
        return None
    return re.sub("%[hn]", "*", path)


def _patterns_in(rules: bytes) -> list[str]:
    headings = "\n".join(re.findall(r'(?m)^[ \t]*"?/.*', decode("", rules).text))
    paths = re.findall(r'"(/[^"]*)"|(?<!\S)(/[^\s{]*)', headings)
    return [quoted or bare for quoted, bare in paths]
