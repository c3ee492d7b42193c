"""The parameter table of an installed HTCondor, for a release whose source is not at hand."""

import os
import re
import subprocess
from collections.abc import Iterator

from attrs import frozen

from hacfg.model.version import Version
from tools.catalogs.param_info import Parameter, ParameterTable, block
from tools.catalogs.upstream import RefreshError

_ENVIRONMENT = {"CONDOR_CONFIG": os.devnull}  # no config file may add a name
_TIMEOUT = 20  # it retries for minutes where the host's own name does not resolve
_ENTRY = re.compile(r"([\w.]+) (?:= ?(.*)|@=(\w+))")


@frozen
class Installed:
    command: list[str]  # condor_config_val, perhaps behind chroot or the like

    def version(self) -> Version:
        return Version(self._ask("CONDOR_VERSION").strip())

    def corrected(self, source: ParameterTable) -> ParameterTable:
        """The program shows no types, and no defaults of Windows or of another daemon.

        Those stay as an earlier release's source has them.
        """
        options = dict(source.options)
        for name, default in self._defaults():
            known = options.get(name.upper(), Parameter(name, {}))
            is_own = f"TOOL.{name.upper()}" in options  # the program is a tool, and shows that one
            if not is_own and default.split() != known.default.split():
                known = Parameter(known.name, known.properties | {"default": default})
            options[name.upper()] = known
        # It hides the categories that are not meant for users.
        metaknobs = dict(source.metaknobs)
        for category in sorted({name.partition(":")[0] for name in source.metaknobs}):
            if listed := dict(self._metaknobs(category)):
                others = (name for name in metaknobs if not name.startswith(f"{category}:"))
                metaknobs = {name: metaknobs[name] for name in others} | listed
        return ParameterTable(options, metaknobs)

    def _defaults(self) -> Iterator[tuple[str, str]]:
        lines = iter(self._ask("-dump", "-default").splitlines())
        for line in lines:
            if found := _ENTRY.fullmatch(line):
                name, value, end = found.groups()
                yield name, block(lines, f"@{end}") if end else value

    def _metaknobs(self, category: str) -> Iterator[tuple[str, Parameter]]:
        heading, *names = self._ask("use", category, may_fail=True).splitlines() or [""]
        for each in names if heading.endswith("accepts") else ():
            name = f"{category}:{each.strip()}"
            _, *lines = self._ask("use", name).splitlines()
            text = "".join(line.removeprefix("\t") + "\n" for line in lines)
            yield name.upper(), Parameter(name, {"default": text})

    def _ask(self, *arguments: str, may_fail: bool = False) -> str:
        command = [*self.command, *arguments]
        try:
            done = subprocess.run(
                command,
                env=os.environ | _ENVIRONMENT,
                capture_output=True,
                encoding="utf-8",
                timeout=_TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as failure:
            raise RefreshError(f"cannot ask HTCondor: {failure}") from None
        if done.returncode and not may_fail:
            raise RefreshError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
        return done.stdout
