"""What each release does where its files say nothing."""

from hacfg.model.version import Version
from hacfg.slurm.tables import CATALOG

_CORES_AND_MEMORY_SINCE = "21.08"
_FOLLOWS_MESSAGE_TIMEOUT_SINCE = "24.05"


def default(table: str, name: str, version: Version) -> str:
    """For a table of the catalog. Empty if the option has no default, or none is recorded."""
    spec = CATALOG.table(table).get(name)
    return spec.default_in(version) if spec else ""


def select_parameters(select_type: str, version: Version) -> str:
    shares_nodes = select_type in ("select/cons_tres", "select/cons_res")
    return "CR_Core_Memory" if shares_nodes and version.at_least(_CORES_AND_MEMORY_SINCE) else ""


def unkillable_step_timeout(message_timeout: int, version: Version) -> str:
    least = int(default("slurm", "UnkillableStepTimeout", version))
    follows = version.at_least(_FOLLOWS_MESSAGE_TIMEOUT_SINCE)
    return str(max(least, 5 * message_timeout) if follows else least)
