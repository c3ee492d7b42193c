"""The catalogs are sound, and the lazy reader sees what a TOML parser sees."""

import tomllib

import pytest

from hacfg.htcondor.names import CATALOG as HTCONDOR
from hacfg.htcondor.spelling import HTCondorSpeller
from hacfg.model.units import BYTES_PER
from hacfg.model.version import Version
from hacfg.slurm.spelling import SlurmSpeller
from hacfg.slurm.tables import CATALOG as SLURM

SPELLERS = {HTCONDOR: HTCondorSpeller(None), SLURM: SlurmSpeller(None, None)}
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
