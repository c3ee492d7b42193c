"""A real collector gives a caller the name that hacfg's reader of map files gives."""

import re

import pytest

from hacfg.diagnostics import Report, Source
from hacfg.drill.errors import Failed
from hacfg.drill.retry import until
from hacfg.htcondor.load import load
from hacfg.htcondor.map_file import authentication_map
from hacfg.model.version import Version
from hacfg.native.image import Caveats, FilesInMemory, Image
from tests.support.slurm import TRIXIE, Host

CONFIG = """\
CONDOR_HOST = 10.77.0.1
NETWORK_INTERFACE = 10.77.0.1
USE_SHARED_PORT = false
UID_DOMAIN = t.test
TRUST_DOMAIN = t.test
ALLOW_WRITE = *
SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
CERTIFICATE_MAPFILE = /etc/condor/map
CERTIFICATE_MAPFILE_ASSUME_HASH_KEYS = {}
"""
MAPS = [
    "FS ^n(.b) \\1@x",
    "FS /^nobody$/ slashed@x",
    "fs nobody plain@x ignored\nFS nobody second@x",
    'FS "no" part@x\nFS /NO/i any_case@x',
    "FS (no broken@x\nFS nobody\nF nobody short@x\nFS nobody \\2@x",
    "FS /n/body@x rest",
]


@pytest.fixture(scope="module")
def host():
    with Host(TRIXIE.root, "head1") as host:
        host.know({"head1": "10.77.0.1"})
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        yield host


def mapped_by_daemon(host, config, lines, method="FS"):
    host.write("/etc/condor/condor_config.local", config)
    host.write("/etc/condor/map", lines)
    start = "setsid condor_collector -f -t -p 9618 >/tmp/collector.log 2>&1 </dev/null & echo $!"
    pid = host.run("sh", "-c", start).strip()
    caller = ["runuser", "-u", "nobody", "--"] if method == "FS" else []
    only = f"_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS={method}"
    ping = [
        *caller,
        "env",
        only,
        "condor_ping",
        "-verbose",
        "-address",
        "<10.77.0.1:9618>",
        "WRITE",
    ]

    def name():
        done = host.attempt(*ping)
        if not (found := re.search(r"Remote Mapping: +(.*)", done.stdout)):
            raise Failed(done.stdout + done.stderr + host.read("/tmp/collector.log"))
        return found[1]

    try:
        return until(name, 30)
    finally:
        host.run("sh", "-c", f"kill -KILL {pid}")


def mapped_by_hacfg(config, lines):
    texts = {"/etc/condor/condor_config.local": config, "/etc/condor/map": lines}
    files = FilesInMemory({path: Source(path, text) for path, text in texts.items()})
    image = Image(
        name="h", files=files, caveats=Caveats(), complete=True, htcondor_version=Version("23.9")
    )
    found = authentication_map(load(image, Report()), "COLLECTOR").lookup("FS", "nobody")
    return found[0] if found else "nobody@t.test"


@pytest.mark.parametrize("plain_keys", ["true", "false"])
@pytest.mark.parametrize("lines", MAPS)
def test_the_name_is_the_same(host, lines, plain_keys):
    config, lines = CONFIG.format(plain_keys), lines + "\n"
    ours = mapped_by_hacfg(config, lines)
    assert mapped_by_daemon(host, config, lines) == (ours if "@" in ours else f"{ours}@t.test")


def test_a_carriage_return_becomes_a_part_of_the_name(host):
    name = mapped_by_daemon(host, CONFIG.format("true"), "FS nobody crlf\r\n")
    assert name.startswith("crlf")
    assert name != "crlf@t.test"


def test_a_token_bypasses_the_map(host):
    host.write("/etc/condor/condor_config.local", CONFIG.format("false"))
    host.write("/etc/condor/passwords.d/POOL", "only for tests", mode="0600")
    host.run("condor_token_create", "-identity", "own@t.test", "-token", "own")
    lines = "".join(f"{method} .* mapped@x\n" for method in ("IDTOKENS", "TOKEN", "PASSWORD"))
    assert mapped_by_daemon(host, CONFIG.format("false"), lines, "IDTOKENS") == "own@t.test"
