"""Slips that HTCondor takes in silence, each kind beside its look-alikes. All rules run."""

import pytest

import hacfg

BASE = "CONDOR_HOST = host.demo.test\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD"
BASE += " JOB_ROUTER\nUID_DOMAIN = demo.test\nuse SECURITY : recommended_v9_0\n"
HOLD, AGE = "SYSTEM_PERIODIC_HOLD = ", "time() - QDate"
IMAGE = "SINGULARITY_JOB = true\nSINGULARITY_IMAGE_EXPR = "
ADMIN = "TRUST_DOMAIN = demo.test\nALLOW_ADMINISTRATOR = condor@demo.test, "
SLURM = 'GridResource = "batch slurm"\n'
ADVERTISED = "TAKE_GRIDUSER_JOBS = true\nSTARTD_ATTRS = TAKE_GRIDUSER_JOBS\n"
OWN_SCHEDD = "TWO.SCHEDD_NAME = two\nTWO.SPOOL = /srv/two\n"


def script(body, name="JOB_TRANSFORM_T"):
    return f"{name.removesuffix('T')}NAMES = T\n{name} @=end\n{body}\n@end"


def route(body):
    return script(body, "JOB_ROUTER_ROUTE_T")


def entries(*records):
    return "JOB_ROUTER_ENTRIES = " + " ".join(f"[ {each} ]" for each in records)


def second(kind, lines=""):
    return f"TWO = $({kind})\nDAEMON_LIST = $(DAEMON_LIST) TWO\nDC_DAEMON_LIST = + TWO\n{lines}"


@pytest.fixture
def lint(shop):
    def findings(text, version):
        shop.write(BASE + text + "\n", "host.demo.test/etc/condor/config.d/pool.conf")
        result = hacfg.lint(shop.folder / "host.demo.test", htcondor_version=version)
        return [each for each in result.diagnostics if each.severity != "note"]

    def run(text, version="23.0"):
        usual = {each.message for each in findings("", version)}
        return [each for each in findings(text, version) if each.message not in usual]

    return run


# For each finding: the text, words of its message or its fix, and perhaps the release.
FINDINGS = {
    "error bad-expression": [
        ("MaxVacateTime = 10 *", "MaxVacateTime"),
        (script('SET Cores "$$([Cpus +])"'), "ends too soon"),
    ],
    "error compared-with-undefined": [
        (HOLD + f"{AGE} > (Limit isnt defined ? 3600 : Limit)", "`=?= undefined`"),
        ("START = TARGET.AcctGroup is defined", "`=!= undefined`"),
        ("START = TARGET.Project =!= DEFINED", "`=?= undefined`"),
        ("START = TARGET.AcctGroup != null", "`=!= undefined`"),
    ],
    "warning compared-with-undefined": [("START = TARGET.Project is set", "`=!= undefined`")],
    "error unquoted-string": [("START = TARGET.WantShort =?= yes", "`True`")],
    "error macro-as-attribute": [
        ("NEGOTIATOR.NEGOTIATOR_JOB_CONSTRAINT = NEGOTIATOR_JOB_CONSTRAINT", "$(NEGOTIATOR_JOB"),
    ],
    "warning macro-as-attribute": [
        (HOLD + "SYSTEM_PERIODIC_HOLD || NumJobStarts > 9", "$(SYSTEM_PERIODIC_HOLD)"),
        ("SYSTEM_PERIODIC_REMOVE = SYSTEM_PERIODIC_HOLD || NumJobStarts > 9", "$(SYSTEM_"),
    ],
    "warning attribute-of-other-ad": [
        (script('SET Cores "$$([MY.TotalCpus ?: 1])"'), "TARGET.TotalCpus"),
        (script('SET Tag "$$([strcat(\\"q\\", TARGET.QDate)])"'), "MY.QDate"),
        ('Cores = "$$([MY.Cpus + 1])"\nSUBMIT_ATTRS = Cores', "TARGET.Cpus"),
        ("START = (MY.JobDuration ?: 600) > 120", "TARGET.JobDuration"),
        ("START = MY.LastVacateTime =?= undefined", "TARGET.LastVacateTime"),
    ],
    "warning route-reads-slot": [
        (route(SLURM + "SET RequestMemory TARGET.Memory ? TARGET.Memory : 8192"), "RequestMemory"),
        (route(SLURM + "DEFAULT RequestCpus TotalCpus - 1"), "TotalCpus"),
        (entries('GridResource = "batch pbs"; set_Cores = TARGET.Cores'), "TARGET.Cores"),
    ],
    "warning missing-attribute-unguarded": [
        ('START = !(TARGET.IsTest == true && Owner =?= "ann")', "TARGET.IsTest ?: false"),
        ('START = RequestGPUs == 0 || Owner == "ann"', "RequestGPUs ?: 0"),
        ('RANK = (Owner == "ann") * 10 + RequestGPUs', "RequestGPUs ?: 0"),
        ('NEGOTIATOR_PRE_JOB_RANK = (AcctGroup == "a") * 1000 - Memory', "AcctGroup ?:"),
        ("RANK = 8 - RequestGPUs", "RequestGPUs ?: 0"),
    ],
    "warning misspelt-attribute": [
        (ADVERTISED + "START = TAKE_USER_JOBS =?= true", "TAKE_GRIDUSER_JOBS"),
        (ADVERTISED + "START = MY.TakeGriduserJobs =?= true", "TAKE_GRIDUSER_JOBS"),
        (HOLD + "isUndefined(RoutedFromJid)", "RoutedFromJobId"),
        ("START = TARGET.RequestMem < 4096", "RequestMemory"),
        ("START = TARGET.ReqMemory < 4096", "RequestMemory"),
        ("START = TARGET.MemoryRequest < 4096", "RequestMemory"),
        (HOLD + "time() - EnteredStatus > 3600", "EnteredCurrentStatus"),
    ],
    "warning wrong-result-type": [
        (IMAGE + '"MY.DefaultImage"', "in quotes"),
        (IMAGE + 'Cpus > 1 ? "TARGET.BigImage" : "/srv/small"', "in quotes"),
        ('TRANSFER_QUEUE_USER_EXPR = "Owner"', "in quotes"),
        (HOLD + 'NumJobStarts > 9\nSYSTEM_PERIODIC_HOLD_REASON = "string(Owner)"', "in quotes"),
        (script('SET AcctGroup "toLower(Owner)"'), "in quotes"),
        (HOLD + f"NumJobStarts > 9 || ({AGE} > RequestCpus ? 7200 : 3600)", "the number `7200`"),
    ],
    "warning misread-operator": [
        (HOLD + f"{AGE} > Limit =?= undefined ? 3600 : Limit", "takes all of"),
        (HOLD + f"JobStatus == 2 && {AGE} > isUndefined(Limit) ? 3600 : Limit", "takes all of"),
        (f"OLD = {AGE} > Limit isnt undefined ? Limit : 60\n{HOLD}($(OLD))", "takes all of"),
        ("RANK = 100 + isUndefined(TARGET.Boost) ? 0 : TARGET.Boost", "takes all of"),
        (HOLD + f"{AGE} > Limit is undefined", "whole comparison"),
    ],
    "error transform-macro": [
        (script("SET Cores $( MY.RequestCpus )"), "not expanded"),
        (script("EVALSET Cores $(MY.RequestCpus :1)"), "not expanded"),
        (script("SET Cores $int(MY.RequestCpus)"), "not expanded"),
    ],
    "warning transform-macro": [
        (script('SET Tag "$(MY.Owner : x)"'), "not expanded"),
        (script('SET Tag "${MY.Owner}"'), "not expanded"),
        (script('SET Group "$(Owner)"'), "$(MY.Owner)"),
        (script('SET Group "$(TARGET.Owner)"'), "$(MY.Owner)"),
        (script("SET Cores $(RequestCpus:1)"), "$(MY.RequestCpus)"),
        (script("SET Cores $INT(RequestCpus)"), "$INT(MY.RequestCpus)"),
        (script('SET Site "a"\nSET Tag $Fq(Site)'), "$Fq(MY.Site)"),
        (script("SET AcctGroup $(MY.Owner)"), "without quotes"),
    ],
    "error route-unusable": [
        (entries('GridResource = strcat("batch ", TARGET.Queue)'), "a job's attributes", "8.8"),
        (entries('GridResource = strcat("batch ", Owner)'), "a job's attributes"),
        (entries('GridResource = "batch pbs"', 'Name = "b"'), "no `GridResource`"),
        (route('SET GridResource "batch slurm"'), "no `GridResource`", "23.5"),
    ],
    "warning route-unusable": [
        (route("SET Site 1"), "no `GridResource`", "24.0"),
        (entries(*['GridResource = "batch pbs"'] * 2), "two routes"),
        (entries(*['Name = "a"; TargetUniverse = 5'] * 2), "two routes"),
    ],
    "warning misread-by-release": [
        ("BASE_CGROUP = /htcondor", "slash", "10.5"),
        ("BASE_CGROUP = /htcondor", "slash", "23.7"),
        (IMAGE + '"/i"\nMOUNT_UNDER_SCRATCH = "/tmp"', "quotes", "8.6.12"),
        (IMAGE + '"/i"\nMOUNT_UNDER_SCRATCH = strcat("/tmp/", Owner)', "expression", "8.7.9"),
        ('MOUNT_UNDER_SCRATCH = "/tmp"', "quotes", "8.2"),
    ],
    "error daemons-share-state": [
        (second("SCHEDD", "TWO.SCHEDD_NAME = two"), "TWO.SPOOL"),
        (second("SCHEDD", "TWO.SPOOL = /srv/two"), "TWO.SCHEDD_NAME"),
        (second("SCHEDD", OWN_SCHEDD + "JOB_QUEUE_LOG = /ssd/queue"), "TWO.JOB_QUEUE_LOG"),
        (second("STARTD", "TWO.EXECUTE = /srv/two"), "TWO.STARTD_NAME"),
        (second("JOB_ROUTER"), "TWO.JOB_ROUTER_NAME"),
    ],
    "warning daemons-share-state": [
        (second("STARTD", "TWO.STARTD_NAME = two"), "TWO.EXECUTE"),
        (second("NEGOTIATOR"), "TWO.SPOOL"),
    ],
    "warning allow-matches-nobody": [
        (ADMIN + "root@demo", "root@demo.test"),
        (ADMIN + "root@$(HOSTNAME)", "root@host.demo.test"),
        (ADMIN + "root@dmeo.test", "root@demo.test"),
    ],
}
SOUND = [
    "START = isInteger(X) && X > 0",
    'START = TARGET.AcctGroup isnt null && TARGET.Kind =!= "defined" && TARGET.Set =?= 1',
    script('SET Cores "$$([TARGET.TotalCpus ?: MY.RequestCpus]) $$([Memory / 2]) $$(["'),
    route(SLURM + "SET RequestCpus TARGET.TotalCpus ?: 1\nSET Requirements TARGET.Cpus > 1"),
    route('GridResource = "condor ce ce"\nSET RequestCpus TARGET.TotalCpus'),
    route("UNIVERSE vanilla\nSET RequestCpus TARGET.TotalCpus"),
    "RANK = TARGET.RequestGPUs",
    "RANK = 1 + 10 * RequestGPUs",
    'RANK = (Owner == "ann") + (RequestGPUs ?: 0)',
    'START = JobUniverse != 9 || GridResource != "batch pbs"',
    'START = RequestGPUs > 0 || Owner == "ann"',
    "START = MY.InMaintenance =!= true && (MY.RecentJobDurationAvg ?: 600) > 120",
    ADVERTISED + "START = TARGET.TAKE_USER_JOBS =?= true",
    ADVERTISED + "START = TAKE_GRIDUSER_JOBS || TAKE_USER_JOBS =?= true",
    "MaxVacateTime = 10 * $(MINUTE)",
    HOLD + "RoutedToJobId =?= undefined && RoutedBy =?= undefined && RouteName =?= undefined",
    "START = TARGET.RequestScratch < 9 && TARGET.IsTestJob =!= true && TARGET.JobFlavour =!= 1",
    HOLD + "MemoryUsage > maxMemory",
    IMAGE + '"my.sif"',
    IMAGE + '"/srv/TARGET.Image"',
    HOLD + 'NumJobStarts > 9\nSYSTEM_PERIODIC_HOLD_REASON = "NumJobStarts > 9"',
    HOLD + 'NumJobStarts > 9\nSYSTEM_PERIODIC_HOLD_REASON = "Memory (see the wiki)"',
    HOLD + f"{AGE} > (Limit is undefined ? 3600 : Limit)",
    HOLD + f"({AGE} > Limit) is undefined ? false : {AGE} > Limit",
    HOLD + f"{AGE} > Limit =?= true",
    HOLD + "NumJobStarts > 9 || (Limit is undefined ? 0 : 1)",
    "RANK = TARGET.RequestCpus + 1 > 4 ? 10 : 20",
    script('Owner = ann\nSET Group "$(Owner)"'),
    script("SET Cores $(MY.RequestCpus:1) + $INT(MY.RequestCpus) + $EVAL(RequestCpus)"),
    script('SET Note "$(date +%s) ${HOME} $$(Memory) $$([Cpus + 1])"'),
    script("Least = 1\nSET Cores $(MY.RequestCpus:$(Least))"),
    entries('Host = "h"; GridResource = strcat("condor ", Host, " ", Host)'),
    entries('GridResource = "batch pbs"; eval_set_GridResource = strcat("batch pbs ", Owner)'),
    entries('Name = "a"', 'Name = "b"') + "\nJOB_ROUTER_DEFAULTS = [ TargetUniverse = 5 ]",
    entries(
        'GridResource = "batch pbs"', 'GridResource = "batch pbs"; OverrideRoutingEntry = true'
    ),
    (route('SET GridResource "batch slurm"'), "23.6"),
    ("BASE_CGROUP = /htcondor", "10.0"),
    ("BASE_CGROUP = /htcondor", "23.8"),
    (IMAGE + '"/i"\nMOUNT_UNDER_SCRATCH = "/tmp"', "8.6.13"),
    ('MOUNT_UNDER_SCRATCH = "/tmp"', "8.6.5"),
    second("SCHEDD", OWN_SCHEDD),
    second("SCHEDD", "TWO_ARGS = -local-name b\nB.SCHEDD_NAME = b\nB.SPOOL = /srv/b"),
    second("SCHEDD", 'TWO_ENVIRONMENT = "_CONDOR_SPOOL=/srv/two _CONDOR_SCHEDD_NAME=two"'),
    second("JOB_ROUTER", "TWO.JOB_ROUTER_NAME = two"),
    ADMIN + "root@partner.example, root@$(FULL_HOSTNAME), root@daemons.demo.test, ann@DEMO",
]


@pytest.mark.parametrize(
    ("finding", "case"), [(name, case) for name, cases in FINDINGS.items() for case in cases]
)
def test_one_mistake_is_one_finding(lint, finding, case):
    text, words, *version = case
    found = lint(text, *version)
    assert [f"{each.severity} {each.rule}" for each in found] == [finding]
    assert words in f"{found[0].message} {found[0].help}"


@pytest.mark.parametrize("case", SOUND)
def test_a_look_alike_has_no_finding(lint, case):
    assert lint(*([case] if isinstance(case, str) else case)) == []


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("JOB_ROUTER_PRE_ROUTE_TRANSFORMS = A\nJOB_ROUTER_TRANSFORM_A = SET B 1", "PRE_ROUTE"),
        ("JOB_ROUTER_POST_TRANSFORMS = A\nJOB_ROUTER_TRANSFORM_A = SET B 1", "POST_ROUTE"),
        ("JOB_TRANSFORMS = A\nJOB_TRANSFORM_A = SET B 1", "`JOB"),
    ],
)
def test_a_misnamed_list_is_one_finding_that_names_the_list(lint, text, meant):
    [found] = lint(text)
    assert f"{meant}_TRANSFORM_NAMES`" in found.help


def test_a_lost_attribute_is_not_also_called_a_macro(lint, shop):
    earlier = 'Site = "a"\nSTARTD_ATTRS = $(STARTD_ATTRS) Site\nSTART = MY.Site =!= "b"\n'
    shop.write(earlier, "host.demo.test/etc/condor/config.d/00-site.conf")
    assert [each.rule for each in lint("Rack = 1\nSTARTD_ATTRS = Rack")] == ["value-overwritten"]
