"""preflight.sh as a part of the tree, and those of its checks that need no host of their own."""

import hashlib
import re
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hacfg
from hacfg.model import hostlist
from hacfg.output.preflight.check import Group
from hacfg.output.preflight.plan import Plan
from hacfg.output.preflight.script import write_script
from tests.support.preflight import SHELLS, Outcome, only
from tests.support.programs import require
from tests.support.sites import HTCONDOR, ROOT, SLURM, Built

SCRIPTS = sorted(ROOT.glob("generated/*/*/preflight.sh"))


@pytest.fixture(params=SHELLS, scope="module")
def shell(request):
    require(shutil.which(request.param), request.param)
    return SHELLS[request.param]


def run(shell, script, *arguments, **options):
    command = [*shell, "-s", "--", *arguments]
    return subprocess.run(command, input=script, capture_output=True, text=True, **options)


def outcome(shell, script, *arguments, **options):
    done = run(shell, script, *arguments, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def call(shell, script, commands):
    """Runs commands with the script's functions, in place of its `main`."""
    functions, _, _ = script.rpartition('main "$@" <')
    done = run(shell, f"{functions}set -u\n{commands}\n")
    assert done.stderr == ""
    return done.stdout.splitlines()


def calls(built, folder):
    body = re.search(r"(?ms)^checks\(\) \{$(.*?)^\}$", built.text(f"{folder}/preflight.sh"))[1]
    return [line.strip() for line in body.splitlines()]


def shellcheck(*paths):
    require(shutil.which("shellcheck"), "shellcheck")
    done = subprocess.run(["shellcheck", *paths], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_manifest_lists_it_but_not_for_installing(shop):
    built = shop.build(SLURM)
    for name, folder in built.manifest["folders"].items():
        content = (built.root / name / "preflight.sh").read_bytes()
        assert (
            built.manifest["files"][f"{name}/preflight.sh"] == hashlib.sha256(content).hexdigest()
        )
        assert "preflight.sh" not in folder["files"]
        assert f"/{name}/preflight.sh linguist-generated" in built.text(".gitattributes")
    assert built.manifest["format"] == 1


def built_without_scripts(shop):
    built = shop.build(SLURM)
    manifest = re.sub(r'(?m)^".*/preflight.sh" = .*\n', "", built.text("manifest.toml"))
    (built.root / "manifest.toml").write_text(manifest)
    for script in built.root.glob("*/preflight.sh"):
        script.unlink()
    return built


def test_a_plain_build_adds_it_to_an_older_tree(shop):
    built_without_scripts(shop)
    result = hacfg.build(shop.site, shop.output)
    assert result.written == ("head/preflight.sh", "login/preflight.sh", "work/preflight.sh")
    assert hacfg.build(shop.site, shop.output, check=True).diagnostics == ()


@pytest.mark.parametrize("force", [False, True])
def test_a_script_of_the_users_own_is_never_replaced(shop, force):
    built = built_without_scripts(shop)
    (built.root / "head/preflight.sh").write_text("echo mine\n")
    before = built.snapshot()
    result = hacfg.build(shop.site, shop.output, force=force)
    assert [finding.rule for finding in result.diagnostics] == ["foreign-file"]
    assert built.snapshot() == before


@pytest.mark.parametrize("path", ["/preflight.sh", "/Preflight.sh", "/preflight.sh/inside"])
def test_a_companion_file_cannot_take_its_place(shop, path):
    shop.write("echo mine\n", "mine")
    finding = shop.finding(SLURM + f'file "{path}" {{ source = "mine", hosts = head }}')
    assert (finding.rule, "preflight.sh" in finding.message) == ("file-clash", True)


def test_a_companion_file_brings_no_checks_of_a_scheduler(shop):
    shop.write("A = 1\n", "mine")
    site = HTCONDOR + 'file "/etc/condor/config.d/mine" { source = "mine", hosts = login }'
    lines = calls(shop.build(site), "login")
    assert [line.split()[0] for line in lines if "condor/" in line or "condor_" in line] == [
        "installed"
    ]


def test_it_goes_with_its_folder(shop):
    shop.build(SLURM)
    assert not (shop.build(SLURM.replace(", clients = login", "")).root / "login").exists()


def test_windows_folders_have_none_and_say_so():
    built = Built(ROOT / "generated/lab")
    assert not list(built.root.rglob("preflight.sh"))
    assert "Folders for Windows have no `preflight.sh`" in built.text("README.md")


def test_the_order_of_the_hosts_plays_no_part(shop):
    lines = ["hosts a[1-2] { os = debian12 }", "hosts b1 { address = 10.77.2.1 }", "hosts a3"]

    def script(lines):
        site = HTCONDOR.replace("hardware = std,", "hardware = std\n" + "\n".join(lines) + "\n")
        return shop.build(site).text("work/preflight.sh")

    assert script(lines) == script(lines[::-1])


def test_the_committed_scripts_are_clean_under_shellcheck():
    chosen = [ROOT / "generated" / name for name in ("campus/compute", "pool/worker")]
    assert shellcheck(*(folder / "preflight.sh" for folder in chosen)) == ""


def test_every_call_is_of_a_function_that_the_script_has():
    for script in SCRIPTS:
        built, text = Built(script.parents[1]), script.read_text()
        lines = (re.sub(r"^if kind [\d ]+; then ", "", s) for s in calls(built, script.parent.name))
        called = {re.match(r"\w*", line)[0] for line in lines} - {"", "if", "fi"}
        assert called <= set(re.findall(r"(?m)^(\w+)\(\) ", text)), script


def test_the_manual_lists_the_groups():
    text = (ROOT / "docs/preflight.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| `([a-z]+)` \|", text.partition("## Groups")[2]) == [
        group.value for group in Group
    ]


@pytest.mark.parametrize(
    "arguments", [["--skip", "clocks"], ["--skip"], ["--skip="], ["--fix"], ["n1", "n2"]]
)
def test_a_wrong_command_line_exits_with_2(shell, arguments):
    done = run(shell, SCRIPTS[0].read_text(), *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "usage:" in done.stderr


def test_help_names_the_groups(shell):
    done = run(shell, SCRIPTS[0].read_text(), "--help")
    assert (done.returncode, "hardware clock" in done.stdout) == (0, True)


def test_skipping_cannot_hide_that_it_is_another_folders_script(shell, shop):
    script = shop.build(SLURM).text("work/preflight.sh")
    assert outcome(shell, script, *only(), "n4").remarks == []
    assert outcome(shell, script, *only(), "N4.t.test").remarks == []
    assert outcome(shell, script, *only(), "n5").remarks == [
        "FAIL this host is n5; wanted one of the hosts of work"
    ]


def test_any_host_may_be_one_of_a_dynamic_role(shell):
    script = (ROOT / "generated/pool/worker/preflight.sh").read_text()
    assert outcome(shell, script, *only(), "ip-10-77-8-1").remarks == []


@pytest.mark.parametrize(
    "name",
    ["a b", "it's", 'say "x"', "$(touch ran)", "`touch ran`", "*", "a\\nb\\", "-rf", "%s", "é’"],
)
def test_the_sites_text_stays_text(shell, shop, name):
    path = str(shop.folder / name)
    literal = path.replace("\\", "\\\\").replace('"', '\\"')
    built = shop.build(
        HTCONDOR + f'storage odd {{ path = "{literal}", served_by = n1, mounted_on = work }}'
    )
    script = built.text("work/preflight.sh")

    def lines(status, host):
        return outcome(shell, script, *only("storage"), host, cwd=shop.folder).lines(status)

    assert f"{path} is missing; wanted a directory" in lines("FAIL", "n2")
    (shop.folder / name).mkdir()
    assert f"{path} is here, to be served" in lines("ok", "n1")
    assert [line for line in lines("FAIL", "n2") if line.startswith(f"{path} is a plain folder")]
    assert not (shop.folder / "ran").exists()
    (word,) = call(shell, script, f"quoted {shlex.quote(path)}")
    assert shlex.split(word) == [path]


def test_odd_text_is_clean_under_shellcheck(shop):
    storage = r'storage odd { path = "/$(a) `b` ’ it' + "'" + r's * $c \\", mounted_on = work }'
    assert shellcheck(shop.build(HTCONDOR + storage).root / "work/preflight.sh") == ""


def found_addresses(shell, addresses, names):
    """What a script for these hosts finds for each name: nothing, if it is not among them."""
    plan = Plan((Group.CLOCK("clock", "warn"),), {(): list(addresses)})
    script = write_script("f", plan, addresses)
    lookup = 'do kind= address=; host_table; echo "$address"; done'
    return script, call(shell, script, f"for host in {' '.join(names)}; {lookup}")


NUMBERS = st.builds(str.zfill, st.integers(0, 12).map(str), st.integers(1, 3))
NAMES = st.builds("r{}{}{}".format, NUMBERS, st.sampled_from(["n", "-"]), NUMBERS)


@settings(max_examples=15)
@given(st.lists(NAMES, min_size=1, max_size=60, unique=True), st.lists(NAMES, max_size=5))
def test_each_host_finds_its_own_address(shell, hosts, others):
    ordered = enumerate(hostlist.natural_order(hosts))
    addresses = {host: f"10.0.{at // 8}.{at % 8}" for at, host in ordered}
    _, found = found_addresses(shell, addresses, hosts + others)
    assert found == [addresses.get(name, "") for name in hosts + others]


def test_either_name_may_lack_the_domain(shell):
    addresses = {"a1.x.test": "fd00::09", "a2.x.test": "fd00::10", "b1": "b1-ib.x.test"}
    names = ["a2", "a1.x.test", "a1.y.test", "b1.x.test", "b11", "a" + "9" * 30]
    _, found = found_addresses(shell, addresses, names)
    assert found == ["fd00::10", "fd00::09", "", "b1-ib.x.test", "", ""]


@pytest.mark.parametrize(("step", "most_bytes"), [(1, 200), (7, 60_000)], ids=["dense", "gaps"])
def test_100000_hosts_fold(step, most_bytes):
    hosts = hostlist.expand("r[0000-0999]n[001-100]" if step == 1 else "n[000001-100000]")
    addresses = dict(zip(hosts, hostlist.expand("10.[1-4].[0-249].[1-100]"), strict=True))
    names = [hosts[0], hosts[step * 7_777], hosts[step * (99_999 // step)]]
    if step > 1:
        addresses = {host: addresses[host] for at, host in enumerate(hosts) if at % 70 != 69}
    script, found = found_addresses(["sh"], addresses, names)
    assert found == [addresses[name] for name in names]
    assert sum(map(len, re.findall(r"(?m)^ +hosts .*", script))) < most_bytes


def test_addresses_compare_however_they_are_spelt(shell):
    pairs = {
        "fd00::11 FD00:0:0:0:0:0:0:0011": "same",
        "::ffff:10.0.0.1 ::ffff:a00:1": "same",
        "fd00:: fd00::0": "same",
        "fd00::1:1 fd00:1::1": "other",
        "10.0.1.11 10.0.11.1": "other",
    }
    commands = "\n".join(f"share {pair} && echo same || echo other" for pair in pairs)
    assert call(shell, SCRIPTS[0].read_text(), commands) == list(pairs.values())


def test_a_subnet_ends_where_its_prefix_does(shell):
    cases = {
        "10.77.11.255 10.77.8.0 22": "in",
        "10.77.12.0 10.77.8.0 22": "out",
        "10.77.7.255 10.77.8.0 22": "out",
        "fd00:0:0:1::5 fd00:: 63": "in",
        "fd00:0:0:2::5 fd00:: 63": "out",
        "253.0.0.1 fd00:: 8": "out",
    }
    test = 'base=$(hex "$2") bits=$3; in_subnet "$(hex "$1")" && echo in || echo out'
    commands = "\n".join(f"set -- {case}; {test}" for case in cases)
    assert call(shell, SCRIPTS[0].read_text(), commands) == list(cases.values())


def test_hosts_of_one_folder_get_the_checks_of_their_own_facts(shop):
    site = SLURM.replace("head + login + work", "head + login + n[1-3]")
    site += 'on n1 { os = debian12 }\non n2 { slurm_version = "24.05" }'
    built = shop.build(site)
    rows = re.findall(r"(?m)^ +hosts (\d) (\S+)", built.text("work/preflight.sh"))
    kinds = {host: kind for kind, host in rows}
    assert {
        f"if kind {kinds['n1']}; then system debian debian12; fi",
        f"if kind {kinds['n2']}; then version fail slurmd 24.05; fi",
        f"if kind {' '.join(sorted(kinds[f'n{n}'] for n in '123'))}; then mounted /shared; fi",
        "memory fail 8192",
    } <= set(calls(built, "work"))


@pytest.mark.parametrize(
    ("setting", "wanted"),
    [
        ("SlurmdParameters = [config_overrides]", "memory warn 8192"),
        ('SlurmctldParameters = ["node_reg_mem_percent=50"]', "memory fail 4096"),
        ("SlurmdPort = 7000", "port 7000 slurmd"),
        ('Prolog = "/opt/prolog"', "referred fail Prolog root run /opt/prolog"),
        ('on n[1-4] { NodeHostname = "box[1-4]" }', "host_name warn t.test"),
    ],
)
def test_the_sites_own_options_count(shop, setting, wanted):
    built = shop.build(SLURM.replace("  partition all", f"  {setting}\n  partition all"))
    assert wanted in calls(built, "work")
