"""The tool that works out which of HTCondor's programs read an option."""

import subprocess

from tools.catalogs.readers import readers
from tools.catalogs.upstream import Upstream

SOURCE = {
    "condor_utils/param_info.in": (
        "[FLOCK_COLLECTOR_HOSTS]\ndefault=$(FLOCK_TO)\n[$ROLE.Submit]\ndefault=\n"
    ),
    "condor_schedd.V6/a.cpp": 'param("FLOCK_COLLECTOR_HOSTS"); param("UID_DOMAIN"); "SCHEDD_NAME"',
    "condor_negotiator.V6/a.cpp": 'param(text, "GROUP_NAMES"); print("MEMORY"); "NO_SUCH_OPTION"',
    "condor_q.V6/a.cpp": 'param("GROUP_NAMES");',
    "condor_utils/a.cpp": 'param("UID_DOMAIN");',
}


def test_an_option_has_the_readers_that_quote_it_or_a_default_made_of_it(tmp_path):
    for name, text in SOURCE.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text + "\n", encoding="utf-8")
    for command in ("init -q", "add ."):
        subprocess.run(["git", "-C", tmp_path, *command.split()], check=True)
    tree = subprocess.check_output(["git", "-C", tmp_path, "write-tree"], text=True).strip()
    found = readers([Upstream(tmp_path, tree)])
    assert {name: programs for name, programs in found.items() if programs != {"STARTD"}} == {
        "FLOCK_COLLECTOR_HOSTS": {"SCHEDD"},
        "FLOCK_TO": {"SCHEDD"},
        "GROUP_NAMES": {"NEGOTIATOR"},
    }
