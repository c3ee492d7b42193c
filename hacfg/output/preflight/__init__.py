"""preflight.sh: what a folder takes for granted, as checks to run on one of its hosts.

The checks are in `sh/`. The Python only chooses which to call, and with what.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from hacfg.htcondor import config as htcondor_config
from hacfg.htcondor.defaults import LOCAL_FILE
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.munge import config as munge_config
from hacfg.native.configuration import Folder, NativeFile
from hacfg.native.image import SLURM_DIR
from hacfg.output.preflight.plan import plan_for, storage_checks
from hacfg.output.preflight.script import write_script
from hacfg.output.preflight.subject import Subject
from hacfg.slurm import config as slurm_config

NAME = "preflight.sh"
_Config = TypeVar("_Config", htcondor_config.Config, slurm_config.Config, munge_config.Config)


class Configs(Protocol):
    """The output as the daemons would read it."""

    @property
    def htcondor(self) -> Sequence[htcondor_config.Config]: ...
    @property
    def slurm(self) -> Sequence[slurm_config.Config]: ...
    @property
    def munge(self) -> Sequence[munge_config.Config]: ...


def hosts_to_check(site: Site, folder: Folder) -> HostSet:
    """All but those that run Windows. A folder with none gets no script."""
    hosts = folder.host_set
    if not any(facts.system.is_windows for facts in site.facts_of(hosts)):
        return hosts
    return HostSet.of_distinct([h for h in hosts.members if not site.facts[h].system.is_windows])


def scripts(
    site: Site, folders: Sequence[Folder], files: Mapping[str, bytes], configs: Configs
) -> Iterator[tuple[str, bytes]]:
    """Each script's path in the tree, and its content."""
    pools, clusters = _by_folder(configs.htcondor), _by_folder(configs.slurm)
    munges, storage = _by_folder(configs.munge), storage_checks(site)
    served = next((c for c in clusters.values() if "slurmctld" in (c.image.services or ())), None)
    for folder in folders:
        if hosts := hosts_to_check(site, folder):
            name, bundle = folder.name, folder.bundle
            # A companion file alone does not make a host one of a scheduler's.
            native = {f"/{file.stored_as}" for file in bundle.files if isinstance(file, NativeFile)}
            fetched = served if "slurmd" in bundle.services else None
            subject = Subject(
                site=site,
                folder=folder,
                contents={file.path: files[f"{name}/{file.stored_as}"] for file in bundle.files},
                htcondor=pools.get(name) if LOCAL_FILE in native else None,
                slurm=clusters.get(name) if f"{SLURM_DIR}/slurm.conf" in native else fetched,
                munge=munges.get(name),
            )
            text = write_script(name, plan_for(subject, hosts, storage), site.addresses)
            yield f"{name}/{NAME}", text.encode()


def _by_folder(configs: Sequence[_Config]) -> dict[str, _Config]:
    """A folder is read once for each release among its hosts. The newest stands for them all."""
    ordered = sorted(configs, key=lambda config: config.version.numbers if config.version else ())
    return {config.image.name: config for config in ordered}
