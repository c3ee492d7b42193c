"""Execute hosts that differ only in size are judged once, and get the same findings."""

import pytest

from hacfg import deployment
from hacfg.compiler import compile_site

RACKS = "".join(
    f"hardware kind{n} {{ cpus = {2 * 4**n}, memory = {8 * 4**n}GiB }}\n"
    f"role rack{n} {{ hardware = kind{n}, hosts r{n}n[1-2] {{ address = 10.0.{n + 1}.[1-2] }} }}\n"
    for n in range(3)
)
SITE = f"""\
site t {{ domain = "t.test", os = el9, network = lan }}
network lan {{ subnet = 10.0.0.0/16 }}
role head {{ hosts head1 {{ address = 10.0.0.1 }} }}
{RACKS}
htcondor {{ version = "24.0", managers = head, submit = head, execute = rack0 + rack1 + rack2 }}
"""


@pytest.mark.parametrize(
    ("options", "distinct"),
    [
        ("", 2),
        ('ALLOW_ADMINISTRATOR = "*"', 2),
        ('START = "Owner == pipeline"', 2),
        ("on rack2 { DENY_WRITE = [mallory] }", 3),
        ("on rack1 + rack2 { SEC_CLIENT_AUTHENTICATION_METHODS = [KERBEROS] }", 3),
        ("on rack1 + rack2 { SEC_CLIENT_ENCRYPTION = NEVER }", 3),
        ('SEC_DEFAULT_CRYPTO_METHODS = AES, SEC_CLIENT_CRYPTO_METHODS = "3DES"', 2),
        ('ALLOW_ADVERTISE_STARTD = ["execute.rack0@daemons.t.test"]', 2),
        ('ALLOW_ADVERTISE_STARTD = ["*/10.0.1.0/24"]', 2),
        ('SLOT_TYPE_1 = "cpus=1", NUM_SLOTS_TYPE_1 = 4', 2),
        ('UPDATE_INTERVAL = "$(NUM_CPUS) * 100"', 4),
    ],
)
def test_skipping_like_hosts_changes_no_finding(shop, monkeypatch, options, distinct):
    site = shop.write(f"{SITE}htcondor {{ {options} }}\n")

    def findings(compiled):
        return [(f.rule, f.severity, f.message, f.span.start, f.hosts) for f in compiled.findings]

    compiled = compile_site(site)
    assert len(set(compiled.deployment.htcondor_alike.values())) == distinct
    monkeypatch.setattr(deployment, "first_alike", lambda configs: {each: each for each in configs})
    assert findings(compiled) == findings(compile_site(site))
    assert compiled.findings or not options
