"""Starts the real condor_master, and so its daemons, on a config."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.support.slurm import FORKY, TRIXIE, Host

RELEASES = {"23.9": TRIXIE, "25.14": FORKY}
HOST_NAME = "cm"
# The host stands in for its peer too, as a daemon spends 20 s on an address with no route.
_ADDRESSES = {HOST_NAME: "10.77.0.1", "cm2": "10.77.0.2"}
# The machine has a stated size. The rest spares each start a second of probing and benchmarks.
BENCH = """\
NUM_CPUS = 16
MEMORY = 64000
RUNBENCHMARKS = False
FILETRANSFER_PLUGINS =
SINGULARITY =
DOCKER =
JAVA =
ENABLE_KERNEL_TUNING = False
"""
_TRIAL = Path(__file__).with_name("trial.py").read_text(encoding="utf-8")
_PREPARE = """
cat >/etc/condor/config.d/pool.conf
printf %s "$0" >/etc/condor/config.d/bench.conf
install -d -o condor /var/log/condor /var/spool/condor /var/lock/condor /var/run/condor \\
    /var/lib/condor/execute /srv/condor/data /shared/spool
"""


@contextmanager
def _host(version, text):
    """A new one each time, as daemons leave state, sockets and cgroups behind."""
    with Host(RELEASES[version].root, HOST_NAME) as host:
        for address in _ADDRESSES.values():
            host.ip("address", "add", address, "dev", "lo")
        host.know({f"{name}.demo.test {name}": address for name, address in _ADDRESSES.items()})
        host.run("sh", "-ec", _PREPARE, BENCH, feed=text)
        yield host


def refusal(version, text, supply=":"):
    """What the daemons said, if one of them does not run. `supply` is a script to run first."""
    with _host(version, text) as host:
        host.attempt("sh", "-c", supply)
        said = host.run("python3", "-IS", "-", feed=_TRIAL)
    return re.sub(r"(?m)^[0-9/]{8} [0-9:.]+ ", "", said).strip()


def refusals(version, texts):
    with ThreadPoolExecutor(3) as threads:  # a start mostly waits
        return list(threads.map(partial(refusal, version), texts))


def expanded(version, text, name):
    with _host(version, text) as host:
        return host.attempt("condor_config_val", name).stdout.strip()
