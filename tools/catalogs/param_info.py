"""HTCondor's parameter table."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.model.version import Version
from tools.catalogs.upstream import RefreshError, Upstream

PATH = "src/condor_utils/param_info.in"
_TITLE = re.compile(r"\[(\S+)\]")
_PROPERTY = re.compile(r"(\w+)\s*([=:])\s*(.*)")


@frozen
class Parameter:
    name: str
    properties: dict[str, str]

    @property
    def plain_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def default(self) -> str:
        return self.properties.get("default", "").strip()

    @property
    def windows_default(self) -> str | None:
        """None if Windows has none of its own. Empty takes the default away."""
        text = self.properties.get("win32_default")
        return text and text.strip()

    @property
    def is_set_by_build(self) -> bool:
        """A macro of the C++ source replaces the default that the table shows."""
        return "macro" in self.properties


@frozen
class ParameterTable:
    """Both by upper-case name."""

    options: dict[str, Parameter]
    metaknobs: dict[str, Parameter]


def version_of(upstream: Upstream) -> Version:
    found = re.search(r'set\s*\(VERSION "(\d+\.\d+\.\d+)"', upstream.read("CMakeLists.txt"))
    if not found:
        raise RefreshError(f"CMakeLists.txt of {upstream.tag} names no version")
    return Version(found[1])


def parameter_table(upstream: Upstream) -> ParameterTable:
    table = ParameterTable({}, {})
    for title, properties in _sections(iter(upstream.read(PATH).splitlines())):
        if not title.startswith("$"):
            table.options[title.upper()] = Parameter(title, properties)
        elif "." in title:
            name = title[1:].replace(".", ":", 1)
            table.metaknobs[name.upper()] = Parameter(name, properties)
    if not table.options or not table.metaknobs:
        # Otherwise a new format would pass for the end of every default.
        raise RefreshError(f"found no options or no metaknobs in {PATH} of {upstream.tag}")
    return table


def _sections(lines: Iterator[str]) -> list[tuple[str, dict[str, str]]]:
    sections: list[tuple[str, dict[str, str]]] = []
    for line in map(str.strip, lines):
        if title := _TITLE.match(line):
            sections.append((title[1], {}))
        elif sections and (found := _PROPERTY.fullmatch(line)):
            name, operator, value = found.groups()
            sections[-1][1][name] = block(lines, value) if operator == ":" else value
    return sections


def block(lines: Iterator[str], end: str) -> str:
    """The end stands in the first column: an indented one closes a block within this one."""
    body = ""
    for line in lines:
        if line.rstrip() == end:
            return body
        body += line + "\n"
    raise RefreshError(f"{PATH} has a value that lacks its closing {end}")
