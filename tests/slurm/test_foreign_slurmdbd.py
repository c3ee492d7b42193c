"""An `accounting` block that names another site's slurmdbd."""

import pytest

import hacfg
from tests.support.command import run
from tests.support.plans import changes_between
from tests.support.sites import SLURM

REST = "slurm { rest { hosts = login1 } }\n"
SECOND_MUNGED = """
slurm { AccountingStoragePass = "/run/munge/second" }
allow munge-socket-differs { reason = "a second munged listens there" }
"""


def site(body='hosts = "db.other.test"'):
    return SLURM + f"slurm {{ accounting {{ {body} }} }}\n"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ('hosts = "db.other.test"', ["Host=db.other.test"]),
        ('hosts = "db", DbdPort = 7000', ["Host=db", "Port=7000"]),
        ('hosts = ["a.test", "b.test:7000"]', ["Host=a.test", "BackupHost=b.test", "Port=7000"]),
        ('hosts = "[2001:db8::5]:7000"', ["Host=2001:db8::5", "Port=7000"]),
        ('hosts = "[2001:db8::5]"', ["Host=2001:db8::5"]),
    ],
)
def test_slurm_conf_names_it_and_no_host_runs_it(shop, body, wanted):
    tree = shop.build(site(body))
    lines = tree.lines("head/etc/slurm/slurm.conf")
    own = [line.removeprefix("AccountingStorage") for line in lines if "AccountingStorage" in line]
    assert own == ["Type=accounting_storage/slurmdbd", *wanted]
    assert ("CommunicationParameters=EnableIPv6" in lines) == ("::" in body)
    assert "slurmdbd" not in tree.text("manifest.toml")
    assert not hacfg.lint(shop.output).diagnostics


@pytest.mark.parametrize(
    ("body", "rule", "marked"),
    [
        ('hosts = [head1, "db.other.test"]', "foreign-slurmdbd-invalid", "db.other.test"),
        ('hosts = ["a.test", "b.test", "c.test"]', "foreign-slurmdbd-invalid", "c.test"),
        ('hosts = ["a.test", "A.test"]', "foreign-slurmdbd-invalid", "A.test"),
        ('hosts = "[:::]"', "foreign-slurmdbd-invalid", "[:::]"),
        ('hosts = "a.test:0"', "foreign-slurmdbd-invalid", "a.test:0"),
        ('hosts = "a.test:70000"', "foreign-slurmdbd-invalid", "a.test:70000"),
        ('hosts = "a.test:7000", DbdPort = 7001', "foreign-slurmdbd-invalid", "7001"),
        (
            'hosts = "a.test", password_file = "/p", StorageLoc = x',
            "foreign-slurmdbd-options",
            "/p",
        ),
        ('hosts = "head1.t.test"', "own-slurmdbd-quoted", "head1.t.test"),
        ('hosts = "head1:7000"', "own-slurmdbd-quoted", "head1:7000"),
        ('hosts = "10.77.0.9"', "own-slurmdbd-quoted", "10.77.0.9"),
        ('hosts = "localhost"', "own-slurmdbd-quoted", "localhost"),
    ],
)
def test_a_mistake_is_one_finding_at_its_place(shop, body, rule, marked):
    finding = shop.finding(site(body))
    assert (finding.rule, finding.span.text.strip('"')) == (rule, marked)


@pytest.mark.parametrize(
    ("more", "shared"),
    [
        ("", {"munge-key"}),
        (REST, {"munge-key", "slurm-jwt-key"}),
        ("slurm { auth = slurm }", {"slurm-key"}),
        ('munge { socket = "/run/munge/other" }', {"munge-key"}),
        (REST + SECOND_MUNGED, set()),
    ],
)
def test_the_keys_that_must_be_the_other_sites(shop, more, shared):
    folders = shop.build(site() + more).manifest["folders"].values()
    secrets = (secret for folder in folders for secret in folder["secrets"].values())
    assert {secret["kind"] for secret in secrets if secret.get("foreign")} == shared


def test_a_shared_key_is_asked_for_and_neither_made_nor_rotated(shop):
    shop.write(site())
    command, key = ("keys", "site.hac", "--dir", "k"), shop.folder / "k/munge.key"
    done = run(shop.folder, *command)
    assert (done.returncode, key.exists()) == (1, False)
    assert "copy that site's" in done.stderr

    key.touch(mode=0o600)
    key.write_bytes(b"k" * 64)
    assert run(shop.folder, *command).returncode == 0
    done = run(shop.folder, *command, "--rotate", "munge")
    assert (done.returncode, key.read_bytes()) == (2, b"k" * 64)
    assert "rotate it at that site" in done.stderr


def test_the_readme_says_what_the_other_end_needs(shop):
    text = site() + 'user slurm { uid = 450 }\non n4 { slurm_version = "23.11" }'
    readme = shop.build(text).text("README.md")
    assert "| `SlurmUser` | the uid 450," in readme
    assert "| Slurm's release | 24.11 or 25.05:" in readme
    assert "| `db.other.test` | `head` | **6817** |" in readme


@pytest.mark.parametrize("before", ["hosts = login1", 'hosts = "old.other.test"'])
def test_turning_to_it_is_a_danger(before):
    *_, changes = changes_between(site(before), site())
    (danger,) = (change for change in changes if change.danger)
    assert danger.name == "AccountingStorageHost"
    assert "clustername" in danger.danger
