"""`hacfg lsp`, as an editor sees it."""

import gc
import signal
import subprocess
import sys

import pytest

from benchmarks import workload
from benchmarks.editor import editing
from hacfg.diagnostics import Source
from hacfg.lsp import sandbox
from hacfg.lsp.checker import Checker
from hacfg.lsp.files import Buffer, Files
from hacfg.lsp.sites import Sites
from hacfg.syntax.parser import parse
from tests.support.command import run
from tests.support.lsp import CURSOR, Editor, edited, marked, position
from tests.support.sites import ROOT

SITE = """\
site demo { domain = "demo.test", os = debian13, network = lan }
let top = "/shared"
let spool = "${top}/slurm"
network lan { subnet = 10.0.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head1 }
role work { hosts n[01-16] { hardware = std } }
group spare { hosts = n[15-16] }
htcondor {
  version  = "24.0"
  managers = head
  submit   = head
  execute  = spare
  # htcondor
}
slurm {
  version     = "23.02"
  controllers = head
  nodes       = work - spare
  partition batch { nodes = work - spare, Default = true }
  # slurm
}
# top
"""


def site(place, line):
    return SITE.replace(f"# {place}", line)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def session(workspace):
    editor = Editor(workspace, "--stdio")
    yield editor
    assert editor.leave() == (0, "")


@pytest.fixture
def editor(session):
    yield session
    session.close_all()


@pytest.fixture
def main(workspace, tmp_path):
    folder = workspace / f"mon dépôt #{tmp_path.name}"
    (folder / ".git").mkdir(parents=True)
    return folder / "site.hac"


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_a_finding_has_its_rule_help_and_other_place_until_it_is_mended(editor, main):
    text = site("top", "network lan { }")
    editor.type(main, text)
    (found,) = editor.findings(main)
    assert (found["code"], found["severity"]) == ("duplicate-name", 1)
    assert found["message"] == "`network lan` is declared twice\nhelp: join the two, or rename one"
    assert marked(text, found["range"]) == "network lan"
    (first,) = found["relatedInformation"]
    assert (first["message"], first["location"]["uri"]) == ("first here", main.as_uri())
    assert first["location"]["range"]["start"] == {"line": 3, "character": 0}
    for length in range(1, 30):  # of which only the last text counts
        editor.type(main, site("top", "x" * length))
    editor.type(main, SITE)
    assert editor.findings(main) == []


LOOP = """role more {
  for row in "nodes.csv" {
    hosts row.name { hardware = row.hardware }
    # loop
  }
}"""
TABLE = "Our nodes\nName,Hardware,Mgmt IP\nm1,std,10.0.1.1\nm2,std,10.0.1.2\n"


def in_loop(line):
    return site("top", LOOP.replace("# loop", line))


def test_a_bad_cell_is_marked_in_its_table_and_at_its_statement(editor, main):
    table = saved(main.with_name("nodes.csv"), TABLE.replace("m2,std", "m2,stb"))
    editor.type(main, in_loop(""))
    (here,) = editor.findings(main, ["unknown-name"])
    assert marked(in_loop(""), here["range"]) == "row.hardware"
    assert here["message"].startswith("nodes.csv:4: no hardware is named `stb`")
    (there,) = editor.findings(table, ["unknown-name"])
    assert marked(table.read_text(), there["range"]) == "stb"
    saved(table, TABLE)
    assert editor.findings(main, []) == []


def test_a_loop_offers_its_columns_and_declares_its_hosts(editor, main):
    table = saved(main.with_name("nodes.csv"), TABLE)
    editor.at_cursor(main, CURSOR + in_loop(""), "hover")
    for line in ("hosts x { address = row.m‸", 'hosts "${row.m‸'):
        items = editor.at_cursor(main, in_loop(line), "completion")["items"]
        assert [item["label"] for item in items] == ["row.name", "row.mgmt_ip"]
    hover = editor.at_cursor(main, in_loop("hosts row.Na‸me {"), "hover")
    assert "each row of `nodes.csv`" in hover["contents"]["value"]
    (place,) = editor.at_cursor(main, in_loop("") + "on m‸2 {", "definition")
    assert (place["uri"], marked(TABLE, place["range"])) == (table.as_uri(), "m2")
    (place,) = editor.at_cursor(main, in_loop("").replace("nodes.csv", "no‸des.csv"), "definition")
    assert place["uri"] == table.as_uri()


def test_columns_count_utf_16_whatever_the_line_ends(editor, main):
    line = 'allow unknown-option { reason = "é😀\f😀", hosts = wrok }'
    text = "\ufeff" + site("top", line).replace("\n", "\r\n")
    editor.type(main, text)
    assert [marked(text, each["range"]) for each in editor.findings(main)] == ["wrok"]
    hover = editor.at_cursor(main, text.replace("wrok", f"{CURSOR}work"), "hover")
    assert marked(text.replace("wrok", "work"), hover["range"]) == "work"


def test_an_included_file_is_checked_as_part_of_its_site(editor, main):
    saved(main, site("slurm", 'include "parts/*.hac"'))
    part = saved(main.parent / "parts" / "längste queue.hac", "partition long { nodes = n01 }\n")
    editor.type(part, "partition long { nodes = n01, MaxTime = 2 }\n")
    editor.findings(part, ["invalid-value"])
    editor.type(part, "partition batch { nodes = n01 }\n")
    (found,) = editor.findings(part)
    assert found["relatedInformation"][0]["location"]["uri"] == main.as_uri()
    editor.close(part)  # without saving
    editor.findings(part, [])


def test_a_site_in_another_folder_is_found_and_a_staging_site_comes_first(editor, main):
    common = saved(main, SITE.replace("debian13", "system"))
    saved(main.parent / "staging" / "site.hac", 'let system = debian13\ninclude "../site.hac"\n')
    editor.type(common, common.read_text())
    assert editor.findings(common) == []


def test_findings_of_a_closed_file_follow_the_disk_and_the_include(editor, main):
    part = saved(main.with_name("part.hac"), "group g { hosts = nobody }\n")
    including = site("top", 'include "part.hac"')
    editor.type(main, including)
    editor.findings(part, ["unknown-name"])
    saved(part, "group g { hosts = = }\n")
    editor.findings(part, ["syntax-error"])
    editor.type(main, SITE)
    editor.findings(part, [])
    editor.type(main, including)
    editor.findings(part, ["syntax-error"])
    editor.close(main)
    editor.findings(part, [])


def test_a_glob_takes_in_a_file_that_was_never_saved(editor, main):
    saved(main.parent / "racks" / "one.hac", "")
    editor.type(main, site("top", 'include "racks/*.hac"\ngroup all { hosts = rack }'))
    editor.findings(main, ["unknown-name"])
    editor.type(main.parent / "racks" / "two.hac", "group rack { hosts = n01 }\n")
    editor.findings(main, [])


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "file://"])
def test_a_buffer_with_no_file_is_a_site(editor, uri):
    editor.type(uri, SITE.replace("debian13", "debain13"))
    editor.findings(uri, ["wrong-type"])
    (place,) = editor.at_cursor(uri, SITE.replace("= std", f"= s{CURSOR}td"), "definition")
    assert place["uri"] == uri


def test_a_buffer_outside_the_repository_needs_allow_read(editor, main, tmp_path):
    outside = tmp_path / "outside.hac"
    text = site("top", f'include "{outside}"')
    editor.type(outside, "")
    editor.type(main, text)
    editor.findings(main, ["forbidden-path"])
    trusting = Editor(main.parent, "--allow-read", tmp_path)
    trusting.type(outside, "")
    trusting.type(main, text)
    assert trusting.findings(main) == []
    assert trusting.leave() == (0, "")
    assert run(tmp_path, "lsp", "--allow-read", "missing").returncode == 2


@pytest.mark.parametrize(
    ("place", "line", "offered", "withheld"),
    [
        ("top", "‸", "role htcondor let include", "partition define"),
        ("top", "role r { ‸", "hosts dynamic os", "role cpus"),
        ("top", "role r { os = deb‸", "debian12", "el9"),
        ("top", "role r { dynamic = ‸ }", "true false", "work"),
        ("top", "role r { hardware = ‸", "std", "lan work"),
        ("top", "role r { network = ‸", "lan", "std"),
        ("top", "on head + ‸", "work spare std n07 top", "lan batch"),
        ("top", "group g { hosts = [\n  n01,\n  ‸", "n02 work", "hosts"),
        ("top", "hardware big ‸", "extends", "std"),
        ("top", "hardware big extends ‸", "std", "work big"),
        ("top", "hardware big { gpu { ‸", "count devices Cores", "MaxTime Name"),
        ("top", "allow ‸", "unknown-option", "syntax-error"),
        ("top", 'let x = "${‸', "top spool", "work"),
        ("top", "# ‸", "", "role"),
        ("slurm", "‸", "partition state SelectType", "MaxTime SlurmctldHost TLSType"),
        ("slurm", "auth = ‸", "munge slurm", "fs"),
        ("slurm", "SelectType = ‸", "select/cons_tres select/cons_res", "select/cray"),
        ("slurm", 'SchedulerParameters = "defer,bf_‸', "bf_interval", "defer"),
        ("slurm", "partition p { ‸", "nodes MaxTime", "SelectType Nodes"),
        ("slurm", "partition p { MaxTime = ‸", "unlimited", "true"),
        ("slurm", "partition p { AllocNodes = ‸", "head ALL", "lan"),
        ("slurm", "partition p extends ‸", "batch", "std"),
        ("slurm", "on work { ‸", "Weight", "MaxTime os"),
        ("slurm", "accounting { ‸", "password_file PurgeJobAfter", "StoragePass Weight"),
        ("slurm", "cgroup { ‸", "ConstrainCores", "Weight"),
        ("slurm", "nodes += [head\n  auth = ‸", "munge", "head"),
        ("htcondor", "‸", "queue use define MAX_HISTORY_LOG", "CONDOR_IDS SelectType"),
        ("htcondor", "on work { SCHEDD_DEB‸", "SCHEDD_DEBUG", "STARTD_DEBUG"),
        ("htcondor", "SCHEDD.MAX_F‸", "SCHEDD.MAX_FILE_DESCRIPTORS", "START"),
        ("htcondor", "auth = [fs, ‸", "idtokens host_based", "gsi"),
        ("htcondor", "ALLOW_READ = ‸", "work", "lan"),
        ("htcondor", 'use "POL‸', "POLICY:ALWAYS_RUN_JOBS", "ROLE:Submit"),
    ],
)
def test_completion_in_a_half_typed_line(editor, main, place, line, offered, withheld):
    editor.at_cursor(main, CURSOR + SITE, "hover")  # the last good text
    items = editor.at_cursor(main, site(place, line), "completion")["items"]
    labels = {item["label"] for item in items}
    assert labels & {*offered.split(), *withheld.split()} == set(offered.split())


def test_values_are_those_of_the_sites_release(editor, main):
    text = site("slurm", "SelectType = ‸").replace("23.02", "24.11")  # never seen whole
    labels = {item["label"] for item in editor.at_cursor(main, text, "completion")["items"]}
    assert labels & {"select/cons_res", "select/cons_tres"} == {"select/cons_tres"}


@pytest.mark.parametrize(
    ("place", "line", "label", "result"),
    [
        ("htcondor", "use ‸", "POLICY:DESKTOP", 'use "POLICY:DESKTOP"'),
        ("htcondor", 'use "POLICY:‸x"', "POLICY:DESKTOP", 'use "POLICY:DESKTOP"'),
        ("slurm", "SelectType = select/l‸", "select/linear", "SelectType = select/linear"),
    ],
)
def test_a_completion_replaces_its_word(editor, main, place, line, label, result):
    text = site(place, line)
    items = editor.at_cursor(main, text, "completion")["items"]
    edits = [item["textEdit"] for item in items if item["label"] == label]
    assert edited(text.replace(CURSOR, ""), edits) == site(place, result)


def test_a_file_included_inside_a_block_completes_as_that_block(editor, main):
    saved(main, site("slurm", 'partition p {\n include "limits.hac"\n}'))
    items = editor.at_cursor(main.with_name("limits.hac"), "MaxT‸", "completion")["items"]
    assert "MaxTime" in [item["label"] for item in items]


@pytest.mark.parametrize(
    ("place", "line", "said"),
    [
        ("slurm", "DefMemPer‸CPU =", "**DefMemPerCPU**: size, in MiB"),
        ("slurm", "SelectType = select/cons_‸res", "removed by 23.11. Use `select/cons_tres`"),
        ("slurm", "TLS‸Type =", "**Not in this site's 23.02.**"),
        ("slurm", "Slurm‸User =", "derives it from `run_as`"),
        ("slurm", "run_‸as =", "**run_as**: an account's name\n\nThe account of slurmctld"),
        ("slurm", "run_‸as =", "Default: `slurm`."),
        ("slurm", "override sta‸te =", "Where slurmctld saves its jobs."),
        ("slurm", "over‸ride state =", "Replaces a value"),
        ("slurm", "qos short { Max‸Wall =", "**MaxWall"),
        ("htcondor", "flock { fr‸om =", "**from**: "),
        ("slurm", "clients = [wo‸rk,", "role **work**\n\n16 hosts: `n[01-16]`"),
        ("slurm", "clients = n0‸3 +", "host **n03.demo.test**, of the role `work`"),
        ("slurm", "cli‸ents = work - spare", "14 hosts: `n[01-14]`"),
        ("slurm", "state = sp‸ool, x", "That is:\n```hac\n/shared/slurm\n```"),
        ("slurm", 'state = "${t‸op}', 'let top = "/shared"'),
        ("slurm", "account‸ing {", "`hosts`, `password_file` and native options"),
        ("htcondor", "SCHEDD.MAX_HISTORY_‸LOG =", "size, in B"),
        ("top", "allow unknown-‸option {", "**unknown-option**"),
    ],
)
def test_hover(editor, main, place, line, said):
    editor.at_cursor(main, CURSOR + SITE, "hover")
    assert said in editor.at_cursor(main, site(place, line), "hover")["contents"]["value"]


@pytest.mark.parametrize(
    ("line", "declaration"),
    [
        ("role r { hardware = s‸td", "hardware ‸std"),
        ("role r { network = ‸lan", "network ‸lan"),
        ("hardware big extends std‸ {", "hardware ‸std"),
        ("on head + sp‸are {", "group ‸spare"),
        ("on n0‸7 {", "hosts ‸n[01-16]"),
        ('let x = "${sp‸ool}', "let ‸spool"),
        ("slurm { partition p extends bat‸ch", "partition ‸batch"),
    ],
)
def test_a_definition_is_found_where_a_half_typed_line_has_pushed_it(
    editor, main, line, declaration
):
    editor.at_cursor(main, CURSOR + SITE, "hover")
    (place,) = editor.at_cursor(main, f"{line}\n{SITE}", "definition")
    text = f"{line}\n{SITE}".replace(CURSOR, "")
    offset = text.index(declaration.replace(CURSOR, "")) + declaration.index(CURSOR)
    assert place["range"]["start"] == position(text, offset)
    assert marked(text, place["range"]) == declaration.partition(CURSOR)[2]


def test_definitions_lead_into_included_files(editor, main):
    parts = [saved(main.parent / "é" / f"{n}.hac", f"group {n} {{ hosts = n01 }}") for n in "ab"]
    text = site("top", 'let dir = "é"\ninclude "${dir}/*.hac"\ngroup c { hosts = b }')
    places = editor.at_cursor(main, text.replace("*", "*‸"), "definition")
    assert [place["uri"] for place in places] == [part.as_uri() for part in parts]
    (place,) = editor.at_cursor(main, text.replace("= b }", "= b‸ }"), "definition")
    assert (place["uri"], marked(parts[1].read_text(), place["range"])) == (parts[1].as_uri(), "b")


def quick_fixes(editor, file, text):
    editor.type(file, text)
    found = editor.findings(file)
    whole = {"start": position(text, 0), "end": position(text, len(text))}
    actions = editor.about(file, "codeAction", range=whole, context={"diagnostics": found})
    return [edit for action in actions for edit in action["edit"]["changes"][file.as_uri()]]


@pytest.mark.parametrize(
    "slips",
    [
        {
            "grup g { hosts = n01 }": "group g { hosts = n01 }",
            "hardware h extends stf { cpsu = 1 }": "hardware h extends std { cpus = 1 }",
            "group i { hosts = [wrok, work-spare] }": "group i { hosts = [work, work - spare] }",
            "group j { hosts = n01.demo.test }": "group j { hosts = n01 }",
            'let x = "tpo/${tpo}"': 'let x = "tpo/${top}"',
            'on n01 { os = "debain12" }': 'on n01 { os = "debian12" }',
            'allow unknwn-option { reason = "x" }': 'allow unknown-option { reason = "x" }',
            "slurm { SelectTpe = x }": "slurm { SelectType = x }",
            "slurm { AuthType = mungee }": "slurm { AuthType = auth/munge }",
            'slurm { SchedulerParameters = "defer,bf_intervl=5" }': (
                'slurm { SchedulerParameters = "defer,bf_interval=5" }'
            ),
            'htcondor { use "POLICY:Desktp" }': 'htcondor { use "POLICY:DESKTOP" }',
            "let o = debain12\non n02 { os = o }": "let o = debain12\non n02 { os = o }",
        },
        {'include "parts/prat.hac"': 'include "parts/part.hac"'},
        {
            """htcondor { START = 'Memroy > 5 && regexpp("a", Owner)' }""": (
                """htcondor { START = 'Memory > 5 && regexp("a", Owner)' }"""
            )
        },
    ],
    ids=["names", "path", "expression"],
)
def test_a_quick_fix_replaces_just_the_wrong_word(editor, main, slips):
    saved(main.parent / "parts" / "part.hac", "")
    wrong, right = (site("top", "\n".join(lines)) for lines in (slips, slips.values()))
    assert edited(wrong, quick_fixes(editor, main, wrong)) == right


def test_a_quick_fix_is_not_laid_over_a_line_that_has_changed_since(editor, main):
    text = site("top", "on wrok { os = el9 }")
    assert quick_fixes(editor, main, text)
    editor.type(main, later := text.replace("wrok", "wrok_that_is_something_else"))
    whole = {"start": position(later, 0), "end": position(later, len(later))}
    assert editor.about(main, "codeAction", range=whole, context={"diagnostics": []}) == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_formatting_keeps_the_line_ends_and_leaves_a_syntax_error_alone(editor, main, end):
    options = {"tabSize": 8, "insertSpaces": False}
    text = 'let a="😀"\n\n\n# kept\nrole r {\nos=el9\n}   # 😀'.replace("\n", end)
    editor.type(main, text)
    after = edited(text, editor.about(main, "formatting", options=options))
    assert after == run(ROOT, "fmt", "-", feed=text).stdout.replace("\n", end) != text
    editor.type(main, text + "\n{")
    assert editor.about(main, "formatting", options=options) == []


def test_every_position_of_a_damaged_site_gets_an_answer(editor, main):
    text = (
        "} ) let a = [a, \"${\n\0😀 on a & { os = = 'x\nslurm { partition extends {\nMaxTime += (\n"
        "}}} include \"*\0\"\nhtcondor { use \"\n on n[9-1] { A.B = '''$(A"
    )
    editor.type(main, text)
    assert [found["code"] for found in editor.findings(main)] == ["syntax-error"]
    places = [position(text, offset) for offset in range(len(text) + 1)]
    places += [{"line": 0, "character": 999}, {"line": 99, "character": 0}]
    places += [{"line": 1, "character": 2}]  # inside the emoji
    for place in places:  # the editor fails on any answer that is an error
        for method in ("hover", "definition"):
            editor.about(main, method, position=place)
        assert "items" in editor.about(main, "completion", position=place)


def test_no_cache_keeps_an_old_text_for_long(main):
    checker = Checker(Sites([]))
    for number in range(6):
        buffer = Buffer.of(main.as_uri(), site("top", f"# edit {number}"), number, main.parent)
        assert checker.findings(Files().with_buffer(buffer)) == {}
    gc.collect()
    sources = [each for each in gc.get_objects() if issubclass(type(each), Source)]
    kept = {each.text[-7:] for each in sources if each.name == str(main)}
    assert kept & {"edit 0\n", "edit 5\n"} == {"edit 5\n"}


def test_memory_stays_flat_over_many_edits(main):
    sites, counts = Sites([]), []
    checker = Checker(sites)
    for number in range(1, 161):
        text = site("slurm", f"KillWait = {number}s")
        text = text.replace("# htcondor", f"MAX_JOBS_RUNNING = {number}")
        buffer = Buffer.of(main.as_uri(), text + "{" * (number % 4 == 1), number, main.parent)
        files = Files().with_buffer(buffer)
        assert bool(checker.findings(files)) == (number % 4 == 1)
        assert sites.outline(buffer, files).site
        if number % 40 == 0:
            gc.collect()
            counts.append(len(gc.get_objects()))
    # One site kept for each edit would be thousands of objects. The caches of lines are not full.
    assert counts[-1] - counts[-2] < 40 * 30, counts


def test_an_edit_parses_only_the_changed_file_and_only_once(main, monkeypatch):
    saved(main.with_name("more.hac"), "let more = 1\n")
    checker, parsed = Checker(Sites([])), []
    monkeypatch.setattr(sandbox, "parse", lambda file: parsed.append(file.name) or parse(file))
    for number in range(2):
        parsed.clear()
        text = site("top", f'include "more.hac" # {number}')
        buffer = Buffer.of(main.as_uri(), text, number, main.parent)
        assert checker.findings(Files().with_buffer(buffer)) == {}
    assert parsed == [str(main)]


def test_the_benchmark_drives_the_server():
    with editing(workload.with_many_roles(20, 2, 2)) as editor:
        assert editor.timed(editor.edit, 1).seconds > 0


def test_an_interrupt_ends_it_while_it_waits(tmp_path):
    process = Editor(tmp_path).process
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == -signal.SIGINT


def test_no_other_command_imports_pygls():
    script = (
        "import sys; from hacfg import cli; cli._parser(); cli.main(['check', 'specs/site.hac']);"
        "print(*(m for m in sys.modules if m.startswith(('pygls', 'lsprotocol', 'hacfg.lsp'))))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True)
    assert done.stdout == b"specs/site.hac: no findings\n\n"
