"""HTCondor's own config reader, from its Python wheel, on a generated folder."""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.programs import require

# What a package sets up: the load order, and the drop-in whose wildcards must not survive.
_PACKAGED = """\
SPOOL = /var/spool/condor
use SECURITY : {drop_in}
LOCAL_CONFIG_DIR = {etc}/config.d
LOCAL_CONFIG_FILE = {etc}/condor_config.local
"""
_DUMP = """\
import json, htcondor2
print(json.dumps({name.upper(): htcondor2.param.get(name) for name in htcondor2.param.keys()}))
"""


class Values(dict):
    """Effective values as text, by upper-case name."""

    def __missing__(self, name):
        return ""

    def items_of(self, name):
        return self[name].replace(",", " ").split()


def effective(folder, drop_in="recommended_v9_0", **overrides):
    require(importlib.util.find_spec("htcondor2"), "the htcondor wheel")
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "condor_config")
        text = _PACKAGED.format(etc=folder / "etc/condor", drop_in=drop_in)
        config.write_text(text, encoding="utf-8")
        environment = {f"_CONDOR_{name}": value for name, value in overrides.items()}
        done = subprocess.run(
            [sys.executable, "-c", _DUMP],
            env={"CONDOR_CONFIG": str(config), "_CONDOR_NO_DNS": "true", **environment},
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
    assert done.returncode == 0, done.stderr
    values = json.loads(done.stdout)
    return Values({name: str(value) for name, value in values.items() if value is not None})
