"""Whatever changes an installed file is a change, or is shown to have no effect."""

import random
import re

import pytest

from hacfg.plan.compare import htcondor, installed, unread
from hacfg.plan.state import State
from tests.support.comparing import Compared, tree_of
from tests.support.sites import HTCONDOR, QUEUE, SLURM

SITE = f"""{SLURM.replace("nodes = work,", "nodes = work + gpu,", 1)}{HTCONDOR.splitlines()[-1]}
{QUEUE}
hardware big {{ cpus = 8, memory = 8GiB, gpu a100 {{ count = 2 }} }}
role gpu {{ hardware = big, hosts g[1-2] {{}} }}
slurm {{
  accounting {{ hosts = head1, password_file = "/etc/slurm/db.conf" }}
  partition gpu {{ nodes = gpu, MaxTime = 1h }}
}}
file "/etc/slurm/job_submit.lua" {{ source = "own", hosts = head }}
file "/usr/local/bin/own" {{ source = "own", hosts = work, mode = 0755 }}
"""
# Each of these takes a line that is no comment, and gives the lines to put in its place.
WITH_EFFECT = {
    "another value": lambda line: [re.sub(r"[0-9]+(?=\D*$)", lambda n: str(int(n[0]) + 1), line)],
    "a longer value": lambda line: [re.sub(r"""(?=["']?$)""", "x", line, count=1)],
    "a line of junk": lambda line: [line, "?!"],
    "an unknown name": lambda line: [line, "Brand=new"],
    "an include": lambda line: [line, "Include /srv/more"],
}
WITHOUT_EFFECT = {"a comment": lambda line: [line, "# why", ""]}
EITHER = {"no line": lambda _: [], "the line twice": lambda line: [line, line]}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "own").write_text("return 1\n")
    return tree_of(SITE, folder / "site.hac")


def mutants(tree, count):
    """Each kind of mutation in turn, on one line of a file, in every folder that has that text."""
    manifest, files = tree
    paths = {
        f"{folder.name}/{file.stored_as}": file.path
        for folder in manifest.folders.values()
        for file in folder.files
    }
    texts = sorted({(path, files[name]) for name, path in paths.items()})
    mutations, chance = [*(WITH_EFFECT | WITHOUT_EFFECT | EITHER).items()], random.Random(1)
    for at in range(count):
        (kind, mutation), (path, text) = mutations[at % len(mutations)], chance.choice(texts)
        lines = text.decode().splitlines()
        index = chance.choice([n for n, line in enumerate(lines) if line and line[0] != "#"])
        lines[index : index + 1] = mutation(line := lines[index])
        edited = "\n".join([*lines, ""]).encode()
        if edited != text:
            same = [name for name in paths if (paths[name], files[name]) == (path, text)]
            yield (kind, path, line), State.of_tree(manifest, files | dict.fromkeys(same, edited))


def misjudged(tree, count=120):
    pristine = State.of_tree(*tree)
    for at, (mutation, mutant) in enumerate(mutants(tree, count)):
        kind, path, _ = mutation
        compared = Compared(*((pristine, mutant) if at % 3 else (mutant, pristine)))
        is_reworded = [each.path for each in compared.reworded] == [path]
        is_own = path.endswith(("own", ".lua"))  # hacfg does not know what its comments are
        if kind in WITH_EFFECT or is_own:
            is_right = compared.changes and not compared.reworded
        elif kind in WITHOUT_EFFECT:
            is_right = is_reworded and not compared.changes
        else:
            is_right = bool(compared.changes) != is_reworded
        if not is_right:
            yield mutation


def test_every_mutation_is_accounted_for(tree):
    assert list(misjudged(tree)) == []


@pytest.mark.parametrize("comparer", [htcondor, installed, unread], ids=lambda it: it.__name__)
def test_a_blind_comparer_is_caught(tree, comparer, monkeypatch):
    monkeypatch.setattr(comparer, "changes", lambda *_: [])
    assert next(misjudged(tree), None)
