"""QOS and accounts, from what sacctmgr writes."""

import pytest

from hacfg.importer import report
from hacfg.importer.originals import CannotImport
from tests.support.importing import SMALL, differences, import_site, imported, says, write

CONF = SMALL + "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=ctl\n"
DUMP = """\
# Written by sacctmgr.
QOS - 'slow':Description='slow':PreemptExemptTime=90:UsageFactor=0.500000
Cluster - 'lab':Fairshare=1:QOS='normal':MaxJobs=500
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'science':Description='science':Organization='science':Fairshare=60
Parent - 'science'
Account - 'physics':Description='floor 3: east':Organization='science':Fairshare=2147483647:\
GrpTRES=cpu=64,gres/gpu:a100=2:MaxWallDurationPerJob=2880:QOS='+short'
Parent - 'physics'
User - 'ada':DefaultAccount='physics':Fairshare=1
"""
LIST = """\
Name|Priority|GraceTime|Preempt|PreemptMode|Flags|UsageThres|UsageFactor|MaxWall|MaxSubmitPU|GrpTRES
normal|0|00:00:00||cluster|||1.000000|||
short|100|00:02:00|normal|requeue|DenyOnLimit,NoDecay||2.000000|04:00:00|20|mem=1.50G
"""
FILES = {"slurm.conf": CONF, "lab.cfg": DUMP, "qos.txt": LIST}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("accounts"), FILES)


@pytest.mark.parametrize(
    "statement",
    [
        "account root { MaxJobs = 500 }",
        "account science { Fairshare = 60 }",
        'account physics { parent = science, Description = "floor 3: east", Fairshare = parent',
        'GrpTRES = ["cpu=64", "gres/gpu:a100=2"], MaxWall = 2d, QOS = "+short" }',
        "qos slow { PreemptExemptTime = 1m30s, UsageFactor = 0.5 }",
        "qos short { Priority = 100, GraceTime = 2m, Preempt = normal, PreemptMode = REQUEUE",
        "Flags = [DenyOnLimit, NoDecay], UsageFactor = 2, MaxWall = 4h, MaxSubmitJobsPerUser = 20",
        'GrpTRES = "mem=1536M"',
    ],
)
def test_they_become_blocks(result, statement):
    assert says(result, statement)


def test_slurm_conf_stays_as_it_was_and_users_stay_out(result):
    assert differences(result) == []
    assert "ada" not in result.text
    assert "qos normal" not in result.text
    assert [note for note in result.notes if "lab.cfg" in note or "qos.txt" in note] == [
        next(note for note in result.notes if note.startswith("1 user of "))
    ]


def test_the_files_may_be_named_from_elsewhere(tmp_path):
    write(tmp_path, {"old/slurm.conf": CONF, "qos": LIST.replace("\n", "|\r\n")})
    assert says(import_site([tmp_path / "old", tmp_path / "qos"], "site.hac"), "qos short {")
    with pytest.raises(CannotImport, match="alone"):
        import_site([tmp_path / "qos"], "site.hac")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"lab.cfg": DUMP.replace("'lab'", "'other'")}, "it is of `other`"),
        ({"lab.cfg": DUMP + "Account - 'a':what\n"}, "lab.cfg:11 is left out"),
        ({"lab.cfg": DUMP + "Account - 'a':Colour=red\n"}, "Colour of the account `a`"),
        ({"lab.cfg": DUMP + "Account - 'a b'\n"}, "`a b` is left out"),
        ({"lab.cfg": DUMP + "Account - 'a':Comment='https://u:pw9@h/'\n"}, "may hold a password"),
        ({"qos.txt": LIST + "cut|1\n"}, "qos.txt:4 is left out"),
        ({"slurm.conf": SMALL}, "names no slurmdbd"),
    ],
)
def test_nothing_is_dropped_in_silence(tmp_path, files, words):
    assert words in report.as_text(imported(tmp_path, FILES | files))


def test_accounts_qos_and_partitions_are_joined_on_their_names(tmp_path):
    labs = [f"pi{chr(97 + n)}" for n in range(12)]
    line = "PartitionName=condo-{0} Nodes=n1 AllowAccounts={0} QOS={0}_max\n"
    files = {
        "slurm.conf": CONF + "".join(map(line.format, labs)),
        "dump": "Cluster - 'lab'\n" + "".join(f"Account - '{lab}'\n" for lab in [*labs, "staff"]),
        "qos": "Name|GrpJobs\n" + "".join(f"{lab}_max|{n + 1}\n" for n, lab in enumerate(labs)),
    }
    result = imported(tmp_path, files)
    assert says(
        result,
        "account staff {}",
        'qos "${row.name}_max" { GrpJobs = row.grpjobs }',
        'partition "condo-${row.name}" { nodes = n1, AllowAccounts = row.name',
    )
    assert list(result.attachments) == ["partitions.csv"]
