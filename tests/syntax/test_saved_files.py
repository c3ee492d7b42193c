"""How a site was saved, and where and by whom it is built, leave no trace in the output."""

import codecs

import pytest

import hacfg
from hacfg.syntax.files import decode
from tests.support.command import run
from tests.support.sites import SLURM, Built

SITE = (
    SLURM
    + """\
slurm { MailProg = "/opt/café/mail" }
htcondor { version = "24.0", managers = head, submit = login, RANK = '''1 +
2''' }
"""
)
SETTINGS = [
    {"LC_ALL": "C.UTF-8", "TZ": "UTC", "PYTHONHASHSEED": "0"},
    {"LC_ALL": "C", "TZ": "Asia/Kathmandu", "PYTHONHASHSEED": "1", "PYTHONUTF8": "0"},
    {"LC_ALL": "POSIX", "TZ": "Pacific/Kiritimati", "PYTHONHASHSEED": "2"},
    {"LC_ALL": "tr_TR.UTF-8", "TZ": "Europe/Istanbul", "PYTHONHASHSEED": "3"},
]
SAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs, no last newline": lambda text: text.replace("  ", "\t").rstrip().encode(),
}


@pytest.mark.parametrize("how", SAVES)
def test_how_a_file_was_saved_does_not_matter(how):
    assert decode("", SAVES[how](SITE)).text.replace("\t", "  ").rstrip() == SITE.rstrip()


def test_windows_files_under_odd_paths_build_the_same(shop):
    clean = shop.build(SITE).snapshot()
    site = shop.write("", "mes fichiers [été]/le site.hac")
    site.write_bytes(SAVES["utf-16"]('include "à part/*.hac"'))
    part = shop.write("", "mes fichiers [été]/à part/tout.hac")
    part.write_bytes(SAVES["bom"](SITE.replace("  ", "\t").replace("\n", "\r\n").rstrip()))
    assert hacfg.build(site, shop.folder / "à voir").ok
    assert Built(shop.folder / "à voir").snapshot() == clean


def test_a_curly_quote_from_windows_is_named(shop):
    shop.site.write_bytes("let a = “x”".encode("cp1252"))
    assert [found.message for found in hacfg.check(shop.site).diagnostics] == ["a curly quote"]


def test_the_output_depends_on_no_setting_and_no_folder(shop):
    shop.write("hosts z1", "räcks/I.hac")
    shop.write("hosts y1", "räcks/i.hac")
    shop.write("#!/bin/sh\n", "prölog")
    clean = shop.build(
        SITE
        + 'role login { include "räcks/*.hac"\n}\n'
        + 'file "/etc/prolog" { source = "prölog", hosts = work }\n'
    ).snapshot()
    folders = [shop.folder, shop.folder / "räcks", shop.folder.parent, shop.output]
    for at, (settings, folder) in enumerate(zip(SETTINGS, folders, strict=True)):
        done = run(folder, "build", shop.site, "-o", shop.folder / f"out{at}", **settings)
        assert done.returncode == 0, done.stderr
        assert Built(shop.folder / f"out{at}").snapshot() == clean


def test_nor_do_the_findings_and_their_order(shop):
    shop.write(
        SITE.replace("head + login + work", "login")
        + "on n[1-2] { slurm_version = 22.05 }\non n3 { htcondor_version = 10.0 }\n"
        + "htcondor { execute = work, STARTD_EXPRS = [Arch] }\n"
    )
    first, *others = (
        run(shop.folder, "check", "site.hac", "--format", "json", **each) for each in SETTINGS
    )
    assert first.stdout.count('"rule"') >= 3
    assert [each.stdout for each in others] == [first.stdout] * 3
