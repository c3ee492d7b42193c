"""A real slurmctld has the same configuration from imported files as from the site's."""

import textwrap

import pytest

import hacfg
from tests.support.importing import GROWN, SMALL, imported
from tests.support.sites import Built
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
