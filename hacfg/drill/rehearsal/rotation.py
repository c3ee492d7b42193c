"""Shows that a rotation has put a key out of use: what it signed before is refused afterwards."""

from collections.abc import Callable, Sequence
from functools import partial

from hacfg import keys
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed, Skipped
from hacfg.drill.htcondor.commands import setting
from hacfg.drill.htcondor.pool import BootedPool
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.drill.runner import DrillRunner
from hacfg.drill.slurm import rest
from hacfg.drill.step_log import StepLog
from hacfg.munge.services import MUNGE
from hacfg.native.secrets import POOL_KEY
from hacfg.slurm.rest import SLURMRESTD

Refuses = Callable[[DrillHost], bool]

_ASKED = {"munge": MUNGE.name, "jwt": SLURMRESTD, "pool": "condor"}
_TOKENS = "/root/old-tokens"
_INVALID_CREDENTIAL = 14  # munge's error for one that another key has signed


class OldKeys:
    """Slurm's own key has no such check: its daemons must be new processes, on the new file."""

    def __init__(self, cluster: Cluster, old: DrillRunner, rotating: Sequence[str]) -> None:
        self._hosts: dict[str, tuple[list[DrillHost], Refuses]] = {}
        with_munge = [host for host in cluster.hosts if MUNGE.name in host.services]
        if "munge" in rotating and with_munge:
            credential = with_munge[0].run("munge", "--no-input", *_socket(with_munge[0]))
            self._hosts["munge"] = with_munge, partial(_munge_refuses, credential.encode())
        serving = [host for host in cluster.hosts if SLURMRESTD in host.services]
        if "jwt" in rotating and old.slurm and serving:
            token = rest.token_from(old.slurm.controllers[0])
            version = rest.check(serving[0], token, has_slurmdbd=False)
            self._hosts["jwt"] = serving, partial(_slurmrestd_refuses, version, token)
        if "pool" in rotating and old.htcondor and (key := cluster.provisioner.secret(POOL_KEY)):
            pool = old.htcondor.pool
            for host in pool.managers:
                identity = f"{USER}@{setting(host, 'UID_DOMAIN')}"
                host.write(
                    f"{_TOKENS}/old", keys.token(key, identity, cluster.built.trust), mode=0o600
                )
            admitting = [host for host in pool.managers if not _collector_refuses(pool, host)]
            self._hosts["pool"] = admitting, partial(_collector_refuses, pool)

    def check(self, step_log: StepLog) -> None:
        for name, (hosts, refuses) in self._hosts.items():
            with step_log.step("old-key", f"the old {name} key no longer counts", service=name):
                if not (staying := [host for host in hosts if _ASKED[name] in host.services]):
                    raise Skipped("no host that stays has admitted it")
                for host in staying:
                    until(partial(_check, refuses, host), ANSWER_TIMEOUT / 6, host)


def _check(refuses: Refuses, host: DrillHost) -> None:
    if not refuses(host):
        raise Failed(f"{host.name} still admits what it has signed")


def _socket(host: DrillHost) -> list[str]:
    """The flag by which munged was given one, which its commands take too."""
    lines = (line for line in host.processes().values() if line[0].endswith("munged"))
    return [word for line in lines for word in line if word.startswith("--socket=")]


def _munge_refuses(credential: bytes, host: DrillHost) -> bool:
    return host.attempt("unmunge", *_socket(host), feed=credential).status == _INVALID_CREDENTIAL


def _slurmrestd_refuses(version: str, token: str, host: DrillHost) -> bool:
    return not rest.serves(host, f"/slurm/{version}/partitions", token)


def _collector_refuses(pool: BootedPool, manager: DrillHost) -> bool:
    only_the_token = (
        f"_CONDOR_SEC_TOKEN_DIRECTORY={_TOKENS}",
        f"_CONDOR_SEC_TOKEN_SYSTEM_DIRECTORY={_TOKENS}",
        "_CONDOR_SEC_TOKEN_POOL_SIGNING_KEY_FILE=/nonexistent",
        "_CONDOR_SEC_PASSWORD_DIRECTORY=/nonexistent",
        "_CONDOR_SEC_CLIENT_AUTHENTICATION=REQUIRED",
        "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS",
    )
    query = ("condor_status", *pool.collector(manager), "-master")
    return not manager.attempt("env", *only_the_token, *query)
