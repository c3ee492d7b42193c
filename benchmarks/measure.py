"""Times whole processes."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import hacfg

HACFG = [sys.executable, "-m", "hacfg"]
FLOOR = [sys.executable, "-c", "import lark, attrs, cattrs"]


class Cost(NamedTuple):
    seconds: float
    mib: float


def compile_hacfg() -> None:
    """As pip does on installing. A checkout may have no bytecode, while the libraries do."""
    compileall.compile_dir(Path(hacfg.__file__).parent, quiet=1)


def measure(command: Sequence[str], folder: Path, **environment: str) -> Cost:
    """Raises if it fails, since a refusal is quick."""
    log = folder / "log"
    with log.open("wb") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{log.read_text()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)
