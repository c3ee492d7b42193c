"""`file "DIR/"`: a folder of files."""

import json

import pytest

from hacfg.cli import main
from tests.support.sites import SLURM, TOPOLOGY

SCRIPT = "#!/bin/sh\n"
NAMES = ("10-a", "50-backup", "lib/b.sh", "10-a~", "10-a.orig", "#10-a#", ".hidden")
PROLOGS = SLURM + 'slurm { Prolog = "/opt/d/*" }\n'


@pytest.fixture(autouse=True)
def _files(shop):
    for name in NAMES:
        shop.write(SCRIPT, f"f/{name}")
    shop.write("text\n", "f/lib/notes")


def block(source, path="/opt/d/", more=""):
    return f'file "{path}" {{ source = "{source}", hosts = work{more} }}\n'


def modes(built):
    files = built.manifest["folders"]["work"]["files"].values()
    return {it["path"]: it["mode"] for it in files if it["path"].startswith("/opt")}


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("f/*", "10-a 50-backup"),
        ("f/**", "10-a 50-backup lib/b.sh lib/notes"),
        ("f", "10-a 50-backup lib/b.sh lib/notes"),
        ("f/*/*.sh", "lib/b.sh"),
        ("f/lib/b.sh", "b.sh"),
        ("f/*.orig", "10-a.orig"),
        ("f/.*", ".hidden"),
    ],
)
def test_what_a_glob_takes(shop, source, names):
    assert list(modes(shop.build(TOPOLOGY + block(source)))) == [
        f"/opt/d/{n}" for n in names.split()
    ]


def test_each_file_has_its_own_default_mode(shop):
    assert list(modes(shop.build(TOPOLOGY + block("f/lib/*"))).values()) == ["0755", "0644"]
    given = block("f/lib/*", more=", mode = 0750")
    assert set(modes(shop.build(TOPOLOGY + given)).values()) == {"0750"}


def test_a_slash_after_the_files_own_name_means_nothing(shop):
    assert list(modes(shop.build(TOPOLOGY + block("f/10-a", "/opt/10-a/")))) == ["/opt/10-a"]


def test_a_windows_folder(shop):
    text = "on work { os = windows }\nfile 'C:\\d\\' { source = \"f/*/*.sh\", hosts = work }"
    (file,) = shop.build(TOPOLOGY + text).manifest["folders"]["work"]["files"].values()
    assert file["path"] == "C:\\d\\lib\\b.sh"


@pytest.mark.parametrize(
    ("text", "extra", "rule"),
    [
        (block("f/*.py"), None, "empty-include"),
        (block("g/*"), None, "unreadable-file"),
        (block("f/*", "/opt/d"), None, "unreadable-file"),
        (block("../*"), None, "forbidden-path"),
        (block("f/*"), ("f/a$b", SCRIPT), "wrong-type"),
        (block("f/*"), ("f/10-A", SCRIPT), "file-clash"),
        (block("f/*") * 2, None, "file-clash"),
        (block("f/*") + block("f/10-a", "/opt/d"), None, "file-clash"),
        (block("f/*"), ("f/key", "StoragePass=hunter2hunter2\n"), "secret-in-file"),
        (block("f/*"), ("f/README", "text\n"), "not-a-program"),
        (block("f/*", more=", mode = 0644"), None, "companion-mode"),
        (block("f/**"), None, "prolog-matches-folder"),
        (block("f/*").replace("work", "n1"), None, "companion-missing"),
    ],
)
def test_one_mistake_is_one_finding(shop, text, extra, rule):
    if extra:
        shop.write(*reversed(extra))
    assert shop.finding(PROLOGS + text).rule == rule


def test_a_link_cannot_lead_out(shop, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "x").write_text(SCRIPT)
    (shop.folder / "f/link").symlink_to(outside)
    assert shop.finding(PROLOGS + block("f/*")).rule == "forbidden-path"


def test_a_file_that_leaves_the_glob_is_removed(shop, capsys):
    built = shop.build(PROLOGS + block("f/*"))
    (shop.folder / "f/50-backup").unlink()
    arguments = ["plan", str(shop.site), "--against", str(built.root)]
    main([*arguments, "--format", "json"])
    (change,) = json.loads(capsys.readouterr().out)["changes"]
    assert (change["name"], change["new"]) == ("/opt/d/50-backup", None)
    assert list(modes(shop.build(PROLOGS + block("f/*")))) == ["/opt/d/10-a"]
    assert not (built.root / "work/opt/d/50-backup").exists()
