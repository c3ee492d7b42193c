"""munged's options. Only those that the `munge` block has a field for can be carried over."""

from collections import defaultdict
from collections.abc import Sequence

from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.originals import Originals
from hacfg.importer.topology import Topology
from hacfg.model.hostset import name_of
from hacfg.model.munge import (
    BACKLOG_SINCE,
    FIELD_OF_FLAG,
    PACKAGED_SOCKET,
    UNIT_READS_OPTIONS_SINCE,
)
from hacfg.model.systems import SYSTEMS
from hacfg.munge.config import Config
from hacfg.munge.services import MUNGE


class MungeImport:
    """Writes only the options that differ from what hacfg would generate."""

    def __init__(self, files: Originals, draft: Draft) -> None:
        self._draft, self._block = draft, Block("munge", is_omitted=True)
        self._written: set[tuple[str, str]] = set()
        self._has_files = bool(files.deployment.munge)
        if not self._has_files:
            self._take_slurms_socket(files)
        elif not files.manifest:
            self._assume_options_are_read(files.deployment.munge)

    def _take_slurms_socket(self, files: Originals) -> None:
        values = (config.get("AuthInfo") for config in files.deployment.slurm)
        socket = next((value.flags.get("socket") for value in values if value), None)
        if socket and socket.startswith("/") and socket.removeprefix("/var") != PACKAGED_SOCKET:
            marks = self._draft.assume(f"munged listens on {socket}, where Slurm looks for it")
            self._block.items.append(Setting("socket", literals.string(socket), comments=marks))
            self._block.is_omitted = False

    def _assume_options_are_read(self, configs: Sequence[Config]) -> None:
        """An old munge reads no options, so the assumed OS must not rule them out."""
        draft, flags = self._draft, {flag.name for config in configs for flag in config.flags}
        if any(config.file == "/etc/default/munge" for config in configs):
            draft.likely_os = "debian12"
        needed = BACKLOG_SINCE if "--listen-backlog" in flags else UNIT_READS_OPTIONS_SINCE
        if flags and not SYSTEMS[draft.likely_os].munge.at_least(needed):
            draft.fields["munge_version"] = literals.string(needed)
            what = f"the hosts have munge {needed}, the first that takes the imported options"
            draft.marks["munge_version"] = draft.assume(what)

    def blocks(self, topology: Topology) -> list[Item]:
        self._topology = topology
        return [self._block]

    def reconcile(self, attempt: Attempt) -> bool:
        deployment = attempt.compiled.deployment
        if not (self._has_files and deployment and attempt.plan):
            return False
        everyone = set(deployment.hosts_running(MUNGE.name))
        settings: dict[str, list[Item]] = defaultdict(list)
        for change in (each for each in attempt.plan.changes if each.file == MUNGE.name):
            hosts = set(map(name_of, change.hosts))
            target = "" if hosts >= everyone else self._topology.set_of(hosts)
            field = FIELD_OF_FLAG.get(change.name)
            if not field:
                self._draft.note(f"munged's {change.name} is left out: hacfg has no field for it")
            elif change.old and (target, field) not in self._written:
                self._written.add((target, field))
                value = change.old if change.old.isdigit() else literals.string(change.old)
                settings[target].append(Setting(field, value))
        for target, items in settings.items():
            self._block.items += [Block(f"on {target}", items)] if target else items
        self._block.is_omitted = not self._block.items
        return bool(settings)
