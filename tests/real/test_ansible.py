"""Real ansible-playbook takes bare stand-in hosts through a site's life.

The tests share one cluster, and each goes on from where the one before left it. To try another
release of ansible-core, name its program in ANSIBLE_PLAYBOOK.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hacfg
from hacfg.drill.hosts import libmariadb
from hacfg.drill.hosts.machine import enter_command
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.drill.slurm import accounting
from tests.support.drill import give_systemctl, installed, named
from tests.support.programs import require

pytestmark = pytest.mark.live

HELPERS = Path(__file__).with_name("ansible")
PLAYBOOK = os.environ.get("ANSIBLE_PLAYBOOK") or Path(sys.executable).with_name("ansible-playbook")
NO_REAL_MACHINE = "clock,hardware,software"
ODD_FOLDER = "/shared/{{ 7 * 7 }} {% x %}: 'a' #b"
ODD_VALUE = "{{ lookup('env', 'HOME') }} {% raw %}"

SITE = f"""\
site t {{ domain = "t.test", os = debian13, network = lan, failover = 2m }}
network lan {{ subnet = 10.77.0.0/16 }}
hardware std {{ cpus = 4, memory = 8GiB }}
role head {{ hosts head[1-2] {{ address = 10.77.0.[1-2] }} }}
role work {{ hardware = std, hosts n1 {{ address = 10.77.1.1 }} }}
storage shared {{ path = "/shared", mounted_on = head + work }}
user auditor {{ uid = 4242 }}

slurm {{
  version = "24.11", controllers = head2 + head1, nodes = work, configless = false
  state = "{ODD_FOLDER}/state"
  accounting {{ hosts = head1, password_file = "/etc/slurm/{{{{pass}}}}.conf" }}
  partition all {{ nodes = work, MaxTime = 1h }}
}}

htcondor {{
  version = "23.9", managers = head, submit = head1, execute = work
  define Motto = "{ODD_VALUE}"
  STARTD_ATTRS += [Motto]
  MAX_HISTORY_ROTATIONS = 3
}}
"""
CHANGED = (
    SITE.replace("MaxTime = 1h", "MaxTime = 2h")
    .replace("ROTATIONS = 3", "ROTATIONS = 4")
    .replace("configless = false", "configless = true")
    + 'file "/etc/tmpfiles.d/own.conf" { source = "own.conf", hosts = work }\n'
)


class Rollout:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.primary, self.backup, self.node = (named(cluster, n) for n in ("head2", "head1", "n1"))

    def build(self, text):
        (self.folder / "site.hac").write_text(text)
        result = hacfg.build(self.folder / "site.hac", self.folder / "out")
        assert result.ok, result.diagnostics

    def attempt(self, *flags, **variables):
        variables = {"keys": "keys", "skip": NO_REAL_MACHINE, "wait": 60, **variables}
        given = [f"--extra-vars=hacfg_{name}={value}" for name, value in variables.items()]
        done = subprocess.run(
            [
                PLAYBOOK,
                "-i",
                "out/inventory.yml",
                "out/playbook.yml",
                "-c",
                "stand_in",
                *given,
                *flags,
            ],
            cwd=self.folder,
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(self.folder),
                "LC_ALL": "C.UTF-8",
                "ANSIBLE_CONNECTION_PLUGINS": str(HELPERS),
                "ANSIBLE_PIPELINING": "true",
                "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
                "STAND_INS": json.dumps({h.name: enter_command(h.pid) for h in self.cluster.hosts}),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        return done.returncode, done.stdout

    def play(self, *flags, **variables):
        status, said = self.attempt(*flags, **variables)
        assert status == 0
        assert "DEPRECATION" not in said
        return said

    def refusal(self, *flags, **variables):
        status, said = self.attempt(*flags, **variables)
        assert status != 0
        return said

    def orders(self):
        """What systemd was told since the last call, on any host, in order."""
        return self.node.run("sh", "-c", "cat /shared/orders; : >/shared/orders").splitlines()

    def disks(self):
        places = "/etc /shared /var/lib/hacfg /var/lib/slurm /var/spool"
        listing = ("sh", "-c", f"find {places} -printf '%p %u %m %T@\\n' | sort")
        return [host.run(*listing) for host in self.cluster.hosts]

    def run_a_job(self):
        return self.primary.run("srun", "--chdir=/tmp", "uname", "-n", user=USER).strip()


def strip(host):
    """Takes away all that the drill has installed, and gives the host a systemctl."""
    host.run("rm", "-rf", ODD_FOLDER, *(each.path for each in host.spec.folder.contents))
    host.run("userdel", "auditor")
    give_systemctl(host)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    require(Path(PLAYBOOK).exists(), "ansible-core")
    folder = tmp_path_factory.mktemp("rollout")
    (folder / "site.hac").write_text(SITE)
    (folder / "own.conf").write_text("d /run/own 0755 root - -\n")
    with installed(folder / "site.hac") as cluster:
        rollout = Rollout(cluster, folder)
        rollout.build(SITE)
        shutil.copytree(rollout.node.namespaces.tmp_dir / "keys", folder / "keys")
        for host in cluster.hosts:
            strip(host)
        libmariadb.replace(rollout.backup)
        accounting.start_database(cluster, rollout.backup)
        yield rollout


def changes(said):
    return {host: int(count) for host, count in re.findall(r"(\w+) +: ok=\d+ +changed=(\d+)", said)}


def test_check_mode_and_refusals_change_nothing_on_bare_hosts(site):
    before = site.disks()
    said = site.play("--check", "--diff", "--limit=head1")
    assert "+ClusterName=t" in said
    assert "systemctl start slurmctld" in said
    assert (site.folder / "keys/manager.token").read_text().strip() not in said

    shutil.copytree(site.folder / "keys", site.folder / "few", ignore=lambda *_: ["POOL"])
    assert "few/POOL" in site.refusal(keys="few")
    assert site.disks() == before


def test_the_first_run_brings_up_a_cluster(site):
    site.play()
    orders = site.orders()
    assert sorted(orders[:3]) == [f"{host} start munge" for host in ("head1", "head2", "n1")]
    assert orders[3:] == [
        "head1 start slurmdbd",
        "head2 start slurmctld",
        "head1 start slurmctld",
        "n1 start slurmd",
        "head1 start condor",
        "head2 start condor",
        "n1 start condor",
    ]
    assert site.run_a_job() == "n1"
    assert site.node.run("id", "auditor").startswith("uid=4242(auditor) gid=4242(auditor)")


def test_braces_stay_text(site):
    assert site.node.run("condor_config_val", "Motto").strip().strip('"') == ODD_VALUE
    modes = site.node.run("stat", "-c", "%U %a", ODD_FOLDER, f"{ODD_FOLDER}/state")
    assert modes.splitlines() == ["root 755", "slurm 700"]


def test_the_second_run_changes_nothing_and_renumbers_no_account(site):
    site.node.run("usermod", "--uid=4343", "auditor")
    assert changes(site.play()) == {"head1": 0, "head2": 0, "n1": 0}
    assert site.node.run("id", "--user", "auditor") == "4343\n"
    assert site.orders() == []


def test_a_change_stays_due_until_preflight_passes_and_is_then_activated_in_order(site):
    site.build(CHANGED)
    old = site.node.read("/etc/slurm/slurm.conf")
    site.play("--tags=install", keys="")
    assert not site.node.attempt("test", "-e", "/etc/slurm/slurm.conf")
    assert site.node.run("sh", "-c", "cat /var/lib/hacfg/backup/*/etc/slurm/slurm.conf") == old

    site.backup.write("/etc/condor/config.d/ha.conf.bak", b"HAD_LIST = elsewhere\n")
    assert "ha.conf.bak sets HAD_LIST" in site.refusal("--tags=activate", "--limit=head")
    assert site.orders() == []

    site.backup.run("rm", "/etc/condor/config.d/ha.conf.bak")
    site.node.write("/etc/stand-in.env", b"")  # the overlay now comes from the controller
    site.play("--tags=activate")
    assert site.orders() == [
        "head2 restart slurmctld",
        "head1 restart slurmctld",
        "n1 restart slurmd",
        "head1 reload condor",
        "head2 reload condor",
        "n1 reload condor",
    ]
    assert site.run_a_job() == "n1"
    assert site.primary.run("sinfo", "--noheader", "--format=%l").strip() == "2:00:00"
    assert site.node.attempt("test", "-d", "/run/own")


def test_a_primary_returns_with_no_backup_in_control(site):
    site.backup.run("scontrol", "takeover")
    until(lambda: site.primary.run("sh", "-c", "! systemctl is-active slurmctld"), ANSWER_TIMEOUT)
    site.play("--tags=activate", "--skip-tags=preflight", restart="slurmd")
    assert site.orders() == [
        "head1 stop slurmctld",
        "head2 start slurmctld",
        "head1 start slurmctld",
        "n1 restart slurmd",
    ]
    assert site.run_a_job() == "n1"


def test_a_primary_that_does_not_start_ends_the_run_with_its_backup_up(site):
    site.primary.write("/etc/default/slurmctld", b"SLURMCTLD_OPTIONS=--no-such-flag\n")
    site.primary.run("systemctl", "stop", "slurmctld")
    flags = ("--tags=activate", "--skip-tags=preflight", "--limit=head")
    assert "slurmctld has stopped" in site.refusal(*flags, restart="condor")
    assert site.orders()[1:] == [
        "head1 stop slurmctld",
        "head2 start slurmctld",
        "head1 start slurmctld",
    ]


def test_another_key_is_replaced_only_when_asked_and_is_kept(site):
    key, only_the_node = "/etc/munge/munge.key", ("--tags=install", "--limit=n1", "--diff")
    site.node.write(key, b"the admin's own " * 4, "munge", 0o400)
    assert "hacfg_replace_keys=true" in site.refusal(*only_the_node)
    assert site.node.read(key) == "the admin's own " * 4

    assert "admin's own" not in site.play(*only_the_node, replace_keys="true")
    assert site.node.read(key) == site.primary.read(key)
    assert site.node.run("sh", "-c", f"cat /var/lib/hacfg/backup/*{key}") == "the admin's own " * 4
    assert site.node.run("ls", "/var/lib/hacfg/due").split() == ["restart-munge"]


def test_nothing_is_made_on_the_disk_under_a_missing_mount(site):
    site.backup.run("umount", "--lazy", "/shared")
    assert "/shared must be mounted first" in site.refusal("--tags=install", "--limit=head1")
    assert site.backup.run("ls", "-A", "/shared") == ""


def test_with_a_root_it_only_copies(site):
    site.play("--limit=n1", root="/srv/stage", restart="munge")
    staged = site.node.read("/srv/stage/n1/etc/condor/condor_config.local")
    assert staged == (site.folder / "out/work/etc/condor/condor_config.local").read_text()
    assert site.orders() == []
