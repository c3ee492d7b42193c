"""Writing the tree: nothing of the user's is lost."""

import hashlib
import os
import subprocess
import sys
import threading

import pytest

import hacfg
from hacfg.output import writer
from hacfg.output.listing import as_tables, read_manifest
from tests.support.sites import HTCONDOR, ROOT, SLURM, SPECS, Built

CONF = "head/etc/slurm/slurm.conf"
CHANGED = SLURM + "slurm { KillWait = 7 }\n"
NO_LOGIN = SLURM.replace(", clients = login", "")


def run(shop, text, **flags):
    return hacfg.build(shop.write(text), shop.output, **flags)


def rules(result):
    return result.ok, [finding.rule for finding in result.diagnostics]


def test_the_manifest_lists_every_file_with_its_checksum(shop):
    built = shop.build(SLURM)
    listed = dict(built.manifest["files"])
    for name, folder in built.manifest["folders"].items():
        listed |= {f"{name}/{path}": file["sha256"] for path, file in folder["files"].items()}
    on_disk = built.snapshot()
    del on_disk["manifest.toml"]
    assert listed == {path: hashlib.sha256(data).hexdigest() for path, data in on_disk.items()}


@pytest.mark.parametrize("site", [*SPECS, ROOT / "tests/upgrade/hpc"], ids=lambda path: path.name)
def test_reading_a_manifest_loses_nothing(site, tmp_path):
    assert site.is_dir() or hacfg.build(site, tmp_path).ok
    built = Built(site if site.is_dir() else tmp_path)
    assert as_tables(read_manifest(built.text("manifest.toml").encode())) == built.manifest


def test_a_manifest_that_is_cut_before_its_last_table_is_refused(shop):
    lines = shop.build(SLURM).text("manifest.toml").splitlines(keepends=True)
    for count in range(lines.index("[files]\n") + 2):
        with pytest.raises(ValueError, match="it is damaged"):
            read_manifest("".join(lines[:count]).encode())


def test_a_role_may_have_the_name_of_one_of_the_manifests_tables(shop):
    built = shop.build(SLURM.replace(" work", " files"))
    assert "[folders.files.files]" in built.text("manifest.toml")
    assert built.folders["n1"] == "files"


def test_odd_paths_survive_the_manifest_and_the_readme(shop):
    built = shop.build(SLURM.replace("/shared/state", r"/shared/é `x`|\\xfer"))
    assert r"/shared/é `x`|\xfer" in built.manifest["folders"]["head"]["directories"]
    assert r"| `` /shared/é `x`\|\xfer `` |" in built.text("README.md")


def test_a_site_with_errors_writes_nothing(shop):
    assert not run(shop, SLURM + "slurm { Nonsense = 1 }").ok
    assert not shop.output.exists()


def test_strict_writes_nothing_after_a_warning(shop):
    assert rules(run(shop, SLURM + 'include "*.none"', strict=True)) == (False, ["empty-include"])
    assert not shop.output.exists()


def test_unchanged_files_are_not_touched(shop):
    paths = list(shop.build(SLURM).snapshot())
    for path in paths:
        os.utime(shop.output / path, ns=(0, 0))
    shop.build(CHANGED)
    touched = {path for path in paths if (shop.output / path).stat().st_mtime_ns}
    changed = (path for path in paths if path.endswith(("slurm.conf", "preflight.sh")))
    assert touched == {"manifest.toml", *changed}


def test_files_that_are_no_longer_generated_go_and_others_stay(shop):
    shop.build(SLURM)
    shop.write("mine", "out/login/etc/slurm/notes")
    left = [path for path in shop.build(NO_LOGIN).snapshot() if path.startswith("login")]
    assert left == ["login/etc/slurm/notes"]
    assert not (shop.output / "login/etc/default").exists()


def test_check_only_compares(shop):
    assert rules(run(shop, SLURM, check=True)) == (False, ["stale-output"])
    assert not shop.output.exists()
    before = shop.build(SLURM).snapshot()
    assert rules(run(shop, SLURM, check=True)) == (True, [])
    assert rules(run(shop, CHANGED, check=True)) == (False, ["stale-output"] * 4)
    assert Built(shop.output).snapshot() == before


@pytest.mark.parametrize("site", [SLURM, CHANGED])
def test_a_hand_edit_is_reported_and_kept_until_forced(shop, site):
    built = shop.build(SLURM)
    shop.write("KillWait=1\n", f"out/{CONF}")
    before = built.snapshot()
    assert rules(run(shop, site)) == (False, ["edited-output"])
    assert not run(shop, site, check=True).ok
    assert built.snapshot() == before
    assert run(shop, site, force=True).ok
    assert run(shop, site, check=True).ok


def test_an_edited_file_is_never_deleted(shop):
    shop.build(SLURM)
    edited = shop.write("mine", "out/login/etc/default/munge")
    assert rules(run(shop, NO_LOGIN)) == (False, ["edited-output"])
    assert rules(run(shop, NO_LOGIN, force=True)) == (True, ["edited-output"])
    assert edited.read_text() == "mine"


@pytest.mark.parametrize("name", ["README.md", ".gitattributes", "manifest.toml", CONF])
def test_a_file_of_the_users_is_not_replaced_even_by_force(shop, name):
    shop.write("mine", f"out/{name}")
    assert rules(run(shop, SLURM, force=True)) == (False, ["foreign-file"])
    assert Built(shop.output).snapshot() == {name: b"mine"}


def test_building_into_the_sites_own_folder_harms_nothing(shop):
    shop.output = shop.folder
    shop.write("mine", "notes.txt")
    shop.build(SLURM)
    snapshot = shop.build(HTCONDOR).snapshot()
    assert (snapshot["notes.txt"], snapshot["site.hac"]) == (b"mine", HTCONDOR.encode())


def test_a_companions_source_is_not_taken_for_output(shop):
    shop.write("mine", "out/head/etc/x")
    site = SLURM + 'file "/etc/x" { source = "out/head/etc/x", hosts = head }'
    assert rules(run(shop, site)) == (False, ["unsafe-path"])


def test_a_stray_file_is_pointed_out(shop):
    shop.build(HTCONDOR)
    shop.write("HAD_LIST = old", "out/head/etc/condor/config.d/ha.conf.bak")
    assert rules(run(shop, HTCONDOR, check=True)) == (True, ["stray-file"])


@pytest.mark.parametrize("link", ["head", "head/etc", CONF, "manifest.toml"])
def test_symbolic_links_are_refused(shop, link):
    outside = shop.folder / "outside"
    outside.mkdir()
    (shop.output / link).parent.mkdir(parents=True)
    (shop.output / link).symlink_to(outside)
    assert rules(run(shop, SLURM, force=True)) == (False, ["unsafe-path"])
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("link", ["generated", "generated/t"])
def test_the_default_root_may_not_be_a_symbolic_link_either(shop, monkeypatch, link):
    monkeypatch.chdir(shop.folder)
    shop.output.mkdir()
    (shop.folder / link).parent.mkdir(exist_ok=True)
    (shop.folder / link).symlink_to(shop.output)
    assert rules(hacfg.build(shop.write(SLURM))) == (False, ["unsafe-path"])
    assert list(shop.output.iterdir()) == []


@pytest.mark.parametrize("path", ["../victim", "{victim}", "head/../../victim"])
def test_a_manifest_cannot_have_files_outside_the_tree_deleted(shop, path):
    built, victim = shop.build(SLURM), shop.write("mine", "victim")
    entry = f'"{path.format(victim=victim)}" = "{hashlib.sha256(b"mine").hexdigest()}"'
    shop.write(
        built.text("manifest.toml").replace("[files]", f"[files]\n{entry}"), "out/manifest.toml"
    )
    assert rules(run(shop, SLURM)) == (True, ["bad-manifest"])
    assert victim.read_text() == "mine"


def test_a_newer_manifest_is_left_alone(shop):
    shop.write("format = 2", "out/manifest.toml")
    assert "upgrade" in run(shop, SLURM, force=True).diagnostics[0].help


def test_another_sites_tree_is_not_replaced_by_accident(shop):
    shop.build(SLURM)
    assert rules(run(shop, SLURM.replace("site t", "site u"))) == (False, ["bad-manifest"])


def test_a_file_may_become_a_folder_and_back(shop):
    shop.write("x", "x")
    for path in ("/etc/x", "/etc/x/y", "/etc/x"):
        built = shop.build(SLURM + f'file "{path}" {{ source = "x", hosts = head }}')
        assert built.text(f"head{path}") == "x"


def test_a_build_waits_for_the_lock(shop):
    shop.write(SLURM)
    build = threading.Thread(target=hacfg.build, args=(shop.site, shop.output))
    with writer.locked(shop.output, writing=True):
        build.start()
        build.join(1)
        assert list(shop.output.iterdir()) == []
    build.join()
    assert hacfg.build(shop.site, shop.output, check=True).ok


def test_companion_files_are_copied_byte_for_byte(shop):
    (shop.folder / "hook").write_bytes(b"\xff\r\n$(x)")
    block = 'file "/etc/slurm/hook" { source = "hook", hosts = n1, mode = 0750, owner = slurm }'
    built = shop.build(SLURM + block)
    assert built.snapshot()["work@n1/etc/slurm/hook"] == b"\xff\r\n$(x)"
    entry = built.manifest["folders"]["work@n1"]["files"]["etc/slurm/hook"]
    assert (entry["owner"], entry["mode"]) == ("slurm", "0750")


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("/etc/slurm/slurm.conf", "file-clash"),
        ("/etc/slurm", "file-clash"),
        ("/etc/munge/munge.key", "secret-in-file"),
        ("/../../x", "wrong-type"),
        ("/etc/.git/config", "wrong-type"),
        ("/", "wrong-type"),
    ],
)
def test_where_a_companion_file_cannot_go(shop, path, rule):
    block = f'file "{path}" {{ source = "site.hac", hosts = head }}'
    assert shop.finding(SLURM + block).rule == rule


@pytest.mark.parametrize(
    "call", ["check('specs/site.hac')", "lint(*glob.glob('generated/*/'), site='specs/site.hac')"]
)
def test_a_run_that_assembles_no_tree_does_not_import_what_writes_one(call):
    code = f"import glob, sys, hacfg; hacfg.{call}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "hacfg.output.layout" in loaded
    assert {"yaml", "hacfg.output.overview", "hacfg.output.preflight"}.isdisjoint(loaded)
