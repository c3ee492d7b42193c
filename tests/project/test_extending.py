"""The patches in docs/extending.md are all that a new file or a new service takes."""

import json
import re
import shutil

import pytest

from tests.support.command import run
from tests.support.sites import ROOT, SLURM, Built

PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
FILE_PATCH, SERVICE_PATCH = re.findall(r"(?ms)^```diff\n(.*?)^```", PAGE)


@pytest.fixture
def patched(tmp_path, shop):
    """Applies a patch to a copy of hacfg, and returns a function that runs that copy."""

    def apply(patch):
        copy = tmp_path / "copy"
        for folder in ("hacfg", "grammar"):
            shutil.copytree(ROOT / folder, copy / folder)
        _, *parts = re.split(r"(?m)^--- (\S+)\n", patch)
        assert len(set(parts[::2])) <= 3
        for path, hunk in zip(parts[::2], parts[1::2], strict=True):
            lines, text = hunk.splitlines(keepends=True), (copy / path).read_text()
            old, new = ("".join(it[1:] for it in lines if it[0] != sign) for sign in "+-")
            assert text.count(old) == 1, old
            (copy / path).write_text(text.replace(old, new))

        def hacfg(*arguments):
            done = run(shop.folder, *arguments, PYTHONPATH=str(copy))
            assert "Traceback" not in done.stderr, done.stderr
            return done

        return hacfg

    return apply


def test_a_new_companion_file(patched, shop):
    hacfg, path = patched(FILE_PATCH), "etc/slurm/burst_buffer.conf"
    site = SLURM + "slurm { BurstBufferType = burst_buffer/datawarp }\n"
    shop.write(site + "slurm { burst_buffer { StageInTimeot = 600 } }")
    assert "did you mean `StageInTimeout`" in hacfg("check", "site.hac").stderr

    shop.write(site + "slurm { burst_buffer { StageInTimeout = 600 } }")
    assert hacfg("build", "--strict", "site.hac", "-o", "out").returncode == 0
    tree = Built(shop.output)
    assert tree.lines(f"head/{path}") == ["StageInTimeout=600"]
    assert not (tree.root / "work" / path).exists()
    assert f"/{path}" in tree.text("preflight.sh")
    assert "600" in hacfg("why", "site.hac", "head1", "StageInTimeout").stdout
    assert hacfg("import", "out", "-o", "imported.hac").returncode == 0
    imported = (shop.folder / "imported.hac").read_text()
    assert re.search(r"burst_buffer {\s+StageInTimeout = 600", imported)

    shop.write(site + "slurm { burst_buffer { StageInTimeout = 900 } }")
    plan = json.loads(hacfg("plan", "site.hac", "--against", "out", "--format", "json").stdout)
    assert [(each["name"], each["new"]) for each in plan["changes"]] == [("StageInTimeout", "900")]

    shop.write("OtherTimeout=soon\n", f"out/head/{path}")
    assert "OtherTimeout" in hacfg("lint", "out").stderr


def test_a_new_service(patched, shop):
    hacfg, before = patched(SERVICE_PATCH), SLURM + "role api { hosts api1 }\n"
    shop.write(before + "slurm { metrics = api }")
    assert hacfg("build", "site.hac", "-o", "out").returncode == 0
    tree = Built(shop.output)
    assert tree.manifest["folders"]["api"]["services"] == ["munge", "slurm_exporter"]
    assert tree.text("api/etc/slurm/slurm.conf") == tree.text("head/etc/slurm/slurm.conf")
    for name in ("README.md", "inventory.yml", "clustershell.yaml", "preflight.sh"):
        assert "slurm_exporter" in tree.text(name), name

    shop.write(before)
    assert hacfg("build", "site.hac", "-o", "old").returncode == 0
    shop.write(before + "slurm { metrics = api }")
    plan = hacfg("plan", "site.hac", "--against", "old").stdout
    assert re.search(r"on api1 .*start slurm_exporter", plan), plan
