"""The operating system's own files: service options, unit drop-ins, sysctl and tmpfiles."""

import re
import shlex
from collections.abc import Iterable

from hacfg.diagnostics import Source
from hacfg.native.configuration import Entry, Line, NativeFile, Record, Section, Setting


def _lines(source: Source) -> list[str]:
    return [line for line in source.text.split("\n") if line and not line.startswith("#")]


class _Assignments:
    """`name=value` lines, for values that hacfg has made from checked names and numbers."""

    def encode(self, entry: Setting | Record) -> str:
        ((name, value),) = self.meaning(entry)
        return f"{name}={value}"

    def meaning(self, entry: Setting | Record) -> Line:
        settings = entry.settings if isinstance(entry, Record) else (entry,)
        return tuple((setting.name, setting.value) for setting in settings)

    def decode(self, source: Source) -> list[Line]:
        return [(line.partition("=")[::2],) for line in _lines(source)]


class _Environment(_Assignments):
    """A variable that holds a daemon's flags: a record of its name, and then each `--flag=value`.

    systemd reads these files, and init scripts source them, so nothing in one may be special.
    """

    def encode(self, entry: Setting | Record) -> str:
        for _, value in self.meaning(entry):
            if special := re.search(r"[^\w@%+=:,./\[\]-]", value, re.ASCII):
                raise ValueError(f"a shell sources this file, and would act on {special[0]!r}")
        (variable, _), *flags = self.meaning(entry)
        return f'{variable}="{" ".join(map("=".join, flags))}"'

    def decode(self, source: Source) -> list[Line]:
        assignments = (shlex.split(line)[0].partition("=") for line in _lines(source))
        return [
            ((variable, ""), *(flag.partition("=")[::2] for flag in flags.split()))
            for variable, _, flags in assignments
        ]


ASSIGNMENTS, ENVIRONMENT = _Assignments(), _Environment()


def system_file(path: str, title: str, entries: Iterable[Entry | None]) -> NativeFile:
    return NativeFile(path=path, format=ASSIGNMENTS, sections=[Section(title, entries)])


def drop_in(service: str, title: str, entries: Iterable[Entry | None]) -> NativeFile:
    return system_file(f"/etc/systemd/system/{service}.service.d/hacfg.conf", title, entries)


def arguments(variable: str, flags: Iterable[Setting | None]) -> Record:
    return Record((Setting(variable, ""), *filter(None, flags)))
