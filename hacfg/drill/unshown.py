"""What a site relies on and a drill leaves out, beyond the cgroups that no drill has."""

from collections.abc import Iterator

from hacfg.diagnostics import in_words
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.htcondor.overlay import assumed_true, executing, uses_lvm
from hacfg.drill.selection import HostSelection, HostSpec
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.slurm.plugin_files.namespaces import namespace_files


def notes(built: BuiltSite, selection: HostSelection) -> Iterator[str]:
    found = ((host.name, what) for host in selection.hosts for what in _unshown(built, host))
    for what, pairs in grouped_by(found, lambda pair: pair[1]).items():
        yield f"not shown on {describe([name for name, _ in pairs])}: {what}"


def _unshown(built: BuiltSite, host: HostSpec) -> Iterator[str]:
    if host.folder and host.folder.image:
        yield "the site's own image. Its folder is installed on the drill's root"
    cluster = built.deployment.slurm_of("slurmctld")
    if cluster and host.group and host.group.runs("slurmd") and any(namespace_files(cluster)):
        yield "the job container, which needs cgroups and is off"
    pool = executing(host)
    if host.facts.hardware and host.facts.hardware.gpus:
        yield "real GPUs"
    if pool and uses_lvm(pool):
        yield "disk limits, which need LVM and are off"
    if pool and (names := assumed_true(host, pool)):
        yield f"a health check that the site does not ship. The drill sets {in_words(names)}"
