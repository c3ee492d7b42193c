"""What a plan takes for a change, and what it does not."""

import shlex
import shutil
from unittest.mock import Mock

import pytest

from hacfg.plan.compare.slurm import records
from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, QUEUE, ROOT, SLURM, SPECS

BOTH = SLURM + HTCONDOR.splitlines()[-1] + "\n"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path, BOTH)


def after(repository, before, later):
    """The plan from one addition to the site to another."""
    repository.add(f"# from here\n{before}")
    repository.commit()
    repository.edit(f"# from here\n{before}", later)
    return repository.plan()


@pytest.mark.parametrize("site", SPECS, ids=lambda site: site.stem)
def test_an_unchanged_site_has_no_plan(tmp_path, site):
    shutil.copytree(site.parent, tmp_path, dirs_exist_ok=True)
    repository = Repository(tmp_path, site.read_text())
    assert repository.hacfg("plan", "site.hac").stdout.endswith("\nNo changes.\n")
    for tree in (tmp_path / "generated").iterdir():
        assert not repository.plan("--against", tree).changes
        (tree / "manifest.toml").unlink()
        assert not repository.plan("--against", tree).changes


@pytest.mark.parametrize(
    ("before", "later"),
    [
        (
            "slurm { KillWait = 40s, MinJobAge = 1h }",
            "# why\nslurm { MinJobAge = 60m, KillWait = 40s }",
        ),
        ("slurm { PrivateData = [jobs, usage] }", "slurm { PrivateData = [usage, jobs] }"),
        ("", "slurm { SlurmctldPort = 6817, MpiDefault = none }"),
        (
            "slurm { partition p { nodes = n[1-2] } }",
            "slurm { partition p { nodes = n2 + n1, MaxTime = unlimited, Hidden = false } }",
        ),
        ("htcondor { START = 'Cpus>1 && true' }", "htcondor { START = 'cpus > 1 && TRUE' }"),
        (
            "htcondor { define A = 5, MAX_JOBS_RUNNING = '$(A) * 2' }",
            "htcondor { MAX_JOBS_RUNNING = 10 }",
        ),
        ("", "htcondor { NEGOTIATOR_INTERVAL = 60s }"),
        ("htcondor { admins = [ann, bob] }", "htcondor { admins = [bob, ann] }"),
        ("", "group all_work { hosts = work }"),
    ],
)
def test_what_has_no_effect_is_no_change(repository, before, later):
    plan = after(repository, before, later)
    assert (plan.changes, plan.commands) == ([], [])


def test_an_option_is_shown_once_for_all_its_hosts(repository):
    plan = after(repository, "slurm { KillWait = 40s }", "slurm { KillWait = 50s }")
    hosts = "head[1-2],login1,n[1-4]"
    assert plan.names == ["KillWait"]
    plan.change("KillWait", old="40", new="50", hosts=hosts, takes="reconfigure", certain=True)
    plan.runs("--tags stage", "head1 reload slurmctld")
    plan.never_runs("stop", "restart slurmd")


def test_an_option_of_some_nodes_names_only_those(repository):
    plan = after(repository, "", "slurm { on n[2-3] { Weight = 5 } }")
    assert plan.names == ["node Weight"]
    plan.change("Weight", old="1", new="5", hosts="n[2-3]")


def test_a_macro_shows_in_the_options_that_use_it(repository):
    site = "htcondor {{ on work {{ define Least = {}, START = 'Cpus > $(Least)' }} }}"
    plan = after(repository, site.format(1), site.format(2))
    assert plan.names == ["START"]
    plan.change("START", old="Cpus > 1", new="Cpus > 2", hosts="n[1-4]", takes="reconfigure")
    plan.runs("n[1-4] reload condor")


def test_a_restart_that_would_evict_jobs_waits_for_them(repository):
    repository.edit("memory = 8GiB", "memory = 6GiB")
    plan = repository.plan()
    restarts = plan.change("MEMORY", takes="drain")["restarts"]
    assert [(each["daemon"], each["hosts"]) for each in restarts] == [("condor_startd", "n[1-4]")]
    plan.runs("n1 drain-startd", "n1 install htcondor", "n1 switch-on", "n2 drain-startd")
    plan.never_runs("restart condor")


def test_one_daemon_is_restarted_through_its_own_hosts_master(repository):
    repository.edit("execute = work", "execute = work + head")
    repository.edit("role head {", "role head { hardware = std,")
    plan = after(repository, "", "htcondor { COLLECTOR_SOCKET_BUFSIZE = 2MiB }")
    for host in ("head2", "head1"):
        commands = ("switch-off COLLECTOR", "reload condor", "switch-on COLLECTOR")
        plan.runs(*(f"{host} {command}" for command in commands))
    plan.never_runs("restart", "drain")


def test_an_unknown_option_is_a_restart_to_be_safe(repository):
    waiver = 'allow unknown-option { options = [Brand], reason = "new" }'
    plan = after(repository, "", f'slurm {{ Brand = "new" }}\n{waiver}')
    plan.change("Brand", takes="restart", certain=False)
    assert "restart, to be safe" in repository.hacfg("plan", "site.hac").stdout


def test_a_configless_node_gets_what_its_controller_serves(repository):
    repository.add("slurm { configless = true }")
    plan = after(repository, "", "slurm { cgroup { ConstrainSwapSpace = true } }")
    plan.change("ConstrainSwapSpace", file="cgroup.conf", hosts="head[1-2],n[1-4]")


@pytest.mark.parametrize("hosts", ["head", "work"])
@pytest.mark.parametrize(
    ("name", "option", "command"),
    [
        ("prolog", 'Prolog = "prolog"', "head1 reload slurmctld"),
        ("plugstack.conf", "", "n4 restart slurmd"),
    ],
)
def test_a_served_file_reaches_the_nodes(repository, hosts, name, option, command):
    source = repository.folder / name
    source.write_text("#!/bin/sh\n")
    repository.add(
        f'file "/etc/slurm/{name}" {{ source = "{name}", hosts = {hosts}, mode = 0755 }}'
    )
    repository.add(f"slurm {{ configless = true\n{option} }}")
    repository.commit()
    source.write_text("#!/bin/sh\n# more\n")
    plan = repository.plan()
    plan.change(f"/etc/slurm/{name}", hosts="head[1-2],n[1-4]")
    plan.runs("install slurm", command)


def test_a_file_that_no_daemon_reads_is_only_installed(repository):
    (repository.folder / "own").write_text("# nothing\n")
    repository.add('file "/etc/sysctl.d/own.conf" { source = "own", hosts = work }')
    assert repository.plan().verbs[1:-1] == ["n[1-4] install all", "n[1-4] keep"]


def test_a_configless_node_does_not_get_slurmdbds_file(repository):
    repository.add("slurm { configless = true }")
    plan = after(repository, accounting("head"), accounting("head", ", PurgeJobAfter = 30d"))
    plan.change("PurgeJobAfter", hosts="head[1-2]")


@pytest.mark.parametrize(
    ("release", "configless", "is_restarted"),
    [("24.11", "false", False), ("24.11", "true", False), ("23.02", "true", True)],
)
def test_a_backup_is_restarted_for_cgroup_conf_only_if_it_would_serve_the_old_one(
    tmp_path, release, configless, is_restarted
):
    site = SLURM.replace('"24.11"', f'"{release}", configless = {configless}')
    plan = after(Repository(tmp_path, site), "", "slurm { cgroup { ConstrainSwapSpace = true } }")
    plan.runs("head1 reload slurmctld")
    assert ("head2 restart slurmctld" in plan.verbs) == is_restarted


def test_a_service_that_a_reconfigure_does_not_reach_is_restarted(tmp_path):
    repository = Repository(tmp_path, SLURM.replace('"24.11"', '"24.11", auth = slurm'))
    after(repository, "", "slurm { MessageTimeout = 20s }").runs("login1 restart sackd")
    repository.commit()
    repository.add("slurm { partition p { nodes = n1 } }")
    repository.plan().never_runs("sackd")


def test_a_slurm_conf_that_many_folders_have_is_compared_once(tmp_path, monkeypatch):
    repository = Repository(tmp_path, SLURM)
    compare = Mock(wraps=records.changes)
    monkeypatch.setattr(records, "changes", compare)
    assert not repository.plan().changes
    assert compare.call_count == 0
    repository.add("slurm { KillWait = 50s }")
    assert repository.plan().names == ["KillWait"]
    assert compare.call_count == 1


def test_hosts_that_move_or_are_renumbered(repository):
    repository.add(
        "role spare { hosts s[1-2] { address = 10.77.2.[1-2] } }\nhtcondor { submit = spare }"
    )
    repository.commit()
    repository.edit("s[1-2] { address = 10.77.2.[1-2] }", "s1 { address = 10.77.2.7 }")
    repository.edit(
        "hosts login1 { address = 10.77.0.9 }",
        "hosts [login1, s2] { address = [10.77.0.9, 10.77.2.2] }",
    )
    plan = repository.plan()
    plan.change("address", old="10.77.2.1", new="10.77.2.7", hosts="s1")
    plan.change("role", old="spare", new="login", hosts="s2")
    assert plan.dangers == {"condor": "the queue on s2 goes, with the jobs in it"}
    plan.runs("s2 start munge", "s2 disable condor")


def test_a_renumbered_node_is_reported_once(repository):
    repository.edit("10.77.1.[1-4]", "10.77.1.[1-2,13-14]")
    plan = repository.plan()
    assert plan.names == ["address"]
    plan.change("address", old="10.77.1.[3-4]", new="10.77.1.[13-14]", hosts="n[3-4]")


def test_a_companion_file_counts_by_its_content(repository):
    script = repository.folder / "prolog"
    script.write_text("#!/bin/sh\n")
    repository.add('file "/etc/slurm/prolog" { source = "prolog", hosts = work, mode = 0755 }')
    repository.commit()
    script.write_text("#!/bin/sh\nexit 0\n")
    repository.plan().change("/etc/slurm/prolog", kind="file", hosts="n[1-4]", takes="nothing")


@pytest.mark.parametrize(
    ("old", "new", "name", "words"),
    [
        ("site t ", "site u ", "ClusterName", "refuses its saved state"),
        ("queue q ", "queue r ", "SCHEDD_NAME", "another name"),
        ("/shared/q", "/shared/r", "SPOOL", "starts empty"),
        ('"24.11",', '"24.11", auth = slurm,', "AuthType", "cannot talk"),
        (
            '"24.11",',
            '"24.11", SelectType = select/linear, SelectTypeParameters = [CR_Memory],',
            "SelectType",
            "running jobs",
        ),
        (
            '"24.0",',
            '"24.0", auth = [fs, password],',
            "SEC_DEFAULT_AUTHENTICATION_METHODS",
            "IDTOKENS is locked out",
        ),
        (
            "controllers = head,",
            "controllers = head2 + head1,",
            "SlurmctldHost",
            "from head1 to head2",
        ),
        ("managers = head,", "managers = head2 + head1,", "CONDOR_HOST", "primary changes"),
        ("partition all ", "partition every ", "PartitionName", "jobs are killed"),
        ("nodes = work,", "nodes = work - n4,", "NodeName", "are killed"),
        ('"24.11"', '"24.05"', "Slurm", "a later release has saved"),
        ('"24.0"', '"10.0"', "HTCondor", "earlier major release"),
    ],
)
def test_dangers(tmp_path, old, new, name, words):
    repository = Repository(tmp_path, BOTH + QUEUE)
    repository.edit(old, new)
    assert words in repository.plan().dangers[name]
    text = repository.hacfg("plan", "site.hac").stdout
    assert text.split("\n\n")[1].startswith("Dangers\n")


@pytest.mark.parametrize(
    ("old", "new", "route"),
    [
        ("23.02", "24.11", None),
        ("23.02", "25.05", "24.11, then 25.05"),
        ("23.11", "26.05", "Upgrade to 25.05, then 26.05"),
    ],
)
def test_an_upgrade_that_skips_too_many_releases_gets_a_route(tmp_path, old, new, route):
    repository = Repository(tmp_path, SLURM.replace("24.11", old))
    repository.edit(old, new)
    danger = repository.plan().change("Slurm")["danger"]
    assert danger is None if route is None else route in danger


@pytest.mark.parametrize(
    ("release", "configless", "order"),
    [
        ("23.02", "false", ["stop slurmctld", "restart slurmd", "start slurmctld"]),
        ("23.02", "true", ["stop slurmctld", "start slurmctld", "restart slurmd"]),
        ("24.11", "false", ["head1 reload slurmctld", "head2 restart slurmctld"]),
    ],
)
def test_a_new_node_is_brought_in_as_its_release_wants(tmp_path, release, configless, order):
    site = SLURM.replace('"24.11"', f'"{release}", configless = {configless}')
    repository = Repository(tmp_path, site)
    repository.edit("[1-4]", "[1-5]")
    plan = repository.plan()
    plan.runs(*order, "n5 start slurmd")
    plan.never_runs("stop" if release == "24.11" else "reload slurmctld")


def test_a_lone_controller_takes_its_state_to_its_successor(tmp_path):
    site = SLURM.replace("controllers = head,", "controllers = head1,").replace(
        "/shared/state", "/var/state"
    )
    repository = Repository(tmp_path, site)
    repository.edit("controllers = head1,", "controllers = head2,")
    repository.plan().runs(
        "head1 stop slurmctld",
        "carry head1 /var/state head2",
        "head2 copy /var/lib/hacfg/carried/state /var/state",
        "head2 start slurmctld",
        "head1 disable slurmctld",
    )


def test_a_sites_text_stays_text_in_commands_and_markdown(tmp_path):
    spool = "/shared/it's`id`|<b>@all"
    repository = Repository(tmp_path, BOTH + QUEUE)
    repository.edit("/shared/q", spool)
    (copy,) = (line for line in repository.plan().commands if " copy " in line)
    assert shlex.split(copy)[-3:] == ["copy", "/shared/q", spool]
    markdown = repository.hacfg("plan", "site.hac", "--format=markdown").stdout
    assert "`` /shared/it's`id`\\|<b>@all ``" in markdown
    assert "Copy the queue to /shared/it's\\`id\\`\\|\\<b\\>@<!-- -->all" in markdown


def test_it_changes_nothing_and_ignores_what_is_not_committed(repository):
    repository.add("slurm { KillWait = 50s }")
    assert repository.plan().names == ["KillWait"]
    assert repository.git("status", "--porcelain") == b" M site.hac\n"
    repository.hacfg("build", "site.hac")
    assert repository.plan().names == ["KillWait"]
    assert not repository.plan("--against=generated").changes


def test_a_first_plan_starts_everything_in_order(repository):
    repository.git("rm", "-r", "--quiet", "generated")
    repository.git("commit", "--quiet", "--message=none")
    plan = repository.plan()
    assert plan.notes == ["HEAD has no generated/t, so everything is new"]
    assert {change["kind"] for change in plan.changes} == {"host"}
    plan.runs(
        "hacfg keys",
        "--tags stage,preflight",
        "start munge",
        "head1 start slurmctld",
        "start slurmd",
        "start condor",
    )
    plan.never_runs("stop", "reload", "replace_keys")


@pytest.mark.parametrize(
    ("against", "words"),
    [
        ("nowhere", "`nowhere` is neither a path nor a commit"),
        ("--output=x", "is neither a path nor a commit"),
        ("generated/t/README.md", "No HTCondor, Slurm or munge configuration"),
    ],
)
def test_what_cannot_be_compared_with_is_refused(repository, against, words):
    done = repository.hacfg("plan", "site.hac", f"--against={against}")
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_damaged_manifest_or_no_repository_is_refused(repository):
    (repository.folder / "generated/t/manifest.toml").write_text("<<<<<<<")
    assert "damaged" in repository.hacfg("plan", "site.hac", "--against=generated/t").stderr
    shutil.rmtree(repository.folder / ".git")
    done = repository.hacfg("plan", "site.hac")
    assert done.returncode == 2
    assert "--against generated/NAME" in done.stderr


def test_a_site_with_errors_has_no_plan(repository):
    repository.edit("/shared/state", "/var/state")
    done = repository.hacfg("plan", "site.hac")
    assert (done.returncode, done.stdout) == (1, "")
    assert "state-not-shared" in done.stderr


def test_a_dynamic_host_has_its_roles_release_beside_named_hosts_with_another(repository):
    repository.edit("role work {", "role cloud { dynamic = true, hosts c[1-2] {} }\nrole work {")
    repository.edit("execute = work", "execute = work + cloud")
    repository.add('on c1 { htcondor_version = "23.0" }')
    repository.commit()
    assert not repository.plan().changes
    repository.edit('"24.0"', '"25.0"')
    repository.plan().change("HTCondor", old="24.0", new="25.0", dynamic_roles=["cloud"])


class TestCopiesOfLiveHosts:
    def copy(self, repository, folder, name):
        target = repository.folder / "live" / name
        shutil.copytree(repository.folder / "generated/t" / folder, target)
        return target

    def test_drift_shows_on_the_host_that_has_it(self, repository):
        for host in ("n1.t.test", "n2"):
            root = self.copy(repository, "work", host)
        with (root / "etc/slurm/slurm.conf").open("a") as conf:
            conf.write("killwait = 99 # by hand\n")
        (root / "etc/condor/config.d").mkdir()
        (root / "etc/condor/config.d/50-old").write_text("MAX_JOBS_RUNNING = 7\n")
        plan = repository.plan("--against=live")
        assert plan.names == ["KillWait", "MAX_JOBS_RUNNING"]
        plan.change("KillWait", old="99", new="30", hosts="n2")
        plan.runs("n2 set-aside /etc/condor/config.d/50-old")
        assert any("not compared" in note and "head[1-2]" in note for note in plan.notes)

    def test_a_host_that_the_site_lacks_is_removed(self, repository):
        self.copy(repository, "work", "n9")
        repository.plan("--against=live").change("role", old="unknown", new=None, hosts="n9")

    def test_an_old_slurm_conf_is_read_by_its_meaning(self, repository):
        conf = repository.folder / "generated/t/head/etc/slurm/slurm.conf"
        lines = [
            s
            for s in conf.read_text().splitlines()
            if not s.startswith(("SlurmctldHost", "NodeName", "Partition"))
        ]
        lines += [
            "ControlMachine=head1",
            "ControlAddr=10.77.0.1",
            "BackupController=head2",
            "BackupAddr=10.77.0.2",
            "JobCompPass=hunter2",
            "NodeName=DEFAULT Procs=4 RealMemory=8192 State=UNKNOWN",
            "NodeName=n[3-4] NodeAddr=10.77.1.[3-4]",
            "NodeName=n1,n2,n5 NodeAddr=10.77.1.[1-2,5]",
            "PartitionName=all Nodes=n[1-4] Default=yes State=UP MaxTime=INFINITE",
        ]
        (repository.folder / "slurm.conf").write_text("\n".join(lines))
        plan = repository.plan("--against=slurm.conf")
        assert plan.names == ["JobCompPass", "node NodeName"]
        plan.change("JobCompPass", old="(a password)", new=None)
        plan.change("NodeName", new=None, hosts="n5")
        plan.runs("head1 drain n5")


def accounting(host, more=""):
    return (
        f'slurm {{ accounting {{ hosts = {host}, password_file = "/etc/slurm/db.conf"{more} }} }}'
    )


def test_a_local_database_moves_with_slurmdbd(repository):
    plan = after(repository, accounting("head2"), accounting("login1"))
    assert "unless the database is moved" in plan.dangers["AccountingStorageHost"]
    plan.runs(
        "head2 stop slurmdbd",
        "head2 save-database slurm_acct_db",
        "carry head2 /var/lib/hacfg/accounting.sql login1",
        "login1 load-database slurm_acct_db /var/lib/hacfg/carried/accounting.sql",
        "login1 start slurmdbd",
        "head2 disable slurmdbd",
    )


def test_a_database_on_another_host_stays(repository):
    server = ', StorageHost = "sql.t.test"'
    plan = after(repository, accounting("head2", server), accounting("login1", server))
    assert "AccountingStorageHost" not in plan.dangers
    plan.never_runs("database")


def test_a_switch_that_is_turned_off_says_so(repository):
    partition = "slurm {{ partition p {{ nodes = n1, Hidden = {} }} }}"
    plan = after(repository, partition.format("true"), partition.format("false"))
    plan.change("Hidden", old="YES", new="NO")


def test_windows_hosts_get_steps_that_they_can_take(tmp_path):
    repository = Repository(tmp_path, (ROOT / "specs/windows.hac").read_text())
    repository.edit("solver[01-12]", "solver[01-14]")
    repository.edit('"24.0"', '"25.0"')
    plan = repository.plan()
    plan.runs(
        "head1: run the installer", "manifest.toml lists", "head1: net stop", "solver[13-14]: sc "
    )
    plan.never_runs("hacfg step", "ansible")
    assert all(command.startswith(("# on", "hacfg keys")) for command in plan.commands)
