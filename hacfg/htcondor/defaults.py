"""What a release brings with it: built-in defaults, metaknobs, and the package's own files."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from hacfg.diagnostics import Source
from hacfg.model.systems import Family
from hacfg.model.version import Version
from hacfg.native.image import CONDOR_DIR
from hacfg.native.inline import inline_value
from hacfg.patterns import regex

ROOT_FILE = f"{CONDOR_DIR}/condor_config"
LOCAL_FILE = f"{CONDOR_DIR}/condor_config.local"
LOCAL_FOLDER = f"{CONDOR_DIR}/config.d"
PACKAGE_FOLDER = "/usr/share/condor/config.d"
SECURITY_DROP_INS = ("00-htcondor-9.0.config", "00-security")

_OLDEST = "8.2"  # before it, the defaults stood in the packaged root file
_ENTRY = regex(r'^"?([^"\s#]+)"? = (.*)$', re.MULTILINE)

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
_RPM = "SPOOL = $(LOCAL_DIR)/lib/condor/spool\nLIB = $(RELEASE_DIR)/lib64/condor\n"
_FOLDERS = {
    Family.DEBIAN: _LINUX + "SPOOL = $(LOCAL_DIR)/spool/condor\nLIB = $(RELEASE_DIR)/lib/condor\n",
    Family.EL: _LINUX + _RPM,
    Family.SUSE: _LINUX + _RPM,
    Family.WINDOWS: "RELEASE_DIR = C:\\Condor\n",
}


@cache
def _tables(file: str) -> dict[str, dict[str, str]]:
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    _, *parts = re.split(r"\n\[(\w+)\]\n", text)
    return {
        table: {name.upper(): value for name, value in _ENTRY.findall(body)}
        for table, body in zip(parts[::2], parts[1::2], strict=True)
    }


@cache
def _history(line: str) -> dict[str, Any]:
    value = inline_value(line)
    return value if isinstance(value, dict) else {"0": value}


def _at(line: str | None, version: Version) -> Any:
    """An entry's value in one release, or False."""
    history = _history(line) if line else {}
    return next((history[since] for since in reversed(history) if version.at_least(since)), False)


@cache
def default(name: str, version: Version, windows: bool = False) -> str | None:
    """The unexpanded default of an upper-case name, which may have a subsystem's prefix."""
    tables = _tables("defaults.toml")
    for table in ("windows", "defaults") if windows else ("defaults",):
        if line := tables[table].get(name):
            value = _at(line, version if version.at_least(_OLDEST) else Version(_OLDEST))
            if value is not False:
                return str(value)
    return None


@cache
def prefixed_defaults() -> frozenset[str]:
    """The names for which some subsystem has a default of its own."""
    tables = _tables("defaults.toml").values()
    return frozenset(name.partition(".")[2] for names in tables for name in names if "." in name)


def metaknobs() -> Iterable[str]:
    """Every `CATEGORY:NAME` that some release has."""
    return _tables("metaknobs.toml")["metaknobs"].keys()


def metaknob(name: str, version: Version) -> list[str] | None:
    """The steps of `CATEGORY:Name`, if the release has it."""
    steps = _at(_tables("metaknobs.toml")["metaknobs"].get(name.upper()), version)
    return None if steps is False else list(steps)


def nearest_metaknob(name: str, version: Version) -> list[str] | None:
    """Its steps in the last release before this one that had it, or else in the first."""
    line = _tables("metaknobs.toml")["metaknobs"].get(name.upper())
    if not line:
        return None
    had = {since: steps for since, steps in _history(line).items() if steps is not False}
    earlier = [since for since in had if version.at_least(since)]
    return list(had[earlier[-1] if earlier else next(iter(had))])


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
