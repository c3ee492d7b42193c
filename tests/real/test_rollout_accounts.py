"""The playbook brings QOS and accounts to real hosts. Each test goes on from the last one.

With `auth = slurm`, the controller's sacctmgr has no daemon to sign for it at first.
"""

import pytest

from hacfg.drill.provision import USER
from hacfg.drill.retry import JOB_TIMEOUT, until
from tests.support.rolling import admin_of, changed

pytestmark = pytest.mark.live

SITE = """\
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head1 { address = 10.77.0.1 } }
role db { hosts db[1-2] { address = 10.77.0.[2-3] } }
role work { hardware = std, hosts n1 { address = 10.77.1.1 } }

slurm {
  version = "24.11", auth = slurm, controllers = head, nodes = work
  accounting { hosts = db, password_file = "/etc/slurm/db.conf" }
  Licenses = "matlab:9"
  AccountingStorageTRES += "license/matlab"
  qos few { GrpTRES = "cpu=2,license/matlab=1" }
  account physics { QOS += few }
  partition physics { nodes = work, AllowAccounts = physics, QOS = few, Default = true }
}
"""
LAB = """
slurm {
  qos p_bio { MaxWall = 1h }
  account bio {}
  partition bio { nodes = work, AllowAccounts = bio, QOS = p_bio }
}
"""


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    with admin_of(tmp_path_factory.mktemp("accounts"), SITE) as admin:
        admin.hosts.prepare_database((admin.folder / "../keys/slurmdbd-password.conf").read_bytes())
        yield admin


def sacctmgr(admin, words):
    return admin.hosts["head1"].run("sacctmgr", "-inP", *words.split()).strip()


def srun(partition, account):
    flags = (f"--partition={partition}", f"--account={account}", "--chdir=/tmp", "--time=1")
    return ("srun", *flags, "--mem=10", "printenv", "SLURM_JOB_ACCOUNT")


def runs_a_job(admin, lab):
    sacctmgr(admin, f"add user {USER} account={lab}")
    node = admin.hosts["n1"]
    return until(lambda: node.run(*srun(lab, lab), user=USER), JOB_TIMEOUT) == f"{lab}\n"


def preflight(admin):
    script = (admin.folder / "generated/t/preflight.sh").read_bytes()
    return admin.hosts["head1"].attempt("sh", "-s", feed=script).output


def test_a_first_install(admin):
    admin.play()
    assert sacctmgr(admin, "show qos few format=GrpTRES") == "cpu=2,license/matlab=1"
    assert not admin.hosts["head1"].attempt("systemctl", "is-active", "sackd")
    assert runs_a_job(admin, "physics")


def test_a_second_run_changes_nothing(admin):
    assert "the database has the site's accounts" in preflight(admin)
    before = sacctmgr(admin, "show transaction")
    assert set(changed(admin.play()).values()) == {0}
    assert admin.type("hacfg step on head1 apply-accounts")
    assert sacctmgr(admin, "show transaction") == before


def test_a_refusal_stops_the_rollout_before_any_file_changes(admin):
    sacctmgr(admin, f"modify user {USER} set DefaultQOS=few")
    before = admin.disks("head1", "n1")
    admin.write(SITE.replace("QOS += few", "QOS = normal") + LAB)
    assert "the database lacks p_bio" in preflight(admin)
    said = admin.refusal()
    assert "the database has not taken these" in said
    assert "default qos" in said
    assert admin.disks("head1", "n1") == before


def test_a_new_lab_admits_its_member_and_no_outsider(admin):
    admin.write(SITE + LAB)
    admin.play()
    assert runs_a_job(admin, "bio")
    refused = admin.hosts["n1"].attempt(*srun("bio", "physics"), user=USER)
    assert "Invalid account" in refused.errors


def test_a_backup_slurmdbd_takes_them(admin):
    admin.write(SITE + LAB + "slurm { account chem {} }")
    admin.play("--tags=stage")
    admin.hosts["db1"].run("systemctl", "stop", "slurmdbd")
    until(lambda: sacctmgr(admin, "show cluster"), JOB_TIMEOUT)
    assert admin.type("hacfg step on head1 apply-accounts")
    assert sacctmgr(admin, "show account chem format=Account") == "chem"
