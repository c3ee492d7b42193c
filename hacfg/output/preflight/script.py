"""Writes a plan as a script: a table of hosts, the calls, and then the functions of `sh/`."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import filterfalse
from pathlib import Path

from hacfg.model import hostlist
from hacfg.model.hostset import host_set_of, named
from hacfg.native.render import BANNER
from hacfg.output.preflight.check import Check, Group
from hacfg.output.preflight.plan import Plan

_LIBRARY = (
    *("report", "hostlist", "paths"),
    *("network", "software", "storage", "files", "secrets", "machine"),
    "main",
)
_TOOLS = {
    Group.DNS: ("getent",),
    Group.SOFTWARE: ("env", "readlink", "stat"),
    Group.STORAGE: ("readlink", "stat"),
    Group.FILES: ("readlink", "sha256sum", "stat"),
    Group.SECRETS: ("stat",),
    Group.CLOCK: ("date",),
    Group.PORTS: ("ls", "stat"),
}
_LONGEST_PATTERN = 400  # a shell takes quadratic time to pick one apart
_SHORT_LIST = re.compile(r"(.{1,200})(?:,|$)")


def write_script(folder: str, plan: Plan, addresses: Mapping[str, str]) -> str:
    # Numbered by their checks, so that the order of the site's hosts plays no part.
    ordered = sorted(plan.kinds, key=lambda checks: [check.words for check in checks])
    kinds = {str(number): checks for number, checks in enumerate(ordered, 1)}
    names = {kind: named(plan.kinds[checks]) for kind, checks in kinds.items()}
    unnamed = (kind for kind, checks in kinds.items() if len(names[kind]) < len(plan.kinds[checks]))
    rows = [row for kind in kinds for row in _rows(kind, names[kind], addresses)]
    lines = [
        "#!/bin/sh",
        f"# {BANNER}. Do not edit: change the site and build again.",
        "# Checks a host against this folder, and changes nothing: sh preflight.sh --help",
        "# shellcheck disable=SC2119,SC2120,SC2317,SC2329 # a folder uses only part of it",
        "",
        f"folder={shlex.quote(folder)}",
        f"banner={shlex.quote(BANNER)}",
        f"groups={shlex.quote(' '.join(group.value for group in Group))}",
        f"unnamed_kind={shlex.quote(next(unnamed, ''))}",
        "",
        *_function("host_table", rows or [":"]),
        "",
        "# shellcheck disable=SC1003,SC1112,SC2016 # the site's text is only text",
        *_function("checks", _calls(plan.shared, kinds)),
        "",
        _library(),
    ]
    return "\n".join(lines)


@cache
def _library() -> str:
    folder = Path(__file__).with_name("sh")
    return "\n".join((folder / f"{name}.sh").read_text(encoding="utf-8") for name in _LIBRARY)


@lru_cache(maxsize=1024)  # most checks are in every folder
def _command(words: tuple[str, ...]) -> str:
    return shlex.join(words)


def _function(name: str, body: Iterable[str]) -> list[str]:
    return [f"{name}() {{", *(f"    {line}" for line in body), "}"]


def _rows(kind: str, names: tuple[str, ...], addresses: Mapping[str, str]) -> Iterator[str]:
    placed = tuple(filter(addresses.__contains__, names)) if addresses else ()
    others = tuple(filterfalse(addresses.__contains__, names)) if placed else names
    for pattern in _shortened(host_set_of(placed).patterns):
        own = hostlist.fold(addresses[host] for host in hostlist.expand(pattern))
        yield shlex.join(["hosts", kind, pattern, *_shortened(own)])
    for pattern in _shortened(host_set_of(others).patterns):
        yield shlex.join(["hosts", kind, pattern])


def _shortened(patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        head, _, rest = pattern.partition("[")
        inside, _, tail = rest.partition("]")
        if len(pattern) <= _LONGEST_PATTERN or not rest:
            yield pattern
        elif "[" not in tail:
            lines = _SHORT_LIST.findall(inside)
            yield from (f"{head}[{ranges}]{tail}" for ranges in lines)
        else:
            for number in hostlist.expand(f"[{inside}]"):
                yield from _shortened([head + number + tail])


def _calls(shared: Sequence[Check], kinds: Mapping[str, Sequence[Check]]) -> Iterator[str]:
    takers: dict[Check, dict[str, None]] = defaultdict(dict)
    for kind, checks in kinds.items():
        for check in checks:
            takers[check][kind] = None
    takers |= {check: dict.fromkeys(kinds) for check in shared}
    for group in Group:
        if members := [check for check in takers if check.group is group]:
            yield f"if {_command(('group', group.value, *_TOOLS.get(group, ())))}; then"
            for check in members:
                call, some = _command(check.words), takers[check]
                for_all = len(some) == len(kinds)
                yield f"    {call}" if for_all else f"    if kind {' '.join(some)}; then {call}; fi"
            yield "fi"
