"""A real slurmd finds the resources that the site gave its hardware."""

import re

import pytest

from tests.support.sites import ONE_CONTROLLER, ROOT
from tests.support.slurm import RELEASES, TRIXIE, Host

_FOUND = re.compile(r"Gres Name=(\S+) Type=(\S+) Count=(\d+)(?:.* File=(\S+))?")

# Each as its name, type, count and files.
CASES = {
    "gpu { count = 1 }": [("gpu", "(null)", 1, "/dev/nvidia0")],
    'gpu a100 { count = 2 }, gpu t4 { devices = "/dev/nvidia[0,2]" }': [
        ("gpu", "a100", 2, "/dev/nvidia[1,3]"),
        ("gpu", "t4", 2, "/dev/nvidia[0,2]"),
    ],
    'gpu a100 { count = 1, File = "/dev/nvidia1" }, gpu t4 { count = 1 }': [
        ("gpu", "a100", 1, "/dev/nvidia1"),
        ("gpu", "t4", 1, "/dev/nvidia0"),
    ],
    'gpu t4 { devices = ["/dev/nvidia1", "/dev/nvidia[3-4]"], Cores = "0-1" }': [
        ("gpu", "t4", 3, "/dev/nvidia1,/dev/nvidia[3-4]"),
    ],
    'gpu mig { count = 1, MultipleFiles = ["/dev/nvidia0", "/dev/nvidia1"] }': [
        ("gpu", "mig", 1, "/dev/nvidia0,/dev/nvidia1"),
    ],
    "gres scratch { count = 2GiB, Type = nvme }": [("scratch", "nvme", 2**31, "")],
    "gpu { count = 1 }, gres shard { count = 8 }": [
        ("gpu", "(null)", 1, "/dev/nvidia0"),
        ("shard", "(null)", 8, "/dev/nvidia0"),
    ],
}


def resources(release, built, node):
    with Host(release.root, node) as host:
        host.install(built)
        host.add_devices(*(f"/dev/nvidia{n}" for n in range(5)))
        host.do_without_cgroups()
        host.start("munge")
        done = host.attempt("slurmd", "-G")
    log = done.stdout + done.stderr
    assert done.returncode == 0, log
    assert "error" not in log, log
    return sorted((name, kind, int(n), files) for name, kind, n, files in _FOUND.findall(log))


def test_the_department_cluster(shop):
    built = shop.build((ROOT / "specs/site.hac").read_text(encoding="utf-8"))
    assert resources(TRIXIE, built, "gpu01") == [("gpu", "a100", 4, "/dev/nvidia[0-3]")]
    assert resources(TRIXIE, built, "node001") == []


@pytest.mark.parametrize("release", RELEASES, ids=str)
@pytest.mark.parametrize("blocks", CASES)
def test_resources(shop, release, blocks):
    site = ONE_CONTROLLER.replace("memory = 8GiB", f"memory = 8GiB, {blocks}")
    assert resources(release, shop.build(release.adopt(site)), "n2") == CASES[blocks]
