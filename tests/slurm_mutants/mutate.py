"""Makes one seeded change in valid files. No change knows what hacfg or Slurm would refuse."""

import re
from functools import cache
from pathlib import Path

from hacfg.model.version import Version
from hacfg.slurm.grammars import grammar
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG
from tests.slurm_mutants.bench import runs_slurmdbd
from tests.support.mutations import garbled, misspelt
from tests.support.refusals import files_of

_PAIR = re.compile(r'(\w+)=("[^"]*"|\S+)')
_SAMPLES = {
    "bool": ["yes", "no", "1", "0"],
    "float": ["0", "50", "99.5", "150"],
    "time": ["0", "30", "1:00:00", "2-0", "UNLIMITED"],
    "retention": ["1", "48hours", "6months"],
}
_NUMBERS = ["0", "1", "2", "10", "60", "300", "5000", "100000"]


@cache
def configs(release):
    """The valid files, by name. Those with a database are for the roots that have one."""
    found = {}
    for path in sorted(Path(__file__).with_name("configs").iterdir()):
        text = path.read_text(encoding="utf-8")
        if not Version(release.slurm).at_least("24.05"):
            text = text.replace("CgroupPlugin=disabled", "CgroupPlugin=cgroup/v1")
        files = files_of("slurm", re.sub("(?m)^#.*\n", "", text), alone=True)
        if runs_slurmdbd(release) or "slurmdbd.conf" not in files:
            found[path.stem] = files
    return found


class Mutator:
    """Each change takes a line of a file, and gives the lines that replace it."""

    def __init__(self, release, random):
        self._configs, self._random = configs(release), random
        self._version = Version(release.slurm)
        self._changes = {
            self._garble: 8,
            self._add_option: 8,
            self._choose_again: 4,
            self._borrow: 2,
            self._drop_pair: 2,
            self._misspell_key: 1,
            self._drop_line: 1,
            self._double_line: 1,
        }

    def mutant(self):
        """What was changed, and the files."""
        name, files = self._random.choice(list(self._configs.items()))
        lines = {file: text.splitlines() for file, text in files.items()}
        file, at = self._random.choice([(it, n) for it in lines for n in range(len(lines[it]))])
        self._pairs, self._table = _PAIR.findall("\n".join(files.values())), TABLES[file]
        [change] = self._random.choices(list(self._changes), self._changes.values())
        old = lines[file][at]
        if (new := change(old)) == [old]:
            return self.mutant()
        text = "".join(f"{line}\n" for line in [*lines[file][:at], *new, *lines[file][at + 1 :]])
        return f"{name}/{file}: {_difference(old, new)}", files | {file: text}

    def _keys_of(self, line):
        """The table of the keys on a line, or of those that may start the next."""
        first = CATALOG.table(self._table)[line.partition("=")[0]]
        return CATALOG.table(first.values if first.type == "record" else self._table)

    def _replace(self, line, group, make):
        pair = self._random.choice(list(_PAIR.finditer(line)))
        return [line[: pair.start(group)] + make(*pair.groups()) + line[pair.end(group) :]]

    def _garble(self, line):
        return self._replace(line, 2, lambda _, value: garbled(value, self._random))

    def _misspell_key(self, line):
        return self._replace(line, 1, lambda key, _: misspelt(key, self._random))

    def _borrow(self, line):
        """A name or a number from elsewhere in the files."""
        return self._replace(line, 2, lambda *_: self._random.choice(self._pairs)[1])

    def _drop_pair(self, line):
        return self._replace(line, 0, lambda *_: "")

    def _drop_line(self, _):
        return []

    def _double_line(self, line):
        return [line, line]

    def _choose_again(self, line):
        """Another plausible value, or one more flag."""

        def choose(key, value):
            spec = self._keys_of(line).get(key)
            adds = spec and spec.type == "flags" and self._random.random() < 0.7
            return (f"{value}," if adds else "") + (self._plausible(spec) if spec else value)

        return self._replace(line, 2, choose)

    def _add_option(self, line):
        keys = self._keys_of(line)
        spec = self._pick(each for each in keys.values() if each.type != "record")
        value = self._plausible(spec)
        value = garbled(value, self._random) if self._random.random() < 0.25 else value
        pair = f'{spec.name}="{value}"' if " " in value else f"{spec.name}={value}"
        return [line, pair] if keys is CATALOG.table(self._table) else [f"{line} {pair}"]

    def _pick(self, specs):
        """Mostly what the release has, but also what only another has."""
        specs = list(specs)
        weights = [5 if each.known_to(self._version) else 1 for each in specs]
        return self._random.choices(specs, weights)[0]

    def _plausible(self, spec):
        if spec.type in ("enum", "flags"):
            chosen = self._pick(CATALOG.table(spec.values).values())
            return chosen.name + (chosen.joiner + self._plausible(chosen) if chosen.type else "")
        if spec.type == "hosts":
            return self._random.choice([text for key, text in self._pairs if key == "NodeName"])
        if spec.type in ("string", "list", "path"):
            return grammar(spec.grammar or "free").example or "word"
        return self._random.choice(_SAMPLES.get(spec.type, _NUMBERS))


def _difference(old, new):
    before, after = old.split(" "), " ".join(new).split(" ")
    gone = " ".join(word for word in before if word not in after)
    added = " ".join(word for word in after if word not in before)
    if not gone and not added:
        return f"{old} → {' ⏎ '.join(new)}"
    place = f" (on {before[0]})" if before[1:] and before[0] in after else ""
    return f"{gone or 'nothing'} → {added or 'nothing'}{place}"
