"""What the playbook does about hosts that boot from an image."""

import pytest
import yaml

from hacfg.plan.playbook import answer
from tests.plan.test_playbook import Hosts
from tests.support.sites import HTCONDOR, SLURM

NODES = SLURM.replace("role work {", "role work { image = true,").replace("[1-4]", "[1-2]")
IMAGE_HOSTS = {"n1", "n2"}


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """They keep their files. Each test gives the site the text that it needs."""
    return Hosts(tmp_path_factory.mktemp("hosts"), NODES)


def run(hosts, **arguments):
    """What it says, the hosts that its tasks go to, and those that it fails."""
    said = "\n".join(answer(hosts.request(**arguments)))
    text = (hosts.folder / "scratch/steps.yml").read_text().replace("!unsafe ", "")
    tasks = yaml.safe_load(text)[0]["block"]
    acting = {host for task in tasks for host in task.get("vars", {}).get("hacfg_on", "").split()}
    failures = [task["vars"]["hacfg_of"] for task in tasks if task["name"] == "Say what is wrong"]
    return said, acting, set().union(*failures)


def test_hosts_on_the_right_image_are_up_to_date(hosts):
    hosts.change(NODES)
    assert run(hosts) == ("The hosts that answer are up to date.", set(), set())


def test_it_fails_the_hosts_that_are_due_for_a_reboot_and_sends_them_nothing(hosts):
    hosts.change(NODES + "slurm { KillWait = 50s }\n")
    said, acting, failed = run(hosts)
    assert (acting, failed) == ({"head1", "head2", "login1"}, IMAGE_HOSTS)
    assert "Drain and reboot n[1-2]" in said.partition("Left to do")[2]
    assert run(hosts, tags=("stage",))[1] == {"head1", "head2", "login1"}


def test_an_old_image_that_does_no_harm_is_named_and_is_no_change_of_later_runs(tmp_path):
    hosts = Hosts(tmp_path, more := NODES + "slurm { partition old { nodes = work } }\n")
    hosts.change(NODES)
    hosts.install("head1", "head2", "login1")
    said, acting, failed = run(hosts)
    assert "until they boot a rebuilt image: n[1-2]" in said
    assert "up to date" not in said
    assert not acting | failed
    assert run(hosts, tags=("drift",))[2] == IMAGE_HOSTS
    hosts.change(more.replace("partition old", "partition new"))
    said, acting, failed = run(hosts)
    assert "partition old" not in said
    assert (acting, failed) == ({"head1", "head2", "login1"}, set())


def test_it_says_so_if_it_has_not_looked_at_them(hosts):
    hosts.change(NODES + "slurm { KillWait = 50s }\n")
    said, _, failed = run(hosts, limit=("head1", "head2", "login1"))
    assert "not checked, as they boot from an image: n[1-2]" in said
    assert not failed


@pytest.mark.parametrize("limit", [(), ("head1", "head2", "login1")])
def test_it_refuses_a_change_that_would_lock_them_out(hosts, limit):
    hosts.change(NODES + "slurm { SlurmdPort = 7000 }\n")
    refusal = hosts.refusal(limit=limit, accept="SlurmdPort", drain=60)
    assert "rebuild the image of n[1-2]" in refusal


def test_the_inventory_has_a_group_of_them(hosts):
    groups = yaml.safe_load((hosts.tree.root / "inventory.yml").read_text())["all"]["children"]
    assert list(groups["hacfg_images"]["children"]) == ["hacfg_folder_work"]
    assert "`work` boot from an image" in (hosts.tree.root / "README.md").read_text()


def test_hosts_of_one_role_that_differ_in_it_have_a_folder_each(shop):
    folders = shop.build(SLURM + "role work { hosts n9 { image = true } }\n").manifest["folders"]
    assert [name for name, each in folders.items() if each.get("image")] == ["work@image"]
    assert folders["work@image"]["hosts"] == "n9"


def test_a_server_may_wait_on_its_old_image(tmp_path):
    pool = HTCONDOR.replace("role head {", "role head { image = true,").replace("[1-4]", "1")
    hosts = Hosts(tmp_path, pool)
    hosts.change(pool + "htcondor { MAX_JOBS_RUNNING = 77 }\n")
    said, acting, failed = run(hosts)
    assert "until they boot a rebuilt image: head[1-2]" in said
    assert (acting, failed) == ({"n1"}, set())
