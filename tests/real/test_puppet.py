"""The real Puppet installs a tree by the recipe in docs/other-tools.md."""

import os
import shutil
import subprocess

import pytest

from hacfg.output.listing import read_manifest
from tests.project.test_docs import blocks
from tests.support.programs import require
from tests.support.sites import ROOT

pytestmark = pytest.mark.live

# In namespaces of its own, over copies of /etc and /var. The second run must change nothing.
ON_A_HOST = """
mkdir layers && mount -t tmpfs none layers
for top in etc var; do
  layer=$PWD/layers/$top && mkdir $layer $layer.work
  mount -t overlay none -o lowerdir=/$top,upperdir=$layer,workdir=$layer.work /$top
done
id slurm >&2 || useradd --system slurm
node="class { 'hacfg': folder => '$FOLDER' }"
apply() { puppet apply --modulepath modules --detailed-exitcodes -e "$node" >&2; }
apply || [ $? = 2 ]
apply
for path; do
  echo "$path $(stat -c '%U %a' "$path") $([ -d "$path" ] || sha256sum <"$path" | cut -c-64)"
done
"""


def test_each_file_and_folder_is_as_the_manifest_says(tmp_path):
    require(shutil.which("puppet") and os.geteuid() == 0, "Puppet, and root")
    tree = shutil.copytree(ROOT / "generated/owl", tmp_path / "generated/hpc")
    subprocess.run(["sh", "-ec", blocks("other-tools.md", "sh")[0]], cwd=tmp_path, check=True)
    (tmp_path / "modules/hacfg/manifests/init.pp").write_text(*blocks("other-tools.md", "puppet"))
    folder = read_manifest((tree / "manifest.toml").read_bytes()).folders["compute"]
    wanted = [(each, each.sha256) for each in folder.files]
    wanted += [(each, "") for each in folder.directories]
    done = subprocess.run(
        [
            "unshare",
            "--mount",
            "--net",
            "sh",
            "-ec",
            ON_A_HOST,
            "sh",
            *(it.path for it, _ in wanted),
        ],
        cwd=tmp_path,
        env={**os.environ, "FOLDER": folder.name},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        f"{it.path} {it.owner} {it.mode:o} {digest}" for it, digest in wanted
    ]
