"""A real slurmctld, with slurmdbd, refuses the jobs that a site's partitions are to keep out."""

import pytest

from hacfg.drill.hosts import libmariadb
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from tests.support.sites import ONE_CONTROLLER, Workshop
from tests.support.slurm import TRIXIE, Host

SITE = (
    ONE_CONTROLLER
    + """
slurm {
  accounting { hosts = head1, password_file = "/etc/slurm/dbpass.conf" }
  EnforcePartLimits = ALL  # so that sbatch is refused, where the job would wait for ever
  PrivateData = [accounts]
  partition lab { nodes = work, AllowAccounts = lab }
  partition no-guests { nodes = work, DenyAccounts = guests }
  partition vip { nodes = work, AllowQos = vip }
  partition no-normal { nodes = work, DenyQos = normal }
  partition brief { nodes = work, QOS = brief }
  partition staff { nodes = work, AllowGroups = member }
  partition anywhere { nodes = work, AllocNodes = ALL }
}
"""
)
RECORDS = (
    "cluster t",
    "qos vip",
    "qos brief MaxWall=1 Flags=DenyOnLimit",
    "account lab,guests",
    "user guest account=guests qos=normal",
    "user member account=lab qos=normal,vip",
)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    built = Workshop(tmp_path_factory.mktemp("site")).build(SITE)
    with Host(TRIXIE.root, "head1") as host:
        machine = host.machine
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        host.know({"head1": "10.77.0.1"})
        host.install(built)
        host.start("munge")
        for user in ("guest", "member", "stranger"):
            host.run("useradd", user)
        libmariadb.replace(machine)
        machine.start("mariadb")
        grant = "GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED BY 'only-for-tests';"
        host.run("mariadb", feed=grant)
        host.start("slurmdbd")
        until(lambda: machine.run("sacctmgr", "show", "cluster"), ANSWER_TIMEOUT, machine)
        for record in RECORDS:
            host.run("sacctmgr", "--immediate", "add", *record.split())
        host.start("slurmctld")
        host.wait_for("slurmctld", "Running as primary controller")
        yield machine


def submit(head, user, flags):
    return head.attempt("sbatch", "--hold", "--chdir=/tmp", *flags.split(), "--wrap=:", user=user)


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        ("-p lab", "Invalid account"),
        ("-p lab --account=lab", "Invalid account"),
        ("-p no-guests", "Invalid account"),
        ("-p vip --qos=vip", "Invalid qos"),
        ("-p no-normal --qos=vip", "Invalid qos"),
        ("-p staff", "group not permitted"),
    ],
)
def test_a_member_gets_in_and_a_guest_does_not(head, flags, refusal):
    assert submit(head, "member", flags)
    assert refusal in submit(head, "guest", flags).errors
    assert not submit(head, "stranger", flags)


def test_the_limits_of_a_partitions_qos_apply(head):
    assert submit(head, "member", "-p brief --time=1")
    assert "QOSMaxWall" in submit(head, "member", "-p brief --time=2").errors


def test_all_hosts_may_submit(head):
    assert submit(head, "guest", "-p anywhere")


def test_the_database_keeps_private_data_private(head):
    question = ("sacctmgr", "--noheader", "--parsable2", "show", "account", "format=account")
    assert "lab" in head.run(*question).split()
    assert "lab" not in head.attempt(*question, user="guest").output.split()
