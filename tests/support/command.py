"""Runs the command line as a process."""

import os
import subprocess
import sys

from tests.support.sites import ROOT


def run(folder, *arguments, stderr=subprocess.PIPE, **environment):
    return subprocess.run(
        [sys.executable, "-m", "hacfg", *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        stdout=subprocess.PIPE,
        stderr=stderr,
        encoding="utf-8",
    )
