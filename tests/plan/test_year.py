"""A year in the life of a site. Each plan must say what an experienced admin would."""

from tests.support.repository import Repository
from tests.support.sites import ROOT

NODES = "hosts node[001-064] { address = 10.77.1.[1-64] }"


def add_a_rack(repository):
    repository.edit(NODES, f"{NODES}\n  hosts node[065-096] {{ address = 10.77.1.[65-96] }}")
    plan = repository.plan()
    assert plan.names == ["partition batch Nodes", "role"]
    plan.change("role", old=None, new="compute", hosts="node[065-096]")
    plan.change("Nodes", old="node[001-064]", new="node[001-096]", hosts="node[065-096]")
    assert not plan.dangers
    plan.runs("node[065-096] start munge", "master1 reload", "node[065-096] start slurmd")
    plan.never_runs("drain", "condor", "slurmdbd", "hacfg keys", "replace_keys")


def retire_three_nodes(repository):
    repository.edit(
        "node[001-064] { address = 10.77.1.[1-64]",
        "node[001-029,033-064] { address = 10.77.1.[1-29,33-64]",
    )
    plan = repository.plan()
    assert plan.names == ["partition batch Nodes", "role"]  # the others keep their addresses
    plan.change("role", old="compute", new=None, hosts="node[030-032]")
    assert "killed" in plan.dangers["role"]
    plan.runs("master1 drain 'node[030-032]'", "master1 reload", "node[030-032]? disable slurmd")
    plan.never_runs("condor")


def replace_the_primary(repository):
    repository.edit(
        "master[1-2] { address = 10.77.0.[11-12]", "master[2-3] { address = 10.77.0.[12-13]"
    )
    plan = repository.plan()
    assert plan.dangers.keys() == {"SlurmctldHost", "CONDOR_HOST"}  # the queue has another host
    assert plan.dangers["SlurmctldHost"] == "the primary changes from master1 to master2"
    plan.runs(
        "master2 stop slurmctld",
        "master1 stop slurmctld",
        "master2 start slurmctld",
        "master1 disable slurmctld",
        "master3 start slurmctld",
        "master1 disable condor",
        "master3 start condor",
    )
    plan.never_runs("standing-by", "copy", "carry")


def try_a_new_htcondor_on_a_canary(repository):
    repository.add('on htc01 { htcondor_version = "24.0" }')
    plan = repository.plan()
    assert [each["name"] for each in plan.changes if each["kind"] != "default"] == ["HTCondor"]
    plan.change("HTCondor", old="23.9", new="24.0", hosts="htc01", takes="drain", danger=None)
    plan.runs("htc01 drain-startd", "htc01 upgrade htcondor 24.0", "htc01 restart condor")
    plan.never_runs("master", "slurm", "htc02")


def follow_the_canary(repository):
    repository.edit('on htc01 { htcondor_version = "24.0" }', "")
    repository.edit('"23.9"', '"24.0"')
    plan = repository.plan()
    plan.change("HTCondor", hosts="htc[02-32],login1,master[2-3]")
    plan.runs(
        "master2 check condor",
        "master3 restart condor",
        "master3 check condor",
        "master2 restart condor",
        "htc[02-09] restart",
        "htc[26-32] restart",
    )
    plan.never_runs("htc01 ")


def upgrade_slurm_but_for_most_nodes(repository):
    repository.edit('"24.11"', '"25.05"')
    repository.add('on compute - node001 { slurm_version = "24.11" }')
    plan = repository.plan()
    plan.change("Slurm", hosts="db1,login1,master[2-3],node001", takes="restart", danger=None)
    plan.runs(
        "db1 stop slurmdbd",
        "db1 save-database",
        "db1 start slurmdbd",
        "master3 stop slurmctld",
        "master2 stop slurmctld",
        "master2 back-up /clients/slurm/state",
        "master2 start slurmctld",
        "master3 start slurmctld",
        "node001 restart slurmd",
        "login1 upgrade slurm 25.05",
    )
    plan.never_runs("node[", "drain")


def move_the_state_folder(repository):
    repository.edit("/clients/slurm/state", "/clients/state")
    plan = repository.plan()
    assert plan.names == ["/clients/state", "StateSaveLocation"]
    assert "empty queue" in plan.dangers["StateSaveLocation"]
    plan.runs(
        "master3 standing-by",
        "master3 stop slurmctld",
        "master2 stop slurmctld",
        "master2 copy /clients/slurm/state /clients/state",
        "master2 start slurmctld",
        "master3 start slurmctld",
    )
    plan.never_runs("condor", "slurmdbd")


def test_a_year(tmp_path):
    repository = Repository(tmp_path, (ROOT / "specs/site.hac").read_text())
    repository.git("tag", "january")
    for event in (
        add_a_rack,
        retire_three_nodes,
        replace_the_primary,
        try_a_new_htcondor_on_a_canary,
        follow_the_canary,
        upgrade_slurm_but_for_most_nodes,
        move_the_state_folder,
    ):
        event(repository)
        repository.commit()
        assert not repository.plan().changes
    whole_year = repository.plan("--against=january")
    assert whole_year.dangers.keys() == {
        "role",
        "SlurmctldHost",
        "CONDOR_HOST",
        "StateSaveLocation",
    }
