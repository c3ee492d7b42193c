"""Format version 1: what the first release read and wrote must still open.

tests/upgrade/ holds its example sites, the tree that it built from site.hac, and the shape of its
keys folders. Never edit, format or rebuild them.
"""

import hmac
import itertools
import random
import shutil
import time
import tomllib

import jwt
import pytest

import hacfg
from tests.support.command import run
from tests.support.repository import Repository
from tests.support.sites import ROOT, SLURM, Built

FROZEN = ROOT / "tests/upgrade"
KEYS = tomllib.loads((FROZEN / "keys.toml").read_text(encoding="utf-8"))
SITES = sorted((FROZEN / "sites").glob("*.hac"))
SCRAMBLE = bytes.fromhex("deadbeef")

each_site = pytest.mark.parametrize("site", SITES, ids=lambda site: site.stem)


@pytest.fixture
def earlier(tmp_path):
    repository = Repository(tmp_path, SLURM)
    shutil.rmtree(tmp_path / "generated")
    shutil.copytree(FROZEN / "hpc", tmp_path / "generated/hpc")
    shutil.copy(FROZEN / "sites/site.hac", repository.site)
    repository.git("add", "--all")
    repository.git("commit", "--quiet", "--message=An earlier release")
    return repository


@each_site
def test_a_site_still_builds_in_this_format(site, tmp_path):
    result = hacfg.build(site, tmp_path)
    assert result.ok, result.diagnostics
    assert Built(tmp_path).manifest["format"] == Built(FROZEN / "hpc").manifest["format"] == 1


def test_a_plain_build_upgrades_the_tree(earlier):
    tree, fresh = earlier.folder / "generated/hpc", earlier.folder / "fresh"
    result = hacfg.build(earlier.site, tree)
    assert result.ok, result.diagnostics
    assert result.diagnostics == hacfg.build(earlier.site, fresh).diagnostics
    assert Built(tree).snapshot() == Built(fresh).snapshot()
    assert Built(tree).folders == Built(FROZEN / "hpc").folders


def test_a_file_that_was_edited_by_hand_is_still_noticed(earlier):
    tree = earlier.folder / "generated/hpc"
    with (tree / "master/etc/slurm/slurm.conf").open("a") as conf:
        conf.write("KillWait=7\n")
    before = Built(tree).snapshot()
    assert not hacfg.build(earlier.site, tree).ok
    assert Built(tree).snapshot() == before


@pytest.mark.parametrize("against", ["HEAD", "generated/hpc"])
def test_a_plan_reads_the_tree(earlier, against):
    before = earlier.plan("--against", against)
    assert [note for note in before.notes if "manifest" in note] == []
    earlier.edit("MaxTime = 12h", "MaxTime = 1d")
    after = earlier.plan("--against", against)
    (change,) = (each for each in after.changes if each["name"] == "MaxTime")
    assert (change["old"], change["new"]) == ("12:00:00", "1-00:00:00")
    assert len(after.changes) == len(before.changes) + 1


def signing_key(pool_key):
    """As HTCondor derives it, with no help from the code under test."""
    password = bytes(a ^ b for a, b in zip(pool_key, itertools.cycle(SCRAMBLE)))
    extracted = hmac.digest(b"htcondor", password * 2, "sha256")
    return hmac.digest(extracted, b"master jwt\x01", "sha256")


def token(pool_key, header, claims):
    key = signing_key(pool_key)
    claims = {"iat": int(time.time()), "jti": random.randbytes(16).hex(), **claims}
    return f"{jwt.encode(claims, key, header['alg'], headers={**header, 'typ': None})}\n".encode()


def make_keys(folder, shapes):
    folder.mkdir(0o700)
    for name, shape in shapes.items():
        if "random_bytes" in shape:  # a pool's key has no zero, scrambled or not
            values = [byte for byte in range(1, 256) if byte not in SCRAMBLE]
            content = bytes(random.choices(values, k=shape["random_bytes"]))
        elif "text" in shape:
            content = shape["text"].format(hex28=random.randbytes(14).hex()).encode()
        else:
            content = token((folder / "POOL").read_bytes(), shape["header"], shape["claims"])
        (folder / name).write_bytes(content)
        (folder / name).chmod(shape["mode"])


def state_of(folder):
    files = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {
        path: (path.read_bytes(), status.st_mode, status.st_ino, status.st_mtime_ns)
        for path, status in files.items()
    }


@each_site
def test_a_keys_folder_keeps_working_and_only_gains_files(site, tmp_path):
    folder = tmp_path / "keys"
    make_keys(folder, KEYS[site.stem])
    before = state_of(folder)
    done = run(tmp_path, "keys", site, "--dir", folder)
    assert done.returncode == 0, done.stdout + done.stderr
    after = state_of(folder)
    assert before.items() <= after.items()
    for path in after.keys() - before.keys():
        assert f"made {path}\n" in done.stdout
        assert not path.stat().st_mode & 0o077
    for path in folder.rglob("*.token"):  # the running pool's key must verify the new ones
        for line in path.read_text().split():
            jwt.decode(line, signing_key((folder / "POOL").read_bytes()), ["HS256"])
    assert run(tmp_path, "keys", site, "--dir", folder).returncode == 0
    assert state_of(folder) == after
