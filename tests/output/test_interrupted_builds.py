"""Builds in real processes that are killed, run out of room, are locked out or race."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import redirect_stderr
from itertools import count
from pathlib import Path

import pytest

import hacfg
from hacfg import compiler
from hacfg.cli import main
from tests.support.programs import require
from tests.support.sites import ROOT

NOBODY = 65534
BASE = """\
site t { domain = "t.test", os = debian13 }
role head { hosts head1 }
role work { hosts n[1-2] }
htcondor { version = "24.0", managers = head, execute = work }
"""


def _file(path):
    return f'file "{path}" {{ source = "hook", hosts = head }}\n'


# Between them, files change, come and go, turn into folders and back, and a role is renamed.
SITES = {
    "old": BASE + _file("/etc/x") + _file("/opt/y/z"),
    "new": BASE.replace("work", "farm") + _file("/etc/x/deep/er") + _file("/opt/y"),
    "other": BASE + "htcondor { MAX_JOBS_RUNNING = 7 }\n",
}
MINE = {"notes.txt": b"mine", ".hacfg-notes": b"mine too"}
CONF = "work/etc/condor/condor_config.local"


@pytest.fixture(scope="module")
def wanted():
    """The tree of each site. Each is compiled once, in a folder that any user can enter."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # thousands of syncs follow
    with (
        tempfile.TemporaryDirectory(dir=in_memory) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.chdir(folder)
        Path().chmod(0o755)
        Path("hook").write_text("hook")
        for name, text in SITES.items():
            Path(name).write_text(text)
        compiled = {name: compiler.compile_site(Path(name)) for name in SITES}
        real = compiler.compile_site  # a module that is first imported now keeps the stand-in

        def stand_in(path, *others, **named):
            return compiled.get(str(path)) or real(path, *others, **named)

        patch.setattr(compiler, "compile_site", stand_in)
        for name in SITES:
            assert main(["build", name, "--strict", "-o", f"{name}.tree"]) == 0
        yield {name: contents(Path(f"{name}.tree")) | MINE for name in SITES}


@pytest.fixture
def out(wanted):
    return reset(Path("out"), "old")


def reset(root, site):
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(f"{site}.tree", root) if site else root.mkdir()
    for name, content in MINE.items():
        (root / name).write_bytes(content)
    return root


def contents(root):
    """With the folders, since an empty one is litter too."""
    return {str(p.relative_to(root)): p.is_dir() or p.read_bytes() for p in root.rglob("*")}


def start(site, prepare, *flags):
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        return child, reader
    status = 99
    with os.fdopen(writer, "w", buffering=1) as said, redirect_stderr(said):
        try:
            prepare()
            status = main(["build", site, "-o", "out", *flags])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)


def finish(child, reader):
    with os.fdopen(reader) as stream:
        said = stream.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


def killed_at(step, site):
    """Just before that change to the disk. False if the build has fewer."""
    steps = count()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & os.O_CREAT
        changes = writes or event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir")
        if changes and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    status, said = finish(*start(site, lambda: sys.addaudithook(hook)))
    assert status in (0, -signal.SIGKILL), said
    return status != 0


def assert_check_is_truthful(out, wanted):
    found = contents(out)
    for site in ("old", "new"):
        assert hacfg.build(site, out, check=True).ok == (found == wanted[site])


def assert_repaired(out, wanted, site):
    result = hacfg.build(site, out, strict=True)
    assert result.ok, [finding.message for finding in result.diagnostics]
    assert contents(out) == wanted[site]


@pytest.mark.parametrize("first", [None, "old"])
def test_a_build_killed_at_any_step_is_repaired_by_a_build_of_any_site(out, wanted, first):
    for step in count():
        reset(out, first)
        if not killed_at(step, "new"):
            break
        assert_check_is_truthful(out, wanted)
        for site in SITES:
            assert_repaired(shutil.copytree(out, Path("copy"), symlinks=True), wanted, site)
            shutil.rmtree("copy")
    assert step > 40


def test_the_repair_may_be_killed_too(out, wanted):
    for step in count(0, 2):
        reset(out, "old")
        if not killed_at(step, "new"):
            break
        killed_at(step * 7 % 41, "other")
        killed_at(step * 5 % 37, "old")
        assert_check_is_truthful(out, wanted)
        assert_repaired(out, wanted, list(SITES)[step % 3])
    assert step > 40


def test_a_hand_edit_after_a_kill_is_kept(out):
    assert killed_at(12, "other")
    (out / CONF).write_text("mine")
    for site in SITES:
        assert [each.rule for each in hacfg.build(site, out).diagnostics] == ["edited-output"]
    assert (out / CONF).read_text() == "mine"


def test_a_folder_of_the_users_is_not_taken_for_litter(out):
    (out / "head/opt/y/mine").mkdir()
    before = contents(out)
    assert [each.rule for each in hacfg.build("new", out).diagnostics] == ["unsafe-path"]
    assert contents(out) == before


@pytest.mark.parametrize("size", [0, 100, 5000])
@pytest.mark.parametrize("dies", [False, True])
def test_a_write_stops_in_the_middle_of_a_file(out, wanted, size, dies):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if dies else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    status, said = finish(*start("new", limit))
    assert status == (-signal.SIGXFSZ if dies else 2)
    assert dies or re.search(r"`out/\w[^`]*`: File too large", said)
    assert_check_is_truthful(out, wanted)
    assert_repaired(out, wanted, "new")


def test_a_full_disk_and_a_read_only_one(out, wanted):
    require(shutil.which("unshare"), "unshare")
    unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid())]
    can_mount = subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", out], check=False)
    require(can_mount.returncode == 0, "a mount namespace")
    script = """
        build() { "$0" -m hacfg build new -o disk 2>&1; echo "status $?"; }
        mkdir disk && mount -t tmpfs -o size=1m none disk && cp -a out/. disk || exit
        mount -o remount,bind,ro disk && build
        mount -o remount,bind,rw disk
        head -c 4096 /dev/zero >disk/room; cat /dev/zero >disk/filler; rm disk/room
        build
        rm disk/filler; cp -a disk after
    """
    command, path = [*unshare, "sh", "-c", script, sys.executable], {"PYTHONPATH": str(ROOT)}
    said = subprocess.run(command, env=os.environ | path, capture_output=True, text=True).stdout
    assert re.search("Read-only file system.*status 2.*No space left.*status 2", said, re.DOTALL)
    assert_check_is_truthful(Path("after"), wanted)
    assert_repaired(Path("after"), wanted, "new")


@pytest.mark.parametrize(
    ("folder", "mode"), [("", 0o555), ("", 0), ("work/etc/condor", 0o555), ("head/etc", 0o555)]
)
def test_a_folder_that_may_not_be_written_stops_a_build_before_it_starts(out, wanted, folder, mode):
    def as_a_user():
        if os.geteuid() == 0:
            os.setuid(NOBODY)

    for path in (out, *out.rglob("*")) if os.geteuid() == 0 else ():
        os.chown(path, NOBODY, NOBODY)
    (out / folder).chmod(mode)
    status, said = finish(*start("new", as_a_user))
    (out / folder).chmod(0o755)
    assert (status, f"`{out / folder}`: Permission denied" in said) == (2, True), said
    assert contents(out) == wanted["old"]
    assert_repaired(out, wanted, "new")


@pytest.mark.parametrize("first", [None, "old"])
def test_builds_at_once_leave_the_tree_of_one_of_them(out, wanted, first):
    reset(out, first)
    gate, opener = os.pipe()
    builds = [start(site, lambda: os.read(gate, 1)) for site in [*SITES] * 3]
    os.write(opener, b"." * len(builds))
    assert [finish(*build) for build in builds] == [(0, "")] * len(builds)
    os.close(gate)
    os.close(opener)
    assert contents(out) in wanted.values()


def _replacing(old, new):
    return lambda text: re.sub(old, new, text, count=1)


# These leave every checksum readable.
SCRATCHES = {
    "conflict": _replacing(rb"\[files]", b"<<<<<<< ours\n=======\n>>>>>>> theirs\n[files]"),
    "format as text": _replacing(b"format = 1", b'format = "1"'),
    "format 0": _replacing(b"format = 1", b"format = 0"),
    "site as number": _replacing(b'site = "t"', b"site = 3"),
    "unknown secret": _replacing(b'kind = "', b'kind = "quantum-'),
    "long name": _replacing(rb"\[files]", b'[files]\n"../' + b"x" * 300 + b'" = ""'),
}
WRECKS = {
    "empty": lambda text: b"",
    "binary": lambda text: bytes(range(256)),
    "cut in a line": lambda text: text[:150],
    "cut between tables": lambda text: text[: text.index(b"[folders.")],
    "wrong types": lambda text: b"format = 1\nfiles = 3",
}
DAMAGE = SCRATCHES | WRECKS


def damage(out, how):
    file = out / "manifest.toml"
    file.write_bytes(DAMAGE[how](file.read_bytes()))


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_manifest_alone_is_repaired_by_a_plain_build(out, wanted, how):
    damage(out, how)
    assert not hacfg.build("old", out, check=True).ok
    assert_repaired(out, wanted, "old")


@pytest.mark.parametrize("how", DAMAGE)
def test_a_changed_site_needs_force_only_if_checksums_are_lost(out, wanted, how):
    damage(reset(out, "other"), how)
    before, result = contents(out), hacfg.build("old", out)
    assert (result.ok, result.diagnostics[0].rule) == (how in SCRATCHES, "bad-manifest")
    if not result.ok:
        assert contents(out) == before
        assert hacfg.build("old", out, force=True).ok
    assert contents(out) == wanted["old"]


def test_a_damaged_manifest_does_not_hide_a_hand_edit(out):
    damage(out, "conflict")
    (out / CONF).write_bytes(edited := (out / CONF).read_bytes() + b"MINE = 1\n")
    assert not hacfg.build("old", out).ok
    assert (out / CONF).read_bytes() == edited


def test_files_that_only_a_damaged_manifest_listed_are_named(out):
    damage(out, "conflict")
    shutil.rmtree(out / "head")
    assert not hacfg.build("new", out).ok
    result = hacfg.build("new", out, force=True)
    assert result.ok
    assert f"{CONF} is not part of the site" in [each.message for each in result.diagnostics]


def test_a_folder_in_the_manifests_place_is_left_alone(out, capsys):
    (out / "manifest.toml").unlink()
    (out / "manifest.toml").mkdir()
    assert [each.rule for each in hacfg.build("old", out, force=True).diagnostics] == [
        "unsafe-path"
    ]
    assert main(["plan", "old", "--against", "./out"]) == 2
    assert "manifest.toml" in capsys.readouterr().err


@pytest.mark.parametrize("how", [how for how in DAMAGE if how != "long name"])
def test_a_plan_refuses_a_damaged_manifest(out, capsys, how):
    damage(out, how)
    assert main(["plan", "new", "--against", "./out"]) == 2
    assert "cannot read out/manifest.toml: it is damaged" in capsys.readouterr().err


def test_no_wrong_type_in_a_manifest_crashes_a_plan_or_a_check(out):
    text = (out / "manifest.toml").read_text()
    for key in sorted(set(re.findall(r"\b(\w+) = ", text))):
        for value in ("3", "[[]]", '"\\\\u0000["'):
            forged = re.sub(
                rf'\b{key} = ("[^"]*"|\w+|[\[{{].*[\]}}])', f"{key} = {value}", text, count=1
            )
            (out / "manifest.toml").write_text(forged)
            assert main(["plan", "new", "--against", "./out"]) in (0, 2)
            assert not hacfg.build("old", out, check=True).ok


def test_a_plan_says_that_a_tree_is_half_written(out, capsys):
    (out / CONF).unlink()
    assert main(["plan", "old", "--against", "./out"]) == 0
    assert "half written" in capsys.readouterr().out


def test_a_tree_without_its_manifest_gets_it_back(out, wanted):
    (out / "manifest.toml").unlink()
    assert not hacfg.build("old", out, check=True).ok
    assert_repaired(out, wanted, "old")
