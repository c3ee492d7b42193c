"""HTCondor's own reader on hand-written files, and on what their imported site builds."""

import pytest

import hacfg
from tests.support.htcondor import effective
from tests.support.importing import import_site
from tests.support.pools import ODD, POOL, write_pool
from tests.support.sites import Built

# These differ from run to run, or name the folder that was read.
_OF_THE_RUN = {"PID", "PPID", "PERIODIC_CHECKPOINT", "CONFIG_ROOT"}
_LOAD_ORDER = {"LOCAL_CONFIG_DIR", "LOCAL_CONFIG_FILE"}


def meanings(folder):
    (folder / "etc/condor/condor_config.local").touch()
    values = effective(folder)
    names = values.keys() - _OF_THE_RUN - _LOAD_ORDER
    return {name: _meaning(name, values[name]) for name in names if values[name]}


def _meaning(name, text):
    items = text.replace(",", " ").split()
    if name.endswith(("DAEMON_LIST", "_DEBUG")):
        return {item.upper() for item in items}
    return text.lower() if text.lower() in ("true", "false", "required") else items


@pytest.mark.parametrize(
    ("hosts", "samples"), [(POOL, ["cm1", "ap2", "n01", "cloud1"]), ({"odd1": [ODD]}, ["odd1"])]
)
def test_every_value_is_the_same(tmp_path, hosts, samples):
    before, site = write_pool(tmp_path / "before", hosts), tmp_path / "site.hac"
    site.write_text(import_site([before], str(site), "25.0").text, encoding="utf-8")
    assert hacfg.build(site, tmp_path / "after").ok
    after = Built(tmp_path / "after")
    for host in samples:
        old = meanings(before / host)
        assert len(old) > 500
        assert meanings(after.root / after.folders[host]) == old, host
