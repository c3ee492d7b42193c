"""Reads what `sacctmgr dump` writes, and what `sacctmgr show qos -P` prints."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import Source
from hacfg.diagnostics.limits import FILE_BYTES
from hacfg.linter.disk import entries
from hacfg.slurm.accounts import ROOT
from hacfg.syntax.files import decode, read_bytes

_SAMPLE = 16_384
_DUMPED = re.compile(r"(?im)^[ \t]*(Cluster|Parent|Account|User|QOS)[ \t]+-[ \t]+(.*?)\s*$")
_LISTED = re.compile(r"(?i)\s*Name\|(?=.*\b(?:Priority|Preempt|Flags|Usage|Grp|Max))[\w|]+\r?\n")
# The type of a GRES, and a time, have colons of their own.
_VALUE = r"""'([^']*)'|"([^"]*)"|((?:gres/\w+:|:(?=\d)|[^:])*)"""
_PAIR = re.compile(rf"(?:^|:\s*(\w+)\s*=\s*)(?:{_VALUE})")
_COLUMNS = {
    "descr": "Description",
    "maxsubmitpa": "MaxSubmitJobsPerAccount",
    "maxsubmitpu": "MaxSubmitJobsPerUser",
    "minpriothres": "MinPrioThresh",
    "usagethres": "UsageThreshold",
}


@frozen
class Line:
    kind: str  # `cluster`, `account`, `user` or `qos`
    name: str
    options: dict[str, str]  # under the names that the file has; an account's include its Parent
    cluster: str | None = None


def find(paths: Sequence[Path]) -> list[Source]:
    """Such files among the paths, or right inside those that are folders."""
    inside = (each for path in paths for each in entries(path) if not each.is_symlink())
    found: list[Source] = []
    for file in filter(Path.is_file, dict.fromkeys((*paths, *inside))):
        with suppress(OSError), file.open("rb") as stream:
            sample = stream.read(_SAMPLE).decode("utf-8-sig", errors="replace")
            if _is_ours(sample) and file.stat().st_size <= FILE_BYTES:
                found.append(decode(str(file), read_bytes(file)))
    return found


def _is_ours(text: str) -> bool:
    first = re.search(r"(?m)^[ \t]*[^#\s].*", text)
    return bool(_LISTED.match(text) or (first and _DUMPED.match(first[0])))


def lines(source: Source) -> Iterator[Line | int]:
    """A number is that of a line which cannot be read."""
    numbered = [(n, it.strip()) for n, it in enumerate(source.text.split("\n"), 1) if it.strip()]
    return _listed(numbered) if _LISTED.match(source.text) else _dumped(numbered)


def _listed(numbered: Sequence[tuple[int, str]]) -> Iterator[Line | int]:
    (_, header), *rows = numbered
    titles = [_COLUMNS.get(each.lower(), each) for each in header.split("|")[1:]]
    for number, text in rows:
        name, *cells = text.split("|")
        if len(cells) != len(titles):
            yield number
            continue
        pairs = zip(titles, cells, strict=True)
        yield Line("qos", name, {key: cell for key, cell in pairs if cell and key != "ID"})


def _dumped(numbered: Sequence[tuple[int, str]]) -> Iterator[Line | int]:
    cluster, parent = None, ROOT
    for number, text in numbered:
        if text.startswith("#"):
            continue
        found = _DUMPED.match(text)
        pairs = list(_PAIR.finditer(found[2])) if found else []
        if not found or sum(len(each[0]) for each in pairs) < len(found[2].rstrip(":")):
            yield number
            continue
        (_, name), *given = ((each[1], each[each.lastindex or 0].strip()) for each in pairs)
        kind, options = found[1].lower(), dict(given)
        if kind == "qos" and options.get("PreemptExemptTime", "").isdecimal():
            options["PreemptExemptTime"] = "0:" + options["PreemptExemptTime"]  # it is in seconds
        if kind == "parent":
            parent = name
        elif kind == "cluster":
            yield Line(kind, cluster := name, options, cluster)
        else:
            own = {"Parent": parent} if kind == "account" else {}
            yield Line(kind, name, own | options, None if kind == "qos" else cluster)
