"""What is committed is text that someone can review."""

import subprocess

from tests.support.programs import require
from tests.support.sites import ROOT

LARGEST = 512 * 1024


def test_no_tracked_file_is_binary_or_huge():
    require((ROOT / ".git").exists(), "a git checkout")
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, check=True)
    paths = [ROOT / name for name in listed.stdout.decode().split("\0") if name]
    contents = {path: path.read_bytes() for path in paths if path.is_file()}
    assert ROOT / "README.md" in contents
    assert [path for path, data in contents.items() if b"\0" in data or len(data) > LARGEST] == []
