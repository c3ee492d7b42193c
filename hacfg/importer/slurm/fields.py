"""The options of slurm.conf that become fields and facts, or that a release would change."""

import re
from collections.abc import Iterator, Mapping

from hacfg.importer import literals
from hacfg.importer.document import Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.slurm.modern import Entry, Option, Remark
from hacfg.importer.slurm.names import is_name, is_path
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.slurm.config import CONTROLLER_KEYS
from hacfg.slurm.defaults import default

_NEW_DEFAULTS = ("SelectType", "PriorityType", "ProctrackType", "TreeWidth")
_ONLY_ON_DEBIAN = re.compile(r"slurm-llnl|slurm-wlm|-linux-gnu|^/var/lib/slurm/slurm")


def global_entries(sources: Sources, scribe: StatementWriter) -> list[Entry]:
    config, file = sources.config, sources.slurm
    controllers = tuple(
        f"{each.name}({each.address})" if each.address else each.name for each in config.controllers
    )
    plain = (value for value in file.settings if value.name not in CONTROLLER_KEYS)
    first = next(value for value in file.settings if value.name in CONTROLLER_KEYS)
    entries = [Option("SlurmctldHost", controllers, first), *scribe.entries("slurm", plain)]
    is_an_upgrade = sources.target.series > config.plausible[-1].series
    for name in _NEW_DEFAULTS if is_an_upgrade else ():
        old = None if config.get(name) else config.option(name)
        if old and old != default("slurm", name, sources.target):
            why = f"the default where the files ran, but not in {sources.target}"
            entries += [
                Remark(f"`{name}={old}` is added: {why}"),
                Option(name, (old,)),
            ]
    return entries


def state_folder(options: Mapping[str, str]) -> str | None:
    path = options.get("StateSaveLocation", "/var/spool")
    return path if is_path(path) else None


def add_facts(
    sources: Sources, options: Mapping[str, str], controllers: list[str], draft: Draft
) -> None:
    if is_name(name := options.get("ClusterName", "")):
        draft.name = draft.name or name.lower()
    if any(map(_ONLY_ON_DEBIAN.search, options.values())):
        draft.likely_os = "debian12"
    if controllers[1:] and (state := state_folder(options)):
        draft.share(state, controllers)
    manifest = None if sources.originals.slurm_version else sources.originals.manifest
    for folder in manifest.folders.values() if manifest else ():
        for host in folder.hosts if folder.slurm_versions else ():
            version = folder.mixed.get("slurm_versions", {}).get(host, folder.slurm_versions[0])
            if str(version) != str(sources.target):
                draft.hosts[host].facts["slurm_version"] = literals.string(str(version))


def choices(sources: Sources, options: Mapping[str, str], draft: Draft) -> Iterator[Item]:
    """The fields that are left out where they have their usual values."""
    if options.get("AuthType", "").removeprefix("auth/") == "slurm":
        yield Setting("auth", "slurm")
    if (account := options.get("SlurmUser", "root")) != "slurm" and is_name(account):
        yield Setting("run_as", literals.word(account))
    if "enable_configless" not in options.get("SlurmctldParameters", "").lower():
        return
    manifest = sources.originals.manifest
    if not manifest:
        what = "nodes have a slurm.conf of their own, though they could fetch it"
        yield Setting("configless", "false", comments=draft.assume(what))
    elif any(
        "slurmd" in folder.services
        and not any(f.path.endswith("/slurm.conf") for f in folder.files)
        for folder in manifest.folders.values()
    ):
        yield Setting("configless", "true")
