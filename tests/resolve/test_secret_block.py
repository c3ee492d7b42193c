"""The `secret` block: listed and installed like hacfg's own secrets, and never in the tree."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from hacfg.cli import main
from hacfg.output.listing import read_manifest
from tests.support.preflight import Outcome, only
from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, SLURM, TOPOLOGY

JWT = (
    SLURM
    + 'slurm { AuthAltTypes = auth/jwt, AuthAltParameters = "jwt_key=/var/lib/jwt.key" }\n'
    + 'secret "/var/lib/jwt.key" { hosts = head, owner = slurm }\n'
)
KEYTAB = TOPOLOGY + 'secret "/etc/krb5.keytab" { hosts = login }\n'


def put(folder, name, content=b"only for tests", mode=0o600):
    folder.mkdir(mode=0o700, exist_ok=True)
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(mode)
    return path


def keys(shop, site):
    return main(["keys", str(shop.write(site)), "--dir", str(shop.folder / "keys")])


def test_the_tree_lists_it_for_its_hosts(shop):
    built = shop.build(JWT)
    folders = built.manifest["folders"]
    assert folders["head"]["secrets"]["/var/lib/jwt.key"] == {
        "kind": "site",
        "owner": "slurm",
        "mode": "0600",
        "file": "site/var/lib/jwt.key",
    }
    assert "/var/lib/jwt.key" not in folders["work"]["secrets"]
    assert "`site/var/lib/jwt.key`" in built.text("README.md")
    assert not list(built.root.rglob("jwt.key"))


def test_a_host_may_get_nothing_but_a_secret(shop):
    shop.build(KEYTAB)
    assert shop.build(KEYTAB).folders == {"login1": "login"}  # the first tree opens again


def test_blocks_that_share_a_path_each_have_a_file(shop):
    blocks = (f'secret "/k" {{ hosts = {hosts} }}\n' for hosts in ("login", "head1", "n2 + n1"))
    folders = shop.build(TOPOLOGY + "".join(blocks)).manifest["folders"].values()
    files = {folder["hosts"]: folder["secrets"]["/k"]["file"] for folder in folders}
    assert files == {"login1": "site@login/k", "head1": "site@head1/k", "n[1-2]": "site@n[1-2]/k"}


def test_a_constant_may_be_its_path(shop):
    built = shop.build(TOPOLOGY + 'let key = "/etc/k"\nsecret key { hosts = login, mode = 0640 }')
    assert built.manifest["folders"]["login"]["secrets"]["/etc/k"]["mode"] == "0640"


@pytest.mark.parametrize(
    ("block", "rule"),
    [
        ('secret "/k" { hosts = head, mode = 0644 }', "wrong-type"),
        ('secret "/k" { hosts = head, mode = 0660 }', "wrong-type"),
        ('secret "/k" { hosts = head, mode = 0200 }', "wrong-type"),
        ('secret "/../k" { hosts = head }', "wrong-type"),
        ('secret "/k" { hosts = head, source = "k" }', "unknown-field"),
        ('secret "/k" {}', "missing-field"),
        ("secret 'C:\\k' { hosts = head }", "wrong-system"),
        ('secret "/etc/munge/munge.key" { hosts = head }', "file-clash"),
        ('secret "/etc/slurm/slurm.conf" { hosts = head }', "file-clash"),
        ('secret "/shared/state" { hosts = head }', "file-clash"),
        ('secret "/k" { hosts = head }\nsecret "/k" { hosts = head1 }', "file-clash"),
        ('secret "/k" { hosts = head }\nsecret "/K/x" { hosts = work }', "file-clash"),
        ('secret "/k" { hosts = n1 }\nfile "/k/x" { hosts = n1, source = "x" }', "file-clash"),
        ('secret "/k" { hosts = n1 }\nfile "/k" { hosts = n1, source = "x" }', "secret-in-file"),
    ],
)
def test_a_faulty_block_is_one_error(shop, block, rule):
    shop.write("text", "x")
    assert shop.finding(SLURM + block).rule == rule


def test_a_manifest_cannot_lead_out_of_the_keys_folder(shop):
    forged = shop.build(KEYTAB).text("manifest.toml").replace('"site/', '"../')
    with pytest.raises(ValueError, match="damaged"):
        read_manifest(forged.encode())


def test_keys_never_makes_it_and_makes_the_rest(shop, capsys):
    assert keys(shop, HTCONDOR + 'secret "/POOL" { hosts = head }') == 1
    assert f"install -D -m 0600 FILE {shop.folder}/keys/site/POOL" in capsys.readouterr().err
    assert (shop.folder / "keys/POOL").exists()
    assert not (shop.folder / "keys/site/POOL").exists()


@pytest.mark.parametrize(
    ("content", "mode", "status", "said"),
    [(b"pw", 0o600, 0, "1 kept"), (b"", 0o600, 1, "is empty"), (b"pw", 0o644, 1, "open to others")],
)
def test_keys_judges_it(shop, capsys, content, mode, status, said):
    put(shop.folder / "keys", "site/etc/krb5.keytab", content, mode)
    assert keys(shop, KEYTAB) == status
    assert said in "".join(capsys.readouterr())


@pytest.mark.parametrize(("mode", "status"), [(0o755, 2), (0o700, 0)])
def test_keys_refuses_an_inner_folder_that_others_can_reach_and_write(shop, mode, status):
    put(shop.folder / "keys", "site/etc/krb5.keytab").parent.chmod(0o777)
    (shop.folder / "keys").chmod(mode)
    assert keys(shop, KEYTAB) == status


def test_plan_says_to_provide_a_new_one(tmp_path):
    repository = Repository(tmp_path, SLURM)
    repository.add('secret "/etc/krb5.keytab" { hosts = head }')
    plan = repository.plan()
    plan.change("/etc/krb5.keytab", kind="secret", hosts="head[1-2]")
    plan.runs("hacfg keys", "--tags stage")
    assert "Put site/etc/krb5.keytab there" in repository.hacfg("plan", "site.hac").stdout


@pytest.mark.parametrize(
    ("declared", "mode", "failures"),
    [("0600", 0o600, 0), ("0600", 0o640, 1), ("0640", 0o640, 0), ("0640", 0o644, 1)],
)
def test_preflight_checks_its_mode(shop, declared, mode, failures):
    path = put(shop.folder / "host", "k", mode=mode)
    block = f'secret "{path}" {{ hosts = login, mode = {declared}, owner = "{path.owner()}" }}'
    script = shop.build(TOPOLOGY + block).root / "preflight.sh"
    command = ["sh", script, *only("secrets"), "login1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert len(Outcome(done.returncode, done.stdout, done.stderr).lines("FAIL")) == failures


def test_the_playbook_installs_it(shop):
    shop.build(KEYTAB)
    put(shop.folder / "keys", "site/etc/krb5.keytab", b"a keytab")
    program = Path(sys.executable).with_name("ansible-playbook")
    variables = f"hacfg_keys=keys hacfg_root=hosts ansible_python_interpreter={sys.executable}"
    done = subprocess.run(
        [program, "-i", "out/inventory.yml", "out/playbook.yml", "-c", "local", "-e", variables],
        cwd=shop.folder,
        env={"PATH": os.environ["PATH"], "HOME": str(shop.folder), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    installed = shop.folder / "hosts/login1/etc/krb5.keytab"
    assert (installed.read_bytes(), installed.stat().st_mode & 0o777) == (b"a keytab", 0o600)
