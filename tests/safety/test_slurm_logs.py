"""Slurm's logs are rotated on every system, and each by one rule."""

import pytest

import hacfg
from tests.support.importing import differences, import_site
from tests.support.sites import ONE_CONTROLLER

SITE = (
    ONE_CONTROLLER
    + 'slurm { accounting { hosts = head, password_file = "/etc/slurm/dbpass.conf" } }\n'
)
CONTROLLER, DATABASE, NODE = (f"/var/log/slurm/slurm{each}.log" for each in ("ctld", "dbd", "d"))


def rotated(built, folder):
    """The logs that each file of hacfg's lists."""
    paths = (path for path in built.snapshot() if path.startswith(f"{folder}/etc/logrotate.d/"))
    own = (path for path in paths if built.text(path).startswith("# Generated"))
    return {path.rpartition("/")[2]: built.lines(path)[0].removesuffix(" {") for path in own}


@pytest.mark.parametrize(
    ("system", "head", "work"),
    [
        ("ubuntu24", {"slurmctld": CONTROLLER, "slurmdbd": DATABASE}, {"slurmd": NODE}),
        ("rocky9", {"slurm": f"{DATABASE} {CONTROLLER}"}, {"slurm": NODE}),
        (
            "sles15",
            {"slurmctld.conf": CONTROLLER, "slurmdbd.conf": DATABASE},
            {"slurmd.conf": NODE},
        ),
    ],
)
def test_each_file_has_the_name_of_the_packages_own(shop, system, head, work):
    built = shop.build(SITE.replace("debian13", system))
    assert [rotated(built, folder) for folder in ("head", "work", "login")] == [head, work, {}]


@pytest.mark.parametrize(
    ("value", "listed"),
    [
        ('"/srv/slurm/%n.log"', "/srv/slurm/*.log"),
        ('"/srv/slurm logs/d.log"', '"/srv/slurm logs/d.log"'),
        ("unset", None),
        ('"/dev/null"', None),
        ('"/srv/slurm/log.%h"', None),
        ('"/shared/%h.log"', None),
    ],
)
def test_the_sites_own_path_is_followed(shop, value, listed):
    built = shop.build(f"{SITE}slurm {{ SlurmdLogFile = {value} }}")
    assert rotated(built, "work").get("slurmd") == listed


def test_a_log_of_two_daemons_is_listed_once(shop):
    own = f'slurm {{ SlurmctldLogFile = "{DATABASE}", SlurmSchedLogFile = "/var/log/sched" }}'
    found = rotated(shop.build(SITE + own), "head")
    assert found == {"slurmdbd": DATABASE, "slurmctld": "/var/log/sched"}


@pytest.mark.parametrize(
    ("name", "listed", "left"),
    [
        ("site", "/var/log/slurm/*.log", []),
        ("site", f'/var/log/other "{CONTROLLER}"', ["slurmdbd"]),
        ("site", f"# {CONTROLLER}\n/var/log/other", ["slurmctld", "slurmdbd"]),
        ("slurmdbd", "/var/log/other", ["slurmctld"]),
    ],
)
def test_the_sites_own_rules_come_first(shop, name, listed, left):
    shop.write(f"{listed} {{\n  daily\n}}\n", "rules")
    built = shop.build(f'{SITE}file "/etc/logrotate.d/{name}" {{ source = "rules", hosts = head }}')
    assert sorted(rotated(built, "head")) == left
    assert rotated(built, "work") == {"slurmd": NODE}


def test_the_tree_lints_and_imports_without_a_word_about_them(shop):
    shop.build(SITE)
    assert hacfg.lint(shop.output).diagnostics == ()
    result = import_site([shop.output], "again.hac")
    assert differences(result) == []
    assert "logrotate" not in result.text
