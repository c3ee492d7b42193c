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
    plan.runs(
        "'node[065-096]')\" -e hacfg_replace_keys=true",
        "--tags install,preflight",
        "restart munge",
        "master1",
        "'node[065-096]' systemctl enable --now slurmd",
    )
    plan.never_runs("DRAIN", "condor", "slurmdbd", "hacfg keys")


def retire_three_nodes(repository):
    repository.edit(
        "node[001-064] { address = 10.77.1.[1-64]",
        "node[001-029,033-064] { address = 10.77.1.[1-29,33-64]",
    )
    plan = repository.plan()
    assert plan.names == ["partition batch Nodes", "role"]  # the others keep their addresses
    plan.change("role", old="compute", new=None, hosts="node[030-032]")
    assert "killed" in plan.dangers["role"]
    plan.runs(
        "NodeName='node[030-032]' State=DRAIN",
        "while squeue --noheader --nodelist='node[030-032]'",
        "'node[030-032]' systemctl disable --now slurmd",
        "--tags install",
        "master1",
    )
    plan.never_runs("RESUME", "condor")


def replace_the_primary(repository):
    repository.edit(
        "master[1-2] { address = 10.77.0.[11-12]", "master[2-3] { address = 10.77.0.[12-13]"
    )
    plan = repository.plan()
    assert plan.dangers.keys() == {"SlurmctldHost", "CONDOR_HOST"}  # the queue has another host
    assert plan.dangers["SlurmctldHost"] == "the primary changes from master1 to master2"
    plan.runs(
        "--tags install",
        "master2 systemctl stop slurmctld",
        "master1 systemctl disable --now slurmctld",
        "master2 systemctl start slurmctld",
        "master3 systemctl enable --now slurmctld",
        "master1 systemctl disable --now condor",
        "master3 systemctl enable --now condor",
    )
    plan.never_runs("takeover", "cp -a", "tar ", "DRAIN")


def try_a_new_htcondor_on_a_canary(repository):
    repository.add('on htc01 { htcondor_version = "24.0" }')
    plan = repository.plan()
    assert plan.names == ["HTCondor"]
    plan.change("HTCondor", old="23.9", new="24.0", hosts="htc01", takes="drain", danger=None)
    plan.runs("htc01 condor_off -peaceful", "--only-upgrade", "htc01 systemctl restart condor")
    plan.never_runs("clush", "master", "slurm")


def follow_the_canary(repository):
    repository.edit('on htc01 { htcondor_version = "24.0" }', "")
    repository.edit('"23.9"', '"24.0"')
    plan = repository.plan()
    plan.change("HTCondor", hosts="htc[02-32],login1,master[2-3]")
    plan.runs(
        "master3 systemctl restart condor",
        "master3 'until",
        "master2 systemctl restart condor",
        "'htc[02-32]' systemctl restart",
    )
    plan.never_runs("htc01")


def upgrade_slurm_but_for_most_nodes(repository):
    repository.edit('"24.11"', '"25.05"')
    repository.add('on compute - node001 { slurm_version = "24.11" }')
    plan = repository.plan()
    plan.change("Slurm", hosts="db1,login1,master[2-3],node001", takes="restart", danger=None)
    plan.runs(
        "db1 systemctl stop slurmdbd",
        "mysqldump",
        "db1 systemctl start slurmdbd",
        "master3 systemctl stop slurmctld",
        "master2 systemctl stop slurmctld",
        "state.before-upgrade",
        "master2 systemctl start slurmctld",
        "master3 systemctl start slurmctld",
        "node001 systemctl restart slurmd",
        "ssh login1",
        "--tags preflight",
    )
    plan.never_runs("node[", "DRAIN")


def move_the_state_folder(repository):
    repository.edit("/clients/slurm/state", "/clients/state")
    plan = repository.plan()
    assert plan.names == ["/clients/state", "StateSaveLocation"]
    assert "empty queue" in plan.dangers["StateSaveLocation"]
    plan.runs(
        "--tags install",
        "master3 systemctl stop slurmctld",
        "master2 systemctl stop slurmctld",
        "master2 cp -a /clients/slurm/state/. /clients/state/",
        "master2 systemctl start slurmctld",
        "master3 systemctl start slurmctld",
    )
    plan.never_runs("condor", "slurmdbd", "rm ")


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
