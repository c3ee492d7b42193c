"""Seeded changes of one line in a valid config. None is chosen by what hacfg says of it."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from hacfg.htcondor.grammars import GRAMMARS
from hacfg.htcondor.names import CATALOG
from hacfg.model.version import Version
from tests.support.mutations import garbled, misspelt

CONFIGS = {
    path.stem: path.read_text(encoding="utf-8")
    for path in sorted(Path(__file__).with_name("configs").iterdir())
}
# These act on the machine that runs the test, and not only on the test host.
_UNSAFE = re.compile(
    r"HIBERNAT|LVM|THINPOOL|DISK_LIMITS|KERNEL_TUNING|REBOOT|SHUTDOWN|ENCRYPT_EXEC"
)
_PLAUSIBLE = {
    "bool": ["True", "False"],
    "expr": ["True", "False", "Cpus > 1"],
    "float": ["0.5", "2.0"],
    "log-size": ["10 Mb"],
    **dict.fromkeys(["int", "duration", "size", "period"], ("1", "10", "600")),
}


@dataclass(frozen=True)
class Mutant:
    change: str
    option: str  # that the new line sets
    original: str
    text: str


def plausible(spec, random):
    if spec.values:
        return random.choice(list(CATALOG.table(spec.values)))
    if spec.grammar in GRAMMARS:
        return GRAMMARS[spec.grammar].example
    return random.choice(_PLAUSIBLE.get(spec.type, ["word"]))


@cache
def options_of(version):
    specs = CATALOG.table("options").values()
    return [it for it in specs if it.known_to(Version(version)) and not _UNSAFE.search(it.name)]


def _changed(line, random, version):
    """What takes the place of a line, or with None in place of the line, what is added."""
    name, equals, value = re.split(r"( [=:] )", line, maxsplit=1)
    kind = random.choices(["garble", "drop", "misspell", "add"], [10, 1, 1, 6])[0]
    if kind == "garble":
        return line, name + equals + garbled(value, random)
    if kind != "add":
        return line, "" if kind == "drop" else misspelt(name, random) + equals + value
    spec = random.choice(options_of(version))
    value = plausible(spec, random)
    return None, f"{spec.name} = {garbled(value, random) if random.random() < 0.6 else value}"


def mutants(version, seed, count):
    for index in range(count):
        random = Random(f"{seed} {index}")
        [name] = random.choices(list(CONFIGS), [text.count("\n") for text in CONFIGS.values()])
        lines = CONFIGS[name].splitlines()
        old, new = _changed(random.choice(lines), random, version)
        kept = [new if line == old else line for line in lines] if old else [*lines, new]
        change = f"`{old}` becomes `{new}`" if old else f"`{new}` is added"
        yield Mutant(
            f"{name}: {change}", new.partition(" ")[0], CONFIGS[name], "\n".join(kept) + "\n"
        )
