"""The topology that the files show, which both schedulers add to."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import count

from attrs import Factory, define

from hacfg.importer import literals
from hacfg.importer.attachments import Attachments
from hacfg.importer.document import Block, Comment, Item, laid_out, wrapped
from hacfg.model.hostnames import same_host, short
from hacfg.model.version import Version


class Duty(StrEnum):
    """A host's first duty in this order names its role."""

    CONTROLLER = "controller"
    MANAGER = "manager"
    ACCOUNTING = "database"
    SUBMIT = "submit"
    NODE = "compute"
    EXECUTE = "worker"
    CLIENT = "login"


@define(eq=False)
class DraftHost:
    name: str
    duties: set[Duty] = Factory(set)
    role: str | None = None  # by default, from its duties
    facts: dict[str, str] = Factory(dict)  # such as `hardware`, as the language spells them
    address: str | None = None
    interfaces: dict[str, str] = Factory(dict)  # its addresses, by further network
    comments: Sequence[str] = ()  # for the `hosts` line that declares it
    is_dynamic: bool = False  # it stands for a role's unnamed hosts, and has that role's name


def first_duty(duties: Collection[Duty]) -> Duty | None:
    return next((duty for duty in Duty if duty in duties), None)


@define(eq=False)
class Draft:
    name: str | None = None
    comments: Sequence[str] = ()  # above the `site` block
    fields: dict[str, str] = Factory(dict)  # of the `site` block
    marks: dict[str, list[str]] = Factory(dict)  # the ASSUMED comments of those fields
    likely_os: str = "el9"  # for hosts whose `os` nothing gives
    hosts: dict[str, DraftHost] = Factory(dict)  # servers in the order of their rank
    releases: list[tuple[dict[str, str], list[DraftHost]]] = Factory(list)  # from a manifest
    networks: list[Block] = Factory(list)
    users: list[Block] = Factory(list)
    hardware: dict[str, Block] = Factory(dict)
    # Facts that a role does not take over even if all its hosts agree: a new host may not.
    own_facts: set[str] = Factory(lambda: {"features", "switch"})
    shared: dict[str, list[str]] = Factory(dict)  # paths, and the hosts that must all see them
    attachments: Attachments = Factory(Attachments)
    waiver_reasons: dict[str, str] = Factory(dict)  # by rule, where the files are correct
    assumptions: dict[str, None] = Factory(dict)
    notes: dict[str, None] = Factory(dict)
    _by_short_name: dict[str, DraftHost] = Factory(dict)
    _hardware_by_text: dict[str, str] = Factory(dict)
    _names: set[str] = Factory(set)
    _numbers: dict[str, Iterator[int]] = Factory(dict)  # the suffixes left, by stem

    def host(self, name: str, *duties: Duty) -> DraftHost:
        """Finds or adds it. A short name and a full one are the same host."""
        if not (host := self.hosts.get(name)):
            new = DraftHost(name)
            host = self._by_short_name.setdefault(short(name), new)
            if host is new or not same_host(host.name.lower(), name.lower()):
                host = self.hosts[name] = new
        host.duties.update(duties)
        return host

    def unique_name(self, wanted: str) -> str:
        """A name that no host, role, group or hardware has. Add the hosts first."""
        stem = re.sub(r"[^\w-]+", "_", wanted, flags=re.ASCII).strip("_-") or "other"
        numbers = self._numbers.setdefault(stem, count(1))
        names = (stem if number == 1 else f"{stem}_{number}" for number in numbers)
        name = next(n for n in names if n not in self.hosts and n.lower() not in self._names)
        self._names.add(name.lower())
        return name

    def add_hardware(self, wanted: str, items: list[Item], extends: str | None = None) -> str:
        """The name of a hardware type with these fields, which may be there already."""
        text = "\n".join([extends or "", *(line for line, _ in laid_out(items))])
        if text not in self._hardware_by_text:
            name = self._hardware_by_text[text] = self.unique_name(wanted)
            head = f"hardware {name} extends {extends}" if extends else f"hardware {name}"
            self.hardware[name] = Block(head, items)
        return self._hardware_by_text[text]

    @cached_property
    def loop_variable(self) -> str:
        return self.unique_name("row")

    def add_releases(self, fact: str, usual: Version) -> None:
        """Gives a host its own release of a scheduler, where a manifest lists an unusual one."""
        for releases, hosts in self.releases:
            for host in hosts if releases[fact] not in ("", str(usual)) else ():
                host.facts[fact] = literals.string(releases[fact])

    def share(self, path: str, hosts: Iterable[str]) -> None:
        """Records that these hosts share a folder, which the site will put on a `storage`."""
        self.shared.setdefault(path, []).extend(hosts)

    def assume(self, what: str) -> list[str]:
        """Records what the files cannot tell. Returns the comment that marks its place."""
        self.assumptions[what] = None
        return wrapped(f"ASSUMED: {what}")

    def withdraw(self, mark: Sequence[str]) -> None:
        """Takes back the assumption that has this comment."""
        self.assumptions.pop(" ".join(mark).removeprefix("ASSUMED: "), None)

    def note(self, what: str) -> Comment:
        """Records something that was left out or changed. Returns a comment that says so."""
        self.notes[what] = None
        return Comment(comments=wrapped(what))
