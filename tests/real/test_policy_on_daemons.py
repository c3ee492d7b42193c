"""The tables of ads, and the verdicts on transforms, against a real pool of one host."""

import json

import pytest

import hacfg
from hacfg.drill.errors import Failed
from hacfg.drill.retry import until
from hacfg.htcondor.classad.names import attributes_of, known
from hacfg.htcondor.classad.types import Type
from tests.support.slurm import FORKY, TRIXIE, Host

pytestmark = pytest.mark.live

POOL = """\
use ROLE : Personal
use FEATURE : PartitionableSlot
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BASE_CGROUP =
RunBenchmarks = false
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_INTERVAL = 2
UPDATE_INTERVAL = 2
"""
QUERIES = {
    "machine": ["condor_status"],
    "schedd": ["condor_status", "-schedd"],
    "submitter": ["condor_status", "-submitters"],
    "job": ["condor_q", "-allusers", "1.0"],
}
TYPES = {bool: Type.BOOL, int: Type.INT, float: Type.REAL, str: Type.STRING}
TYPES |= {list: Type.LIST, dict: Type.RECORD}
# Each tries to give ann's job `Site = 1`.
TRANSFORMS = [
    "SET Site 1",
    "SET Site = 1",
    "SET Site= 1",
    "SET Site, 1",
    "SET Site=1",
    "SET Site =1",
    "SET Site",
    "SETT Site 1",
    "SET +Site 1",
    "SET MY.Site 1",
    "+Site = 1",
    "set_Site = 1",
    "SET Site 1;",
    "SET Site 1 # one",
    "EVALSET Site 1)",
    "X = 1\nSET Site $(X)",
    "SET Site size($(MY.Owner)) - 2",
    'SET Site size("$(MY.Owner)") - 2',
    'COPY RequestCpus "Site"',
    "COPY RequestCpus Site",
    "if defined MY.Owner\nSET Site 1",
    "if defined MY.Owner\nSET Site 1\nendif",
    'REQUIREMENTS Owner == "ann"\nSET Site 1',
    'REQUIREMENTS MY.Owner == "ann"\nSET Site 1',
    'REQUIREMENTS Owner = "ann"\nSET Site 1',
    'REQUIREMENTS TARGET.Owner == "ann"\nSET Site 1',
    'REQUIREMENTS JobUniverse == "vanilla"\nSET Site 1',
    'X = "ann"\nREQUIREMENTS Owner == $(X)\nSET Site 1',
    '[ Requirements = TARGET.Owner == "ann"; set_Site = 1 ]',
    "[ set_Site = 1 set_Other = 2 ]",
]


def wait_for(holds, limit, otherwise):
    def attempt():
        if not holds():
            raise Failed(otherwise)

    until(attempt, limit)


class Pool:
    def __init__(self, host, version):
        self.host, self.version = host, version

    def submit(self, *settings):
        """The job's ID, or None if it is refused."""
        command = ["runuser", "-u", "ann", "--", "env", "-C", "/tmp", "condor_submit", "-terse"]
        job = "executable = /bin/sleep\narguments = 600\nqueue\n"
        done = self.host.attempt(*command, *settings, "-", feed=job)
        return None if done.returncode else done.stdout.split()[0]

    def ads(self, kind):
        return json.loads(self.host.attempt(*QUERIES[kind], "-json").stdout or "[]")


@pytest.fixture(scope="module", params=[(TRIXIE, "23.9"), (FORKY, "25.14")], ids=lambda it: it[1])
def pool(request):
    release, version = request.param
    with Host(release.root, "h1") as host:
        host.know({"h1": "127.0.0.1"})
        host.write("/etc/condor/condor_config.local", POOL)
        host.run("useradd", "--create-home", "ann")
        host.start("condor")
        pool = Pool(host, version)
        wait_for(pool.submit, 60, "the schedd takes no job")
        yield pool


def misfits(kind, ads):
    """Attributes that have another type or value, or that only other kinds of ad should have."""
    values = [item for ad in ads for item in ad.items()]
    plain = [(name, it) for name, it in values if it is not None and "/Expr(" not in str(it)]
    table = attributes_of(kind)
    assert sum(name.upper() in table for name, _ in plain) > 20
    for name, value in plain:
        if attribute := table.get(name.upper()):
            among = attribute.values.among or [value]
            if TYPES[type(value)] not in attribute.type or value not in among:
                yield name, str(value)
        elif known(name.upper()):
            yield name, "is in this ad too"


def test_real_ads_fit_the_tables(pool):
    wait_for(
        lambda: any("JobStart" in ad for ad in pool.ads("machine")), 90, "the job does not start"
    )
    assert {(kind, *it) for kind in QUERIES for it in misfits(kind, pool.ads(kind))} == set()


def test_a_plain_job_lacks_what_is_optional(pool):
    [ad] = json.loads(pool.host.run("condor_q", pool.submit("requirements=false"), "-json"))
    optional = {key for key, each in attributes_of("job").items() if each.optional}
    assert optional & set(map(str.upper, ad)) == set()


def test_a_transform_has_a_finding_only_if_it_fails(pool, shop):
    for body in TRANSFORMS:
        text = f"JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T @=end\n{body}\n@end\n"
        pool.host.write("/etc/condor/config.d/transform.conf", text)
        pool.host.run("condor_reconfig", "-schedd")
        asked = ["condor_config_val", "-schedd", "-raw", "JOB_TRANSFORM_T"]
        wait_for(lambda: body in pool.host.attempt(*asked).stdout, 10, "no reconfig")  # noqa: B023
        job = pool.submit("hold=true")
        works = bool(job) and pool.host.run("condor_q", job, "-af", "Site").strip() == "1"
        path = shop.write(text, "transform.conf")
        findings = hacfg.lint(path, htcondor_version=pool.version).diagnostics
        assert works == (not findings), body
        refusals = [each for each in findings if "refuses" in (each.consequence or "")]
        assert job is None or not refusals, body
