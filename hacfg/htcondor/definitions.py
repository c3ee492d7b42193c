"""Assignments as they were loaded, and the table of macros that they leave behind."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cached_property

from attrs import Factory, define, frozen

from hacfg.htcondor import defaults
from hacfg.model.hostnames import node_name
from hacfg.model.systems import Family
from hacfg.model.version import Version
from hacfg.native.image import CONDOR_DIR, Image
from hacfg.syntax.tree import Text, Word

APPEND = re.compile(r"\+(?:([,;|&*])\1?)?")  # what may stand before the `=`: `+=`, `+,=`, `+&&=`
APPENDS_SINCE = "25.11"

# HTCondor sets these again after reading the files, so an assignment to one is lost.
IMPOSED = frozenset(
    """TILDE HOSTNAME FULL_HOSTNAME SUBSYSTEM LOCALNAME USERNAME REAL_UID REAL_GID PID PPID
    IP_ADDRESS IP_ADDRESS_IS_IPV6 IPV4_ADDRESS IPV6_ADDRESS DETECTED_CPUS""".split()  # noqa: SIM905
)
DETECTED = IMPOSED | frozenset(
    """ARCH UNAME_ARCH UNAME_OPSYS OPSYS OPSYSVER OPSYSANDVER OPSYSMAJORVER OPSYSNAME OPSYSLONGNAME
    OPSYSSHORTNAME OPSYSLEGACY UTSNAME_SYSNAME UTSNAME_NODENAME UTSNAME_RELEASE UTSNAME_VERSION
    UTSNAME_MACHINE PYTHON3 PERL CONDORISADMIN CONFIG_ROOT CONDOR_VERSION CONDOR_PLATFORM
    CONDOR_BUILD_PLATFORM HAVE_EXT_GLOBUS HAVE_EXT_KRB5 PYTHON3_MODULE_SUFFIX PYTHON3_VERSION_MINOR
    DETECTED_MEMORY DETECTED_CORES DETECTED_PHYSICAL_CPUS DETECTED_CPUS_LIMIT""".split()  # noqa: SIM905
)


class Origin(Enum):
    FILE = auto()  # a line of the user's
    METAKNOB = auto()  # a `use` line of the user's
    PACKAGE = auto()  # a packaged file that hacfg assumes, or a metaknob that such a file uses


@frozen(eq=False)
class Definition:
    """One assignment. For a metaknob both spans are its `use` line; for the package, NOWHERE."""

    name: Word
    raw: Text  # as written
    source: Origin
    metaknob: str | None = None  # as the `use` line names it: `ROLE:Submit`
    operator: str = "="  # or `:`, `@=`, `+=`, or with stray text before it: `B =` for `A B = 2`
    extends: bool = False  # it takes in the value that the name had before
    certain: bool = True  # False under a condition that hacfg cannot decide
    conditions: tuple[str, ...] = ()  # those undecided ones
    per_release: bool = False  # under an `if version`, where the version is only inferred

    @cached_property
    def key(self) -> str:
        return self.name.text.upper()

    @property
    def given(self) -> bool:
        return self.source is not Origin.PACKAGE


@frozen
class Gap:
    """Something that hacfg could not carry out, such as an include of a program's output."""

    subject: str  # the file, the command or the like
    reason: str
    conditions: tuple[str, ...]  # the undecided ones that it stands under
    position: int  # the number of definitions before it


@frozen
class Decision:
    """A condition in the user's files, and how it came out when its line was read."""

    condition: Text
    truth: bool
    names: frozenset[str]  # that it depends on, in upper case
    position: int  # the number of definitions before it


@frozen
class Entry:
    """What a name stands for: unexpanded text, except for references to itself."""

    name: str
    text: str
    definition: Definition | None = None
    certain: bool = True
    detected: bool = False

    @property
    def given(self) -> bool:
        return self.definition is not None and self.definition.given


@define
class Macros:
    """The table at one point of loading."""

    image: Image
    version: Version
    whole: bool
    entries: dict[str, Entry] = Factory(dict)  # by upper-case name
    prefixed: set[str] = Factory(set)  # each X for which some PREFIX.X is assigned
    decisions: list[Decision] = Factory(list)  # so far

    @cached_property
    def family(self) -> Family:
        return self.image.system.family if self.image.system else Family.DEBIAN

    def assign(self, entry: Entry) -> None:
        key = entry.name.upper()
        self.entries[key] = entry
        if "." in key:
            self.prefixed.add(key.partition(".")[2])

    def varies(self, key: str) -> bool:
        """Whether daemons may differ on an upper-case name."""
        own = key in ("SUBSYSTEM", "LOCALNAME")
        return own or key in self.prefixed or key in defaults.prefixed_defaults()

    def find(self, key: str, prefixes: tuple[str, ...] = ()) -> Entry | None:
        """For a daemon with these prefixes: its local name if it has one, then its subsystem."""
        own = [f"{prefix}.{key}" for prefix in prefixes] if prefixes and self.varies(key) else ()
        for each in (*own, key):
            if each in DETECTED and (each in IMPOSED or each not in self.entries):
                known = self._detected(each, prefixes)
                return Entry(each, known or "", certain=known is not None, detected=True)
            if entry := self.entries.get(each):
                return entry
            text = defaults.default(each, self.version, self.family is Family.WINDOWS)
            if text is not None:
                return Entry(each, text)
        return None

    def _detected(self, key: str, prefixes: tuple[str, ...]) -> str | None:
        match key:
            case "HOSTNAME" | "FULL_HOSTNAME" if host := self._host():
                full = host if "." in host else None
                return full if key == "FULL_HOSTNAME" else node_name(host)
            case "SUBSYSTEM" | "LOCALNAME" if prefixes:
                return prefixes[-1 if key == "SUBSYSTEM" else 0]
            case "OPSYS" if self.image.system:
                return "WINDOWS" if self.image.system.is_windows else "LINUX"
        return {"CONDORISADMIN": "true", "CONFIG_ROOT": CONDOR_DIR}.get(key)

    def _host(self) -> str | None:
        hosts, renamed = self.image.hosts, self.entries.get("NETWORK_HOSTNAME")
        if len(hosts) != 1 or (renamed and renamed.text):
            return None
        return self.image.full_name(hosts[0])
