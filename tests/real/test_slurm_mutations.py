"""Where the plan shows no change between two sites, a real slurmctld shows none either.

Each mutation gives one option a value that is near another: none, the default, zero, another
case, order or spelling. Those are the pairs that a comparison could take for equal.
"""

import random
from functools import cache
from itertools import combinations

import pytest

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.tables import CATALOG
from tests.support.plans import changes_of, state_of
from tests.support.slurm import RELEASES, TRIXIE
from tests.support.slurm_reader import Refused, reader

SITE = """
site t {{ domain = "t.test", os = debian13 }}
role head {{ hosts head1 {{ address = 10.77.0.1 }} }}
hardware std {{ cpus = 4, memory = 4GiB }}
allow derived-option {{ reason = "lines that keep their spelling" }}
role work {{ hardware = std, hosts n1 {{ address = 10.77.1.1 }} }}
slurm {{
  version = "24.11", controllers = head, nodes = work, DefMemPerCPU = 1MiB
  cgroup {{ {cgroup} }}
  {slurm}
  verbatim '''
    NodeName=DEFAULT {node}
    NodeName=n1 NodeAddr=10.77.1.1 CPUs=4 RealMemory=4096
    PartitionName=DEFAULT {template}
    PartitionName=p Nodes=n1 Default=YES {partition}
  '''
}}
"""
TABLES = ("slurm", "cgroup", "node", "partition")
SAMPLES = {
    "bool": ["true", "false", "1", "0"],
    "time": ["0", "1", "0:30", "60", "1:00:00", "UNLIMITED"],
    "string": ["adm", "ADM"],
    "path": ["/srv/a", "/srv/A"],
    "list": ["adm,staff", "staff,adm", "ADM,staff", "ALL"],
    "hosts": ["n1", "ALL"],
}
NUMBERS = ["0", "1", "UNLIMITED"]
# slurmctld echoes a list as it was written. Only in these does the order matter to it.
ORDERED = {"JobSubmitPlugins", "CliFilterPlugins", "HashPlugin", "NodeFeaturesPlugins"}
# It echoes these too, and so cannot tell that two spellings of a flag are one.
SEARCHED = {"SchedulerParameters", "SlurmdParameters", "Parameters"}


def texts_for(spec, version, chance):
    if not spec.values:
        near = SAMPLES.get(spec.type, NUMBERS)
    else:
        table = CATALOG.table(spec.values).values()
        plain = [it for it in table if it.known_to(version) and not it.type]
        chosen = chance.sample(plain, min(len(plain), 2))
        near = [it.name for it in chosen]
        if spec.name not in SEARCHED:
            near += [it.same_as for it in chosen if it.same_as and "=" not in it.same_as]
        if spec.type == "flags" and chosen[1:]:
            near += [",".join(it.name for it in order) for order in (chosen, chosen[::-1])]
    return list(dict.fromkeys(filter(None, (spec.default_in(version), *near))))


def mutants(release, table, spec, chance):
    """Sites that differ only in one option, by what each says of it."""
    empty = dict.fromkeys(("slurm", "cgroup", "node", "template", "partition"), "")
    found = {"nothing": empty}
    for text in texts_for(spec, Version(release.slurm), chance):
        line = f'{spec.name}="{text}"'
        if table == "cgroup":
            found[text] = empty | {table: f"{spec.name} = {_in_the_language(text)}"}
        else:
            found[text] = empty | {table: f"verbatim '{line}'" if table == "slurm" else line}
        if table == "partition":
            found[f"{text} by DEFAULT"] = empty | {"template": line}
    if table == "slurm":
        found["unset"] = empty | {table: f"{spec.name} = unset"}
    return {label: release.adopt(SITE.format(**parts)) for label, parts in found.items()}


def _in_the_language(text):
    return text if text.isdigit() or text in ("true", "false") else f'"{text}"'


def misses(slurm, release, options, seed=14):
    """The differences that only slurmctld sees, and how many pairs the plan called equal."""
    chance, found, count = random.Random(seed), [], 0

    @cache
    def view(state):
        slurm.prepare(state)
        try:
            slurm.load(slurm.files_of(state, "head1"))
        except Refused:
            return {}
        return {
            (place, name): text if name in ORDERED else sorted(text.split(","))
            for place, values in slurm.view().items()
            for name, text in values.items()
        }

    for table, spec in options:
        sites = mutants(release, table, spec, chance)
        states = {label: state for label, site in sites.items() if (state := state_of(site))}
        for (first, old), (second, new) in combinations(states.items(), 2):
            differ = slurm.files_of(old, "head1") != slurm.files_of(new, "head1")
            if differ and not changes_of(old, new):
                count += 1
                before, after = view(old), view(new)
                seen = {key for key in before | after if before.get(key) != after.get(key)}
                seen -= unused(before)
                found += [(spec.name, first, second, sorted(seen)[:3])] if seen else []
    return found, count


def unused(view):
    """With no slurmdbd its port is shown as 0, and 22.05 shows no plugin that it will detect."""
    is_old = view.get(("config", "SLURM_VERSION"), [""])[0].startswith("22.")
    return {("config", "AccountingStoragePort"), *([("config", "CgroupPlugin")] if is_old else [])}


def sample(release, size, seed=14):
    version = Version(release.slurm)
    options = [
        (table, spec)
        for table in TABLES
        for spec in CATALOG.table(table).values()
        if spec.known_to(version) and spec.type != "record"
    ]
    return random.Random(seed).sample(options, min(size, len(options)))


@pytest.mark.parametrize(
    ("release", "size"),
    [(TRIXIE, 4), *(pytest.param(each, 100, marks=pytest.mark.live) for each in RELEASES)],
    ids=str,
)
def test_slurmctld_sees_no_difference_where_the_plan_shows_none(release, size):
    with reader(release) as slurm:
        found, count = misses(slurm, release, sample(release, size))
    assert found == []
    assert count >= size // 3


def test_a_wrong_default_is_caught(monkeypatch):
    right = Spec.default_in
    wrong = lambda spec, version: "0" if spec.name == "JobRequeue" else right(spec, version)  # noqa: E731
    monkeypatch.setattr(Spec, "default_in", wrong)
    with reader(TRIXIE) as slurm:
        found, _ = misses(slurm, TRIXIE, [("slurm", CATALOG.table("slurm")["JobRequeue"])])
    assert ("JobRequeue", "nothing", "0", [("config", "JobRequeue")]) in found
