"""Writes the script: a table of hosts, the checks, and then the functions that they need."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse
from pathlib import Path

from hacfg.model import hostlist
from hacfg.model.hostset import host_set_of
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.native.render import BANNER
from hacfg.output.preflight.check import GROUPS, Check
from hacfg.output.preflight.kinds import HostKind

_LIBRARY = (
    *("report", "hostlist", "paths", "staged"),
    *("network", "software", "storage", "files", "secrets", "config", "machine"),
    "main",
)
_TOOLS = {
    "dns": ("getent",),
    "software": ("env", "readlink", "stat"),
    "storage": ("readlink", "stat"),
    "files": ("readlink", "sha256sum", "stat"),
    "secrets": ("stat",),
    "config": ("env", "readlink", "stat"),
    "clock": ("date",),
    "ports": ("ls", "stat"),
}
_LONGEST_PATTERN = 400  # a shell takes quadratic time to parse one


def write_script(site: Site, kinds: Sequence[HostKind]) -> str:
    checked = [kind for kind in kinds if kind.checks]
    takers: dict[Check, list[HostKind]] = defaultdict(list)
    for kind in checked:
        for check in kind.checks:
            takers[check].append(kind)
    dynamic = [row for kind in checked for row in _dynamic_rows(site, kind)]
    further = list(_interface_rows(site, checked))
    called = {"main", "hosts", "on", *(check[0] for check in takers)}
    lines = [
        "#!/bin/sh",
        f"# {BANNER}. Do not edit: change the site and build again.",
        "# Checks a host against this tree, and changes nothing: sh preflight.sh --help",
        "# shellcheck disable=SC2034,SC2119,SC2120,SC2317,SC2329 # a site uses only part of it",
        "",
        f"banner={shlex.quote(BANNER)}",
        f"groups={shlex.quote(' '.join(GROUPS))}",
        f"folders={shlex.quote(' '.join(dict.fromkeys(kind.folder for kind in checked)))}",
        "",
        "# A row starts with a kind of host: FOLDER, or FOLDER/N if its hosts' checks differ.",
        *_function(
            "host_table", [row for it in kinds for row in _host_rows(site, it, site.addresses)]
        ),
        *_function("dynamic_table", dynamic),
        *(_function("interface_table", further) if further else ()),
        "# shellcheck disable=SC1003,SC1112,SC2016 # the site's text is only text",
        *_function("checks", list(_calls(takers, checked))),
        _library(called | {"dynamic"} if dynamic else called),
    ]
    return "\n".join(lines)


def _function(name: str, body: Sequence[str]) -> list[str]:
    return [f"{name}() {{", *(f"    {line}" for line in body or [":"]), "}", ""]


def _library(wanted: set[str]) -> str:
    """The paragraphs of `sh/`, without the functions that the wanted ones never mention."""
    files = (Path(__file__).with_name("sh") / f"{name}.sh" for name in _LIBRARY)
    paragraphs = "\n".join(file.read_text(encoding="utf-8") for file in files).split("\n\n")
    functions = {m[1]: text for text in paragraphs if (m := re.search(r"(?m)^(\w+)\(\) ", text))}
    pending = [functions.pop(name) for name in wanted]
    while pending:
        words = re.findall(r"\w+", re.sub(r"(?m)^ *#.*", "", pending.pop()))
        pending += [functions.pop(name) for name in functions.keys() & words]
    unused = set(functions.values())
    return "\n\n".join(text for text in paragraphs if text not in unused)


def _host_rows(site: Site, kind: HostKind, given: Mapping[str, str]) -> Iterator[str]:
    names, addresses = kind.hosts.names, given if kind.checks else {}
    # The script can find a host by its short name only if no range is in the domain.
    by_domain = (
        grouped_by(names, lambda host: host.partition(".")[2]) if site.irregular_names else {}
    )
    for some in [tuple(by_domain[domain]) for domain in sorted(by_domain)] or [names]:
        addressed = tuple(filter(addresses.__contains__, some)) if addresses else ()
        others = tuple(filterfalse(addresses.__contains__, some)) if addressed else some
        for pattern in _shortened(host_set_of(addressed).patterns):
            own = hostlist.fold(map(addresses.__getitem__, hostlist.expand(pattern)))
            yield shlex.join(["hosts", kind.name, pattern, *_shortened(own)])
        for pattern in _shortened(host_set_of(others).patterns):
            yield shlex.join(["hosts", kind.name, pattern])


def _interface_rows(site: Site, kinds: Sequence[HostKind]) -> Iterator[str]:
    """Like those of `host_table`, for the network that is the function's argument."""
    for network in sorted(site.interfaces, key=lambda each: each.name):
        having = (k for k in kinds if network in site.facts[k.hosts.members[0]].interfaces)
        addresses = site.interfaces[network].addresses
        rows = [f"    {row}" for kind in having for row in _host_rows(site, kind, addresses)]
        yield f'if [ "$1" = {shlex.quote(network.name)} ]; then'
        yield from rows or ["    :"]
        yield "fi"


def _dynamic_rows(site: Site, kind: HostKind) -> Iterator[str]:
    for host in kind.hosts.dynamic:
        network = site.facts[host].network
        subnet = [str(network.subnet)] if network and network.subnet else []
        yield shlex.join(["dynamic", kind.name, *subnet])


def _shortened(patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        head, _, rest = pattern.partition("[")
        inside, _, tail = rest.partition("]")
        if len(pattern) <= _LONGEST_PATTERN or not rest:
            yield pattern
        elif "[" not in tail:
            lines = re.findall(r"(.{1,200})(?:,|$)", inside)
            yield from (f"{head}[{ranges}]{tail}" for ranges in lines)
        else:
            for number in hostlist.expand(f"[{inside}]"):
                yield from _shortened([head + number + tail])


def _calls(takers: dict[Check, list[HostKind]], kinds: Sequence[HostKind]) -> Iterator[str]:
    """Each check stands once, with the kinds that get it, or else the fewer that do not."""
    sizes = Counter(kind.folder for kind in kinds)

    def on(some: Sequence[HostKind]) -> str:
        counts = Counter(kind.folder for kind in some)
        names = (k.folder if counts[k.folder] == sizes[k.folder] else k.name for k in some)
        return shlex.join(["on", *dict.fromkeys(names)])

    # By folder before the other arguments, so that a new checksum does not move its line.
    ordered = sorted(takers, key=lambda check: (check[:2], takers[check][0].name, check))
    by_function = grouped_by(ordered, lambda check: check[0])
    for group, functions in GROUPS.items():
        if checks := [check for name in functions for check in by_function.get(name, ())]:
            yield f"if {shlex.join(('group', group, *_TOOLS.get(group, ())))}; then"
            for check in checks:
                call, some = shlex.join(check), takers[check]
                if len(some) == len(kinds):
                    yield f"    {call}"
                elif len(some) * 2 > len(kinds) + 1:
                    others = [kind for kind in kinds if check not in kind.checks]
                    yield f"    if ! {on(others)}; then {call}; fi"
                else:
                    yield f"    if {on(some)}; then {call}; fi"
            yield "fi"
