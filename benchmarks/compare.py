"""Times `hacfg build` beside its peers and the floor: python -m benchmarks.compare [HOSTS…]"""

import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks import workload
from benchmarks.measure import FLOOR, HACFG, Cost, compile_hacfg, measure

_PEERS = Path(__file__).with_name("peers")
_ROUNDS, _SLOW = 21, 3.0  # a tool that takes more seconds than this runs every fifth round


def _tools() -> dict[str, list[str]]:
    python = sys.executable
    export = ["export", "site.cue", "main.cue", "-e", "files", "-f", "-o", "out/files.json"]
    playbook = ["-e", f"ansible_python_interpreter={python}", "-i", "hosts.ini", "per_role.yml"]
    peers = {
        "CUE": (shutil.which("cue"), ["cue", *export]),
        "KCL": (find_spec("kcl_lib"), [python, "drive.py"]),
        "jsonnet": (find_spec("_jsonnet"), [python, "drive.py"]),
        "Ansible": (find_spec("ansible"), [python, "-m", "ansible", "playbook", *playbook]),
    }
    for name in (name for name, (is_there, _) in peers.items() if not is_there):
        print(f"{name} is not installed, and is left out", file=sys.stderr)
    return {
        "floor": FLOOR,
        "hacfg": [*HACFG, "build", "--strict", "site.hac", "-o", "out"],
        **{name: command for name, (is_there, command) in peers.items() if is_there},
    }


def _costs(tools: dict[str, list[str]], hosts: int, scratch: Path) -> dict[str, list[Cost]]:
    """The tools take turns, so that a busy moment of the machine's touches them all."""
    inputs = {"site.hac": workload.for_hacfg(hosts), **workload.for_peers(hosts)}
    for name in tools:
        (scratch / name).mkdir()
        if (_PEERS / name.lower()).exists():
            shutil.copytree(_PEERS / name.lower(), scratch / name, dirs_exist_ok=True)
        for file, text in inputs.items():
            (scratch / name / file).write_text(text)
    costs: dict[str, list[Cost]] = {name: [] for name in tools}
    for turn in range(_ROUNDS):
        for name, command in tools.items():
            if turn % 5 == 0 or min(costs[name]).seconds < _SLOW:
                shutil.rmtree(scratch / name / "out", ignore_errors=True)
                (scratch / name / "out").mkdir()
                costs[name].append(measure(command, scratch / name, **_environment(scratch)))
    return costs


def _environment(scratch: Path) -> dict[str, str]:
    homes = dict.fromkeys(("HOME", "ANSIBLE_REMOTE_TMP"), str(scratch))
    return {**homes, "ANSIBLE_PIPELINING": "1", "LC_ALL": "C.UTF-8"}


def main(sizes: list[int]) -> None:
    compile_hacfg()
    tools = _tools()
    print("| hosts | tool | seconds | × floor | MiB |\n|---|---|---|---|---|")  # noqa: RUF001
    for hosts in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            costs = _costs(tools, hosts, Path(scratch))
        seconds = {name: median(cost.seconds for cost in each) for name, each in costs.items()}
        for name, each in costs.items():
            ratio, mib = seconds[name] / seconds["floor"], max(cost.mib for cost in each)
            print(f"| {hosts:,} | {name} | {seconds[name]:.2f} | {ratio:.1f} | {mib:.0f} |")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [1000, 100_000])
