"""HTCondor's parameter table, with values in the form that the catalogs record."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.model.version import Version
from tools.catalogs.upstream import RefreshError, Upstream

PATH = "src/condor_utils/param_info.in"
_UNRECORDED = "{{script}}"
_TITLE = re.compile(r"\[(\S+)\]")
_PROPERTY = re.compile(r"(\w+)\s*([=:])\s*(.*)")
_ASSIGNMENT = re.compile(r"([^\s=@+]+)\s*(=|\+=|@=)\s*(.*)")


@frozen
class Parameter:
    name: str
    properties: dict[str, str]

    @property
    def plain_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def default(self) -> str | bool:
        """False is none."""
        return _recorded(self.properties.get("default", "")) or False

    @property
    def windows_default(self) -> str | bool:
        """False if Windows has none of its own. Empty takes the default away."""
        text = self.properties.get("win32_default")
        return False if text is None else _recorded(text)

    @property
    def is_set_by_build(self) -> bool:
        """A macro of the C++ source replaces the default that the table shows."""
        return "macro" in self.properties

    @property
    def steps(self) -> list[str]:
        """A metaknob's statements, without upstream's comments, messages and scripts."""
        if self.name.startswith("UPGRADE:"):
            return []  # lists of names for a tool of upstream's, which assign nothing
        return list(_steps(iter(self.properties.get("default", "").splitlines())))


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
            sections[-1][1][name] = _block(lines, value) if operator == ":" else value
    return sections


def _block(lines: Iterator[str], end: str) -> str:
    """The end stands in the first column: an indented one closes a block within this one."""
    body = ""
    for line in lines:
        if line.rstrip() == end:
            return body
        body += line + "\n"
    raise RefreshError(f"{PATH} has a value that lacks its closing {end}")


def _recorded(text: str) -> str:
    return _UNRECORDED if "\n" in text.strip() else text.strip()


def _steps(lines: Iterator[str]) -> Iterator[str]:
    for line in map(str.strip, lines):
        if not line or re.match(r"#|warning\s*:", line):
            continue
        if re.match(r"error\s*:", line):
            yield "error :"
        elif found := _ASSIGNMENT.fullmatch(line):
            name, operator, value = found.groups()
            if operator == "@=":
                _block(map(str.strip, lines), f"@{value}")
            if operator == "@=" or re.fullmatch(r"JOB_TRANSFORM_(?!NAMES$).*", name):
                operator, value = "=", _UNRECORDED
            yield f"{name} {operator} {value}".rstrip()
        else:
            yield line
