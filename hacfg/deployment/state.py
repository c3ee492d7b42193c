"""The paths at which services keep their state."""

from enum import Enum

from attrs import frozen

from hacfg.diagnostics import NOWHERE, Span
from hacfg.htcondor import config as htcondor
from hacfg.slurm import config as slurm
from hacfg.slurm.services import SlurmService


class Holds(Enum):
    STATE = "state"  # of a daemon of Slurm's
    LOCK = "lock"  # that the hosts of a queue take in turn
    SPOOL = "spool"  # a schedd's job queue
    AUTH_DIR = "auth_dir"  # in which a schedd's users prove who they are


@frozen
class StatePath:
    holds: Holds
    path: str
    option: str
    span: Span  # NOWHERE for a default
    certain: bool


def slurm_state(config: slurm.Config, service: SlurmService) -> list[StatePath]:
    if not (option := service.state):
        return []
    given, path = config.get(option, service.file), config.assumed(option, service.file)
    certain = config.option(option, service.file) is not None
    return [StatePath(Holds.STATE, path, option, given.span if given else NOWHERE, certain)]


def htcondor_state(config: htcondor.Config) -> list[StatePath]:
    if "SCHEDD" not in config.daemons:
        return []
    values = {
        Holds.LOCK: config.get("HA_SCHEDD_LOCK_URL") or config.get("HA_LOCK_URL"),
        Holds.SPOOL: config.get("SPOOL", "SCHEDD"),
        Holds.AUTH_DIR: config.get("FS_REMOTE_DIR", "SCHEDD"),
    }
    paths = []
    for holds, value in values.items():
        if value:
            path, span = value.text.removeprefix("file:"), value.span if value.given else NOWHERE
            paths.append(StatePath(holds, path, value.name, span, value.certain))
    return paths
