"""What hacfg answers the playbook. The hosts are folders that the real verbs look at."""

import json
import shlex
import subprocess

import pytest

from hacfg.diagnostics import ErrorWithHelp
from hacfg.plan.playbook import answer
from hacfg.plan.playbook.cluster import Cluster
from hacfg.plan.playbook.request import Request
from hacfg.plan.playbook.staging import write_archive
from hacfg.plan.playbook.tree import Tree
from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, QUEUE, SLURM, Built

CHANGE = "slurm { KillWait = 50s }\n"
CONFIGLESS = SLURM.replace("clients = login", "clients = login, configless = true")


class Hosts:
    """They start with the site installed, its services running, and head1 in control."""

    def __init__(self, folder, text):
        (folder / "site").mkdir()
        self.folder, self.repository = folder, Repository(folder / "site", text)
        self.tree = Built(folder / "site/generated/t")
        self.down, self.dead, self.leader, self.running = set(), set(), "head1", {}
        self.install(*self.tree.folders)

    def change(self, text):
        self.repository.site.write_text(text)
        self.repository.commit()

    def install(self, *names):
        assert self.repository.hacfg("keys", "site.hac", "--dir=../keys").returncode == 0
        request = self.request(limit=names)
        for host in Cluster.of(request, Tree.read(request.tree)).hosts:
            state = self.folder / host.name / "var/lib/hacfg"
            state.mkdir(parents=True, exist_ok=True)
            archive = write_archive(host, request.scratch, (), is_activated=True)
            (state / "staged.tar").write_bytes(archive.read_bytes())
            self.sh(host.name, f"stage {host.name}")
            for secret in host.new_secrets:
                (state / f"staged{secret.path}").write_bytes(host.keys.file(secret).read_bytes())
            self.sh(host.name, "install all , keep , finish 10")
            self.running[host.name] = host.listed.services

    def sh(self, name, words):
        script = ("sh", self.folder / "scratch/rollout.sh", "root", self.folder / name, ",")
        return subprocess.run(
            [*script, *shlex.split(words)], capture_output=True, text=True, check=True
        ).stdout

    def seen(self, name, words):
        if name in self.dead:
            return {"unreachable": True, "msg": "No route to host"}
        rows = [f"running\t{s}" for s in self.running.get(name, ()) if (name, s) not in self.down]
        rows += ["systemd\tyes", *(["leads\tslurmctld"] if name == self.leader else [])]
        return {"rc": 0, "stdout": self.sh(name, words) + "\n".join(rows)}

    def request(self, limit=(), tags=("all",), **options):
        (scratch := self.folder / "scratch").mkdir(exist_ok=True)
        folders = {h: f for h, f in self.tree.folders.items() if not limit or h in limit}
        given = {"tree": str(self.tree.root), "scratch": str(scratch), "options": options}
        given |= {"keys": str(self.folder / "keys"), "only_copies": False, "folders": folders}
        given |= {"tags": tags, "skip_tags": [], "check": False, "diff": False}
        (looks,) = map(json.loads, answer(Request.parse(json.dumps(given))))
        hosts = [*folders, *looks["servers"]]
        seen = [self.seen(host, looks["folders"][self.tree.folders[host]]) for host in hosts]
        # The folders belong to whoever runs the tests.
        return Request.parse(
            json.dumps(given | {"hosts": hosts, "seen": seen, "only_copies": True})
        )

    def steps(self, **arguments):
        lines = (line.strip() for line in answer(self.request(**arguments)))
        return [line for line in lines if line.startswith(("head", "n", "login")) and ": " in line]

    def refusal(self, **arguments):
        with pytest.raises(ErrorWithHelp) as raised:
            self.steps(**arguments)
        return f"{raised.value}; {raised.value.help}"


@pytest.fixture
def hosts(tmp_path):
    return Hosts(tmp_path, SLURM)


def test_hosts_that_are_up_to_date_get_no_step(hosts):
    assert list(answer(hosts.request())) == ["The hosts that answer are up to date."]


@pytest.mark.parametrize(
    "change",
    [
        CHANGE,
        'slurm { SlurmdSpoolDir = "/var/spool/moved" }',
        "munge { threads = 7 }",
        "slurm { on n2 { Weight = 5 } }",
    ],
)
def test_it_takes_the_steps_that_the_plan_prints(hosts, change):
    hosts.repository.add(change)
    printed = [shlex.split(line)[3:] for line in hosts.repository.plan("--drain=60").commands[1:-1]]
    hosts.repository.commit()
    assert hosts.steps(drain=60) == [f"{on}: {' '.join(words)}" for on, *words in printed]


def test_a_stale_node_is_caught_up_alone(hosts):
    hosts.change(SLURM.replace("/shared/state", "/shared/other"))
    hosts.install("head1", "head2", "login1", "n1", "n2", "n3")
    for limit in ((), ("n4",)):
        assert hosts.steps(limit=limit) == ["n4: install slurm", "n4: reload slurmd , keep"]


def test_a_controller_outside_the_limit_is_not_left_behind_in_silence(hosts):
    hosts.change(SLURM + CHANGE)
    assert "hacfg_leave_behind=head2" in hosts.refusal(limit=("head1", "n1"))
    steps = hosts.steps(limit=("head1", "n1"), leave_behind="head2")
    assert not any("head2" in step for step in steps)
    assert "head1: install slurm , reload slurmctld , keep" in steps


def test_a_dead_controller_does_not_block_what_it_has_no_part_in(hosts):
    hosts.dead.add("head2")
    hosts.down.add(("n1", "slurmd"))
    assert hosts.steps() == ["n1: start slurmd , keep"]


def test_a_backup_that_is_down_is_started_before_the_primary_restarts(hosts):
    hosts.down.add(("head2", "slurmctld"))
    assert hosts.steps(restart="slurmctld")[:2] == [
        "head2: start slurmctld",
        "head1: restart slurmctld , keep",
    ]


def test_a_node_that_cannot_be_reached_is_drained_if_the_controller_would_kill_its_jobs(hosts):
    hosts.change(SLURM.replace("cpus = 4", "cpus = 2"))
    hosts.dead.add("n4")
    assert "head1: drain n[1-4] 600" in hosts.steps(drain=600)


def test_a_change_that_would_cut_a_node_off_needs_them_all(hosts):
    hosts.change(SLURM + "slurm { SlurmdPort = 7000 }")
    hosts.dead.add("n4")
    assert "hacfg_leave_behind=n4" in hosts.refusal(accept="SlurmdPort")


def test_a_danger_needs_its_name(hosts):
    hosts.change(SLURM.replace("/shared/state", "/shared/other"))
    assert "-e hacfg_accept=StateSaveLocation" in hosts.refusal(accept="other")
    assert "head1: copy /shared/state /shared/other" in hosts.steps(accept="StateSaveLocation")
    assert "must not be installed alone" in hosts.refusal(
        tags=["install"], accept="StateSaveLocation"
    )


def test_a_move_that_was_cut_short_is_not_made_again_over_the_new_state(tmp_path):
    hosts = Hosts(tmp_path, HTCONDOR + QUEUE)
    hosts.change(HTCONDOR + QUEUE.replace("/shared/q", "/shared/r"))
    hosts.install("head2")
    steps = hosts.steps(accept="SPOOL")
    assert any(step.startswith("head1: ") and "install htcondor" in step for step in steps)
    assert not any("copy" in step for step in steps)


def test_a_manager_that_has_left_the_site_is_not_forgotten(tmp_path):
    site = HTCONDOR.replace("managers = head,", "managers = head1,")
    hosts = Hosts(tmp_path, site)
    hosts.change(site.replace("managers = head1,", "managers = head2,"))
    assert hosts.repository.hacfg("keys", "site.hac", "--dir=../keys").returncode == 0
    assert "the site no longer has head1" in hosts.refusal()
    assert "head2: install htcondor , start condor , keep" in hosts.steps(
        leave_behind="head1", accept="CONDOR_HOST"
    )


def test_a_configless_node_that_missed_a_change_is_restarted(tmp_path):
    hosts = Hosts(tmp_path, CONFIGLESS)
    hosts.change(CONFIGLESS + CHANGE)
    assert "n[1-4]: reload slurmd , keep" in hosts.steps()
    hosts.install("head1", "head2", "login1", "n1", "n2", "n3")
    assert hosts.steps() == ["n4: restart slurmd , keep"]


def test_the_daemons_whose_files_name_a_secret_restart_when_it_is_replaced(tmp_path):
    (key := tmp_path / "keys/site/var/lib/jwt.key").parent.mkdir(parents=True)
    (tmp_path / "keys").chmod(0o700)
    key.touch(0o600)
    key.write_text("the first")
    jwt = (
        'slurm { AuthAltTypes = ["auth/jwt"], AuthAltParameters = ["jwt_key=/var/lib/jwt.key"] }\n'
    )
    hosts = Hosts(
        tmp_path, SLURM + jwt + 'secret "/var/lib/jwt.key" { hosts = head, owner = slurm }'
    )
    key.write_text("the second")
    assert "another key is in /var/lib/jwt.key on head1" in hosts.refusal()
    steps = hosts.steps(replace_keys="true")
    assert "head1: install slurm , restart slurmctld , keep" in steps
    assert not any("munge" in step or "slurmd" in step for step in steps)


def test_what_the_first_release_noted_as_due_is_done(hosts):
    (due := hosts.folder / "n2/var/lib/hacfg/due").mkdir()
    (due / "restart-slurmd").touch()
    assert hosts.steps() == ["n2: restart slurmd , keep"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"restart": "slurm"}, "not slurm"),
        ({"skip": "clocks"}, "not clocks"),
        ({"wave": "0"}, "hacfg_wave=0"),
        ({"drain": "1h"}, "not a number of seconds"),
        ({"tags": ["instal"]}, "no tag instal"),
    ],
)
def test_a_mistyped_option_is_refused(hosts, options, words):
    assert words in hosts.refusal(**options)


@pytest.mark.parametrize("name", ["work/etc/slurm/slurm.conf", "preflight.sh"])
def test_a_tree_that_was_edited_is_refused(hosts, name):
    with (hosts.tree.root / name).open("a") as file:
        file.write("# by hand\n")
    assert f"{name} is not as its manifest lists it" in hosts.refusal()
