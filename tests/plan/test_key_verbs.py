"""What the verbs write while a key is rotated, with every command's arguments traced."""

import base64
import json
import subprocess

import pytest

from hacfg.keys import tokens
from hacfg.plan.rollout.script import functions

OLD, NEW, NEWER = (bytes(range(at, at + 128)) for at in (0, 40, 80))


class Host:
    def __init__(self, folder, name):
        self.state, self.path = folder / "state", folder / name
        self.staged = self.state / "staged" / self.path.relative_to("/")
        self.staged.parent.mkdir(parents=True)
        self.trace = ""

    def run(self, verb):
        setting = f"state={self.state} cache={self.state}/none; token_works() {{ :; }}"
        script = f"{functions()}{setting}; set -x; do_{verb} {self.path}"
        done = subprocess.run(["sh"], input=script, capture_output=True, text=True)
        self.trace += done.stdout + done.stderr
        return done.returncode == 0

    def ring(self):
        listed = json.loads(self.path.with_name("slurm.jwks").read_text())["keys"]
        assert len({each["kid"] for each in listed}) == len(listed)
        assert not [each for each in listed if each["k"][:16] in self.trace]
        return [base64.urlsafe_b64decode(each["k"] + "==") for each in listed]


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path, "slurm.key")
    host.path.write_bytes(OLD)
    host.staged.write_bytes(NEW)
    host.staged.chmod(0o600)
    return host


def test_each_round_may_be_repeated_and_another_key_may_follow(host):
    for verb, key, ring in [
        ("accept_key", NEW, [OLD, NEW]),
        ("sign_with_key", NEW, [NEW, OLD]),
        ("accept_key", NEW, [NEW, OLD]),
        ("accept_key", NEWER, [NEW, OLD, NEWER]),
        ("sign_with_key", NEWER, [NEWER, NEW, OLD]),
    ]:
        host.staged.write_bytes(key)
        assert host.run("no_foreign_ring")
        assert host.run(verb)
        assert host.ring() == ring
    assert host.path.with_name("slurm.jwks").stat().st_mode & 0o777 == 0o600
    assert host.run("see_unfinished")
    assert "text" not in host.trace.rpartition("do_see_unfinished")[2]
    assert host.run("drop_other_keys")
    assert (host.path.read_bytes(), host.path.with_name("slurm.jwks").exists()) == (NEWER, False)


def test_a_short_key_is_padded(host):
    host.path.write_bytes(b"short")
    assert host.run("accept_key")
    assert host.ring()[0] == b"short" + bytes(16)


def test_a_ring_of_the_sites_own_is_refused(host):
    host.path.with_name("slurm.jwks").write_text('{"keys": []}')
    assert not host.run("no_foreign_ring")


@pytest.mark.parametrize("bridged", [True, False])
def test_only_a_tokens_twin_goes_first(tmp_path, bridged):
    host, key = Host(tmp_path, "condor"), tokens.new_pool_key()
    host.staged.write_bytes(tokens.token(key, "condor@t.test", bridged=bridged))
    assert host.run("add_bridge_token")
    assert host.run("add_bridge_token")
    found = [t for path in tmp_path.glob("00-*") for t in tokens.read(path.read_bytes())]
    assert [t.header["kid"] for t in found] == ([tokens.bridge_name(key)] if bridged else [])
    assert not [t for t in found if t.text[-20:] in host.trace]
