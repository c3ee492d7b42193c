"""The files that differ on a pair's hosts, and which comparer has to account for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Source
from hacfg.native.readback import read_as
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare import htcondor
from hacfg.plan.compare.htcondor.configs import readings
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import GroupState
from hacfg.slurm.services import FILES

MUNGE_FILE = "munge"
_OF_HOSTS = (Kind.HOST, Kind.ADDRESS, Kind.SERVICE)


class DifferingFile(NamedTuple):
    path: str
    old: bytes | None
    new: bytes | None
    config: str  # the `Change.file` of the comparer that reads it, or "" if none does
    is_lone: bool = False  # these hosts have that config on one side only


def sources_of(group: HostGroup) -> dict[str, Sequence[Source]]:
    """Those of each config that is compared by meaning."""
    found: dict[str, Sequence[Source]] = {n: f.sources for n, f in group.slurm_files.items()}
    if group.htcondor:
        found[htcondor.FILE] = [it for each in readings(group.htcondor) for it in each.sources]
    if (munge := group.munge) and munge.file and (source := munge.image.files.read(munge.file)):
        found[MUNGE_FILE] = [source]
    return found


def configs_by_path(side: GroupState) -> dict[str, str]:
    """For the installed files that are part of a config."""
    configs = {source: name for name, some in sources_of(side.group).items() for source in some}
    read = side.group.image.files.read
    sources = {file.path: read(read_as(file.path, file.stored_as)) for file in side.folder.files}
    found = {path: configs[source] for path, source in sources.items() if source in configs}
    return {path: name for path, name in found.items() if name != htcondor.FILE or side.htcondor}


def differing_files(pair: Pair) -> Iterator[DifferingFile]:
    old = pair.old.copied if pair.old.files is None else pair.old.files
    new = pair.new.files or {}
    listed = old if pair.old.is_copy else {**old, **new}
    if not (paths := [path for path in listed if old.get(path) != new.get(path)]):
        return
    now = configs_by_path(pair.new)
    was = now if pair.old.is_copy else configs_by_path(pair.old)
    for path in paths:
        configs = {side.get(path, "") for side, files in ((was, old), (now, new)) if path in files}
        config = configs.pop() if len(configs) == 1 else ""
        is_lone = bool(config) and not (config in was.values() and config in now.values())
        yield DifferingFile(path, old.get(path), new.get(path), config, is_lone)


def has_effect(file: DifferingFile, pair: Pair, changes: Sequence[Change]) -> bool:
    """Whether any of the changes may come from this file. A node's line changes other hosts."""
    if file.config in FILES and any(it.file in FILES or it.kind in _OF_HOSTS for it in changes):
        return True
    own = (
        each
        for each in changes
        if each.name == file.path or (file.config and each.file == file.config)
        if each.kind is not Kind.DEFAULT
    )
    return file.is_lone or any(not each.hosts.isdisjoint(pair.hosts) for each in own)
