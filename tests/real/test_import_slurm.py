"""A real slurmctld has the same configuration from imported files as from the site's."""

import textwrap

import pytest

import hacfg
from hacfg.slurm.accounts import ACCOUNTS_CONF
from tests.support import accounts
from tests.support.importing import GROWN, SMALL, imported, saved
from tests.support.sites import Built, Workshop
from tests.support.slurm import RELEASES, Host

# What slurm.conf leaves to the release, and hacfg would not.
SPARSE = {
    "slurm.conf": SMALL.replace("/var/spool/ctl", "/var/lib/slurm/slurmctld")
    .replace("=ctl", "=ctl(10.77.0.1)")
    .replace("n[1-4]", "n[1-4] NodeAddr=10.77.1.[1-4]")
    .replace("ALL Default=YES", "n[1-4]"),
    "cgroup.conf": "CgroupPlugin=cgroup/v1\n",
}
# These tell of the run or of how the files are worded, and not of what they mean.
_INCIDENTAL = ("BOOT_TIME", "HASH_VAL", "LastBusyTime", "Reason", "NodeSets")


def effective(release, files):
    """The configuration, nodes and partitions of a slurmctld that has these files."""
    with Host(release.root, "ctl") as host:
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        host.write("/etc/munge/munge.key", "only for tests " * 8, "munge", "0400")
        host.run("install", "-d", "-o", "slurm", "/var/lib/slurm/slurmctld")
        for name, text in files.items():
            host.write(f"/etc/slurm/{name}", text)
        host.start("munge")
        host.start_controller()
        records = {("config", ""): host.config()}
        for kind in ("node", "partition"):
            records |= {(kind, name): record for name, record in host.show(kind).items()}
    return {
        (*place, key): sorted(value.split(",")) if key.endswith("Features") else value
        for place, record in records.items()
        for key, value in record.items()
        if key not in _INCIDENTAL
    }


@pytest.mark.parametrize("release", RELEASES, ids=str)
@pytest.mark.parametrize("files", [GROWN, SPARSE], ids=["grown", "sparse"])
def test_slurmctld_sees_no_difference(shop, release, files):
    site = shop.write(imported(shop.folder, files, release.slurm).text)
    assert hacfg.build(site, shop.output).ok
    folder = shop.output / Built(shop.output).folders["ctl"] / "etc/slurm"
    before = effective(release, {name: textwrap.dedent(text) for name, text in files.items()})
    after = effective(release, {file.name: file.read_text() for file in folder.iterdir()})
    assert {kind for kind, _, _ in before} == {"config", "node", "partition"}
    assert after == before


@pytest.mark.live
@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_what_sacctmgr_writes_is_imported_as_the_database_has_it(tmp_path, release):
    both = 'GrpTRES = "cpu=2048,mem=1536M", GrpWall = 2d, MaxWall = 90m, GrpSubmitJobs = 13'
    blocks = f"""
        PreemptType = preempt/qos, PreemptMode = CANCEL
        qos fast {{
          {both}, Flags = [DenyOnLimit, NoDecay], GraceTime = 2m, MaxJobsPerUser = 0
          MaxSubmitJobsPerAccount = 25, MaxSubmitJobsPerUser = 26, MaxTRESPerUser = "node=28"
          Preempt = normal, PreemptExemptTime = 90s, PreemptMode = REQUEUE, Priority = 31
          UsageFactor = 0.125, UsageThreshold = 0.5
        }}
        account root {{ MaxJobs = 900 }}
        account science {{ {both}, Description = "floor 3: east", Fairshare = 41, QOS += fast }}
        account physics {{ parent = science, Fairshare = parent, DefaultQOS = fast }}
        """
    first = Workshop(tmp_path).build(release.adopt(accounts.site(blocks)))
    with accounts.database(release, first) as host:
        assert accounts.apply(host, first).returncode == 0
        host.run("sacctmgr", "dump", "t", "file=/tmp/dump")
        written = {"dump": host.read("/tmp/dump"), "qos": host.run("sacctmgr", "-P", "show", "qos")}
    conf = first.text(f"{first.folders['head1']}/etc/slurm/slurm.conf")
    result = imported(tmp_path, {"slurm.conf": conf, **written}, release.slurm)
    assert not [note for note in result.notes if "left out" in note], written
    assert hacfg.build(saved(result, tmp_path), tmp_path / "again").ok
    again = Built(tmp_path / "again")
    assert _declared(again) == _declared(first), written


def _declared(built):
    lines = built.text(f"{built.folders['head1']}/etc/slurm/{ACCOUNTS_CONF}").splitlines()
    return [line for line in lines if line.startswith(("QosName", "AccountName"))]
