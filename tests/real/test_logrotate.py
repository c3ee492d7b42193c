"""The real logrotate takes the generated rules, beside those of Debian's packages."""

import gzip
import shutil
import subprocess

import pytest

from tests.support.programs import require
from tests.support.sites import ONE_CONTROLLER
from tests.support.slurm import RELEASES

SITE = (
    ONE_CONTROLLER.replace("nodes = work", "nodes = work + head").replace(
        "role head {", "role head { hardware = std,"
    )
    + 'slurm { accounting { hosts = head, password_file = "/etc/slurm/dbpass.conf" } }\n'
)


def logrotate(shop, rules, flag):
    program = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
    require(program, "logrotate")
    command = [program, flag, "--state", shop.folder / "state", rules]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("system", ["debian13", "rocky9", "sles15"])
def test_each_log_is_rotated_under_a_daemon_that_keeps_it_open(shop, system):
    folder = shop.folder / "slurm logs"
    folder.mkdir(mode=0o755)
    own = f"""slurm {{
      SlurmctldLogFile = "{folder}/ctld", SlurmdLogFile = "{folder}/%n.log"
      SlurmSchedLogFile = "{folder}/absent"
    }}"""
    site = SITE.replace("hosts = head,", f'hosts = head, LogFile = "{folder}/dbd",') + own
    built = shop.build(site.replace("debian13", system))
    logs = [folder / name for name in ("ctld", "dbd", "head1.log")]
    for log in logs:
        log.write_text("before\n")
    with logs[0].open("a") as still_open:
        done = logrotate(shop, built.root / "head/etc/logrotate.d", "--force")
        still_open.write("after\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert [log.read_text() for log in logs] == ["after\n", "", ""]
    for log in logs:
        assert gzip.decompress((folder / f"{log.name}.1.gz").read_bytes()) == b"before\n"


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_no_log_is_listed_twice_beside_the_packages_rules(shop, release):
    built, rules = shop.build(release.adopt(SITE)), shop.folder / "logrotate.d"
    shutil.copytree(release.root / "etc/logrotate.d", rules)
    packaged = {path.name for path in rules.glob("slurm*")}
    own = built.root / "head/etc/logrotate.d"
    assert {"slurmctld", "slurmd"} <= packaged <= {path.name for path in own.iterdir()}
    shutil.copytree(own, rules, dirs_exist_ok=True)
    said = logrotate(shop, rules, "--debug").stderr
    assert "rotating pattern: /var/log/slurm/slurmd.log" in said
    assert "duplicate" not in said
