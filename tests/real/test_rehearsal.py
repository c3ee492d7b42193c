"""Each kind of change is rehearsed on real daemons. They run a few at a time, in processes."""

import json
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import pytest
from attrs import evolve

import hacfg
from hacfg.drill import report
from hacfg.drill.rehearsal import Request, Way, rehearse
from hacfg.drill.step_log import Progress
from hacfg.native.effect import Action
from hacfg.plan import dangers
from hacfg.plan.change import merged_needs
from tests.support import drill, networks, university
from tests.support.command import start
from tests.support.sites import ROOT, compiled_of

pytestmark = pytest.mark.live

AT_A_TIME = 3
HOSTS = """\
site t { domain = "t.test", os = debian13, network = lan, failover = 1m }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head[1-3] { address = 10.77.0.[1-3] } }
role work { hardware = std, hosts n[1-2] { address = 10.77.1.[1-2] } }
storage shared { path = "/shared", mounted_on = head + work }
"""
SLURM = (
    HOSTS
    + """\
slurm {
  version = "24.11", controllers = head1, nodes = work, configless = false
  partition all { nodes = work, Default = true, MaxTime = 1d }
}
"""
)
SHARED = SLURM + 'slurm { state = "/shared/state" }\n'
BACKED_UP = SHARED.replace("controllers = head1", "controllers = head1 + head2")
ACCOUNTING = 'slurm { accounting { hosts = head1, password_file = "/etc/slurm/db.conf" } }\n'
REST = "slurm { rest { hosts = head2 } }\n"
THREE_NODES = ("n[1-2] { address = 10.77.1.[1-2]", "n[1-3] { address = 10.77.1.[1-3]")
GPUS = """\
hardware big { cpus = 4, memory = 8GiB, gpu a100 { count = 1, devices = "/dev/nvidia0" } }
role gpu { hardware = big, hosts g1 { address = 10.77.2.1 } }
"""
WITH_GPUS = SLURM.replace("nodes = work", "nodes = work + gpu") + GPUS
POOL = (
    HOSTS
    + """\
htcondor {
  version = "23.9", managers = head1, submit = head2, execute = work
  NEGOTIATOR_CYCLE_DELAY = 1, NEGOTIATOR_MIN_INTERVAL = 1, NEGOTIATOR_INTERVAL = 5
}
"""
)
QUEUE = POOL.replace("submit = head2, ", "") + (
    'htcondor { queue main { hosts = head2 + head3, spool = "/shared/spool" } }\n'
)
PARALLEL = POOL + "htcondor { parallel { scheduler = head2 } }\n"
IMAGES = ("role work { hardware", "role work { image = true, hardware")
SCHEDD_RESTART = 'htcondor { on head2 { SCHEDD_ENVIRONMENT = "A=1" } }\n'


@dataclass
class Case:
    old: str
    new: str | Callable[[Path], None]  # or an edit of the university
    passes: dict[str, str]  # checks that must pass, each with a pattern for its detail
    by: str = "playbook"
    way: Way | None = None
    rotating: list[str] = field(default_factory=list)
    at_most: Action | None = None  # a wrong verdict: no change takes more than this


def edit(site, old, new, passes, **more):
    assert old in site
    return Case(site, site.replace(old, new), passes, **more)


def add(site, text, passes, **more):
    return Case(site, site + text, passes, **more)


def rotate(site, key, passes, **more):
    return Case(site, site, passes, rotating=[key], **more)


BY_COMMANDS = {"way": Way.COMMANDS, "by": "commands"}
GO_ON, DRAINED = r"^\d went on$", r"^\d finished in a drain$"
CHANGES = {
    "time-limit": edit(
        BACKED_UP, "1d", "2d", {"slurm-jobs": GO_ON, "slurm-values": "MaxTime", "slurm-queue": ""}
    ),
    "time-limit-by-commands": edit(
        BACKED_UP, "1d", "2d", {"slurm-jobs": GO_ON, "slurm-values": "MaxTime"}, **BY_COMMANDS
    ),
    "add-accounting": add(BACKED_UP, ACCOUNTING, {"slurm-queue": "", "slurm-accounting": ""}),
    "accounting-option": edit(
        SLURM + ACCOUNTING,
        "hosts = head1,",
        "hosts = head1, MessageTimeout = 20s,",
        {"slurm-values": "MessageTimeout", "slurm-priorities": ""},
    ),
    "gpu-type": edit(
        WITH_GPUS,
        '"/dev/nvidia0" }',
        '"/dev/nvidia0" }, gpu h100 { count = 1, devices = "/dev/nvidia1" }',
        {"slurm-leave-jobs": "GPU job on g1", "slurm-values": "Gres"},
    ),
    "moved-state": edit(
        BACKED_UP,
        "/shared/state",
        "/shared/slurm",
        {"slurm-jobs": GO_ON, "slurm-queue": "", "slurm-values": "StateSaveLocation"},
    ),
    "new-node": edit(SLURM, *THREE_NODES, {"slurm-jobs": GO_ON, "slurm-nodes": "n3"}),
    "removed-node": Case(
        SLURM.replace(*THREE_NODES), SLURM, {"slurm-jobs": "1 finished"}, by="commands"
    ),
    "removed-partition": Case(
        SLURM + "slurm { partition old { nodes = work, MaxTime = 1h } }\n",
        SLURM,
        {"slurm-jobs": "went on, 1 finished", "slurm-queue": ""},
    ),
    "wave-drain": add(
        SLURM.replace(*THREE_NODES),
        'slurm { SlurmdSpoolDir = "/var/spool/slurmd" }\n',
        {"slurm-jobs": DRAINED, "slurm-node-states": "n3 is still drained"},
    ),
    "to-configless": edit(SLURM, "configless = false", "configless = true", {"slurm-jobs": GO_ON}),
    "to-a-further-network": Case(
        networks.edited(networks.HOSTS + networks.BOTH, networks.ON_OWN_NETWORKS),
        networks.HOSTS + networks.BOTH,
        {"slurm-jobs": GO_ON, "slurm-values": "SlurmctldHost", "htcondor-jobs": DRAINED},
    ),
    "backup-controller": Case(
        SHARED,
        BACKED_UP,
        {"slurm-jobs": GO_ON, "slurm-values": "SlurmctldHost"},
    ),
    "munge-key": rotate(BACKED_UP, "munge", {"old-key": "", "slurm-queue": ""}),
    "slurm-key": rotate(
        SLURM + "slurm { auth = slurm }\n", "slurm", {"restarts": "slurmctld and slurmd"}
    ),
    "jwt-key": rotate(SLURM + ACCOUNTING + REST, "jwt", {"old-key": "", "slurm-rest": ""}),
    "add-rest": add(SLURM + ACCOUNTING, REST, {"slurm-jobs": GO_ON, "slurm-rest": ""}),
    "moved-rest": edit(
        SLURM + REST, "hosts = head2", "hosts = n1", {"slurm-rest": ""}, by="commands"
    ),
    "with-another-sites-slurmdbd": edit(
        SLURM + 'slurm { accounting { hosts = "db.other.test" } }\n',
        "1d",
        "2d",
        {"slurm-jobs": GO_ON, "slurm-accounting": ""},
    ),
    "pool-key": rotate(POOL, "pool", {"old-key": "", "htcondor-queue": ""}),
    "pool-option": add(
        POOL,
        "htcondor { MAX_JOBS_RUNNING = 77 }\n",
        {"htcondor-jobs": GO_ON, "htcondor-values": "MAX_JOBS_RUNNING"},
    ),
    "moved-spool": edit(
        QUEUE, "/shared/spool", "/shared/queue", {"htcondor-jobs": GO_ON, "htcondor-queue": ""}
    ),
    "replaced-manager": edit(
        POOL,
        "managers = head1",
        "managers = head3",
        {"htcondor-priorities": "", "htcondor-queue": ""},
        by="commands",
    ),
    "schedd-restart": add(
        PARALLEL,
        SCHEDD_RESTART,
        {"htcondor-leave-jobs": "parallel", "htcondor-jobs": DRAINED, "restarts": "condor_schedd"},
    ),
    "backed-up-pool": add(
        POOL.replace("managers = head1", "managers = head1 + head3").replace(
            "execute = work", "execute = cloud"
        )
        + "role cloud { hardware = std, dynamic = true }\n",
        'htcondor { COLLECTOR_ENVIRONMENT = "A=1", MAX_DEFAULT_LOG = 20MiB }\n',
        {"htcondor-priorities": "", "htcondor-jobs": GO_ON, "restarts": "condor_collector"},
    ),
    "new-token": edit(
        POOL, "submit = head2", "submit = head2 + n2", {"files": "", "htcondor-jobs": GO_ON}
    ),
    "startd-restart": add(
        POOL,
        'htcondor { on work { EXECUTE = "/var/lib/condor/scratch" } }\n',
        {"htcondor-jobs": DRAINED, "restarts": "condor_startd"},
    ),
    "image-time-limit": edit(
        SLURM.replace(*IMAGES), "1d", "2d", {"slurm-jobs": GO_ON, "files": "on the old image"}
    ),
    "image-new-node": edit(
        SLURM.replace(*IMAGES), *THREE_NODES, {"slurm-jobs": DRAINED, "slurm-nodes": "n3"}
    ),
    "image-configless": edit(
        SLURM.replace(*IMAGES).replace("configless = false", "configless = true"),
        *THREE_NODES,
        {"slurm-jobs": GO_ON, "slurm-nodes": "n3"},
    ),
    "image-removed-node": Case(
        SLURM.replace(*IMAGES).replace(*THREE_NODES),
        SLURM.replace(*IMAGES),
        {"slurm-jobs": "1 finished"},
        by="commands",
    ),
    "image-munge-key": rotate(
        SLURM.replace(*IMAGES), "munge", {"old-key": "", "slurm-jobs": DRAINED}, by="commands"
    ),
    "image-controllers": edit(
        BACKED_UP.replace("role head {", "role head { image = true,"),
        "1d",
        "2d",
        {"slurm-jobs": GO_ON, "slurm-queue": "", "slurm-values": "MaxTime"},
        by="commands",
    ),
    "image-turned-on": Case(SLURM, SLURM.replace(*IMAGES), {"power-on": "n"}, by="commands"),
    "image-pool": add(
        POOL.replace(*IMAGES),
        "htcondor { MAX_DEFAULT_LOG = 20MiB }\n",
        {"htcondor-jobs": DRAINED, "htcondor-values": "MAX_DEFAULT_LOG"},
    ),
    "image-queue": add(
        QUEUE.replace("role head {", "role head { image = true,").replace(
            "managers = head1", "managers = head1 + head3"
        ),
        "htcondor { MAX_JOBS_RUNNING = 77 }\n",
        {"htcondor-jobs": GO_ON, "htcondor-queue": "", "htcondor-priorities": ""},
        by="commands",
    ),
    "image-pool-key": rotate(
        POOL.replace(*IMAGES), "pool", {"old-key": "", "htcondor-jobs": DRAINED}, by="commands"
    ),
    "university-lab": Case(
        "",
        university.add_lab,
        {"slurm-jobs": GO_ON, "files": "on the old image", "slurm-new-partition": "lab41 on c04"},
    ),
    "university-rack": Case(
        "", university.add_rack, {"slurm-jobs": DRAINED, "slurm-nodes": "c0881", "files": "^$"}
    ),
}
WRONG = {
    "stale-slurmctld": edit(SLURM, "1d", "2d", {}, at_most=Action.NOTHING, **BY_COMMANDS),
    "stale-master": add(
        POOL, "htcondor { MAX_JOBS_RUNNING = 77 }\n", {}, at_most=Action.NOTHING, **BY_COMMANDS
    ),
    "no-drain": add(PARALLEL, SCHEDD_RESTART, {}, at_most=Action.RESTART, **BY_COMMANDS),
}
FAILURES = {
    "stale-slurmctld": "maxtime of partition all was still 1-00:00:00",
    "stale-master": "the master on head1 does not have the new MAX_JOBS_RUNNING",
    "no-drain": "job 1 of the schedd of head2 was running, and is now idle",
}


def capped(marked, most):
    """`marked` is the last to see a plan's changes."""

    def cap(change):
        needs = (evolve(need, action=min(need.action, most)) for need in change.needs)
        return evolve(change, needs=merged_needs(needs))

    return lambda *arguments: list(map(cap, marked(*arguments)))


def rehearsed(case, folder):
    """The JSON result, and the table."""
    site, tree = folder / "site.hac", folder / "old"
    if callable(case.new):
        case.new(university.copy_of_the_university(folder))
    else:
        folder.mkdir()
        site.write_text(case.old)
        built = hacfg.build(site, tree)
        assert built.ok, built.diagnostics
        site.write_text(case.new)
    request = Request(compiled_of(site), site, str(tree), rotating=case.rotating, way=case.way)
    with ExitStack() as stack:
        if case.at_most is not None:
            stack.enter_context(
                patch.object(dangers, "marked", capped(dangers.marked, case.at_most))
            )
        progress = Progress(stack.enter_context((folder / "progress").open("w")))
        outcome = rehearse(request, progress, drill.root())
    return json.loads(report.as_json(outcome, [])), report.as_table(outcome)


@pytest.fixture(scope="module")
def results(request, tmp_path_factory):
    """Starts the rehearsals of the tests that were selected."""
    drill.root()
    tests = (each for each in request.session.items if each.path == request.path)
    names = dict.fromkeys(t.callspec.params["name"] for t in tests if "results" in t.fixturenames)
    folder, cases = tmp_path_factory.mktemp("rehearsals"), CHANGES | WRONG
    with ProcessPoolExecutor(AT_A_TIME, multiprocessing.get_context("fork")) as pool:
        yield {name: pool.submit(rehearsed, cases[name], folder / name) for name in names}
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_passes_its_rehearsal(results, name):
    (result, table), case = results[name].result(), CHANGES[name]
    assert result["ok"], table
    assert result["rehearsal"]["rolled_out_by"] == case.by
    passed = [step for step in result["steps"] if step["status"] == "passed"]
    for check, detail in case.passes.items():
        assert any(s["check"] == check and re.search(detail, s["detail"]) for s in passed), table
    assert any(step["phase"] == "new work" and "job runs" in step["title"] for step in passed)
    assert all(each["probes"] > 1 for each in result["rehearsal"]["away"])


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_verdict_fails_its_rehearsal(results, name):
    result, table = results[name].result()
    (failure,) = (step for step in result["steps"] if step["status"] == "failed")
    assert FAILURES[name] in failure["detail"], table


def test_a_tree_of_the_first_release_is_upgraded_under_running_jobs():
    drill.root()
    frozen = ROOT / "tests/upgrade"
    process = start(frozen, "drill", "sites/site.hac", "--against=./hpc")
    table, progress = process.communicate()
    assert process.returncode == 0, table + progress
    assert "the GPU job on gpu01; the parallel job on node001 and node002" in table
    manual = (ROOT / "docs/rehearsal.md").read_text(encoding="utf-8")
    shown = re.findall(r"(?m)^  ok +(.+?)  ", manual)
    assert shown
    assert all(title in table for title in shown)
