"""Real ansible-playbook with `hacfg_root`, which only copies into a folder, and needs no host."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require
from tests.support.sites import TOPOLOGY

PLAYBOOK = os.environ.get("ANSIBLE_PLAYBOOK") or Path(sys.executable).with_name("ansible-playbook")
ODD_PATH = "/etc/a,b=c~d+e@f"
MOTD = f'{TOPOLOGY}file "{ODD_PATH}" {{ source = "motd", hosts = login }}\n'
KEYTAB = 'secret "/etc/krb5.keytab" { hosts = login }\n'


def play(shop, more="", *, succeeds=True):
    require(Path(PLAYBOOK).exists(), "ansible-core")
    given = "hacfg_keys=keys hacfg_root=hosts hacfg_backups=1"
    given += f" ansible_python_interpreter={sys.executable} {more}"
    done = subprocess.run(
        [PLAYBOOK, "-i", "out/inventory.yml", "out/playbook.yml", "-c", "local", "-e", given],
        cwd=shop.folder,
        env={
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(shop.folder),
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_PIPELINING": "true",
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout


@pytest.mark.live
def test_only_backups_that_can_be_made_again_are_pruned_and_no_secret_is_lost(shop):
    host, told = (
        shop.folder / "hosts/login1",
        "/etc/krb5.keytab is a secret that the site no longer",
    )

    def roll_out(version, site=MOTD):
        shop.write(version, "motd")
        shop.build(site)
        said = play(shop)
        assert (host / ODD_PATH[1:]).read_text() == version
        return said

    def backups():
        return sorted(path.read_text() for path in host.glob("var/lib/hacfg/backup/*/etc/*"))

    shop.write("the admin's own", f"hosts/login1{ODD_PATH}")
    shop.write("a keytab", "keys/site/etc/krb5.keytab")
    assert told not in roll_out("1", MOTD + KEYTAB)
    assert told in roll_out("2")
    assert backups() == ["1", "the admin's own"]
    assert told in roll_out("3")
    assert backups() == ["2", "the admin's own"]
    assert (host / "etc/krb5.keytab").read_text() == "a keytab"

    (host / "etc/krb5.keytab").unlink()
    (host / ODD_PATH[1:]).write_text("edited by hand")
    assert told not in roll_out("4")
    roll_out("5")
    assert backups() == ["4", "edited by hand", "the admin's own"]
    assert "changed=0" in play(shop)


def test_a_manifest_that_lacks_a_file_is_refused(shop):
    shop.write("hello", "motd")
    text = shop.build(MOTD).text("manifest.toml")
    shop.write(text.replace("login.files]", "other.files]"), "out/manifest.toml")
    assert "manifest.toml" in play(shop, succeeds=False)
    assert not (shop.folder / "hosts").exists()


def test_a_missing_hacfg_is_named_however_long_the_request(shop):
    shop.write("hello", "motd")
    shop.build(MOTD)
    said = play(shop, f"hacfg_command=/none hacfg_accept={'x' * 100_000}", succeeds=False)
    assert '"stderr": "The playbook needs hacfg on this machine' in said
