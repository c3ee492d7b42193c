"""Sorts hosts by the lines that they read, where a condition or an include takes in their names.

Loading a config for each of thousands of hosts would take minutes, and most read the same lines.
"""

from collections.abc import Iterator
from typing import NamedTuple

from hacfg.htcondor.conditions import BadCondition, holds, tested_in
from hacfg.htcondor.config import Config
from hacfg.htcondor.macros import Expander
from hacfg.model.hostset import Member
from hacfg.model.runs import grouped_by
from hacfg.plan.compare.htcondor.configs import full_name, readers_of, reads_own_lines
from hacfg.plan.compare.htcondor.dependence import lines_behind, names_behind, names_in
from hacfg.plan.state import Hosts


class _Course(NamedTuple):
    """The way that loading takes on a host."""

    truths: tuple[bool | None, ...] = ()
    includes_the_same: bool = False  # before and after
    own: str = ""  # the host's name, if only loading can tell


def alike_hosts(
    old: Config, new: Config, hosts: Hosts
) -> Iterator[tuple[str | None, list[Member]]]:
    """Each set of hosts, after the name to load their configs with, if one is needed."""
    before, after = _open_in(old), _open_in(new)
    if not any(each.follows_host for each in (*before, *after)):
        yield None, list(hosts)
        return

    def course(host: Member) -> _Course:
        if not (name := full_name(host, new)):
            return _Course()
        was, now = ([each.on(name) for each in side] for side in (before, after))
        if not all((*was, *now)):
            return _Course(own=name)
        truths = tuple(truth for each in (*was, *now) if each for truth in each[0])
        return _Course(truths, [it and it[1] for it in was] == [it and it[1] for it in now])

    for found, members in grouped_by(sorted(hosts, key=str), course).items():
        is_decided = found.own or any(truth is not None for truth in found.truths)
        yield full_name(members[0], new) if is_decided else None, members


class _Open:
    """The conditions and includes that a config with no host's name leaves open."""

    def __init__(self, config: Config) -> None:
        self._config = config
        lines, gaps = config.definitions, config.gaps
        places = [(at, tested_in(it)) for at, line in enumerate(lines) for it in line.conditions]
        places += ((gap.position, tested_in(it)) for gap in gaps for it in gap.conditions)
        self._tests = list(dict.fromkeys(text for _, text in places))
        places += ((gap.position, gap.subject) for gap in gaps)
        self.follows_host, self._is_settled = False, True
        for text, same in grouped_by(places, lambda place: place[1]).items():
            grounds = lines_behind(names_in(text, config), lines, config)
            names = names_in(text, config).union(*(names_behind(it, config) for it in grounds))
            self.follows_host |= not names.isdisjoint(("HOSTNAME", "FULL_HOSTNAME"))
            # Then each macro ends with the value that it has there, for every daemon.
            earlier = lines[: min(same)[0]]
            self._is_settled &= all(line.certain and line in earlier for line in grounds)
            self._is_settled &= not any(map(config.macros.varies, names))

    def on(self, host: str) -> tuple[list[bool | None], list[str]] | None:
        """Each condition's truth, and what is included. None if only loading can tell."""
        macros = self._config.as_if_whole().named(host).macros
        expander, files = Expander(macros), macros.image.files
        paths = [expander.expand(gap.subject).text for gap in self._config.gaps]
        if not self._is_settled or any(files.read(path) or files.names(path) for path in paths):
            return None
        try:
            return [holds(test, expander, macros) for test in self._tests], paths
        except BadCondition:
            return None


def _open_in(config: Config) -> list[_Open]:
    apart = (reader for reader in readers_of(config) if reads_own_lines(reader, config))
    return [_Open(each) for each in (config, *(config.read_by(it.prefixes) for it in apart))]
