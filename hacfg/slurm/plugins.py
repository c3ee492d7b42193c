"""What slurm.conf must load for Slurm to read the site's `job_container` and `acct_gather`."""

from collections.abc import Iterator

from hacfg.model.slurm import OptionFile
from hacfg.native.configuration import Setting
from hacfg.slurm import tables
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay
from hacfg.slurm.services import GATHERERS

_NAMESPACE_SINCE = "25.11"
_NAMESPACE_PLUGINS = {"JobContainerType": "job_container/tmpfs", "NamespaceType": "namespace/tmpfs"}


def plugin_settings(cluster: Cluster) -> Iterator[Setting]:
    if block := cluster.block.job_container:
        yield from _namespaces(cluster, block)
    if block := cluster.block.acct_gather:
        yield from _gatherers(cluster, block)


def gathered_resources(cluster: Cluster) -> Iterator[str]:
    """For AccountingStorageTRES, without which the database drops what these plugins count."""
    option = "AcctGatherInterconnectType"
    changes = (each for each in cluster.options.of(cluster.block) if each.name == option)
    derived = [each for each in plugin_settings(cluster) if each.name == option]
    for setting in overlay(derived, changes) if derived else ():
        names = (each.rpartition("/")[2] for each in setting.value.split(","))
        yield from (f"ic/{name}" for name in names if name in GATHERERS[option][1])


def _namespaces(cluster: Cluster, block: OptionFile) -> Iterator[Setting]:
    """Under the name that the site uses itself, or else the newest that all releases know."""
    is_renamed = all(each.at_least(_NAMESPACE_SINCE) for each in cluster.options.versions)
    own = (it.name for it in cluster.options.of(cluster.block) if it.name in _NAMESPACE_PLUGINS)
    option = next(own, "NamespaceType" if is_renamed else "JobContainerType")
    yield Setting(option, _NAMESPACE_PLUGINS[option], block.at.head)
    if not (cluster.given(option) or "").endswith("none"):
        yield Setting("PrologFlags", "Contain", block.at.head)


def _gatherers(cluster: Cluster, block: OptionFile) -> Iterator[Setting]:
    """slurmd refuses a key that no loaded plugin reads."""
    table = tables.OF_BLOCK["acct_gather"].table
    specs = (table.get(each.name) for each in cluster.options.of(block) if each.items is not None)
    choices = [spec.plugins.split() for spec in specs if spec and spec.plugins]
    certain = {first for first, *others in choices if not others}
    needed = certain | {each[0] for each in choices if certain.isdisjoint(each)}
    for option, (kind, plugins) in GATHERERS.items():
        if loaded := [f"{kind}/{each}" for each in plugins if each in needed]:
            takes_one = tables.GLOBAL.table[option].type == "enum"
            yield Setting(option, loaded[0] if takes_one else ",".join(loaded), block.at.head)
