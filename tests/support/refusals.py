"""Makes a whole host of an example in the ledger of refusals."""

import re

from tests.support.examples import Example

# Each file of an example is added to the one of its name here, unless the row is `alone`.
HEALTHY = {
    "slurm": {
        "slurm.conf": """\
ClusterName=demo
SlurmctldHost=ctl1
DefMemPerCPU=1000
NodeName=n[1-4] CPUs=4 RealMemory=8000
PartitionName=batch Nodes=ALL Default=YES
""",
    },
    "htcondor": {
        "pool.conf": """\
CONDOR_HOST = cm.demo.test
DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD
""",
    },
}
NEWEST = {"slurm": "26.05", "htcondor": "25.14"}


def files_of(scheduler, text, *, alone=False):
    """Text before any `==> NAME` belongs to slurm.conf or pool.conf."""
    first, *rest = re.split(r"(?m)^==> (.+)\n", text.strip() + "\n")
    main = next(iter(HEALTHY[scheduler]))
    files = {} if alone else dict(HEALTHY[scheduler])
    for name, lines in [(main, first), *zip(rest[::2], rest[1::2], strict=True)]:
        if lines.strip() or name != main:
            files[name] = files.get(name, "") + lines
    return files


def example_of(scheduler, files, version=None):
    text = "".join(f"==> {name}\n{lines}" for name, lines in files.items())
    return Example(bad=True, versions={scheduler: version or NEWEST[scheduler]}, text=text)
