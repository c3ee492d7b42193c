"""`hacfg import` on HTCondor's templates, dumps, typos and flocking."""

import pytest

import hacfg
from tests.importer.test_htcondor import changed, imported, says, statements
from tests.support.importing import write
from tests.support.pools import write_pool
from tests.support.sites import NAMED_SPECS, ROOT, TOPOLOGY

ALL_IN_ONE = (
    "CONDOR_HOST = cm.example.org\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\n"
)
ON_IB = {"10.77.0.[1-2]": "[1-2]", "10.77.1.[1-4]": "[11-14]"}


def of_file(folder, text, version="24.0"):
    return imported(write(folder / "live", {"condor_config.local": text}), version)


def mentions(result, *words):
    return [word for word in words if any(word in line for line in statements(result))]


@pytest.mark.parametrize(
    "manager",
    ["", "CONDOR_HOST = localhost", "CONDOR_HOST = $(FULL_HOSTNAME)", "CONDOR_HOST = {{ cm }}"],
)
def test_a_manager_that_import_makes_up_draws_no_warning(tmp_path, manager):
    result = of_file(tmp_path, f"DAEMON_LIST = MASTER, SCHEDD\n{manager}\n")
    assert "foreign-administration" not in {
        each.rule for each in (*result.findings, *result.waived)
    }


@pytest.mark.parametrize(
    "lines",
    [
        "UID_DOMAIN = <%= @domain %>",
        "UID_DOMAIN = {{ domain }}",
        "UID_DOMAIN = pool.{{ domain | lower }}",
        "UID_DOMAIN = ${DOMAIN}",
        "UID_DOMAIN = @DOMAIN@",
        "{% if a %}\nUID_DOMAIN = a.org\n{% else %}\nUID_DOMAIN = b.org\n{% endif %}",
        "<% @all.each do |d| -%>\nUID_DOMAIN = a.org\n<% end -%>",
        "if {{ ready }}\nUID_DOMAIN = a.org\nendif",
        "if $(IsSchedd)\nUID_DOMAIN = {{ domain }}\nendif",
    ],
)
def test_what_a_template_decides_is_left_out_with_a_note(tmp_path, lines):
    result = of_file(tmp_path, f"{ALL_IN_ONE}{lines}\nMAX_JOBS_RUNNING = 7\n")
    assert mentions(result, "UID_DOMAIN", "MAX_JOBS_RUNNING = 7") == ["MAX_JOBS_RUNNING = 7"]
    assert any("a template has yet to fill it in" in note for note in result.notes)
    assert "UID_DOMAIN = " in result.text  # as a comment


def test_the_lines_round_a_templates_marker_stay(tmp_path):
    lines = """
# {% if commented_out %}
ALLOW_WRITE = a.org
ALLOW_WRITE = $(ALLOW_WRITE) {{ more }}
Pairs = {{1, 2}, {3, 4}}
STARTD_ATTRS = Pairs
STARTER_JOB_ENVIRONMENT = "H=${HOME}"
"""
    result = of_file(tmp_path, ALL_IN_ONE + lines)
    says(result, 'ALLOW_WRITE = "a.org"', "{{1, 2}, {3, 4}}", "{HOME}")
    assert list(changed(result)) == ["ALLOW_WRITE"]


def test_a_dump_gives_only_what_the_site_chose(tmp_path):
    dump = f"""# Configuration from machine: cm.example.org
{ALL_IN_ONE}FULL_HOSTNAME = cm.example.org
PID = 4242
SUBSYSTEM = TOOL
DETECTED_MEMORY = 8000
CONDOR_VERSION = 23.9.6
ABORT_ON_EXCEPTION = false
ACCOUNTANT_HOST =
ContinueIdleTime = 5 * $(MINUTE)
MAX_JOBS_PER_OWNER = 7
"""
    result = of_file(tmp_path, dump, version=None)
    says(result, 'version = "23.9.6"', "MAX_JOBS_PER_OWNER = 7")
    assert not mentions(
        result, "FULL_HOSTNAME =", "PID", "SUBSYSTEM", "DETECTED", "ABORT", "Contin"
    )
    assert "ContinueIdleTime" not in changed(result)
    assert any("FULL_HOSTNAME, PID and SUBSYSTEM" in note for note in result.notes)
    assert any("3 lines of a dump" in note for note in result.notes)


def test_a_site_may_replace_what_htcondor_detects_unless_that_is_lost(tmp_path):
    result = of_file(tmp_path, f"{ALL_IN_ONE}DETECTED_MEMORY = 8000\nHOSTNAME = other\n")
    assert mentions(result, "DETECTED_MEMORY", "HOSTNAME = ") == ["DETECTED_MEMORY"]
    assert changed(result) == {}


def test_a_typo_stays_a_fault(tmp_path):
    result = of_file(tmp_path, f"{ALL_IN_ONE}NEGOTIATOR_CONSIDER_PREEMTION = False\n")
    says(result, "allow unknown-option")
    assert (mentions(result, "define", "verbatim"), changed(result)) == ([], {})


def test_a_name_that_nothing_reads_stays_a_fault():
    result = imported(ROOT / "tests/incidents/htcondor-pre-route-list-misnamed/bad")
    says(result, "allow unknown-option")
    assert not mentions(result, "define JOB_ROUTER_PRE_ROUTE_TRANSFORMS")


def test_a_subgroups_quota_is_no_macro(tmp_path):
    quotas = "GROUP_NAMES = a, a.b\nGROUP_QUOTA_DYNAMIC_a = 0.5\nGROUP_QUOTA_DYNAMIC_a.b = 0.5\n"
    assert not mentions(of_file(tmp_path, ALL_IN_ONE + quotas), "define")


@pytest.mark.parametrize(("auth", "version"), [("[fs, idtokens]", "24.0"), ("host_based", "23.9")])
def test_a_tree_that_flocks_comes_back_as_it_was(shop, auth, version):
    block = 'flock { to = ["cm1.b.test", "cm.c.test:9620"], hosts = login, from = "ap.b.test" }'
    shop.build(f"""{TOPOLOGY}htcondor {{
        version = "{version}", managers = head1, submit = login + head2, execute = work
        auth = {auth}, {block}
    }}""")
    result = imported(shop.output)
    says(result, block)
    assert (mentions(result, "unset", "ALLOW_", "FLOCK_", "allow "), changed(result)) == ([], {})


def test_a_tree_with_flock_to_by_hand_keeps_it(shop):
    pool = 'htcondor { version = "24.0", managers = head1, submit = login, execute = work }\n'
    shop.build(TOPOLOGY + pool + 'htcondor { on login { FLOCK_TO = "cm.b.test" } }')
    result = imported(shop.output)
    assert (mentions(result, "flock {", "FLOCK_TO"), changed(result)) == (["FLOCK_TO"], {})


@pytest.mark.parametrize(
    ("auth", "hosts", "subnet"),
    [
        ("[fs, idtokens]", {**ON_IB, "10.77.0.9": "9"}, "10.88.0.0/24"),
        ("host_based", ON_IB, "10.88.0.0/27"),
    ],
)
def test_a_pool_on_a_further_network_comes_back(shop, auth, hosts, subnet):
    text = TOPOLOGY + f"network ib {{ subnet = {subnet} }}\n"
    for own, further in hosts.items():
        text = text.replace(own, f"{own}, interface ib {{ address = 10.88.0.{further} }}")
    pool = f"managers = head, submit = login, execute = work, network = ib, auth = {auth}"
    shop.build(f'{text}htcondor {{ version = "24.0", {pool} }}')
    result = imported(shop.output)
    says(result, "network = ib", f"network ib {{ subnet = {subnet} }}", "managers = head")
    assert (mentions(result, "unset", "NETWORK", "CONDOR_HOST", "allow "), changed(result)) == (
        [],
        {},
    )


def test_the_tree_of_the_physics_site_gives_a_site_of_its_size(tmp_path):
    assert hacfg.build(NAMED_SPECS["tier2"], tmp_path / "tree").ok
    result = imported(tmp_path / "tree")
    says(result, "hosts ap[1-2]", "on gpu[01-04]")
    assert (
        mentions(result, "define ", "verbatim", "unset", "allow ", "on c64"),
        changed(result),
    ) == ([], {})
    assert len(result.text.splitlines()) < 1.3 * len(NAMED_SPECS["tier2"].read_text().splitlines())


def flocking_pool(folder, **schedds):
    common = "CONDOR_HOST = cm1.uni.test\nUID_DOMAIN = uni.test\n"
    manager = (
        "use ROLE : CentralManager\nFLOCK_FROM = ap.b.test\nALLOW_DAEMON = *.uni.test $(FLOCK_FROM)"
    )
    hosts = {"cm1": [common, manager], "n1": [common, "use ROLE : Execute"]}
    hosts |= {name: [common, f"use ROLE : Submit\n{text}"] for name, text in schedds.items()}
    return imported(write_pool(folder, hosts), "24.0")


def test_lists_by_hand_become_the_block(tmp_path):
    usual, other = "FLOCK_TO = cm.b.test", "FLOCK_TO = cm.c.test"
    result = flocking_pool(tmp_path, ap1=usual, ap2=usual, ap3=other)
    says(result, 'flock { to = "cm.b.test", hosts = ap[1-2], from = "ap.b.test" }')
    says(result, 'FLOCK_TO = "cm.c.test"')
    assert changed(result) == {}


@pytest.mark.parametrize(
    "text",
    [
        "FLOCK_TO = cm.b.test\nFLOCK_NEGOTIATOR_HOSTS = other.b.test",
        "FLOCK_TO = cm1.uni.test",
        "FLOCK_TO = $ENV(POOL), cm.b.test:99999",
    ],
)
def test_lists_that_the_block_cannot_say_stay(tmp_path, text):
    result = flocking_pool(tmp_path, ap1=text)
    assert (mentions(result, "to = ", "FLOCK_TO"), changed(result)) == (["FLOCK_TO"], {})
