"""gres.conf, cgroups, preemption and slurmdbd.conf: releases, near misses and sites."""

import subprocess

import pytest

import hacfg
from tests.support import examples, gres_cases, refusals
from tests.support.sites import SLURM

CGROUP = "TaskPlugin=task/cgroup;"
GPU = "GresTypes=gpu;NodeName=g Gres=gpu:1 RealMemory=9000"
DEVICE = ";==> gres.conf;NodeName=g Name=gpu File=/dev/g0"
PRIO = "PreemptType=preempt/partition_prio;PreemptMode=REQUEUE;PartitionName=p "
SOCKETS = "SelectTypeParameters=CR_Socket;NodeName=s Sockets=2 CoresPerSocket=4 RealMemory=9000 "
DAEMON = ";==> slurmdbd.conf;DbdHost=db1;StorageType=accounting_storage/mysql;"
STORED = "AccountingStorageType=accounting_storage/slurmdbd;AccountingStorageHost=db1;"


def lint(shop, files, version):
    return examples.run(refusals.example_of("slurm", files, version), shop)


@pytest.mark.parametrize(("gres", "lines", "rule"), gres_cases.CASES)
def test_a_fault_in_gres_conf_is_one_error(shop, gres, lines, rule):
    findings = lint(shop, gres_cases.files_of(gres, lines), "26.05")
    assert [it.rule for it in findings if it.severity == "error"] == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("cores", "version", "found"),
    [
        ("0-1", "24.05", ""),
        ("0-1", "24.11", "error"),
        ("0-7", "25.05", ""),
        ("0-7", "25.11", "error"),
        ("16", "19.05", ""),
        ("16", "24.05", "warning"),
        ("0-999999999", "24.11", "error"),
        ("3-0", "24.11", ""),
    ],
)
def test_cores_by_release(shop, cores, version, found):
    findings = lint(shop, gres_cases.files_of("gpu:1", f"{gres_cases.ONE} Cores={cores}"), version)
    assert "".join(it.severity for it in findings if it.rule == "gres-cores-mismatch") == found


CASES = {
    "gpus-not-confined": [
        (f"{CGROUP}{GPU};==> cgroup.conf;ConstrainCores=yes", "warning"),
        (f"{CGROUP}{GPU};==> cgroup.conf;ConstrainDevices=no", ""),
        (f"{GPU};==> cgroup.conf;ConstrainCores=yes", ""),
    ],
    "slurm-constraint-not-enforced": [
        (f"{CGROUP}SelectTypeParameters=CR_Core;==> cgroup.conf;ConstrainRAMSpace=yes", "warning"),
        (f"{CGROUP}SelectTypeParameters=CR_Core;==> cgroup.conf;ConstrainCores=yes", ""),
        (f"{CGROUP}==> cgroup.conf;ConstrainRAMSpace=yes", ""),
    ],
    "slurm-cgroup-conf-missing": [(CGROUP, "warning"), ("ProctrackType=proctrack/cgroup", "")],
    "gres-device-absent": [
        ("GresTypes=gpu;==> gres.conf;Name=gpu File=/dev/g0", "error"),
        ("GresTypes=gpu;MaxNodeCount=9;==> gres.conf;Name=gpu File=/dev/g0", "warning"),
    ],
    "gres-names-collide": [("GresTypes=gpu,gpu", "warning"), ("GresTypes=gpu,pug", "")],
    "gres-line-ignored": [
        (f"{GPU};==> gres.conf;NodeName=g AutoDetect=nvml", ""),
        (f"{GPU};==> gres.conf;Name=gpu File=/dev/g0 AutoDetect=nvml", "warning"),
    ],
    "gres-autodetect-on-cloud": [(f"{GPU} State=CLOUD{DEVICE}", "")],
    "preemption-never-happens": [
        (f"{PRIO}Nodes=n1 PriorityTier=2", ""),
        (f"{PRIO}Nodes=n1 Priority=0", ""),
        (f"{PRIO}Nodes=n1 PriorityTier=0 PreemptMode=OFF", "warning"),
        (f"{PRIO}Nodes=n1;Include /elsewhere.conf", ""),
    ],
    "reserve-leaves-no-socket": [
        (f"{SOCKETS}CoreSpecCount=4", ""),
        (f"{SOCKETS}CoreSpecCount=5", "error"),
        (f"{SOCKETS}CoreSpecCount=5;AllowSpecResourcesUsage=YES", ""),
        (f"{SOCKETS}CPUSpecList=4-7", ""),
        (f"{SOCKETS}CPUSpecList=0,7", "error"),
    ],
    "slurmdbd-conf-disagrees": [
        (f"{STORED}AccountingStoragePort=3306", "warning"),
        (f"{STORED}AccountingStoragePort=3306{DAEMON}", "error"),
        (f"{STORED}TLSType=tls/s2n{DAEMON}", "error"),
        (f"{STORED}{DAEMON}HashPlugin=hash/sha3", "error"),
        (f"{STORED}HashPlugin=hash/k12,hash/sha3{DAEMON}HashPlugin=sha3", ""),
        (f"{STORED}PrivateData=jobs{DAEMON}", "warning"),
        (f"{STORED}PrivateData=jobs{DAEMON}PrivateData=jobs,usage", ""),
        (f"{STORED}AuthAltTypes=auth/jwt{DAEMON}", "warning"),
        (f"{STORED}TrackWCKey=1{DAEMON}TrackWCKey=yes", ""),
    ],
    "slurmdbd-archive-not-kept": [
        (f"{DAEMON}ArchiveSteps=yes;ArchiveTXN=yes;PurgeJobAfter=1", "warning"),
        (f"{DAEMON}ArchiveJobs=yes;PurgeJobMonths=1;ArchiveDir=/tmp2", ""),
        (f"{DAEMON}ArchiveJobEnv=yes;PurgeJobAfter=1;ArchiveScript=/bin/keep", ""),
        (f"{DAEMON}PurgeJobAfter=1", ""),
    ],
}


@pytest.mark.parametrize(
    ("rule", "text", "found"), [(rule, *row) for rule, rows in CASES.items() for row in rows]
)
def test_a_rule_and_its_near_misses(shop, rule, text, found):
    findings = lint(shop, refusals.files_of("slurm", text.replace(";", "\n")), "26.05")
    assert "".join(it.severity for it in findings if it.rule == rule) == found


@pytest.mark.parametrize(
    ("more", "rules"),
    [
        ("slurm { SelectTypeParameters = CR_Core }", []),
        (
            "slurm { SelectTypeParameters = CR_Core, cgroup { ConstrainRAMSpace = true } }",
            ["slurm-constraint-not-enforced"],
        ),
        ('slurm { HashPlugin = "hash/sha3", TrackWCKey = true, accounting { hosts = head1 } }', []),
        (
            "slurm { accounting { hosts = head1, ArchiveJobs = true } }",
            ["slurmdbd-archive-not-kept"],
        ),
    ],
)
def test_a_site(shop, more, rules):
    assert [it.rule for it in shop.findings(SLURM + more) if it.severity != "note"] == rules


@pytest.mark.parametrize(("ignored", "found"), [("", ["error"]), ("slurmdbd.conf", [])])
def test_a_password_is_no_error_in_a_file_that_git_ignores(shop, ignored, found):
    file = shop.write("DbdHost=a\nStorageType=accounting_storage/mysql\n", "slurmdbd.conf")
    file.write_text(file.read_text() + "StoragePass=swordfish\n")
    file.chmod(0o600)
    shop.write(ignored, ".gitignore")
    subprocess.run(["git", "init", "-q", str(shop.folder)], check=True)
    findings = hacfg.lint(file).diagnostics
    assert [it.severity for it in findings if it.rule == "slurm-password-in-file"] == found
