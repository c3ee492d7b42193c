"""Slurm's releases, its tables of options, and which options hacfg derives from the topology."""

from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

from hacfg.model.version import Version
from hacfg.native.catalog import Catalog, Table
from hacfg.native.releases import Releases
from hacfg.slurm.services import OPTION_FILES, TABLES, ConfigFile

_FOLDER = Path(__file__).parent
_OF_SACCTMGR = Catalog("Slurm", _FOLDER / "accounts/options.toml")
_OF_PLUGINS = Catalog("Slurm", _FOLDER / "plugin_files/options.toml", _OF_SACCTMGR)
CATALOG = Catalog("Slurm", _FOLDER / "options.toml", _OF_PLUGINS)
_SERIES = ("22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05")
_ONLY_READ = ("14.03", "14.11", "15.08", "16.05", "17.02", "17.11", "18.08", "19.05", "20.02")
# All that the catalog covers, oldest first. A build takes only those of RELEASES.
HISTORY = tuple(map(Version, (*_ONLY_READ, "20.11", "21.08", *_SERIES)))


def oldest_peer(server: Version) -> Version | None:
    """Two releases back, and three from 24.11. None beyond the releases that hacfg knows."""
    known = [each.series for each in HISTORY]
    index = known.index(server.series) if server.series in known else 0
    index -= 3 if server.at_least("24.11") else 2
    return HISTORY[index] if index >= 0 else None


def _exists(version: Version) -> bool:
    return any(version.series == Version(series).series for series in _SERIES)


RELEASES = Releases(CATALOG, _SERIES[0], _SERIES[-1], _exists, f"one of {', '.join(_SERIES)}")


@frozen(eq=False)
class OptionTable:
    table_name: str
    native: str  # for messages: "an option of ..."
    block: str  # where a site gives its options
    derived: Mapping[str, str] = field(factory=dict)

    @property
    def table(self) -> Table:
        return CATALOG.table(self.table_name)


def _from(source: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(names, source)


GLOBAL = OptionTable(
    "slurm",
    "slurm.conf",
    "`slurm` itself",
    _from("`controllers`", "SlurmctldHost", "ControlMachine", "ControlAddr")
    | _from("`controllers`", "BackupController", "BackupAddr")
    | _from("`state`", "StateSaveLocation")
    | _from("`run_as`", "SlurmUser")
    | _from("`accounting`", "AccountingStorageHost", "AccountingStorageBackupHost")
    | _from("`nodes`", "NodeName")
    | _from("`partition`", "PartitionName"),
)
NODE = OptionTable(
    "node",
    "a node",
    "an `on` block",
    _from("`hardware`", "CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore", "RealMemory", "Gres")
    | _from("`address`", "NodeAddr")
    | _from("`features`", "Features"),
)
PARTITION = OptionTable(
    "partition", "a partition", "a `partition` block", _from("`nodes`", "Nodes")
)
ACCOUNTING = OptionTable(
    "slurmdbd",
    "slurmdbd.conf",
    "`accounting`",
    _from("`hosts`", "DbdHost", "DbdBackupHost") | _from("`run_as`", "SlurmUser"),
)


def _of_block(file: ConfigFile) -> OptionTable:
    table = TABLES[file.name]
    keys = file.line and CATALOG.table(table)[file.line].values
    return OptionTable(keys or table, file.name, f"`{file.block}`")


OF_BLOCK = {block: _of_block(file) for block, file in OPTION_FILES.items()}
GRES = OptionTable(
    "gres",
    "gres.conf",
    "a `gres` or `gpu` block",
    _from("the block's name", "Name") | _from("`count`", "Count"),
)
GPU = OptionTable("gres", "gres.conf", GRES.block, {**GRES.derived, "Type": "the block's name"})
DEVICE = OptionTable(
    "gres",
    "gres.conf",
    GRES.block,
    _from("the `gpu` block", "Name", "Type")
    | _from("the name of each `device`", "Count", "File", "MultipleFiles"),
)
TOPOLOGY = OptionTable("topology", "topology.conf", GLOBAL.block)
QOS = OptionTable("qos", "a QOS", "a `qos` block")
ACCOUNT = OptionTable("account", "an account", "an `account` block", _from("`parent`", "Parent"))

OPTION_TABLES = (GLOBAL, PARTITION, NODE, ACCOUNTING, *OF_BLOCK.values(), GRES, QOS, ACCOUNT)
