"""Plans for hosts that boot from an image: what is rebuilt, who reboots, and when."""

import re
import shutil
from functools import cache

import pytest

from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, ONE_CONTROLLER, SLURM


def imaged(site, role="work"):
    return site.replace(f"role {role} {{", f"role {role} {{ image = true,")


NODES, POOL = imaged(SLURM), imaged(HTCONDOR)
CONFIGLESS = NODES + "slurm { configless = true }\n"
FIVE = ("n[1-4] { address = 10.77.1.[1-4]", "n[1-5] { address = 10.77.1.[1-5]")
GPU = 'memory = 8GiB, gpu a100 { count = 1, devices = "/dev/nvidia0" } }'
REBUILD = "# rebuild the image of n[1-"


@pytest.fixture(scope="module")
def plan_of(tmp_path_factory):
    repository_of = cache(lambda old: Repository(tmp_path_factory.mktemp("images"), old))

    def plan_of(old, new, *flags):
        repository_of(old).site.write_text(new)
        plan = repository_of(old).plan(*flags)
        if "role work { image" in new:
            own = [verb.split(" ")[1] for verb in plan.verbs if re.match(r"n(\[|\d)", verb)]
            assert not {"install", "upgrade", "take-secret"}.intersection(own)
        return plan

    return plan_of


@pytest.mark.parametrize(
    "edit",
    [
        "partition more { nodes = work }",
        "PriorityWeightAge = 7",
        "DefMemPerCPU = 1GiB",
        "on n2 { Weight = 3 }",
    ],
)
def test_what_only_controllers_use_takes_no_reboot(plan_of, edit):
    plan = plan_of(NODES, f"{NODES}slurm {{ {edit} }}")
    plan.change("work", kind="image", takes="nothing", reboots={"hosts": "", "dynamic_roles": []})
    plan.runs("head1 reload slurmctld", REBUILD)
    plan.never_runs("reboot", "drain", "slurmd")
    assert plan.playbook is None


def test_what_nodes_use_takes_a_reboot_in_waves_after_the_controllers(plan_of):
    plan = plan_of(NODES, NODES + "slurm { KillWait = 7s }", "--wave=2")
    plan.runs(
        *("head1 reload slurmctld", "head2 restart slurmctld", REBUILD),
        *("head1 drain 'n[1-2]'", "# reboot n[1-2]", "n[1-2] has /etc/slurm/slurm.conf"),
        *("n[1-2] check slurmd", "head1 resume", "head1 drain 'n[3-4]'", "# reboot n[3-4]"),
        "head1 resume",
    )
    assert "head1 resume" in plan.recovery


def test_a_new_node_boots_once_the_others_know_it(plan_of):
    plan = plan_of(NODES, NODES.replace(*FIVE), "--wave=100%")
    plan.runs(REBUILD, "# reboot n[1-4]", "head1 resume", "# boot n5", "n5 check slurmd")


def test_a_node_that_leaves_is_switched_off_and_reboots_no_other(plan_of):
    plan = plan_of(NODES.replace(*FIVE), NODES)
    plan.runs("head1 drain n5", "n5? in-image", "n5? disable slurmd", "# switch off n5")
    plan.never_runs("# reboot")


def test_configless_nodes_keep_their_image(plan_of):
    plan = plan_of(CONFIGLESS, CONFIGLESS.replace(*FIVE) + "slurm { KillWait = 7s }")
    plan.runs("head1 reload slurmctld", "# boot n5")
    plan.never_runs("rebuild", "reboot", "drain", "n[1-4]")


def test_a_configless_node_restarts_slurmd_with_no_reboot(plan_of):
    old = imaged(ONE_CONTROLLER).replace("24.11", "22.05") + "slurm { configless = true }\n"
    plan = plan_of(old, old.replace(*FIVE), "--wave=100%")
    plan.runs("head1 start slurmctld", "n[1-4] in-image", "n[1-4] restart slurmd", "# boot n5")
    plan.never_runs("reboot")


@pytest.mark.parametrize(
    ("new", "flags"),
    [
        (NODES + "slurm { SlurmctldPort = 7000 }", ()),
        (NODES.replace("memory = 8GiB }", GPU), ()),
        (NODES, ("--rotate=munge",)),
    ],
)
def test_nodes_that_the_controller_would_refuse_are_emptied_first(plan_of, new, flags):
    plan = plan_of(NODES, new, *flags)
    plan.runs(
        *(REBUILD, "head1 drain 'n[1-4]'", "n[1-4] stop slurmd", "slurmctld"),
        *("# reboot n[1-4]", "n[1-4] check slurmd", "head1 resume"),
    )
    assert plan.verbs.count("head1 resume") == 1
    assert plan.playbook is None


def test_a_new_key_is_named_and_is_not_switched_on_running_hosts(tmp_path):
    repository = Repository(tmp_path, NODES)
    text = " ".join(repository.hacfg("plan", "site.hac", "--rotate=munge").stdout.split())
    assert "Its hosts also need munge.key from $KEYS." in text
    assert "watch-controller" not in text


def test_an_upgrade_comes_with_the_image_and_is_checked(plan_of):
    plan = plan_of(NODES, NODES.replace("24.11", "25.05"), "--wave=100%")
    plan.runs("head1 upgrade", REBUILD, "# reboot n[1-4]", "n[1-4] has-release slurm 25.05")


def test_another_system_comes_with_the_image(plan_of):
    new = NODES.replace("image = true,", "image = true, os = rocky9,")
    plan = plan_of(NODES, new, "--wave=2")
    plan.runs(REBUILD, "head1 drain 'n[1-2]'", "# reboot n[1-2]", "# reboot n[3-4]")
    plan.never_runs("install the system", "drain 'n[1-4]'")


def test_controllers_boot_one_at_a_time_the_primary_first(plan_of):
    old = imaged(SLURM, "head")
    plan = plan_of(old, old.replace("Default = true", "Default = true, MaxTime = 1h"))
    plan.runs(
        *("head2 check slurmctld", "# rebuild the image of head[1-2]", "# reboot head1"),
        *("head1 check slurmctld", "head2 standing-by", "# reboot head2"),
    )
    plan.never_runs("head1 install", "head2 install")
    assert not plan.dangers


def test_a_reboot_that_would_lose_state_is_a_danger(plan_of):
    old = imaged(ONE_CONTROLLER, "head").replace("/shared/state", "/var/spool/state")
    plan = plan_of(old, old + "slurm { KillWait = 7s }")
    assert "loses Slurm's queue in /var/spool/state" in plan.dangers["head"]


def test_turning_it_on_takes_an_image_and_no_reboot(plan_of):
    plan = plan_of(SLURM, NODES)
    plan.change("boot from", new="an image", hosts="n[1-4]")
    plan.runs(REBUILD)
    plan.never_runs("reboot", "--tags stage")


def test_against_a_copy_of_live_files_the_image_is_still_rebuilt(tmp_path):
    repository = Repository(tmp_path, NODES)
    shutil.copytree(tmp_path / "generated/t/head/etc/slurm", tmp_path / "live")
    assert not repository.plan("--against=./live").changes
    repository.add("slurm { KillWait = 7s }")
    repository.plan("--against=./live").runs("head1 install", REBUILD, "# reboot n1")


def test_a_first_rollout_boots_them_after_the_controllers(tmp_path):
    repository = Repository(tmp_path, NODES)
    repository.git("rm", "-rq", "generated")
    repository.git("commit", "-qm", "before the first build")
    repository.plan().runs("head1 start slurmctld", REBUILD, "# boot n[1-4]")


def test_turning_it_off_is_a_step_by_hand(plan_of):
    plan = plan_of(NODES, SLURM)
    plan.runs("# on n[1-4]: install the system", "ansible-playbook")
    assert plan.playbook is None


def test_execute_hosts_drain_and_reboot_after_the_managers(plan_of):
    plan = plan_of(POOL, POOL + "htcondor { MAX_DEFAULT_LOG = 20MiB }", "--wave=100%")
    plan.runs("head1 reload condor", REBUILD, "n[1-4] drain-startd", "# reboot", "check condor")


def test_an_option_of_the_negotiators_reboots_no_execute_host(plan_of):
    plan = plan_of(POOL, POOL + "htcondor { PRIORITY_HALFLIFE = 2d }")
    plan.runs("head1 reload condor", REBUILD)
    plan.never_runs("reboot", "n[1-4] re")


def test_execute_hosts_are_emptied_before_the_pools_key_changes(plan_of):
    plan = plan_of(POOL, POOL, "--rotate=pool")
    plan.runs(REBUILD, "n[1-4] drain-startd", "head1 install htcondor", "# reboot n[1-4]")


def test_a_node_of_both_schedulers_reboots_once(plan_of):
    old = NODES + 'htcondor { version = "24.0", managers = head, execute = work }\n'
    new = old + "slurm { KillWait = 7s }\nhtcondor { MAX_DEFAULT_LOG = 20MiB }"
    plan = plan_of(old, new, "--wave=100%")
    plan.runs("head1 drain 'n[1-4]'", "n[1-4] drain-startd", "# reboot n[1-4]", "head1 resume")
    assert sum("# reboot" in verb for verb in plan.verbs) == 1
