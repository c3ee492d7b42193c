"""A danger is on the change that causes it, and only where something is at stake."""

import pytest
from attrs import evolve

from hacfg.plan import dangers
from hacfg.plan.moves import moves
from tests.support.plans import changes_between
from tests.support.sites import HTCONDOR, QUEUE, SLURM

POOL = HTCONDOR.replace("managers = head,", "managers = head1, submit = login,")
PROGRAMS = 'SuspendProgram = "/srv/off", ResumeProgram = "/srv/on"'


def found(before, after):
    changes = changes_between(before, after)[2]
    assert changes
    return {change.name: change.danger for change in changes if change.danger}


def slurm(text):
    return f"{SLURM}slurm {{\n{text}\n}}\n"


def pool(text):
    return f"{POOL}htcondor {{\n{text}\n}}\n"


def accounting(text, host="head1"):
    return slurm(f'accounting {{ hosts = {host}, password_file = "/etc/slurm/db.conf", {text} }}')


@pytest.mark.parametrize(
    ("text", "cause", "words"),
    [
        ('on login { LOCAL_DIR = "/data" }', "SPOOL", "the queue starts empty"),
        ('on login { SPOOL = "/data" }', "SPOOL", "the queue starts empty"),
        ('on login { JOB_QUEUE_LOG = "/ssd/log" }', "JOB_QUEUE_LOG", "the queue starts empty"),
        ('on head1 { SPOOL = "/data" }', "SPOOL", "priorities must go"),
    ],
)
def test_state_that_an_option_moves(text, cause, words):
    dangerous = found(POOL, pool(text))
    assert list(dangerous) == [cause]
    assert words in dangerous[cause]


def test_a_macro_is_blamed_where_no_change_shows_the_path():
    old, new, changes = changes_between(POOL, pool('on login { LOCAL_DIR = "/data" }'))
    macro = [evolve(each, danger="") for each in changes if each.name == "LOCAL_DIR"]
    (change,) = dangers.marked(macro, old, new)
    assert change.name == "LOCAL_DIR"
    assert "the schedd's spool must go from" in change.danger


@pytest.mark.parametrize(("host", "is_danger"), [("login1", True), ("head1", False)])
def test_a_restart_of_the_schedd_that_runs_parallel_jobs(host, is_danger):
    site = pool("submit += head1, parallel { scheduler = login1 }")
    dangerous = found(site, f'{site}htcondor {{ on {host} {{ SCHEDD_ENVIRONMENT = "A=1" }} }}')
    assert list(dangerous) == (["SCHEDD_ENVIRONMENT"] if is_danger else [])
    assert all("parallel jobs" in text for text in dangerous.values())


def test_a_spool_that_holds_no_queue_may_move():
    assert found(POOL, pool('on work { LOCAL_DIR = "/data" }')) == {}


def test_state_that_goes_to_another_host():
    dangerous = found(POOL, POOL.replace("managers = head1", "managers = head2"))
    assert "priorities must go from head1:" in dangerous["CONDOR_HOST"]
    lone = SLURM.replace("controllers = head,", "controllers = head1,")
    successor = lone.replace("controllers = head1", "controllers = head2")
    assert found(lone, successor) == {"SlurmctldHost": "the primary changes from head1 to head2"}
    local = (text.replace("/shared/state", "/var/state") for text in (lone, successor))
    assert "from head1:/var/state to head2:/var/state" in found(*local)["SlurmctldHost"]


def test_a_move_that_no_change_explains_gets_a_change_of_its_own():
    old, new, _ = changes_between(POOL + QUEUE, (POOL + QUEUE).replace("/shared/q", "/shared/r"))
    assert moves(old, new)
    (change,) = dangers.marked([], old, new)
    assert (change.name, change.old, change.new) == ("SPOOL", "/shared/q", "/shared/r")
    assert "starts empty" in change.danger


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("", "PurgeJobAfter = 12h", "PurgeJobAfter"),
        ("PurgeStepAfter = '6months'", "PurgeStepAfter = 90d", "PurgeStepAfter"),
        ("", "PurgeUsageMonths = 3", "PurgeUsageMonths"),
        ("PurgeJobAfter = 9d, ArchiveJobs = true", "PurgeJobAfter = 9d", "ArchiveJobs"),
        ("PurgeJobAfter = 9d, ArchiveScript = '/srv/a'", "PurgeJobAfter = 9d", "ArchiveScript"),
        ("", "PurgeJobAfter = 9d, ArchiveSteps = true", "PurgeJobAfter"),
        ("", "PurgeJobAfter = 9d, ArchiveJobs = true", None),
        ("PurgeJobAfter = 9d", "PurgeJobAfter = '1month'", None),
        ("PurgeJobAfter = 9d", "", None),
    ],
)
def test_records_that_would_be_purged(before, after, cause):
    assert list(found(accounting(before), accounting(after))) == ([cause] if cause else [])


def test_a_new_database_has_nothing_to_purge():
    assert "PurgeJobAfter" not in found(SLURM, accounting("PurgeJobAfter = 9d"))


def test_slurmdbd_may_move_if_its_database_stays():
    server = 'StorageHost = "sql.t.test"'
    assert found(accounting(server), accounting(server, "login1")) == {}
    assert list(found(accounting(""), accounting(server))) == ["StorageHost"]
    assert list(found(accounting(""), accounting("StorageLoc = other"))) == ["StorageLoc"]


CLOUD = (
    f"{PROGRAMS}, on n[3-4] {{ State = CLOUD }}, partition c {{ nodes = n[3-4], SuspendTime = 5m }}"
)
SAVING = f"{PROGRAMS}, SuspendTime = 5m"


@pytest.mark.parametrize(
    ("before", "after", "cause", "nodes"),
    [
        ("", SAVING, "SuspendTime", "n[1-4]"),
        (CLOUD, f"{CLOUD}, SuspendTime = 5m", "SuspendTime", "n1 and n2"),
        (
            f"{SAVING}, SuspendExcNodes = 'n[1-2]'",
            f"{SAVING}, SuspendExcNodes = n1",
            "SuspendExcNodes",
            "n2",
        ),
        (f"{SAVING}, SuspendExcParts = [all]", SAVING, "SuspendExcParts", "n[1-4]"),
        (CLOUD, CLOUD.replace("nodes = n[3-4]", "nodes = n[2-4]"), "Nodes", "n2"),
        (CLOUD, f"{CLOUD}, partition p {{ nodes = n1, SuspendTime = 1h }}", "PartitionName", "n1"),
        ("", CLOUD, None, None),
        ("", f"{SAVING}, SuspendExcParts = [all]", None, None),
        (SAVING, SAVING.replace("5m", "2m"), None, None),
    ],
)
def test_nodes_that_would_be_switched_off(before, after, cause, nodes):
    dangerous = found(slurm(before), slurm(after))
    assert list(dangerous) == ([cause] if cause else [])
    assert all(f"switches off {nodes} when" in text for text in dangerous.values())


def test_which_dangers_lose_jobs_whatever_the_rollout_does():
    def losing(before, after):
        return [each.name for each in changes_between(before, after)[2] if each.loses_jobs]

    linear = slurm("SelectType = select/linear, SelectTypeParameters = [CR_Memory]")
    assert "pending jobs are lost" in found(linear, SLURM)["SelectType"]
    assert losing(linear, SLURM) == ["SelectType"]
    assert losing(POOL, POOL.replace("submit = login", "submit = head1"))
    assert not losing(SLURM, SLURM.replace("/shared/state", "/shared/other"))


def test_the_one_change_of_select_plugin_that_keeps_the_queue():
    before = slurm("SelectType = select/cons_res").replace("24.11", "23.02")
    assert found(before, SLURM.replace("24.11", "23.02")) == {}


def test_only_a_lower_limit_on_jobs_drops_some():
    assert "drops the rest" in found(SLURM, slurm("MaxJobCount = 500"))["MaxJobCount"]
    assert found(SLURM, slurm("MaxJobCount = 50000")) == {}


def test_only_the_first_enforcement_locks_users_out():
    def enforcing(flags):
        return accounting("") + f"slurm {{ AccountingStorageEnforce = {flags} }}"

    assert list(found(enforcing("unset"), enforcing("[limits]"))) == ["AccountingStorageEnforce"]
    assert found(enforcing("[limits]"), enforcing("[limits, qos]")) == {}
    assert found(enforcing("unset"), enforcing("[nosteps]")) == {}


def test_only_a_method_that_goes_locks_anyone_out():
    fewer, more = pool("auth = [fs, idtokens]"), pool("auth = [fs, idtokens, kerberos]")
    assert found(fewer, more) == {}
    assert "by KERBEROS is locked out" in found(more, fewer)["SEC_DEFAULT_AUTHENTICATION_METHODS"]
