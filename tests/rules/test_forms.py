"""Values and pairs of values that stop a daemon, beyond their pages' examples."""

import pytest

import hacfg

SLURM = """\
ClusterName=c
SlurmctldHost=c1
NodeName=c1 CPUs=1 RealMemory=1000
PartitionName=p Nodes=c1 Default=YES
"""


def found(result):
    return [f"{finding.severity} {finding.rule}" for finding in result.diagnostics]


@pytest.mark.parametrize(
    ("lines", "version", "expected"),
    [
        ("PrologFlags=Contain,NoHold", "20.11", ["error slurm-options-conflict"]),
        ("PrologFlags=Alloc,NoHold", "20.11", []),
        (
            "PrologFlags=X11\nProctrackType=proctrack/linuxproc",
            "20.11",
            ["error slurm-option-needs-another"],
        ),
        ("Licenses=matlab:ten", "20.11", ["error slurm-value-malformed"]),
        ("Licenses=matlab:10;ansys,x@db:2", "20.11", []),
        ("SrunPortRange=60000-50000", "20.11", ["warning slurm-value-malformed"]),
        ("AccountingStorageEnforce=0", "20.11", ["warning invalid-value"]),
        ("AccountingStorageEnforce=0", "21.08", ["error invalid-value"]),
    ],
)
def test_slurm(shop, lines, version, expected):
    file = shop.write(f"{SLURM}{lines}\n", "slurm.conf")
    assert found(hacfg.lint(file, slurm_version=version)) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("CONDOR_IDS = condor", ["error condor-ids-malformed"]),
        ("CONDOR_IDS = $ENV(IDS)", []),
        ("SEC_DEFAULT_ENCRYPTION = ON", ["error invalid-value"]),
        ("LOWPORT = 9600", []),  # the other end may be in another file
        ("JOB_TRANSFORM_NAMES = Elsewhere", []),
        ("use ROLE: Execute\nDAEMON_LIST = MASTER, STARTD", []),
    ],
)
def test_a_fragment_of_htcondor(shop, lines, expected):
    file = shop.write(lines + "\n", "pool.conf")
    assert found(hacfg.lint(file, htcondor_version="24.0")) == expected
