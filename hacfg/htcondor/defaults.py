"""What a release brings with it: built-in defaults, metaknobs, and the package's own files."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hacfg.diagnostics import Source
from hacfg.htcondor.metaknobs import Metaknob
from hacfg.htcondor.unrecorded import stand_in
from hacfg.model.systems import Family
from hacfg.model.version import Version
from hacfg.native.image import CONDOR_DIR, ENTRY_POINT_DIR, Image

ROOT_FILE = f"{CONDOR_DIR}/condor_config"
LOCAL_FILE = f"{CONDOR_DIR}/condor_config.local"
LOCAL_FOLDER = f"{CONDOR_DIR}/config.d"
PACKAGE_FOLDER = "/usr/share/condor/config.d"
TOKEN_FOLDER = f"{CONDOR_DIR}/tokens.d"
DEBIAN_SPOOL, RPM_SPOOL = "/var/spool/condor", "/var/lib/condor/spool"
SECURITY_DROP_INS = ("00-htcondor-9.0.config", "00-security")
# A package's root file may replace these built-in defaults, so they are not known on its hosts.
SET_BY_SOME_PACKAGES = (
    "AUTH_SSL_SERVER_CERTFILE",
    "AUTH_SSL_SERVER_KEYFILE",
    "CRED_STORE_DIR",
    "GANGLIA_LIB64_PATH",
    "JAVA_CLASSPATH_DEFAULT",
    "SINGULARITY",
)

_OLDEST = "8.2"  # before it, the defaults stood in the packaged root file
_ENTRY = re.compile(r'^"?([^"\s#]+)"? = (.*)$', re.MULTILINE)
_NEEDS = "needs"  # the row of a metaknob that is false in the releases that lack it

# The endings of the names that are skipped in config.d, and the releases that skip them.
_SKIPPED_ENDINGS = {
    ("~", ".rpmsave", ".rpmnew"): {"0": True},
    (".dpkg-old", ".dpkg-dist", ".cfsaved"): {"8.2.7": True, "8.3": False, "8.3.3": True},
    (".pl", ".py", ".sh"): {"8.5.7": True},
}

_LOAD_ORDER = f"""\
LOCAL_CONFIG_FILE = {LOCAL_FILE}
LOCAL_CONFIG_DIR = {LOCAL_FOLDER}
REQUIRE_LOCAL_CONFIG_FILE = false
"""
_LINUX = """\
RELEASE_DIR = /usr
LOCAL_DIR = /var
ETC = /etc/condor
RUN = $(LOCAL_DIR)/run/condor
LOG = $(LOCAL_DIR)/log/condor
LOCK = $(LOCAL_DIR)/lock/condor
EXECUTE = $(LOCAL_DIR)/lib/condor/execute
BIN = $(RELEASE_DIR)/bin
SBIN = $(RELEASE_DIR)/sbin
INCLUDE = $(RELEASE_DIR)/include/condor
LIBEXEC = $(RELEASE_DIR)/libexec/condor
SHARE = $(RELEASE_DIR)/share/condor
"""
_ENTRY_POINT = f"""\
RELEASE_DIR = /usr
LOCAL_DIR = /var
ETC = {ENTRY_POINT_DIR}
RUN = /var/run/condor-ce
LOG = /var/log/condor-ce
LOCK = /var/lock/condor-ce
SPOOL = /var/lib/condor-ce/spool
LOCAL_CONFIG_FILE =
LOCAL_CONFIG_DIR = /usr/share/condor-ce/config.d, {ENTRY_POINT_DIR}/config.d
CONDOR_HOST = $(FULL_HOSTNAME)
DAEMON_LIST = MASTER, COLLECTOR, SCHEDD, JOB_ROUTER
"""
_RPM = "SPOOL = $(LOCAL_DIR)/lib/condor/spool\nLIB = $(RELEASE_DIR)/lib64/condor\n"
_FOLDERS = {
    Family.DEBIAN: _LINUX + "SPOOL = $(LOCAL_DIR)/spool/condor\nLIB = $(RELEASE_DIR)/lib/condor\n",
    Family.EL: _LINUX + _RPM,
    Family.SUSE: _LINUX + _RPM,
    Family.WINDOWS: "RELEASE_DIR = C:\\Condor\n",
}


@cache  # this and the next three are keyed by the contents of two packaged files
def _tables(file: str) -> dict[str, str]:
    """The text of each table, by upper-case name."""
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    _, *parts = re.split(r'\n\["?([\w:]+)"?\]\n', text)
    return dict(zip(map(str.upper, parts[::2]), parts[1::2], strict=True))


@cache
def _defaults(table: str) -> dict[str, str]:
    entries = _ENTRY.findall(_tables("defaults.toml")[table])
    return {name.upper(): line for name, line in entries}


@cache
def _rows(metaknob: str) -> dict[str, str]:
    return dict(_ENTRY.findall(_tables("metaknobs.toml")[metaknob]))


@cache
def _history(line: str) -> dict[str, Any]:
    value = tomllib.loads(f"value = {line}")["value"]
    return value if isinstance(value, dict) else {"0": value}


def _at(history: dict[str, Any], version: Version) -> Any:
    """The value in one release, or False."""
    return next((history[since] for since in reversed(history) if version.at_least(since)), False)


def default(name: str, version: Version, windows: bool = False) -> str | None:
    """The unexpanded default of an upper-case name, which may have a subsystem's prefix."""
    return _default(name, version.text, windows)


@lru_cache(maxsize=8192)  # not by Version, whose span would keep an editor's old text alive
def _default(name: str, release: str, windows: bool) -> str | None:
    version = Version(release)
    for table in ("WINDOWS", "DEFAULTS") if windows else ("DEFAULTS",):
        if line := _defaults(table).get(name):
            fact = _at(_history(line), version if version.at_least(_OLDEST) else Version(_OLDEST))
            if isinstance(fact, dict):
                return stand_in(fact["unknown"], fact.get("reads", ()))
            if fact is not False:
                return str(fact)
    return None


def names() -> set[str]:
    """All that have a default in some release, in upper case."""
    return {name for table in _tables("defaults.toml") for name in _defaults(table)}


@cache
def prefixed_defaults() -> frozenset[str]:
    """The names for which some subsystem has a default of its own."""
    return frozenset(name.partition(".")[2] for name in names() if "." in name)


def skipped_files(version: Version) -> str:
    """A regular expression for the names in config.d that HTCondor skips by default."""
    groups = (group for group, history in _SKIPPED_ENDINGS.items() if _at(history, version))
    return f"^[.#]|({'|'.join(re.escape(ending) for group in groups for ending in group)})$"


def metaknobs() -> Iterable[str]:
    """Every `CATEGORY:NAME` that some release has."""
    return _tables("metaknobs.toml").keys()


def metaknob(name: str, version: Version) -> Metaknob | None:
    """`CATEGORY:Name`, if the release has it."""
    key = name.upper()
    needs = key in metaknobs() and _at(_history(_rows(key)[_NEEDS]), version)
    return None if needs is False else _metaknob(key, needs, Version(version.text))


def nearest_metaknob(name: str, version: Version) -> Metaknob | None:
    """As it was in the last release before this one that had it, or else in the first."""
    key = name.upper()
    if key not in metaknobs():
        return None
    had = {since: n for since, n in _history(_rows(key)[_NEEDS]).items() if n is not False}
    if (needs := _at(had, version)) is not False:
        return _metaknob(key, needs, Version(version.text))
    first = next(iter(had))
    return _metaknob(key, had[first], Version(first))


@lru_cache(maxsize=512)
def _metaknob(key: str, needs: int, version: Version) -> Metaknob:
    rows = _rows(key).items()
    facts = {name: _at(_history(line), version) for name, line in rows if name != _NEEDS}
    return Metaknob(needs, facts)


def root_file(image: Image) -> str:
    return f"{image.condor_dir}/condor_config"


def packaged_entry_point_root() -> Source:
    return _packaged("condor_config of HTCondor-CE", _ENTRY_POINT)


def packaged_root(family: Family, version: Version) -> Source:
    security = ""
    if version.at_least(_OLDEST) and not version.at_least("8.9.12"):
        security = "use SECURITY : HOST_BASED\n"
    return _packaged("condor_config", _FOLDERS[family] + _LOAD_ORDER + security)


def security_drop_in(family: Family, version: Version) -> tuple[str, Source] | None:
    """The name and text of the file that the package puts into config.d."""
    if not version.at_least("8.9.12"):
        return None
    recent = version.at_least("23.10")
    name, policy = SECURITY_DROP_INS[recent], "recommended" if recent else "recommended_v9_0"
    accounts = "(SYSTEM, Administrator@*)" if family is Family.WINDOWS else ""
    return name, _packaged(name, f"use SECURITY : {policy}{accounts}\n")


@cache
def _packaged(name: str, text: str) -> Source:
    return Source(f"the packaged {name}", text)
