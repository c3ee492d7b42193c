"""Load order, defaults, what counts as known, and input that must not hang the loader."""

import tomllib
from pathlib import Path

import pytest

from hacfg.diagnostics import NOWHERE
from hacfg.htcondor import defaults
from hacfg.htcondor.config import Origin
from hacfg.htcondor.names import CATALOG
from hacfg.model.systems import SYSTEMS
from hacfg.model.version import Version
from tests.htcondor.test_language import LOCAL, loaded, text_of

ROOT = "LOCAL_CONFIG_DIR = /etc/condor/config.d\nLOCAL_CONFIG_FILE = " + LOCAL + "\n"


def appending(*names):
    return {name: f"A = $(A) {name.rpartition('/')[2]}\n" for name in names}


def test_no_files_no_config():
    assert loaded({"/etc/slurm/slurm.conf": ""}) == (None, [])


def test_root_then_folder_in_byte_order_then_local_file():
    names = ["10-a", "9-a", "B.conf", "_x", "a.conf", "a.conf.bak"]
    files = appending(LOCAL, *(f"config.d/{name}" for name in names), "config.d/sub/x")
    config, _ = loaded({**files, "condor_config": ROOT + "A = root"})
    assert config.get("A").items == ("root", *names, "condor_config.local")


def test_names_that_the_folder_skips():
    endings = "~ .rpmsave .rpmnew .dpkg-old .dpkg-dist .cfsaved .sh .py .pl"
    skipped = [".a", "#a", *(f"a{ending}" for ending in endings.split())]
    read = ["README", "a.bak", "a.disabled", "a.dpkg-new", "a.orig", "a.swp", "a.tmp", "a.ucf-old"]
    config, _ = loaded(appending(*(f"config.d/{name}" for name in skipped + read)))
    assert config.get("A").items == tuple(read)


@pytest.mark.parametrize(
    ("pattern", "read"),
    [(r".*\.bak$", ("a",)), ("(a+)+$", ("a.bak",)), ("(.?){999}(?<!.)", ("a", "a.bak"))],
)
def test_own_exclusions_unless_they_take_too_long(pattern, read):
    root = f"LOCAL_CONFIG_DIR = /etc/condor/config.d\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = {pattern}"
    config, _ = loaded({"condor_config": root, **appending("config.d/a", "config.d/a.bak")})
    assert (config.get("A").items, config.whole) == (read, len(read) == 1)


def test_local_file_erases_or_extends_the_daemon_list():
    ha = {"config.d/ha.conf": "DAEMON_LIST = $(DAEMON_LIST), had\nMASTER_HA_LIST = SCHEDD"}
    erased, _ = loaded({**ha, LOCAL: "DAEMON_LIST = MASTER, COLLECTOR"})
    kept, _ = loaded({**ha, LOCAL: "DAEMON_LIST = $(DAEMON_LIST), COLLECTOR"})
    assert erased.daemons == ("MASTER", "COLLECTOR", "SCHEDD")
    assert kept.daemons == ("MASTER", "HAD", "COLLECTOR", "SCHEDD")
    assert [sum(it.key == "DAEMON_LIST" for it in c.in_effect) for c in (erased, kept)] == [1, 2]


def test_local_file_may_name_more_files_and_folders():
    more = "LOCAL_CONFIG_FILE = $(LOCAL_CONFIG_FILE), /etc/b\nLOCAL_CONFIG_DIR = /etc/d"
    config, _ = loaded({LOCAL: more, **appending("/etc/b", "/etc/d/c")})
    assert config.get("A").items == ("b", "c")


def test_backslash_never_crosses_files():
    config, _ = loaded({"config.d/a": "A = x \\\n", "config.d/b": "B = 1"})
    assert (text_of(config, "A"), text_of(config, "B")) == ("x", "1")


def test_include_reads_in_place():
    config, _ = loaded({LOCAL: "A = 1\ninclude : $(ETC)/b\nA = $(A) 3", **appending("b")})
    assert (text_of(config, "A"), config.whole) == ("1 b 3", True)


@pytest.mark.parametrize(
    "line",
    [
        "include : b",
        "include : /opt/b",
        "include : /etc/condor/$(HOSTNAME)",
        "include command : touch MARK",
        "include : touch MARK |",
        "LOCAL_CONFIG_FILE = touch MARK |",
        "LOCAL_CONFIG_DIR = /opt/d",
    ],
)
def test_what_is_out_of_sight_is_said_and_never_run(line, tmp_path):
    config, findings = loaded({LOCAL: line.replace("MARK", f"{tmp_path}/x"), **appending("b")})
    assert (findings, config.whole, config.get("A")) == ([], False, None)
    assert len(config.image.caveats.skipped) == 1
    assert not list(tmp_path.iterdir())


def test_required_local_file():
    _, findings = loaded({"condor_config": ROOT})
    assert [(each.rule, each.line) for each in findings] == [("unreadable-file", 2)]
    assert not loaded({"condor_config": ROOT + "REQUIRE_LOCAL_CONFIG_FILE = false"})[1]


def test_file_that_the_root_never_names():
    config, _ = loaded({"condor_config": "B = 1", LOCAL: "A = 1"})
    assert config.get("A") is None
    assert LOCAL in next(iter(config.image.caveats.skipped))


def test_packaged_drop_in_leaves_wildcards():
    config, _ = loaded("A = 1", "23.9.6")
    write = config.get("ALLOW_WRITE")
    assert (write.text, write.given, write.span) == ("*", False, NOWHERE)
    assert config.get("ALLOW_DAEMON").items == ("condor@*", "condor_pool@*")
    assert text_of(config, "SEC_DEFAULT_ENCRYPTION") == "required"
    assert text_of(config, "SEC_READ_AUTHENTICATION") == "OPTIONAL"
    assert "condor@password" in loaded("A = 1", "24.0")[0].get("ALLOW_DAEMON").items


def test_no_drop_in_for_a_fragment_or_where_the_image_has_its_own():
    assert loaded("A = 1", complete=False)[0].get("ALLOW_WRITE") is None
    assert loaded({"config.d/00-security": "# emptied"})[0].get("ALLOW_WRITE") is None


@pytest.mark.parametrize(
    ("system", "spool"),
    [("debian13", "/var/spool/condor"), ("el9", "/var/lib/condor/spool"), ("windows", "C:")],
)
def test_packaged_folders(system, spool):
    assert text_of(loaded("A = 1", system=SYSTEMS[system])[0], "SPOOL").startswith(spool)


def test_domains_default_to_the_hosts_own_name():
    one, _ = loaded("A = $(HOSTNAME)", hosts=("cm.example.org",))
    assert one.get("CONDOR_HOST") is None
    assert (text_of(one, "TRUST_DOMAIN"), text_of(one, "A")) == ("cm.example.org", "cm")
    two = loaded("A = 1", hosts=("a.example.org", "b.example.org"))[0].get("TRUST_DOMAIN")
    assert (two.text, two.certain, two.items) == ("$(FULL_HOSTNAME)", False, None)


@pytest.mark.parametrize("version", ["10.1", "23.9", "24.0", "25.7"])
def test_metaknobs_by_release(version):
    assert not loaded("use security:recommended_v9_0\nuse security:strong", version)[1]
    findings = loaded("use security:recommended", version)[1]
    assert [each.severity for each in findings] == ["error"] * (version < "24")


def test_where_values_come_from():
    config, _ = loaded("use ROLE : Submit\nA = $(B) x\nB = 1")
    value = config.get("a")
    assert (value.text, value.raw, value.span.text, value.given) == ("1 x", *["$(B) x"] * 2, True)
    assert config.get("DAEMON_LIST").span.text == config.span.text == "use ROLE : Submit"
    sources = [each.source for each in config.definitions]
    assert sources[-4:] == [Origin.PACKAGE, Origin.METAKNOB, Origin.FILE, Origin.FILE]


@pytest.mark.parametrize(
    ("text", "boolean", "integer"),
    [("TRUE", True, 1), ("0", False, 0), ("5 * $(MINUTE)", True, 300), ("yes", None, None)],
)
def test_typed_values(text, boolean, integer):
    value = loaded(f"A = {text}")[0].get("A")
    assert (value.boolean, value.integer) == (boolean, integer)


def test_some_options_take_no_arithmetic():
    assert loaded("HA_LOCK_HOLD_TIME = 5 * 60")[0].get("HA_LOCK_HOLD_TIME").integer == 5


@pytest.mark.parametrize(
    "text",
    [
        "$ENV(HOME)",
        "$(DETECTED_MEMORY)",
        "$RANDOM_CHOICE(a,b)",
        "$INT(NUM_CPUS)",
        "{{ x }}",
        "<%= x %>",
    ],
)
def test_uncertain_values_stay_as_written(text):
    config, findings = loaded(f"B = {text}\nA = $(B)")
    assert (config.get("A").text, config.get("A").certain, findings) == (text, False, [])


def test_fragment_does_not_know_what_it_refers_to():
    config, _ = loaded("A = $(B)/$(SPOOL)\nC = $(C) $(HOUR)", complete=False)
    assert (config.get("A").text, config.get("A").certain) == ("$(B)/$(SPOOL)", False)
    assert (text_of(config, "C"), config.whole) == ("3600", False)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("if $ENV(X)", "endif"),
        ("{% if x %}", "{% endif %}"),
        ("<% xs.each do |x| -%>", "<% end %>"),
    ],
)
def test_undecided_branch(opening, closing):
    config, findings = loaded(f"{opening}\nA = 1\n{closing}\nB = 2")
    assert (config.get("A").certain, config.get("B").certain, findings) == (False, True, [])


def test_problems_of_expansion():
    text = "A = $(B)\nB = $(A)\nC = x \\\n $(Gone) $(D:d) $(C)\nE = $(H:cm-1)\nF = $(Old)\nF = 1\n"
    config, _ = loaded(text + "JOB_TRANSFORM_x = SET A $(MY.B)")
    assert [(each.name, each.span.text) for each in config.undefined] == [("Gone", "$(Gone)")]
    assert [(each.name, each.span.text) for each in config.literal] == [("H", "$(H:cm-1)")]
    assert [each.names for each in config.cycles] == [("A", "B")]
    assert not config.get("A").certain


@pytest.mark.parametrize(
    "text",
    [
        "A = $(B0)\n" + "".join(f"B{n} = $(B{n + 1})$(B{n + 1})\n" for n in range(50)) + "B50 = x",
        "A = $(B0)\n" + "".join(f"B{n} = $INT(B{n + 1})\n" for n in range(2000)),
        "A = x\n" + "A = $(A)$(A)\n" * 100,
        "B = " + "(" * 5000 + "\nA = $INT(B)" + "$(x:(" * 5000,
    ],
    ids=["doubling", "deep", "self-doubling", "nested"],
)
def test_expansion_comes_to_an_end(text):
    config, _ = loaded(text)
    assert not config.get("A").certain
    assert not config.cycles


def test_includes_come_to_an_end():
    _, findings = loaded({LOCAL: "include : /etc/b", "/etc/b": f"include : {LOCAL}"})
    assert [each.rule for each in findings] == ["cycle"]
    fan = {
        f"/etc/{n}": f"include : /etc/{n + 1}\n" * 9 + "#\nif 0\nendif\n" * 99 for n in range(15)
    }
    assert not loaded({LOCAL: "include : /etc/0", **fan, "/etc/15": ""})[0].whole


@pytest.mark.parametrize(
    ("text", "version", "reason"),
    [
        ("A = 1", CATALOG.newest.text, "the names in use"),
        ("HOSTALLOW_READ = *", "8.8", "HOSTALLOW_READ"),
        ("SEC_DEFAULT_AUTHENTICATION_METHODS = GSI, IDTOKENS", "9.2", "GSI"),
        ("HOSTALLOW_READ = *\nuse SECURITY : recommended", CATALOG.newest.text, "the names"),
    ],
)
def test_version_is_inferred(text, version, reason):
    config, findings = loaded(text, None)
    assert (config.version.text, config.version_is_given, findings) == (version, False, [])
    said = next(iter(config.image.caveats.assumed))
    assert said.startswith(f"HTCondor {version}, inferred from {reason}")


@pytest.mark.parametrize(
    "text", ["use FEATURE : VMWARE, StaticSlots", "if version > 9.0\nerror : too new\nendif"]
)
def test_inferred_version_makes_no_error(text):
    assert [each.severity for each in loaded(text, None)[1]] == ["warning"]


def test_older_release_takes_the_nearest():
    config, _ = loaded("A = 1", "7.6.6")
    assert config.daemons == ("MASTER",)
    assert any("7.6.6" in each and "8.0" in each for each in config.image.caveats.assumed)


def test_lazy_reader_sees_what_a_toml_parser_sees():
    path = Path(defaults.__file__).with_name("defaults.toml")
    for name, value in tomllib.loads(path.read_text(encoding="utf-8"))["defaults"].items():
        newest = list(value.values())[-1] if isinstance(value, dict) else value
        read = defaults.default(name.upper(), CATALOG.newest)
        if isinstance(newest, dict):
            assert read.startswith(f"unrecorded_{newest['unknown']}(")
        else:
            assert read == (newest or None)


@pytest.mark.parametrize("version", ["8.2", "8.8", "10.0", "23.0", "24.0", "25.0"])
def test_every_metaknob_of_the_catalog_loads(version):
    for name, spec in CATALOG.table("metaknobs").items():
        assert spec.known_to(Version(version)) == (
            defaults.metaknob(name, Version(version)) is not None
        ), name
        if spec.known_to(Version(version)):
            assert not loaded(f"use {name}(a, 1, c, d, e)", version)[1], name
