"""The university of specs/, and the two edits that its admins make most often."""

import shutil

import hacfg
from tests.support.sites import NAMED_SPECS

_RACK = "".join(
    f"c{880 + n:04},genoa,leaf24,10.10.24.{n},10.20.24.{n},avx512 genoa\n" for n in range(1, 41)
)


def _append(table, rows):
    table.write_text(table.read_text() + rows)


def add_lab(site):
    _append(site.with_name("labs.csv"), "lab41,c[0401-0410],1920,20\n")


def add_rack(site):
    """Its switch needs an uplink too, or the build warns."""
    _append(site.with_name("nodes.csv"), _RACK)
    site.write_text(site.read_text().replace("leaf[01-23]", "leaf[01-24]"))


def copy_of_the_university(folder):
    """The site's path. Its tree is beside it, in `old`."""
    shutil.copytree(NAMED_SPECS["university"].parent, folder)
    assert hacfg.build(folder / "site.hac", folder / "old").ok
    return folder / "site.hac"
