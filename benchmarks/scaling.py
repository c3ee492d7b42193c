"""What ten times as much costs: python -m benchmarks.scaling [WHAT GROWS…]"""

import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import workload
from benchmarks.measure import HACFG, Cost, compile_hacfg, measure

_COMMANDS = {
    "build": ["build", "site.hac", "-o", "out"],
    "lint": ["lint", "out", "--ignore", "cores-claimed-twice", "--ignore", "too-many-nodes"],
    "import": ["import", "out", "-o", "imported.hac"],
    "plan": ["plan", "changed.hac", "--against", "out"],
}


def _site(roles: Iterable[str], everyone: str = "work", htcondor: str = "", slurm: str = "") -> str:
    return f"""
site bench {{ domain = "example.org", os = el9 }}
hardware std {{ cpus = 64, memory = 250GiB }}
role head {{ hosts head[1-2] }}
storage shared {{ path = "/shared", mounted_on = head }}
{"".join(roles)}
htcondor {{
  version = "24.0", managers = head, submit = head, execute = {everyone}
{htcondor}}}
slurm {{
  version = "24.11", controllers = head, state = "/shared/slurm", nodes = {everyone}
  partition all {{ nodes = {everyone}, Default = true }}
{slurm}}}
allow cores-claimed-twice {{ reason = "the workload has it so" }}
"""


def _work(lines: Iterable[str]) -> list[str]:
    return ["role work {\n  hardware = std\n", *(f"  hosts {line}\n" for line in lines), "}\n"]


def _hosts(count: int) -> list[str]:
    return _work([f"n[00001-{count:05}]"])


def _rack(number: int) -> str:
    return f"n[{number * 10 + 1:05}-{number * 10 + 10:05}]"


def _roles(count: int) -> str:
    roles = (f"role r{n} {{ hardware = std, hosts {_rack(n)} {{}} }}\n" for n in range(count))
    return _site(roles, everyone="std")


def _addresses(count: int) -> str:
    places = (f"10.{n // 62500}.{n // 250 % 250}" for n in range(0, count, 250))
    return _site(_work(f"r{at}n[1-250] {{ address = {a}.[1-250] }}" for at, a in enumerate(places)))


def _partitions(count: int) -> str:
    lines = (f"partition p{n} {{ nodes = {_rack(n)}, MaxTime = {n + 1}h }}\n" for n in range(count))
    return _site(_hosts(count * 10), slurm="".join(lines))


def _on_blocks(count: int) -> str:
    return _site(
        _hosts(count * 10),
        htcondor="".join(f"on {_rack(n)} {{ RESERVED_DISK = {n + 1}GiB }}\n" for n in range(count)),
        slurm="".join(f"on {_rack(n)} {{ Weight = {n + 2} }}\n" for n in range(count)),
    )


def _options(count: int) -> str:
    lines = (f"LICENCE{n}_LIMIT = {n + 1}\n" for n in range(count))
    return _site(_hosts(10), htcondor="".join(lines))


SITES: dict[str, tuple[int, Callable[[int], str | dict[str, str]]]] = {
    "hosts": (10_000, workload.for_hacfg),
    "rows": (10_000, workload.with_table),
    "lines": (2000, lambda count: _site(_work(f"n{n}" for n in range(count)))),
    "addresses": (5000, _addresses),
    "roles": (20, _roles),
    "partitions": (200, _partitions),
    "on": (20, _on_blocks),
    "options": (500, _options),
}


def _costs(site: str | dict[str, str]) -> dict[str, Cost]:
    files = {"site.hac": site} if isinstance(site, str) else site
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        change = "slurm { KillWait = 40s }\n"
        change += "htcondor { MAX_HISTORY_ROTATIONS = 9 }\n" * ("htcondor" in files["site.hac"])
        for file, text in {**files, "changed.hac": files["site.hac"] + change}.items():
            (folder / file).write_text(text)
        return {key: measure([*HACFG, *each], folder) for key, each in _COMMANDS.items()}


def main(names: Iterable[str]) -> None:
    compile_hacfg()
    print(f"| what grows | to | {' | '.join(_COMMANDS)} |\n|---|---|{'---|' * len(_COMMANDS)}")
    for name in names:
        count, site = SITES[name]
        pairs = zip(_costs(site(count)).values(), _costs(site(count * 10)).values(), strict=True)
        cells = (
            f"{b.seconds:.1f} s: {b.seconds / a.seconds:.1f}, {b.mib / a.mib:.1f}" for a, b in pairs
        )
        print(f"| {name} | {count * 10:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SITES)
