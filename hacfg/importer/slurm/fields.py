"""The options of slurm.conf that become fields and facts, or that a release would change."""

import re
from collections.abc import Iterator, Mapping

from hacfg.importer import literals
from hacfg.importer.document import Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.originals import add_releases
from hacfg.importer.slurm.modernise import Entry, Option, Remark
from hacfg.importer.slurm.names import is_name, is_path
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.model.version import Version
from hacfg.slurm.config import CONTROLLER_KEYS, Config
from hacfg.slurm.defaults import default
from hacfg.slurm.tables import CATALOG

_ONLY_ON_DEBIAN = re.compile(r"slurm-llnl|slurm-wlm|-linux-gnu|^/var/lib/slurm/slurm")


def global_entries(sources: Sources, writer: StatementWriter) -> list[Entry]:
    config, file = sources.config, sources.slurm
    controllers = tuple(
        f"{each.name}({each.address})" if each.address else each.name for each in config.controllers
    )
    plain = (value for value in file.settings if value.name not in CONTROLLER_KEYS)
    first = next(value for value in file.settings if value.name in CONTROLLER_KEYS)
    entries = [Option("SlurmctldHost", controllers, first), *writer.entries("slurm", plain)]
    return [*entries, *_old_defaults(config, sources.target)]


def _old_defaults(config: Config, target: Version) -> Iterator[Entry]:
    """For an upgrade, the options whose default it would change."""
    newest = config.plausible[-1]
    for name in CATALOG.table("slurm") if target.series > newest.series else ():
        new = default("slurm", name, target)
        has_changed = new != default("slurm", name, newest)
        if has_changed and not config.get(name) and (old := config.option(name)):
            yield Remark(
                f"`{name}={old}` is added: the default where the files ran, but not in {target}"
            )
            yield Option(name, (old,))


def _in_effect(name: str, sources: Sources, options: Mapping[str, str]) -> str:
    return options.get(name, default("slurm", name, sources.target))


def state_folder(sources: Sources, options: Mapping[str, str]) -> str | None:
    path = _in_effect("StateSaveLocation", sources, options)
    return path if is_path(path) else None


def add_facts(
    sources: Sources, options: Mapping[str, str], controllers: list[str], draft: Draft
) -> None:
    if is_name(name := options.get("ClusterName", "")):
        draft.name = draft.name or name.lower()
    if any(map(_ONLY_ON_DEBIAN.search, options.values())):
        draft.likely_os = "debian12"
    if controllers[1:] and (state := state_folder(sources, options)):
        draft.share(state, controllers)
    if (manifest := sources.originals.manifest) and not sources.originals.slurm_version:
        add_releases(manifest, "slurm", sources.target, draft)


def choices(sources: Sources, options: Mapping[str, str], draft: Draft) -> Iterator[Item]:
    """The fields that are left out where they have their usual values."""
    if options.get("AuthType", "").removeprefix("auth/") == "slurm":
        yield Setting("auth", "slurm")
    if (account := _in_effect("SlurmUser", sources, options)) != "slurm" and is_name(account):
        yield Setting("run_as", literals.word(account))
    if "enable_configless" not in options.get("SlurmctldParameters", "").lower():
        return
    if not sources.originals.manifest:
        what = "nodes have a slurm.conf of their own, though they could fetch it"
        yield Setting("configless", "false", comments=draft.assume(what))
    elif any(group.served_by for group in sources.originals.deployment.groups):
        yield Setting("configless", "true")
