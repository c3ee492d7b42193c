"""`hacfg import` on HTCondor's files."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import hacfg
from hacfg.compiler import compile_source
from hacfg.diagnostics import Source
from hacfg.importer import report
from hacfg.plan import plan_against_files
from hacfg.syntax.formatter import formatted
from tests.support.importing import import_site
from tests.support.pools import COMMON, MANAGER, ODD, POOL, QUEUE, WORKER, write_host, write_pool
from tests.support.sites import ROOT, SPECS, Workshop

EXECUTE = "CONDOR_HOST = cm.uni.test\nuse ROLE : Execute\n"


def imported(path, version=None):
    result = import_site([path], "site.hac", version)
    assert result.builds, [finding.message for finding in result.findings]
    assert formatted(Source("", result.text)) == result.text
    return result


def statements(result):
    """The site's lines, without comments or alignment."""
    lines = (" ".join(line.split()) for line in result.text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def says(result, *wanted):
    text = "\n".join(statements(result))
    assert [each for each in wanted if each not in text] == [], result.text


def changed(result):
    return {change.name: (change.old, change.new) for change in result.plan.changes}


def derived(result):
    return {each.option for each in result.waived if each.rule == "derived-option"}


def test_a_pool_becomes_topology(tmp_path):
    result = imported(write_pool(tmp_path, POOL))
    assert changed(result) == {}
    says(
        result,
        "hosts cm[1-2]",
        "managers = manager",
        "collectors = 1",
        'queue jobs { hosts = submit, spool = "/share/spool" }',
        "parallel { scheduler = jobs, hosts = n[01-03] }",
        "network cloud { inbound = false }",
        "cpus = 32, memory = 125GiB",
        "DAEMON_LIST += [DEFRAG]",
        "PRIORITY_HALFLIFE = 1d",
        'use "POLICY:Hold_If_Memory_Exceeded"',
        "on cloud[1-2] {\ndefine IsCloud = true\nSTARTD_ATTRS += [IsCloud]",
    )
    assert statements(result).count("MAX_DEFAULT_LOG = 20MiB") == 1
    assert re.search(r"# Jobs get an hour to finish.\n *MAXJOBRETIREMENTTIME = 1h", result.text)
    assert "# only vanilla jobs" in result.text
    assert "verbatim" not in result.text
    assert derived(result) == {"COLLECTOR_HOST"}  # its workers do not use the sub-collector


def test_one_manager_stands_for_the_others_in_its_list(tmp_path):
    result = imported(write_host(tmp_path / "copy", COMMON, MANAGER))
    assert (changed(result), derived(result)) == ({}, set())
    assert "cm2 has the files of copy" in result.assumptions


def test_a_queue_with_a_lock_gets_a_second_host(tmp_path):
    result = imported(write_pool(tmp_path, {"ap1": [COMMON, QUEUE]}))
    assert changed(result) == {}
    assert any("ap1-standby" in each for each in result.assumptions)


def test_a_lone_worker_invents_no_host(tmp_path):
    result = imported(write_host(tmp_path / "copy", COMMON, WORKER))
    assert changed(result) == {}
    says(result, "dynamic = true", 'managers = ["cm1.uni.test", "cm2.uni.test"]')


def test_folders_may_be_named_after_roles(tmp_path):
    hosts = {"manager": [COMMON, MANAGER], "submit": [COMMON, QUEUE], "worker": [COMMON, WORKER]}
    result = imported(write_pool(tmp_path, {**hosts, "n1": [COMMON, WORKER, "NUM_SLOTS = 1\n"]}))
    assert changed(result) == {}
    assert not any("not compared, for want" in note for note in result.plan.notes)
    says(result, "hosts cm[1-2]", "hosts submit[1-2]", "role other_worker", "on other_worker")


def test_a_made_up_name_reaches_no_option(tmp_path):
    text = "CONDOR_HOST = $(FULL_HOSTNAME)\nuse ROLE : CentralManager\n"
    result = imported(write_host(tmp_path / "copy", text))
    says(result, "hosts cm1", 'CONDOR_HOST = "$(FULL_HOSTNAME)"')


def test_a_manager_may_be_known_by_an_alias(tmp_path):
    text = "CONDOR_HOST = condor.uni.test\nuse ROLE : get_htcondor_central_manager\n"
    result = imported(write_pool(tmp_path, {"head1.uni.test": [text]}))
    assert (changed(result), derived(result)) == ({}, set())
    says(result, "address = condor.uni.test", 'use "SECURITY:get_htcondor_idtokens"')


def test_hosts_that_disagree_on_order_each_keep_theirs(tmp_path):
    one, other = "START = $(START) && A\n", "START = $(START) || B\n"
    knob = "use POLICY : Always_Run_Jobs\n"
    hosts = {"n1": [EXECUTE, one, other, knob], "n2": [EXECUTE, knob, other, one]}
    result = imported(write_pool(tmp_path, {**hosts, "n3": [EXECUTE, one, knob, other]}))
    assert changed(result) == {}
    assert "True ||" not in result.text  # no value had to be written out


def test_odd_text_stays_text(tmp_path):
    result = imported(write_host(tmp_path / "copy", ODD))
    assert changed(result) == {}
    says(result, 'define Keyword = "unset"', 'define Era = "new"', "if $(IsSchedd)")
    assert "#     Era = old" in result.text


def test_hacfgs_security_does_not_replace_the_files(tmp_path):
    text = "use SECURITY : HOST_BASED\nALLOW_WRITE = $(ALLOW_WRITE), *.uni.test\n"
    result = imported(write_host(tmp_path / "copy", EXECUTE, text))
    assert changed(result) == {}
    says(result, "SEC_READ_AUTHENTICATION_METHODS = unset", 'ALLOW_WRITE += ["*.uni.test"]')


def test_the_packages_wildcards_do_not_come_in(tmp_path):
    (tmp_path / "condor_config").write_text(EXECUTE + "ALLOW_WRITE = $(ALLOW_WRITE) a.test\n")
    result = imported(tmp_path)
    assert changed(result) == {}
    says(result, 'ALLOW_WRITE = "a.test"', 'ALLOW_READ = ""')
    assert result.waived == []


def test_a_list_outlasts_a_drop_in_that_is_only_assumed(tmp_path):
    (tmp_path / "00-common.conf").write_text(EXECUTE + "ALLOW_WRITE = a.test\n")
    result = imported(tmp_path)
    assert changed(result) == {"ALLOW_WRITE": ("*", "a.test")}
    assert any("ALLOW_WRITE" in note for note in result.notes)


def test_old_names_are_renamed_or_kept_as_comments(tmp_path):
    text = "HOSTDENY_WRITE = evil.test\nSTARTD_EXPRS = A\nSTARTD_ATTRS = B\nENABLE_SOAP = true\n"
    result = imported(write_host(tmp_path / "copy", EXECUTE, text, "A = 1\nB = 2\n"), "25.0")
    says(result, 'version = "25.0"', 'DENY_WRITE = "evil.test"', "STARTD_ATTRS += [A]")
    assert "#   ENABLE_SOAP = true" in result.text
    old, new = {"HOSTDENY_WRITE", "STARTD_EXPRS", "ENABLE_SOAP"}, {"DENY_WRITE", "STARTD_ATTRS"}
    assert changed(result).keys() == old | new


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD = hunter2\nARGS = -p $(DB_PASSWORD)",
        "URL = https://bob:hunter2@uni.test/",
        'STARTER_JOB_ENVIRONMENT = "AWS_SECRET_ACCESS_KEY=hunter2"',
        "# password = hunter2\nA = 1",
        "if $(DETECTED_CPUS)\nAPI_TOKEN = hunter2\nendif",
        "if false\nAPI_TOKEN = hunter2\nendif",
        "include command : /bin/fetch --password hunter2",
        "the password is hunter2",
        "# the password was hunter2\nA = 1",
        "A = 1\n# password of the database: hunter2",
        "# use hunter2 for now\nA = 1\nDB_PASSWORD = hunter2",
        "A = 1 && \\\n# password = hunter2\n  2",
    ],
)
def test_a_password_is_neither_copied_nor_shown(tmp_path, text):
    result = imported(write_host(tmp_path / "copy", EXECUTE, text + "\n"))
    assert "hunter2" not in result.text + report.as_text(result)


def test_what_only_points_to_a_password_is_kept(tmp_path):
    text = 'SEC_PASSWORD_FILE = /etc/pool\nSTART = Token =?= "a"\nUSE_POOL_PASSWORD = yes\n'
    assert changed(imported(write_host(tmp_path / "copy", EXECUTE, text))) == {}


@pytest.mark.parametrize(
    "comment", ["Where the pool password is kept.", "PASSWORD comes first: it needs no account."]
)
def test_a_comment_that_only_speaks_of_a_password_is_kept(tmp_path, comment):
    assert comment in imported(write_host(tmp_path / "copy", EXECUTE, f"# {comment}\nA = 1\n")).text


def test_a_comment_on_what_became_topology_is_kept_at_the_end(tmp_path):
    lines = ["Moved in May.", "DO NOT MOVE IT BACK", "The old one is gone."]
    text = "".join(f"# {line}\n" for line in lines) + EXECUTE
    result = imported(write_host(tmp_path / "copy", text))
    assert "".join(f"#   {line}\n" for line in lines) in result.text


def test_files_beside_the_config_are_named(tmp_path):
    host = write_host(tmp_path / "copy", EXECUTE)
    (host / "etc/condor/wrapper.sh").write_text("exit 0\n")
    assert any("wrapper.sh" in note for note in imported(host).notes)


def test_folders_without_etc_are_hosts_if_one_is_the_managers(tmp_path):
    roles = {"cm": "use ROLE : CentralManager", "n1": "NUM_SLOTS = 1", "n2": "NUM_SLOTS = 2"}
    for host, line in roles.items():
        (tmp_path / host).mkdir()
        (tmp_path / host / "condor_config.local").write_text(f"{EXECUTE}{line}\n")
    result = imported(tmp_path)
    assert changed(result) == {}
    says(result, "hosts n[1-2]", "NUM_SLOTS = 1", "NUM_SLOTS = 2")


def test_a_slow_lock_sets_the_failover_and_is_no_fault(tmp_path):
    lock = "HA_LOCK_HOLD_TIME = 600\nHA_POLL_PERIOD = 60\n"
    result = imported(write_host(tmp_path / "ap1", COMMON, QUEUE, lock))
    says(result, "failover = 11m")


def test_a_pool_that_needs_the_old_password_identity_gets_a_release_that_has_it(tmp_path):
    text = "SEC_DEFAULT_AUTHENTICATION_METHODS = PASSWORD\nALLOW_DAEMON = condor_pool@uni.test/*\n"
    says(imported(write_host(tmp_path / "copy", EXECUTE, text)), 'version = "23.0"')


def test_includes_are_read_in_unless_out_of_sight(tmp_path):
    text = "include : /etc/condor/more\ninclude command : /bin/false\nLOG = $(LOCAL_DIR)/x\n"
    host = write_host(tmp_path / "copy", EXECUTE, text)
    (host / "etc/condor/more").write_text("NUM_SLOTS = 2\n")
    result = imported(host)
    assert changed(result) == {}
    says(result, 'NUM_SLOTS = 2\nverbatim "include command : /bin/false"')


def test_faults_are_waived_and_unreadable_lines_told_of(tmp_path):
    result = imported(write_host(tmp_path / "copy", EXECUTE, "NUM_CPUS = -3\nnot config\n"))
    says(result, "allow invalid-value")
    assert any("20-site:2 is left out" in note for note in result.notes)


def test_a_new_sub_collector_takes_only_a_reconfigure(tmp_path):
    text = (ROOT / "specs/pool.hac").read_text(encoding="utf-8")
    before = Workshop(tmp_path).build(text)
    later = compile_source(Source("site.hac", text.replace("collectors = 2", "collectors = 3")))
    changes = plan_against_files(later, [before.root]).changes
    actions = {each.name: each.action.name for each in changes if "COLLECTOR4" in each.name}
    assert actions["COLLECTOR4"] == "RECONFIGURE"
    assert set(actions.values()) == {"RECONFIGURE"}


def round_trip(tree):
    result = imported(tree)
    assert [each for each in result.plan.changes if each.file == "htcondor"] == []
    assert derived(result) == set()
    return result


@pytest.mark.parametrize(
    "site", [each for each in SPECS if "htcondor {" in each.read_text()], ids=lambda it: it.stem
)
def test_the_examples_come_back(tmp_path, site):
    assert hacfg.build(site, tmp_path / "out").ok
    result = round_trip(tmp_path / "out")
    assert (changed(result), result.waived) == ({}, [])
    assert "unset" not in result.text


OPTIONS = [
    "MAXJOBRETIREMENTTIME = 90m",
    "MAX_HISTORY_LOG = 1GiB",
    "START = '($(START)) && Owner != \"x\"'",
    'use "POLICY:Always_Run_Jobs"',
    'ALLOW_READ += ["10.9.0.0/16"]',
    "TRUST_DOMAIN = unset",
    'UID_DOMAIN = "other.test"',
    "UPDATE_INTERVAL = 20s",
    "define Big = true, STARTD_ATTRS += [Big]",
    "SCHEDD.MAX_FILE_DESCRIPTORS = 8192",
]


@st.composite
def pools(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    queue = 'queue main {{ hosts = {}, spool = "/shared/spool", auth_dir = "/shared/auth"{} }}'
    schedd = one_of(
        "submit = ap1", queue.format("ap", ", clients = login"), queue.format("ap1", "")
    )
    scheduler = "ap1" if schedd.startswith("submit") else "main"
    scopes = st.sampled_from(["{}", "on work {{ {} }}", "on n1 {{ {} }}", "on head + ap {{ {} }}"])
    options = draw(st.lists(st.tuples(scopes, st.sampled_from(OPTIONS)), max_size=5))
    fields = [
        f'version = "{one_of("10.0", "23.0", "24.0", "25.0")}"',
        "managers = head",
        f"execute = work{one_of('', ' + cloud')}",
        f"collectors = {one_of(0, 0, 1, 3)}",
        one_of("", "port = 9700"),
        one_of("", "auth = host_based", "auth = [fs, password]"),
        one_of("", "admins = [alice]", "run_as = batch"),
        schedd,
        one_of("", f"parallel {{ scheduler = {scheduler}, hosts = n[1-2] }}"),
        *(scope.format(option) for scope, option in options),
    ]
    return "\n".join(
        [
            f'site t {{ domain = "t.test", os = {one_of("el9", "debian13")}, network = lan',
            f"failover = {one_of('2m', '5m', '10m')} }}",
            "network lan { subnet = 10.77.0.0/16 }",
            "network nat { subnet = 10.78.0.0/22, inbound = false }",
            "user batch { uid = 900 }",
            "hardware std { cpus = 4, memory = 8GiB }",
            f"role head {{\nhosts {one_of('cm1', 'cm[1-2]', 'cm[1-3]')}\n}}",
            "role ap {\nhosts ap[1-2]\n}",
            "role login {\nhosts login1\n}",
            "role work { hardware = std\nhosts n[1-4]\n}",
            "role cloud { dynamic = true, network = nat }",
            f'storage s {{ path = "/shared", mounted_on = ap + login{one_of("", " + work")} }}',
            "htcondor {",
            *fields,
            "}\n",
        ]
    )


@settings(max_examples=10, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(pools())
def test_any_generated_pool_comes_back(text):
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch, "site.hac")
        site.write_text(text, encoding="utf-8")
        assume(hacfg.build(site, Path(scratch, "out")).ok)
        round_trip(Path(scratch, "out"))


def test_a_folder_named_after_what_the_managers_share_is_their_role(tmp_path):
    common, manager = (re.sub(r"cm([12])", r"boss\1", text) for text in (COMMON, MANAGER))
    write_pool(tmp_path, {"boss": [common, manager], "n1": [common, "use ROLE : Execute"]})
    result = imported(tmp_path)
    says(result, "role boss {\nhosts boss[1-2]\n}", "managers = boss")
    assert (changed(result), {each.option for each in result.waived}) == ({}, {"COLLECTOR_HOST"})


def test_native_spellings_of_numbers_are_no_faults(tmp_path):
    lines = "GROUP_NAMES = a\nGROUP_QUOTA_DYNAMIC_a = .20\nMAX_DEFAULT_LOG = 100 Mb"
    result = imported(write_host(tmp_path / "n1", EXECUTE, lines))
    says(result, "MAX_DEFAULT_LOG = 100MiB")
    assert (changed(result), result.waived) == ({}, [])
