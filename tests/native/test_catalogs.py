"""The catalogs are sound, and the lazy reader sees what a TOML parser sees."""

import re
import tomllib

import pytest

from hacfg.htcondor.names import CATALOG as HTCONDOR
from hacfg.htcondor.value_encoder import HTCondorValueEncoder
from hacfg.model.units import BYTES_PER
from hacfg.model.version import Version
from hacfg.native.effect import Action, clauses
from hacfg.slurm.tables import CATALOG as SLURM
from hacfg.slurm.value_encoder import SlurmValueEncoder

SPELLERS = {HTCONDOR: HTCondorValueEncoder(None), SLURM: SlurmValueEncoder(None, None)}
UNITS = {"size": BYTES_PER, "duration": ("us", "ms", "s", "min", "h", "d")}


@pytest.mark.parametrize("catalog", SPELLERS, ids=lambda catalog: catalog.product)
def test_every_entry_is_sound(catalog):
    document = tomllib.loads(catalog.path.read_text(encoding="utf-8"))
    assert document.pop("newest") == catalog.newest.text
    for name, entries in document.items():
        table = catalog.table(name)
        assert list(table) == list(entries)
        for spec in table.values():
            assert (spec.type or "any") in SPELLERS[catalog].readers(), spec
            assert spec.unit in UNITS.get(spec.type, [spec.unit]), spec
            assert (spec.values in document) == (spec.type in ("enum", "flags", "record")), spec
            assert not spec.alias or spec.alias in table, spec
            releases = (spec.since, spec.deprecated, spec.ignored, spec.removed, spec.repeats)
            assert all(len(Version(release).numbers) >= 2 for release in releases if release), spec


@pytest.mark.parametrize("catalog", SPELLERS, ids=lambda catalog: catalog.product)
def test_what_a_change_takes_is_sound(catalog):
    document = tomllib.loads(catalog.path.read_text(encoding="utf-8"))
    del document["newest"]
    slurm = ["slurmdbd", "slurmctld", "slurmd", "sackd"]
    daemons = {*document["SUBSYS"], "<SUBSYS>"} if catalog is HTCONDOR else set(slurm)
    entries = (entry for table in document.values() for entry in table.values())
    for takes in {entry["takes"] for entry in entries if "takes" in entry}:
        releases = [Version(since).numbers for since, _ in clauses(takes)]
        assert releases[0] == (0,), takes
        assert releases == sorted(set(releases)), takes
        for _, effect in clauses(takes):
            assert set(effect.daemons) <= daemons, takes
            assert bool(effect.daemons) == (effect.action >= Action.RESTART), takes
            assert effect.is_known or effect.action is Action.RESTART, takes


@pytest.mark.parametrize(
    "path",
    [HTCONDOR.path.with_name(name) for name in ("options.toml", "defaults.toml", "metaknobs.toml")]
    + [SLURM.path],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_each_line_is_a_whole_entry(path):
    lines = re.findall(r"(?m)^[^\s#[].*$", path.read_text(encoding="utf-8"))
    assert len(lines) > 50
    assert all(len(tomllib.loads(line)) == 1 for line in lines)
