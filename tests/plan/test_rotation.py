"""Which order each key's rotation takes. tests/real/test_rotation.py runs them on daemons."""

import pytest

from hacfg.output.listing import read_manifest
from hacfg.plan import changes_between
from hacfg.plan.rollout import keys, rollout
from hacfg.plan.rollout.steps import Unsafe, hosts_of
from hacfg.plan.rollout.work import Observed, Work
from hacfg.plan.state import State
from tests.support.sites import compiled_of

SITE = """
site t { domain = "t.test", os = debian13 }
hardware std { cpus = 2, memory = 2GiB }
role head { hosts head[1-2] }
role login { hosts login1 }
role work { hosts n[1-2] { hardware = std } }
storage shared { path = "/shared", mounted_on = head + login + work }
"""
POOL = SITE + 'htcondor { version = "23.9", managers = head, submit = login, execute = work }'
EVERY_HOST = {"head1", "head2", "login1", "n1", "n2"}
OF_A_MOMENT = ["watch-controller", "lead-switch", "catch-up"]
OF_A_RING = ["accept-key", "sign-with-key", "drop-other-keys"]


def slurm(version="24.11", auth="munge"):
    return f"""{SITE}
    slurm {{
      version = "{version}", controllers = head, state = "/shared/state", auth = {auth}
      nodes = work, clients = login
      partition all {{ nodes = work }}
    }}"""


def steps(shop, site, key, replaced_on=EVERY_HOST, **observed):
    tree = compiled_of(shop.write(site)).tree
    state = State.of_tree(read_manifest(tree.manifest), tree.files)
    replaced = {secret: hosts & replaced_on for secret, hosts in keys.rotated(state, [key]).items()}
    changes = changes_between(state, state, replaced)
    return rollout(
        Work(state, state, changes, observed=Observed(**observed) if observed else None)
    ).changing


def verbs(steps):
    return [verb[0] for step in steps for run in step.commands for verb in run.verbs]


@pytest.mark.parametrize(
    ("site", "key", "order"),
    [
        (slurm(), "munge", OF_A_MOMENT),
        (slurm("23.11", "slurm"), "slurm", OF_A_MOMENT),
        (slurm("24.05", "slurm"), "slurm", OF_A_RING),
        (
            POOL,
            "pool",
            ["add-bridge-key", "add-bridge-token", "take-secret", "remove-bridge-token"],
        ),
    ],
)
def test_every_host_takes_part_and_nothing_is_stopped(shop, site, key, order):
    found = steps(shop, site, key)
    assert [verb for verb in dict.fromkeys(verbs(found)) if verb in order] == order
    assert hosts_of(found, order[-1]) == EVERY_HOST
    assert {"stop", "drain", "install"}.isdisjoint(verbs(found))


@pytest.mark.parametrize(("version", "waits"), [("25.05", 0), ("25.11", 2)])
def test_jobs_that_hold_keys_are_waited_for(shop, version, waits):
    found = steps(shop, slurm(version, "slurm") + "\nslurm { PrologFlags = [Contain] }", "slurm")
    assert verbs(found).count("outlast-step-managers") == waits


@pytest.mark.parametrize("host", ["n1", "head2"])
def test_a_host_that_was_left_behind_catches_up_alone(shop, host):
    found = steps(shop, slurm(), "munge", {host}, leader="head1")
    assert (hosts_of(found), verbs(found)) == ({host}, ["install", "restart", "keep"])


def test_once_the_controller_has_dropped_the_old_key_only_the_last_round_is_left(shop):
    found = steps(shop, slurm(auth="slurm"), "slurm", {"n1"}, leader="head1", rotating={"slurm"})
    assert set(OF_A_RING).intersection(verbs(found)) == {"drop-other-keys"}


def test_a_backup_in_control_is_not_made_to_reload(shop):
    with pytest.raises(Unsafe, match="head2 is a backup"):
        steps(shop, slurm(auth="slurm"), "slurm", leader="head2")
