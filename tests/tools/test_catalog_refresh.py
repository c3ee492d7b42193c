"""tools/catalogs, on tiny repositories of made-up source."""

import os
import re
import shlex
import subprocess
import sys
import tomllib

import pytest

from hacfg.htcondor.names import CATALOG as HTCONDOR
from hacfg.slurm.tables import CATALOG as SLURM
from tests.support.sites import ROOT
from tools.catalogs.__main__ import main
from tools.catalogs.literals import literal

SLURM_OPTIONS = """\
# Up to 30.05.

newest = "30.05"

[slurm]
Apple = { type = "string",   takes = "nothing" }
Basket = { type = "record", values = "nodeset" }
Damson = { type = "bool", takes = "reconfigure" }
Fig = { type = "path" }
Quince = { type = "string", removed = "29.05" }

[nodeset]
Handle = { type = "string" }

[cgroup]
Rind = { type = "bool" }
"""
PLUGIN_OPTIONS = "# None yet.\n\n[acct-gather]\n\n[yaml-switch]\n"
READ_CONFIG = """\
s_p_options_t slurm_conf_options[] = {
    {"APPLE", S_P_STRING},
    {"Basket", S_P_ARRAY, _weave,
     _unweave},
    /* {"Commented", S_P_STRING}, */
    {"Quince", S_P_STRING},
    %s
    {NULL}
};
static s_p_options_t _nodeset_options[] = { { "Handle", S_P_STRING }, { NULL } };
static s_p_options_t unrelated[] = {{"Stray", S_P_STRING}, {NULL}};
"""
SLURM_30_05 = {
    "META": "  Version:\t30.05.4\n",
    "src/common/read_config.c": READ_CONFIG % '{"Damson", S_P_BOOLEAN}, {"Fig", S_P_STRING},',
    "src/common/cgroup.c": 's_p_options_t options[] = {{"Rind", S_P_BOOLEAN}, {NULL}};',
}
NEW_KEYS = """{"cherry", S_P_UINT16}, {"Fig", S_P_STRING, _defunct_option},
    {.key = "Grape", .type = S_P_ARRAY},"""
SLURM_30_11 = {
    "META": "  Version:\t30.11.0\n",
    "src/common/read_config.c": READ_CONFIG % NEW_KEYS,
    "src/interfaces/cgroup.c": """\
        s_p_options_t options[] = {{"Pith", S_P_FLOAT}, {"Rind", S_P_BOOLEAN}, {NULL} };""",
}

HTCONDOR_FILES = {
    "options": """\
newest = "30.2"

[options]
KETTLE = { type = "path" }
SPOON = { type = "int" }
TEA_POT = { type = "string" }

[patterns]
"<NAME>_LIMIT" = { type = "int" }
"<SUBSYS>_DIARY" = { type = "path" }

[metaknobs]
"MEAL:Lunch" = { since = "8.2" }
"MEAL:Tea" = { since = "8.2" }

[SUBSYS]
COOK = {}
""",
    "defaults": """\
# Defaults.

[defaults]
KETTLE = "/hob/kettle"
SPOON = { "9.0" = "1" }

[windows]
KETTLE = 'C:\\kettle'
""",
    "metaknobs": """\
# Metaknobs.

["MEAL:Lunch"]
needs = { "8.2" = 0 }
SPOON = { "8.2" = "2" }

["MEAL:Tea"]
needs = { "8.2" = 0 }
SPOON = { "8.2" = "3" }
""",
}
TABLE_30_2 = """\
## [EXAMPLE] is only a comment
[KETTLE]
default=/hob/kettle
win32_default=C:\\kettle
[SPOON]
default = 1
[TEA_POT]
default=
[$MEAL.Lunch]
default=SPOON=2
[$MEAL.Tea]
default : @end
    SPOON=3
@end
"""
TABLE_30_3 = """\
[KETTLE]
default=/hob/urn
win32_default=
[TEA_POT]
macro=POT_OF_THE_DAY
default=placeholder
[TEAS_LIMIT]
default=4
type=long
range=1,9
[COOK_DIARY]
default=/diary
[COOK.Apron]
default : @end
  one line
  [and_another]
@end
[$MEAL.Supper]
default : @end
    # a comment
    if ! $(1?)
        error : a message
    endif
    warning: another
    MENU+=soup
    RECIPE @=end
        stir the pot
        add $(SALT)
    @end
    use MEAL : Tea
@end
[$MEAL.Tea]
default=SPOON=5
"""


def htcondor_source(version, table, code=""):
    return {
        "CMakeLists.txt": f'set(VERSION "{version}")\n',
        "src/condor_utils/param_info.in": table,
        "src/kitchen.cpp": code,
    }


def undigested(text):
    return re.sub(r'unknown = "[0-9a-f]{6}"', 'unknown = "DIGEST"', text)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


class Bench:
    """A checkout with tiny catalogs, and a bare repository to refresh them from."""

    def __init__(self, folder, capsys):
        self.checkout, self.repository, self._capsys = folder / "hacfg", folder / "up.git", capsys
        catalogs = {f"hacfg/htcondor/{name}.toml": text for name, text in HTCONDOR_FILES.items()}
        catalogs["hacfg/slurm/options.toml"] = SLURM_OPTIONS
        catalogs["hacfg/slurm/plugin_files/options.toml"] = PLUGIN_OPTIONS
        write(self.checkout, catalogs | {"README.md": "For 130.05.\nUp to Slurm 30.05.\n"})
        self._git("init", "--bare")

    def _git(self, *arguments, stdin=""):
        environment = {"PATH": os.environ["PATH"], "GIT_DIR": str(self.repository)}
        command = ["git", *arguments]
        subprocess.run(
            command, env=environment, input=stdin.encode(), capture_output=True, check=True
        )

    def tag(self, files, tag="release"):
        stream = f"commit refs/tags/{tag}\ncommitter A <a@example.test> 0 +0000\ndata 0\n"
        for name, text in files.items():
            stream += f"M 644 inline {name}\ndata {len(text)}\n{text}\n"
        self._git("fast-import", "--force", stdin=stream)

    def run(self, scheduler, *flags, tag="release"):
        place = ["--checkout", str(self.checkout)]
        status = main([scheduler, str(self.repository), tag, *place, *flags])
        return status, "".join(self._capsys.readouterr())

    def text(self, catalog):
        return (self.checkout / f"hacfg/{catalog}.toml").read_text(encoding="utf-8")


@pytest.fixture
def bench(tmp_path, capsys):
    return Bench(tmp_path, capsys)


@pytest.mark.parametrize(
    ("scheduler", "source", "version"),
    [
        ("slurm", SLURM_30_05, "30.05.4"),
        ("htcondor", htcondor_source("30.2.1", TABLE_30_2), "30.2.1"),
    ],
)
def test_a_covered_release_lacks_nothing(bench, scheduler, source, version):
    bench.tag(source)
    said = f"The catalogs lack nothing that the tables of {version} have.\n"
    assert bench.run(scheduler) == (0, said)


def test_without_write_it_only_reports(bench):
    bench.tag(SLURM_30_11)
    status, said = bench.run("slurm")
    assert status == 1
    assert '[slurm] Damson: removed = "30.11"' in said
    assert bench.text("slurm/options") == SLURM_OPTIONS


def test_a_new_slurm_changes_only_its_own_lines(bench):
    bench.tag(SLURM_30_11)
    assert bench.run("slurm", "--write")[0] == 0
    expected = """\
# Up to 30.05.

newest = "30.11"

[slurm]
Apple = { type = "string",   takes = "nothing" }
Basket = { type = "record", values = "nodeset" }
cherry = { type = "int", min = 0, max = 65535, since = "30.11" }
Damson = { type = "bool", removed = "30.11", takes = "reconfigure" }
Fig = { type = "path", ignored = "30.11" }
Grape = { type = "string", repeats = "30.11", since = "30.11" }
Quince = { type = "string", removed = "29.05" }

[nodeset]
Handle = { type = "string" }

[cgroup]
Pith = { type = "float", since = "30.11" }
Rind = { type = "bool" }
"""
    assert bench.text("slurm/options") == expected
    assert bench.run("slurm")[0] == 0


def test_the_keys_of_plugins_go_to_their_own_catalog(bench):
    plugins = {
        "src/plugins/acct_gather_energy/w.c": 's_p_options_t options[] = {{"Watts", S_P_LONG}};',
        "src/plugins/data_parser/v0.0.50/parsers.c": "PARSER_ARRAY",
        "src/plugins/data_parser/v0.0.51/parsers.c": """\
static const parser_t PARSER_ARRAY(SWITCH_CONFIG)[] = {
    add_parse_req(BOOL, is_up, "up", "whether it is"),
};""",
    }
    bench.tag(SLURM_30_11 | plugins)
    assert "Watts: which `plugins` know it?" in bench.run("slurm", "--write")[1]
    assert bench.text("slurm/plugin_files/options").split("\n")[2:] == [
        "[acct-gather]",
        'Watts = { type = "int", since = "30.11" }',
        "",
        "[yaml-switch]",
        'up = { type = "bool", since = "30.11" }',
        "",
    ]


def test_it_ends_with_what_a_person_must_decide(bench):
    bench.tag(SLURM_30_11)
    left = bench.run("slurm", "--write")[1].partition("Left for you to decide:")[2]
    assert "cherry is an S_P_UINT16: its unit" in left
    assert "Damson went" in left
    assert "Quince is `removed` but in the table" in left
    assert "HISTORY and RELEASES" in left
    assert "README.md:2 names 30.05" in left
    assert "README.md:1" not in left
    assert "options.toml:1 names 30.05" in left


def test_a_patch_release_dates_its_own_additions_and_removes_nothing(bench):
    bench.tag(SLURM_30_05 | {"src/common/read_config.c": READ_CONFIG % '{"Zest", S_P_BOOLEAN},'})
    assert "Fig is not in 30.05.4" in bench.run("slurm", "--write")[1]
    added = 'Zest = { type = "bool", since = "30.05.4" }\n\n[nodeset]'
    assert bench.text("slurm/options") == SLURM_OPTIONS.replace("\n[nodeset]", added)


def test_a_kind_of_line_takes_its_keys_with_it(bench):
    conf = 's_p_options_t slurm_conf_options[] = {{"Apple", S_P_STRING}};'
    bench.tag(SLURM_30_11 | {"src/common/read_config.c": conf})
    bench.run("slurm", "--write")
    assert 'Handle = { type = "string", removed = "30.11" }' in bench.text("slurm/options")


def test_a_renamed_table_is_not_taken_for_removed_options(bench):
    conf = (READ_CONFIG % NEW_KEYS).replace("_nodeset_options", "_renamed")
    bench.tag(SLURM_30_11 | {"src/common/read_config.c": conf})
    status, said = bench.run("slurm", "--write")
    assert status == 2
    assert "no parser table for [nodeset]" in said
    assert bench.text("slurm/options") == SLURM_OPTIONS


def test_a_new_htcondor(bench):
    code = 'n = param_integer("SUGAR_LUMPS", 2); param("COOK_DIARY"); param("TEA_POT");'
    bench.tag(htcondor_source("30.3.1", TABLE_30_3, code))
    said = bench.run("htcondor", "--write")[1]
    options = tomllib.loads(bench.text("htcondor/options"))
    assert options["newest"] == "30.3"
    assert list(options["options"].items()) == [
        ("Apron", {"type": "string", "since": "30.3"}),
        ("KETTLE", {"type": "path"}),
        ("SPOON", {"type": "int"}),
        ("TEAS_LIMIT", {"type": "int", "since": "30.3"}),
        ("TEA_POT", {"type": "string"}),
    ]
    assert options["metaknobs"] == {
        "MEAL:Lunch": {"since": "8.2", "removed": "30.3"},
        "MEAL:Supper": {"since": "30.3"},
        "MEAL:Tea": {"since": "8.2"},
    }
    assert undigested(bench.text("htcondor/defaults")).splitlines()[2:] == [
        "[defaults]",
        '"COOK.Apron" = { "30.3" = { unknown = "DIGEST" } }',
        'COOK_DIARY = { "30.3" = "/diary" }',
        'KETTLE = { "8.2" = "/hob/kettle", "30.3" = "/hob/urn" }',
        'SPOON = { "9.0" = "1", "30.3" = false }',
        'TEAS_LIMIT = { "30.3" = "4" }',
        "",
        "[windows]",
        'KETTLE = { "8.2" = \'C:\\kettle\', "30.3" = "" }',
    ]
    assert undigested(bench.text("htcondor/metaknobs")).splitlines()[2:] == [
        '["MEAL:Lunch"]',
        'needs = { "8.2" = 0, "30.3" = false }',
        'SPOON = { "8.2" = "2" }',
        "",
        '["MEAL:Supper"]',
        '"MEAL:Tea" = { "30.3" = { passes = "" } }',
        'MENU = { "30.3" = { adds = "soup" } }',
        'needs = { "30.3" = 1 }',
        'RECIPE = { "30.3" = { unknown = "DIGEST", reads = ["$(SALT)"] } }',
        "",
        '["MEAL:Tea"]',
        'needs = { "8.2" = 0 }',
        'SPOON = { "8.2" = "3", "30.3" = "5" }',
    ]
    assert "SPOON left the table" in said
    assert "(the table says range=1,9)" in said
    assert said.count("the source reads it") == said.count("SUGAR_LUMPS") == 1
    assert bench.run("htcondor")[0] == 0


def test_the_previous_release_shows_departures_that_had_no_default(bench):
    without_spoon = TABLE_30_2.replace("[SPOON]\ndefault = 1\n", "")
    write(bench.checkout, {"hacfg/htcondor/defaults.toml": "[defaults]\n\n[windows]\n"})
    bench.tag(htcondor_source("30.2.1", without_spoon, 'lookup("SPOON");'), "before")
    bench.tag(htcondor_source("30.3.1", without_spoon.replace("[TEA_POT]\ndefault=\n", "")))
    assert " left the " not in bench.run("htcondor")[1]
    said = bench.run("htcondor", "--previous", "before", "--write")[1]
    assert "TEA_POT left the table" in said
    assert "SPOON left the source" in said
    assert bench.text("htcondor/options") == HTCONDOR_FILES["options"].replace("30.2", "30.3")


def test_a_change_in_an_older_series_does_not_reach_later_ones(bench):
    bench.tag(htcondor_source("30.0.7", TABLE_30_2.replace("default = 1", "default = 6")))
    bench.run("htcondor", "--write")
    assert 'SPOON = { "9.0" = "1", "30.0.7" = "6", "30.1" = "1" }' in bench.text(
        "htcondor/defaults"
    )
    assert bench.text("htcondor/options") == HTCONDOR_FILES["options"]


@pytest.mark.parametrize(
    ("scheduler", "table", "tag", "message"),
    [
        ("htcondor", TABLE_30_2, "typo", "cannot read typo"),
        ("slurm", TABLE_30_2, "release", "META"),
        ("htcondor", "KETTLE: another format\n", "release", "found no options"),
        ("htcondor", TABLE_30_2.removesuffix("@end\n"), "release", "lacks its closing @end"),
    ],
    ids=["no tag", "other scheduler", "other format", "cut short"],
)
def test_source_that_cannot_be_read_writes_nothing(bench, scheduler, table, tag, message):
    bench.tag(htcondor_source("30.3.1", table))
    status, said = bench.run(scheduler, "--write", tag=tag)
    assert status == 2
    assert message in said
    assert {name: bench.text(f"htcondor/{name}") for name in HTCONDOR_FILES} == HTCONDOR_FILES


@pytest.mark.parametrize("catalog", [SLURM, HTCONDOR], ids=lambda catalog: catalog.product)
def test_an_amended_line_of_the_real_catalogs_would_keep_its_spelling(catalog):
    lines = catalog.path.read_text(encoding="utf-8").splitlines()
    for text in {line.partition(" = ")[2] for line in lines if line.endswith("}")}:
        assert literal(tomllib.loads(f"entry = {text}")["entry"]) == text


def test_the_manuals_commands_run(bench):
    manual = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?m)^python -m tools.catalogs (\w+) \S+ (\S+) (.*)", manual)
    sources = {"slurm": SLURM_30_11, "htcondor": htcondor_source("30.3.0", TABLE_30_3)}
    assert [scheduler for scheduler, *_ in commands] == list(sources)
    for scheduler, tag, flags in commands:
        bench.tag(sources[scheduler], tag)
        for earlier in re.findall(r"--previous (\S+)", flags):
            bench.tag(htcondor_source("30.2.1", TABLE_30_2), earlier)
        assert bench.run(scheduler, *flags.split(), tag=tag)[0] == 0
        assert bench.run(scheduler, tag=tag)[0] == 0


CONFIG_VAL = """\
import sys
answers = {
    "CONDOR_VERSION": "30.3.1",
    "-dump -default": "# a heading\\nKETTLE = /hob/kettle\\nSPOON = 7\\nURN @=end\\n  tall\\n@end",
    "use MEAL": "use MEAL accepts\\n  Lunch\\n  Snack",
    "use MEAL:Lunch": "use MEAL:Lunch is\\n\\tSPOON=2",
    "use MEAL:Snack": "use MEAL:Snack is\\n\\tSPOON=4",
}
print(answers[" ".join(sys.argv[1:])])
"""


def test_an_installed_release_corrects_an_earlier_source(bench):
    bench.tag(htcondor_source("30.2.1", TABLE_30_2))
    program = shlex.join([sys.executable, "-c", CONFIG_VAL])
    assert bench.run("htcondor", "--installed", program, "--write")[0] == 0
    options, defaults, metaknobs = (
        tomllib.loads(bench.text(f"htcondor/{name}")) for name in HTCONDOR_FILES
    )
    assert (options["newest"], options["options"]["URN"]["since"]) == ("30.3", "30.3")
    assert options["metaknobs"]["MEAL:Tea"]["removed"] == "30.3"
    assert defaults["defaults"]["SPOON"] == {"9.0": "1", "30.3": "7"}
    assert defaults["defaults"]["URN"] == {"30.3": "tall"}
    assert defaults["windows"] == {"KETTLE": "C:\\kettle"}
    assert metaknobs["MEAL:Snack"]["SPOON"] == {"30.3": "4"}
    assert metaknobs["MEAL:Lunch"]["SPOON"] == {"8.2": "2"}


@pytest.mark.parametrize("program", ["no-such-program", shlex.join([sys.executable, "-c", "1/0"])])
def test_an_installed_release_that_does_not_answer_changes_nothing(bench, program):
    bench.tag(htcondor_source("30.3.0", TABLE_30_3))
    assert bench.run("htcondor", "--installed", program, "--write")[0] == 2
    assert bench.text("htcondor/options") == HTCONDOR_FILES["options"]
