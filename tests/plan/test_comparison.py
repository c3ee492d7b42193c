"""What a plan finds, on which hosts, and what it takes of which daemons."""

import json
import re
import shutil
from unittest.mock import Mock

import pytest

from hacfg.native.effect import Action
from hacfg.plan.change import UNREAD, Kind
from hacfg.plan.compare import htcondor
from hacfg.plan.render import changes_as_text
from hacfg.plan.state import State
from tests.support.comparing import Compared, host_list, state_of, tree_of
from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, QUEUE, SLURM

POOL = HTCONDOR + "htcondor { submit = login }\n"
ALL = "head[1-2],login1,n[1-4]"


def pool(text, site=POOL):
    return f"{site}htcondor {{\n{text}\n}}\n"


def verbatim(*lines):
    return "verbatim '''\n" + "\n".join(lines) + "\n'''"


def between(template, old, new, site=POOL):
    """The template has `@@` where they differ."""
    return Compared(*(pool(template.replace("@@", str(each)), site) for each in (old, new)))


def shipping(folder, site, path, *contents, more=""):
    """From one content of a file to another."""
    states = []
    for content in contents:
        (folder / "own").write_text(content)
        text = f'{site}file "{path}" {{ source = "own", {more or "hosts = work"} }}\n'
        states.append(state_of(text, folder / "site.hac"))
    return Compared(*states)


class TestConditions:
    def test_another_condition_that_cannot_be_decided(self):
        lines = "define Big = '$(DETECTED_CPUS) > @@'\n" + verbatim(
            "if $INT(Big)", "START = false", "endif"
        )
        change = between(lines, 8, 64).change("START")
        assert (change.is_certain, change.action) == (False, Action.RECONFIGURE)
        assert change.old == "false if $INT(Big); BIG = $(DETECTED_CPUS) > 8"

    @pytest.mark.parametrize(
        ("lines", "old", "new"),
        [
            (["if $(DETECTED_CPUS) > @@", "NUM_CPUS = 2", "endif"], 8, 64),
            (["NUM_CPUS = @@", "if $ENV(SMALL)", "NUM_CPUS = 2", "endif"], 3, 4),
            (["if $ENV(SMALL)", "NUM_CPUS = @@", "else", "NUM_CPUS = 2", "endif"], 3, 4),
            (["if $ENV(@@)", "else", "NUM_CPUS = 2", "endif"], "SMALL", "small"),
            (["if @@", "NUM_CPUS = 2", "endif"], "true", "$ENV(SMALL)"),
            (["if $ENV(@@)", "Half = 2", "endif", "NUM_CPUS = $(Half)"], "A", "B"),
            (["Half = $(DETECTED_CPUS) / @@", "NUM_CPUS = $INT(Half)"], 2, 3),
        ],
    )
    def test_it_takes_what_its_option_takes(self, lines, old, new):
        compared = between(f"on work {{ define Half = 1\n{verbatim(*lines)} }}", old, new)
        assert compared.hosts == {"NUM_CPUS": "n[1-4]"}
        assert compared.restarts("NUM_CPUS") == {"drain STARTD n[1-4]"}
        assert compared.change("NUM_CPUS").old != compared.change("NUM_CPUS").new

    def test_an_unchanged_condition_is_no_change(self):
        lines = verbatim("if $ENV(SMALL)", "NUM_CPUS = 2", "endif", "MAX_JOBS_RUNNING = @@")
        assert between(lines, 1, 2).hosts == {"MAX_JOBS_RUNNING": ALL}

    def test_a_branch_that_is_not_taken_has_no_effect(self):
        compared = between(verbatim("if version < 9.0", "NUM_CPUS = @@", "endif"), 1, 2)
        assert (compared.changes, len(compared.reworded)) == ([], 1)

    def test_a_line_for_one_daemon(self):
        lines = verbatim("if $(IsSchedd)", "MAX_FILE_DESCRIPTORS = @@", "endif")
        compared = between(lines, 5000, 6000)
        assert compared.hosts == {"SCHEDD.MAX_FILE_DESCRIPTORS": "login1"}
        assert compared.restarts("SCHEDD.MAX_FILE_DESCRIPTORS") == {"restart SCHEDD login1"}


class TestHosts:
    @pytest.mark.parametrize(
        "lines",
        [
            """NUM_CPUS = 'ifThenElse("$(HOSTNAME)" == "n1", @@, 4)'""",
            """NUM_CPUS = 'ifThenElse("$(FULL_HOSTNAME)" == "n1.t.test", @@, 4)'""",
            "define Cpus_n1 = @@, NUM_CPUS = '$(Cpus_$(HOSTNAME):4)'",
            """define First = '"$(HOSTNAME)" == "n1"'\n"""
            + verbatim("if $INT(First)", "NUM_CPUS = @@", "endif"),
        ],
    )
    def test_a_value_that_follows_the_name_changes_only_there(self, lines):
        compared = between(f"on work {{\n{lines}\n}}", 2, 3)
        assert compared.hosts == {"NUM_CPUS": "n1"}
        assert compared.restarts("NUM_CPUS") == {"drain STARTD n1"}
        assert compared.change("NUM_CPUS").is_certain

    def test_hosts_that_read_the_same_lines_are_loaded_once(self, monkeypatch):
        monkeypatch.setattr(htcondor, "config_of", load := Mock(wraps=htcondor.config_of))
        site = POOL.replace("n[1-4] { address = 10.77.1.[1-4] }", "n[1-200] {}")
        lines = verbatim(
            "if defined Small_$(HOSTNAME)", "NUM_CPUS = @@", "endif", "include : /srv/$(HOSTNAME)"
        )
        compared = between(f"on work {{ define Small_n7 = 1\n{lines} }}", 2, 3, site)
        assert compared.hosts == {"NUM_CPUS": "n7"}
        assert load.call_count == 6

    def test_a_file_that_is_named_after_its_host(self, tmp_path):
        site = pool(f"on work {{ {verbatim('include ifexist : /etc/condor/$(HOSTNAME).conf')} }}")
        compared = shipping(
            tmp_path, site, "/etc/condor/n2.conf", "NUM_CPUS = 2\n", "NUM_CPUS = 3\n"
        )
        assert compared.restarts("NUM_CPUS") == {"drain STARTD n2"}


class TestWhatIsOutOfSight:
    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("", "include : /srv/a"),
            ("include : /srv/a", ""),
            ("include : /srv/a", "include ifexist : /srv/a"),
            ("include command : /bin/a -x", "include command : /bin/a -y"),
            ("Where = a\ninclude : /srv/$(Where)", "Where = b\ninclude : /srv/$(Where)"),
            ("include : /srv/a\ninclude : /srv/b", "include : /srv/b\ninclude : /srv/a"),
            ("include : /srv/a", "if $ENV(A)\ninclude : /srv/a\nendif"),
            ("NUM_CPUS = 2\ninclude : /srv/a", "include : /srv/a\nNUM_CPUS = 2"),
            ("", "LOCAL_CONFIG_FILE = $(LOCAL_CONFIG_FILE), /srv/a"),
        ],
    )
    def test_an_include_of_htcondors(self, old, new):
        compared = between(f"on work {{ define Where = x\n{verbatim('#', '@@')} }}", old, new)
        unknown = [each for each in compared.changes if each.kind is Kind.LINE]
        assert unknown
        for change in unknown:
            assert (change.is_certain, change.action) == (False, Action.DRAIN)
            assert "cannot see" in change.reason

    def test_an_include_that_stays_is_no_change(self):
        lines = verbatim("include : /srv/a", "MAX_JOBS_RUNNING = @@")
        assert between(lines, 1, 2).hosts == {"MAX_JOBS_RUNNING": ALL}

    def test_a_default_that_is_restated_after_an_include_may_override_it(self):
        compared = between(verbatim("include : /srv/a", "@@"), "", "NEGOTIATOR_INTERVAL = 60")
        change = compared.change(UNREAD)
        assert change.action is Action.RECONFIGURE
        assert change.reason.endswith("only one side sets NEGOTIATOR_INTERVAL after it")

    def test_a_program_whose_output_is_included(self, tmp_path):
        site = pool(f"on work {{ {verbatim('include command : /opt/more')} }}")
        more = "hosts = work, mode = 0755"
        compared = shipping(tmp_path, site, "/opt/more", "#!/bin/sh\n", "#!/bin/bash\n", more=more)
        assert "drain STARTD n[1-4]" in compared.restarts("/opt/more")

    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("", "Include /etc/slurm/b.conf"),
            ("Include /srv/a", "Include /srv/b"),
            ("Include /srv/a\nInclude /srv/b", "Include /srv/b\nInclude /srv/a"),
        ],
    )
    def test_an_include_of_slurms(self, old, new):
        compared = Compared(*(f"{SLURM}slurm {{ {verbatim('#', each)} }}" for each in (old, new)))
        assert compared.changes
        for change in compared.changes:
            assert (change.kind, change.is_certain) == (Kind.LINE, False)
            assert {need.service for need in change.needs} == {"slurmctld", "slurmd"}

    def test_a_line_of_slurms_that_crosses_an_include(self):
        manifest, files = tree_of(f"{SLURM}slurm {{ KillWait = 9s\n{verbatim('Include /srv/a')} }}")
        lines = b"KillWait=9\n"
        moved = {n: t.replace(lines, b"") + lines for n, t in files.items() if lines in t}
        compared = Compared(*(State.of_tree(manifest, each) for each in (files, files | moved)))
        assert compared.change(UNREAD).reason.endswith("only one side sets KillWait after it")

    def test_a_password_in_a_command_is_not_shown(self):
        line = "LOCAL_CONFIG_FILE = /bin/get --password=hunter2hunter2 |\n"
        manifest, files = tree_of(POOL)
        edited = {n: t + line.encode() for n, t in files.items() if n.endswith("config.local")}
        compared = Compared(*(State.of_tree(manifest, each) for each in (files | edited, files)))
        assert "/bin/get" in compared.change(UNREAD).reason
        assert "hunter" not in "".join(changes_as_text(compared.changes))


class TestSpelling:
    @pytest.mark.parametrize(
        ("name", "old", "new"),
        [
            ("QUEUE_SUPER_USERS", "root, ann", "root, Ann"),
            ("ALLOW_READ", "+staff", "+Staff"),
            ("USER_JOB_WRAPPER", "/opt/wrap", "/opt/Wrap"),
            ("VALID_SPOOL_FILES", "keep", "Keep"),
            ("START", 'Owner =?= "ann"', 'Owner =?= "Ann"'),
            ("RANK", "1", "true"),
            ("MAX_JOBS_RUNNING", "$ENV(most)", "$ENV(MOST)"),
            ("SEC_DEFAULT_CRYPTO_METHODS", "AES, BLOWFISH", "BLOWFISH, AES"),
            ("FLOCK_TO", "a.test, b.test", "b.test, a.test"),
        ],
    )
    def test_what_htcondor_tells_apart(self, name, old, new):
        waiver = f'allow derived-option {{ options = [{name}], reason = "a test" }}\n'
        assert name in between(verbatim(f"{name} = @@"), old, new, POOL + waiver).hosts

    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("DENY_READ = ann@a.test/x.test, b.test", "deny_read = B.test Ann@a.test/X.test"),
            ("START = Cpus>1", "START = cpus > 1"),
            ("#", "NEGOTIATOR_INTERVAL = 30 * 2"),
            ("RANK = 2", "RANK = 1\nRANK = 2"),
        ],
    )
    def test_what_it_does_not(self, old, new):
        compared = between(verbatim("@@"), old, new)
        assert compared.changes == []
        assert [(each.path, host_list(each.hosts)) for each in compared.reworded] == [
            ("/etc/condor/condor_config.local", ALL)
        ]

    def test_a_default_that_a_package_replaces_is_not_relied_on(self):
        line = "SINGULARITY = /usr/libexec/condor/apptainer"
        assert between(verbatim("@@"), "#", line).change("SINGULARITY").old == "(the package's)"


class TestMacros:
    def test_one_that_only_other_hosts_use_is_no_change_here(self):
        compared = between("define Least = @@, on work { START = 'Cpus > $(Least)' }", 1, 2)
        assert compared.hosts == {"START": "n[1-4]"}

    def test_a_daemons_own_value_of_one_shows_in_its_options(self):
        lines = "define Most = 1, MAX_JOBS_RUNNING = '$(Most)'\n" + verbatim("SCHEDD.Most = @@")
        assert between(lines, 2, 3).hosts == {"SCHEDD.MAX_JOBS_RUNNING": ALL}

    def test_an_advertised_one_takes_a_reconfigure(self):
        compared = between("on work { define Rack = @@, STARTD_ATTRS += [Rack] }", 1, 2)
        assert compared.change("Rack").action is Action.RECONFIGURE

    @pytest.mark.parametrize(
        ("old", "new"),
        [("", "define Rack = 1"), ("define Rack = 1", "define Rack = 2"), ("define Rack = 1", "")],
    )
    def test_one_that_nothing_uses_drains_no_host(self, old, new):
        change = between("@@", old, new).change("Rack")
        assert (change.action, change.is_certain) == (Action.RECONFIGURE, False)

    @pytest.mark.parametrize(
        ("version", "more"), [("25.99", ""), ("24.0", verbatim("include : /srv/more"))]
    )
    def test_a_newer_release_or_an_unseen_file_may_read_any_name(self, version, more):
        site = re.sub(r'version = "[\d.]+"', f'version = "{version}"', POOL)
        compared = between(f"on work {{ define Brand = @@\n{more} }}", 1, 2, site)
        assert compared.restarts("Brand") == {"restart condor n[1-4]", "drain STARTD n[1-4]"}
        assert not compared.change("Brand").is_certain


PARALLEL = HTCONDOR + "htcondor { submit = head, parallel { scheduler = head1 } }\n"
EXECUTING_HEAD = POOL.replace("execute = work", "execute = work + head1")


class TestNeeds:
    @pytest.mark.parametrize(
        ("site", "line", "restarts"),
        [
            (PARALLEL, "COLLECTOR_MAX_FILE_DESCRIPTORS = 20000", {"restart COLLECTOR head[1-2]"}),
            (
                PARALLEL,
                "MAX_FILE_DESCRIPTORS = 20000",
                {"restart condor head[1-2]", "drain SCHEDD head1"},
            ),
            (
                PARALLEL,
                'SCHEDD_ENVIRONMENT = "A=1"',
                {"restart SCHEDD head[1-2]", "drain SCHEDD head1"},
            ),
            (HTCONDOR + QUEUE, 'SCHEDD_ENVIRONMENT = "A=1"', {"restart SCHEDD head[1-2]"}),
            (
                HTCONDOR + QUEUE + "htcondor { parallel { scheduler = q } }\n",
                'SCHEDD_ENVIRONMENT = "A=1"',
                {"restart SCHEDD head[1-2]", "drain SCHEDD head[1-2]"},
            ),
            (POOL, 'NEGOTIATOR_ENVIRONMENT = "A=1"', {"restart NEGOTIATOR head[1-2]"}),
            (
                EXECUTING_HEAD,
                "MAX_FILE_DESCRIPTORS = 20000",
                {"restart condor head[1-2]", "drain STARTD head1"},
            ),
            (EXECUTING_HEAD, 'STARTD_ENVIRONMENT = "A=1"', {"drain STARTD head1"}),
            (
                EXECUTING_HEAD,
                'SHARED_PORT_ENVIRONMENT = "A=1"',
                {"restart condor head[1-2]", "drain STARTD head1"},
            ),
            (
                POOL + "htcondor { collectors = 2 }\n",
                "COLLECTOR_SOCKET_BUFSIZE = 2MiB",
                {f"restart COLLECTOR{n} head[1-2]" for n in ("", 2, 3)},
            ),
        ],
        ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
    )
    def test_only_the_daemon_that_needs_it(self, site, line, restarts):
        compared = Compared(site, pool(f"on head {{ {line} }}", site))
        assert compared.restarts(line.split()[0]) == restarts

    def test_a_startd_that_stops_is_drained(self):
        assert Compared(EXECUTING_HEAD, POOL).restarts("DAEMON_LIST") == {"drain STARTD head1"}
        assert Compared(POOL, EXECUTING_HEAD).restarts("DAEMON_LIST") == set()
        both = SLURM + HTCONDOR.splitlines()[-1]
        fewer = both.replace("execute = work", "execute = work - n4")
        assert Compared(both, fewer).restarts("condor") == {"drain STARTD n4"}
        assert Compared(POOL, POOL.replace("[1-4]", "[1-3]")).restarts("role") == {
            "drain STARTD n4"
        }

    def test_any_restart_of_the_master_drains(self, tmp_path):
        drained = {"drain SCHEDD head1", "drain STARTD n[1-4]", "restart condor head[1-2],n[1-4]"}
        assert Compared(PARALLEL, PARALLEL.replace("24.0", "25.0")).restarts("HTCondor") == drained
        path = "/etc/systemd/system/condor.service.d/own.conf"
        texts = "[Service]\nNice=1\n", "[Service]\nNice=2\n"
        compared = shipping(tmp_path, PARALLEL, path, *texts, more="hosts = head + work")
        assert compared.restarts(path) == drained

    @pytest.mark.parametrize(
        ("option", "mode", "action"),
        [
            ("CERTIFICATE_MAPFILE", "0644", Action.RECONFIGURE),
            ("USER_JOB_WRAPPER", "0755", Action.NOTHING),
            ("MACHINE_RESOURCE_INVENTORY_Dongles", "0755", Action.DRAIN),
        ],
    )
    def test_a_file_that_an_option_names(self, tmp_path, option, mode, action):
        site, more = pool(f'on work {{ {option} = "/opt/own" }}'), f"hosts = work, mode = {mode}"
        compared = shipping(tmp_path, site, "/opt/own", "#!/bin/sh\n", "#!/bin/bash\n", more=more)
        assert compared.change("/opt/own").action is action

    def test_a_served_prolog_takes_a_reconfigure(self, tmp_path):
        site = SLURM + 'slurm { configless = true, Prolog = "prolog" }\n'
        texts, more = ("#!/bin/sh\n", "#!/bin/bash\n"), "hosts = work, mode = 0755"
        compared = shipping(tmp_path, site, "/etc/slurm/prolog", *texts, more=more)
        needs = compared.change("/etc/slurm/prolog").needs
        assert {(need.action, need.service) for need in needs} == {
            (Action.RECONFIGURE, "slurmctld"),
            (Action.RECONFIGURE, "slurmd"),
        }


def test_a_config_that_comes_with_no_service_is_a_change():
    without = SLURM + HTCONDOR.splitlines()[-1] + "\n"
    compared = Compared(without, without + "htcondor { clients = login }")
    assert compared.hosts["/etc/condor/condor_config.local"] == "login1"


class TestUpgrades:
    def defaults(self, site, old, new):
        compared = Compared(*(site.replace("24.0", each) for each in (old, new)))
        found = (each for each in compared.changes if each.kind is Kind.DEFAULT)
        return {each.name: (each.old, each.new, host_list(each.hosts)) for each in found}

    def test_a_default_is_listed_where_its_daemon_runs(self):
        found = self.defaults(POOL, "10.0", "23.0")
        assert found["CGROUP_MEMORY_LIMIT_POLICY"] == ("none", "hard", "n[1-4]")
        assert found["SCHEDD_MAX_FILE_DESCRIPTORS"] == ("4096", "20000", "login1")
        assert found["slots"] == ("one for each CPU", "one, partitionable", "n[1-4]")
        assert not [name for name in found if name.startswith(("DEFRAG", "GANGLIA", "ADSTASH"))]
        assert len(found) < 25

    def test_what_the_site_settles_is_not_listed(self):
        site = pool("on work { CGROUP_MEMORY_LIMIT_POLICY = none\nuse FEATURE:StaticSlots\n}")
        assert not self.defaults(site, "10.0", "23.0").keys() & {
            "CGROUP_MEMORY_LIMIT_POLICY",
            "slots",
        }

    def test_a_downgrade_lists_them_the_other_way(self):
        assert self.defaults(POOL, "24.0", "23.0")["MAX_SHADOW_EXCEPTIONS"] == ("2", "5", "login1")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path, SLURM + HTCONDOR.splitlines()[-1] + "\n")


def shown(repository, *flags):
    return repository.hacfg("plan", "site.hac", *flags).stdout


class TestOutput:
    @pytest.mark.parametrize(
        ("new", "shown"),
        [
            ([*range(20), 99, *range(20, 40)], "… → …, Name99, …"),
            ([1, 0, *range(2, 40)], "Name0, Name1, … → Name1, Name0, …"),
        ],
    )
    def test_a_long_list_shows_the_items_that_differ(self, new, shown):
        old, new = (", ".join(f"Name{n}" for n in each) for each in (range(40), new))
        compared = between(verbatim("FLOCK_TO = @@"), old, new)
        assert f"  ~ FLOCK_TO {shown}" in changes_as_text(compared.changes)
        assert compared.change("FLOCK_TO").new == new

    def test_a_stand_in_for_a_default_is_explained(self):
        change = between("@@", "", "MAX_JOBS_RUNNING = 7").change("MAX_JOBS_RUNNING")
        assert change.old.startswith("unrecorded_")
        assert "stands for text of HTCondor's" in change.reason

    def test_files_that_differ_with_no_effect_are_named(self, repository):
        repository.add(
            "slurm { SlurmctldPort = 6817 }\nhtcondor { on n1 { NEGOTIATOR_INTERVAL = 60s } }"
        )
        summary = "No change in effect; 2 files differ in wording."
        assert shown(repository).splitlines()[2:] == [
            "Reworded, with no effect",
            "  /etc/condor/condor_config.local on n1",
            f"  /etc/slurm/slurm.conf on {ALL}",
            "",
            summary,
        ]
        markdown = shown(repository, "--format=markdown")
        assert summary in markdown
        assert "- `/etc/condor/condor_config.local` on `n1`" in markdown
        first = {"path": "/etc/condor/condor_config.local", "hosts": "n1", "dynamic_roles": []}
        assert json.loads(shown(repository, "--format=json"))["reworded"][0] == first

    def test_the_exit_code(self, repository):
        def status(*flags):
            return repository.hacfg("plan", "site.hac", *flags).returncode

        assert status("--exit-code") == 0
        repository.add("slurm { SlurmctldPort = 6817 }")
        assert status("--exit-code") == 0
        repository.add("slurm { KillWait = 50s }")
        assert (status(), status("--exit-code")) == (0, 3)
        assert status("--exit-code", "--against=nowhere") == 2
        repository.add("slurm { KilWait = 50s }")
        assert status("--exit-code") == 1

    def partitions(self, option):
        blocks = (f"partition p{n} {{ nodes = n1, {option(n)} }}\n" for n in range(1, 41))
        return f"slurm {{\n{''.join(blocks)}}}"

    @pytest.mark.parametrize(
        ("old", "new", "row"),
        [
            (lambda _: "MaxTime = 1h", lambda _: "MaxTime = 2h", "MaxTime 01:00:00 → 02:00:00"),
            (
                lambda n: f'AllowGroups = ["p{n}"]',
                lambda n: f'AllowGroups = ["p{n}_staff"]',
                "AllowGroups <name> → <name>_staff",
            ),
            (
                lambda n: f"PriorityTier = {n + 1}",
                lambda n: f"PriorityTier = {n + 2}",
                "PriorityTier 2 → 3",
            ),
        ],
    )
    def test_one_edit_to_40_partitions_is_one_row(self, repository, old, new, row):
        before, after = (self.partitions(each) for each in (old, new))
        repository.add(before)
        repository.commit()
        repository.edit(before, after)
        rows = [line for line in shown(repository).splitlines() if line.startswith("  ~")]
        assert rows == [f"  ~ 40 partitions (p[1-40]): {row}"]
        assert shown(repository, "--format=markdown").count("| `~` |") == 1
        assert len(repository.plan().changes) == 40

    def test_a_few_different_values_keep_their_rows(self, repository):
        repository.add("slurm { on n1 { Weight = 5 }, on n2 { Weight = 6 } }")
        assert shown(repository).count("Weight") == 2


class TestCopiesOfLiveHosts:
    @pytest.fixture
    def live(self, repository):
        (repository.folder / "own").write_bytes(b"-- one\n")
        for path in ("/etc/slurm/job_submit.lua", "/usr/local/bin/own"):
            repository.add(f'file "{path}" {{ source = "own", hosts = head }}')
        repository.commit()
        return shutil.copytree(
            repository.folder / "generated/t/head", repository.folder / "live/head1"
        )

    def test_an_untouched_copy_has_no_changes(self, repository, live):
        assert shown(repository, "--against=live").endswith("\nNo changes.\n")

    @pytest.mark.parametrize("path", ["/etc/slurm/job_submit.lua", "/usr/local/bin/own"])
    @pytest.mark.parametrize("content", [b"-- two\n", b"\0\xff", None])
    def test_an_edited_or_missing_companion(self, repository, live, path, content):
        file = live / path[1:]
        file.unlink() if content is None else file.write_bytes(content)
        change = repository.plan("--against=live").change(path, kind="file", hosts="head1")
        assert (change["old"] is None) == (content is None)

    @pytest.mark.parametrize(
        ("path", "line"),
        [
            ("etc/slurm/slurm.conf", "JobCompPass=hunter2 hunter3"),
            ("etc/slurm/slurm.conf", "Include /srv/more"),
            ("etc/condor/condor_config.local", "hunter2"),
            ("etc/default/munge", "TZ=UTC"),
        ],
    )
    def test_a_line_that_is_not_understood(self, repository, live, path, line):
        with (live / path).open("a") as file:
            file.write(f"{line}\n")
        repository.plan("--against=live").change(UNREAD, hosts="head1", new=None, certain=False)
        assert "hunter" not in shown(repository, "--against=live")

    def test_a_comment_is_only_wording(self, repository, live):
        with (live / "etc/slurm/slurm.conf").open("a") as file:
            file.write("# by hand\n")
        assert shown(repository, "--against=live").endswith("1 file differs in wording.\n")
