"""Each of hacfg's aims for speed, as a ratio in one run: python -m benchmarks.aims"""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks import workload
from benchmarks.editor import editing
from benchmarks.measure import FLOOR, HACFG, compile_hacfg, measure

_ROUNDS = 21
_ROLES = "build, 60 roles"
_TABLE = "build, a table of 10,000 hosts"
_SITES = {
    "build, 1,000 hosts": {"site.hac": workload.for_hacfg(1000)},
    "build, 100,000 hosts": {"site.hac": workload.for_hacfg(100_000)},
    _TABLE: workload.with_table(10_000),
    "build, a table of 100,000 hosts": workload.with_table(100_000),
    _ROLES: {"site.hac": workload.with_many_roles()},  # last, so that `import` finds its tree
}
# What is timed, what it is divided by, and the most that this should come to.
_AIMS = (
    ("build, 1,000 hosts", "floor", 3.5),
    ("build, 100,000 hosts", "floor", 7),
    (_TABLE, "floor", 10),
    ("build, a table of 100,000 hosts", _TABLE, 10),
    (_ROLES, "floor", 6),
    ("an edit, 60 roles", "floor", 3),
    ("import, 60 roles", _ROLES, 3),
)


def _seconds(scratch: Path) -> dict[str, float]:
    """They take turns, so that a busy moment of the machine's touches them all."""
    runs: dict[str, list[float]] = defaultdict(list)
    build = [*HACFG, "build", "--strict", "site.hac", "-o", "out"]
    with editing(_SITES[_ROLES]["site.hac"]) as editor:
        for _ in range(_ROUNDS):
            runs["floor"].append(measure(FLOOR, scratch).seconds)
            for name, files in _SITES.items():
                shutil.rmtree(scratch / "out", ignore_errors=True)
                for file, text in files.items():
                    (scratch / file).write_text(text)
                runs[name].append(measure(build, scratch).seconds)
            (scratch / "imported.hac").unlink(missing_ok=True)
            imported = measure([*HACFG, "import", "out", "-o", "imported.hac"], scratch)
            runs["import, 60 roles"].append(imported.seconds)
            runs["an edit, 60 roles"].append(editor.timed(editor.edit, 1).seconds)
    return {name: median(each) for name, each in runs.items()}


def main() -> None:
    compile_hacfg()
    with tempfile.TemporaryDirectory() as scratch:
        seconds = _seconds(Path(scratch))
    print("| what | seconds | divided by | ratio | aim |\n|---|---|---|---|---|")
    print(f"| floor | {seconds['floor']:.2f} | | | |")
    for name, base, aim in _AIMS:
        ratio = seconds[name] / seconds[base]
        print(f"| {name} | {seconds[name]:.2f} | {base} | {ratio:.1f} | {aim} |")


if __name__ == "__main__":
    main()
