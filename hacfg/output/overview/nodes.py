"""What Slurm's nodes must have for the site's plugins and devices, and how they are grouped."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.diagnostics import in_words, plural
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.output.overview.markdown import code, section
from hacfg.slurm.config import Config
from hacfg.slurm.references import gatherers, is_read
from hacfg.slurm.services import JOB_CONTAINER_CONF


def nodes_section(site: Site, deployment: Deployment) -> Iterator[str]:
    if (slurm := site.slurm) and (config := deployment.slurm_of("slurmctld")):
        remarks = (
            *_plugins(slurm, config),
            *_devices(site, slurm),
            *_groups(site, config),
            *_blocks(slurm, config),
        )
        yield from section("Slurm's nodes", "\n".join(f"- {it}" for it in remarks))


def _plugins(slurm: Slurm, config: Config) -> Iterator[str]:
    is_on = slurm.job_container and is_read(config, JOB_CONTAINER_CONF)
    file = config.file(JOB_CONTAINER_CONF) if is_on else None
    for line in file.records("BasePath") if file else ():
        is_made = (given := line.get("AutoBasePath")) and given.boolean
        who = "slurmd makes" if is_made else "you must make"
        yield f"Jobs get private folders under {code(line.name.text)}, which {who} on each node."
    if slurm.acct_gather and (plugins := in_words(map(code, gatherers(config)))):
        yield f"Nodes and controllers need {plugins}, which a distribution may package apart."
    if slurm.oci:
        yield "Jobs in containers need the runtime that oci.conf names."
    if slurm.mpi:
        yield "mpi.conf counts only where Slurm's PMIx plugin and its library are installed."


def _devices(site: Site, slurm: Slurm) -> Iterator[str]:
    in_use = {facts.hardware for facts in site.facts_of(slurm.nodes)}
    for hardware in sorted(filter(None, in_use), key=lambda each: each.name):
        if any(gpu.device_blocks for gpu in hardware.gpus):
            yield (
                f"gres.conf describes the GPUs of {code(hardware.name)} device by device, so all "
                "such nodes must number them alike."
            )


def _groups(site: Site, config: Config) -> Iterator[str]:
    for each in config.node_sets:
        hosts = site.named_sets.get(each.name)
        if hosts is not None and hosts.by_feature and (feature := each.get("Feature")):
            yield f"Every node with the feature {code(feature.text)} is in {code(each.name)}."


def _blocks(slurm: Slurm, config: Config) -> Iterator[str]:
    if slurm.blocks and config.plugin("TopologyPlugin") == "topology/block":
        yield f"Jobs are placed by topology.conf's {plural(len(slurm.blocks), 'block')}."
