"""The recipes in docs/other-tools.md install a tree, with the real Puppet and into a real root."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from hacfg.output.listing import read_manifest
from tests.project.test_docs import blocks
from tests.support.programs import require
from tests.support.sites import ROOT
from tests.support.slurm import TRIXIE

pytestmark = pytest.mark.live

TREE = ROOT / "generated/owl"
OVERLAY = """
mkdir layers && mount -t tmpfs none layers
overlay() {
  layer=$(mktemp -d "$PWD/layers/XXXX") && mkdir "$layer/upper" "$layer/work"
  mount -t overlay none -o "lowerdir=$1,upperdir=$layer/upper,workdir=$layer/work" "$2"
}
"""
# The second run must change nothing.
WITH_PUPPET = """
overlay /etc /etc && overlay /var /var
id slurm >&2 || useradd --system slurm
node="class { 'hacfg': folder => 'compute' }"
apply() { puppet apply --modulepath modules --detailed-exitcodes -e "$node" >&2; }
apply || [ $? = 2 ]
apply
"""
LISTING = """
for path; do
  echo "$path $(stat -c '%U %a' "$path") $([ -d "$path" ] || sha256sum <"$path" | cut -c-64)"
done
"""


def assert_installs(folder, script, root="/"):
    """The script runs in namespaces of its own, and writes only to overlays."""
    listed = read_manifest((TREE / "manifest.toml").read_bytes()).folders["compute"]
    wanted = [(it, it.sha256) for it in listed.files] + [(it, "") for it in listed.directories]
    listing = shlex.join(["chroot", root, "sh", "-c", LISTING, "sh", *(e.path for e, _ in wanted)])
    command = ["unshare", "--mount", "--net", "sh", "-ec", f"{OVERLAY}{script}\n{listing}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [f"{e.path} {e.owner} {e.mode:o} {it}" for e, it in wanted]


def test_puppet(tmp_path):
    require(shutil.which("puppet") and os.geteuid() == 0, "Puppet, and root")
    shutil.copytree(TREE, tmp_path / "generated/hpc")
    subprocess.run(["sh", "-ec", *blocks("other-tools.md", "sh")], cwd=tmp_path, check=True)
    (tmp_path / "modules/hacfg/manifests/init.pp").write_text(*blocks("other-tools.md", "puppet"))
    assert_installs(tmp_path, WITH_PUPPET)


def test_an_image(tmp_path):
    (tmp_path / "recipe.py").write_text(*blocks("other-tools.md", "python"))
    script = f"""
        mkdir image && overlay {TRIXIE.root} image
        {sys.executable} recipe.py {TREE} compute image >&2
        chroot image systemctl is-enabled --quiet slurmd
        """
    assert_installs(tmp_path, script, "image")
