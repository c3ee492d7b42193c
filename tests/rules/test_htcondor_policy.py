"""The rules on what ClassAd expressions, transforms and routes mean."""

import re
import time

import pytest

import hacfg
from hacfg.htcondor.classad import contexts
from hacfg.htcondor.classad.names import table
from hacfg.htcondor.names import CATALOG
from hacfg.rules.registry import all_rules
from tests.support.sites import HTCONDOR

_MODULES = r".*htcondor\.(attribute|expression|conditions|operators|scopes|transform|routes)"
RULES = {rule.name for rule in all_rules() if re.match(_MODULES, rule.check.__module__)}
HOLD, RELEASE = "SYSTEM_PERIODIC_HOLD = ", "SYSTEM_PERIODIC_RELEASE = "
REQUIRE = "SUBMIT_REQUIREMENT_NAMES = R\nSUBMIT_REQUIREMENT_R = "
FLAG = "STARTD_ATTRS = IsFast\nIsFast = "


def script(body, name="JOB_TRANSFORM_T"):
    return f"{name.removesuffix('T')}NAMES = T\n{name} @=end\n{body}\n@end"


def route(body):
    return script(body, "JOB_ROUTER_ROUTE_T")


@pytest.fixture
def lint(shop):
    def run(text, version="24.0", whole=True):
        text = f"DAEMON_LIST = MASTER STARTD SCHEDD\n{text}"
        path = shop.write("", "host/etc/condor/config.d/pool.conf")
        path.write_text(text + "\n", encoding="utf-8")
        result = hacfg.lint(shop.folder / "host" if whole else path, htcondor_version=version)
        return [each for each in result.diagnostics if each.rule in RULES]

    return run


# For each finding: the text, what is marked in it, and perhaps the release.
FINDINGS = {
    "error type-mismatch": [
        ('START = Memory > "4096"', 'Memory > "4096"'),
        ('START = Owner == "ann" || "bob"', '"bob"'),
        ('START = !Owner == "ann"', "Owner"),
        ('START = JobUniverse =?= "vanilla"', 'JobUniverse =?= "vanilla"'),
        (FLAG + '"true"\nSTART = IsFast && Cpus > 1', "IsFast"),
        (FLAG + 'true\nSTART = IsFast =?= "true"', 'IsFast =?= "true"'),
        ('START = Owner == {"ann", "bob"}', 'Owner == {"ann", "bob"}'),
        ("START = (Cpus > 1) & (Memory > 1024)", "(Cpus > 1) & (Memory > 1024)"),
        ('WANT_HOLD_REASON = "used " + MemoryUsage', '"used "'),
        (script('REQUIREMENTS JobUniverse == "docker"'), 'JobUniverse == "docker"'),
    ],
    "error compared-with-undefined": [("START = Site != UNDEFINED", "Site != UNDEFINED")],
    "warning compared-with-undefined": [
        ("START = X == undefined || X", "X == undefined"),
        ('START = AcctGroup =?= "undefined"', None),
        ("RANK = RemoteOwner =?= undefined * 1000", "undefined * 1000"),
    ],
    "error wrong-result-type": [
        ('IS_OWNER = "False"', '"False"'),
        ('START = "True"', '"True"'),
        ("SYSTEM_PERIODIC_HOLD_REASON = 3", "3"),
        ('MODIFY_REQUEST_EXPR_REQUESTMEMORY = "quantize(RequestMemory, {128})"', None),
        ("RANK = Owner", "Owner"),
        (script('SET RequestMemory "2048"'), '"2048"'),
        ('JOB_TRANSFORM_T = [ set_RequestCpus = "1" ]', '"1"'),
    ],
    "warning wrong-result-type": [
        (HOLD + "RemoteWallClockTime - 3600", "RemoteWallClockTime - 3600"),
        ('START = ifThenElse(Cpus > 1, "true", false)', '"true"'),
        ('MaxJobRetirementTime = Owner == "ann"', 'Owner == "ann"'),
    ],
    "error bad-arguments": [
        ("START = ifThenElse(Cpus > 1, true)", "ifThenElse"),
        ('START = member(Owner, "ann,bob")', "member"),
        ('START = stringListMember(Owner, {"ann"})', "stringListMember"),
        ("RANK = max(Cpus, 2)", "max"),
        ('START = regexp("(ann", Owner)', '"(ann"'),
    ],
    "warning bad-arguments": [
        ('START = isUndefined("AcctGroup")', '"AcctGroup"'),
        ('START = regexp(Owner, "^cms")', "regexp"),
        ('START = stringListMember("ann,bob", Owner)', "stringListMember"),
    ],
    "error impossible-value": [
        ('START = OpSys == "AlmaLinux9"', None),
        ('START = OpSys =?= "Linux"', None),
        ('START = Owner == "cms*"', None),
        ('START = OpSysAndVer == "EL9"', None),
        ('PREEMPT = RemoteUser == "ann"', None),
        (HOLD + "JobStatus == 0", None),
        ("START = ClockMin > 1700", None),
        (HOLD + "JobStatus == RUNNING", None),
    ],
    "warning impossible-value": [
        ("START = ClockDay == 6 || ClockDay == 7", "ClockDay == 7"),
        ('START = CondorVersion >= "23.0"', None),
        ('HIBERNATE = Cpus > 1 ? "POWEROFF" : "NONE"', '"POWEROFF"'),
        (route('GridResource = "htcondor ce ce"'), '"htcondor ce ce"'),
    ],
    "error constant-condition": [
        ('START = Owner == "ann" && TARGET.Owner == "bob"', None),
        ("START = Cpus > 4 && (Memory > 1024 && Cpus < 2)", None),
        ("START = Nightly && !Nightly", None),
        (RELEASE + "JobStatus == 1 && NumJobStarts < 3", None),
        (HOLD + "JobStatus == 5", None),
        (HOLD + "HoldReasonCode == 34", None),
    ],
    "warning constant-condition": [
        ('START = Owner != "ann" || Owner != "bob"', None),
        (HOLD + "JobStatus == 1 || 2", "2"),
        ("SYSTEM_PERIODIC_REMOVE = True", None),
        (RELEASE + "JobStatus == 5", None),
        ('START = $(START) || Owner == "ann"', None),
        ("PREEMPT = ($(PREEMPT)) && Cpus > 1", None),
    ],
    "warning policies-undo-each-other": [
        ("SUSPEND = X && LoadAvg>2\nCONTINUE = LoadAvg > 2", None)
    ],
    "warning missing-attribute-unguarded": [
        (REQUIRE + "MemoryUsage < 4000", "MemoryUsage"),
        ("START = RequestGPUs == 0", "RequestGPUs"),
        ('START = TARGET.AcctGroup != "cms"', "TARGET.AcctGroup"),
        (HOLD + "NumJobStarts > 9 && IsExempt != true", "IsExempt"),
        ("START = !TARGET.IsTest", "TARGET.IsTest"),
        ("WANT_VACATE = TARGET.SavesState == true", "TARGET.SavesState"),
    ],
    "warning hold-catches-removed-jobs": [
        (HOLD + "JobStatus != 5 && NumJobStarts > 9", None, "9.0")
    ],
    "error attribute-of-other-ad": [
        (HOLD + "TARGET.NumJobStarts > 9", "TARGET.NumJobStarts"),
        ('START = MY.Owner == "ann"', "MY.Owner"),
        ("IS_OWNER = TARGET.IsShort", "TARGET.IsShort"),
        ("SLOT_WEIGHT = RequestCpus", "RequestCpus"),
        ('START = JOB.Owner == "ann"', "JOB.Owner"),
        (REQUIRE + "MY.RequestCpus < 9", "MY.RequestCpus"),
        (script('REQUIREMENTS TARGET.Owner == "ann"'), "TARGET.Owner"),
    ],
    "warning attribute-of-other-ad": [
        (HOLD + "MemoryUsage > Memory", "Memory"),
        ("START = TARGET.Cpus > 1", "TARGET.Cpus"),
        ("PREEMPTION_REQUIREMENTS = MY.SubmitterUserPrio < 5", "MY.SubmitterUserPrio"),
        ("GROUP_SORT_EXPR = RemoteGroupQuota", "RemoteGroupQuota"),
    ],
    "error circular-attribute": [
        ("START = START && Cpus > 1", "START"),
        (script("SET RequestMemory RequestMemory * 2"), "RequestMemory"),
    ],
    "warning attribute-not-advertised": [
        ('Rack = "r1"', "Rack"),
        ("HAS_CVMFS = True", "HAS_CVMFS"),
        ("START = MY.IsHealthy =?= true", "MY.IsHealthy"),
    ],
    "error attribute-not-advertised": [("IS_OWNER = Busy", None)],
    "error misspelt-attribute": [("START = Ture", None)],
    "warning macro-needs-brackets": [
        ("A = X || Y\nB = $(A)\nSTART = Z && $(B)", "$(B)"),
        ("A = X ? Y : Z\nSTART = $(A) || W", "$(A)"),
        ("A = Cpus > 1\nSTART = !$(A)", "$(A)"),
        ('RANK = Owner == "ann"\nRANK = $(RANK) + 10', "$(RANK)"),
        ("A = $(DETECTED_MEMORY) - 1024\nMEMORY = $(A) * 2", "$(A)"),
        ("DAY = 24 * 3600\nRANK = TotalJobRunTime / $(DAY)", "$(DAY)"),
        ("A = X ?: 0\nSTART = $(A) > 1", "$(A)", "23.0"),
    ],
    "warning misread-operator": [
        ("START = X == 1 || X == 2 && Y", "X == 2 && Y"),
        ("START = 480 < ClockMin < 1020", None),
        ("RANK = 1 / 2 * Memory", "1 / 2 * Memory"),
        ("START = X ?: 0 > 1", None, "23.0"),
        ("START = X > 1 ?: false", "1 ?: false"),
    ],
    "warning unit-mismatch": [
        (HOLD + "ImageSize > RequestMemory", None),
        (HOLD + "MemoryUsage > RequestMemory * 1024", None),
        (HOLD + "EnteredCurrentStatus > 24 * 3600", None),
        (HOLD + "DiskUsage > 20 * 1024 * 1024 * 1024", None),
        ("JOB_DEFAULT_REQUESTMEMORY = 2", None),
        ("JOB_DEFAULT_REQUESTMEMORY = MemoryUsage ?: ImageSize", "ImageSize"),
        ("PREEMPTION_REQUIREMENTS = SubmitterUserPrio > 1.2 * RemoteUserPrio", None),
        ("PREEMPT = TotalJobRunTime > time() - 3600", None),
        (HOLD + "QDate - time() > 3600", None),
        (REQUIRE + "RequestMemory <= 16", None),
    ],
    "error bad-transform": [
        (script("SETT Site 1"), "SETT Site 1"),
        (script("SET Site"), "SET Site"),
        (script("SET Site=1"), "SET Site=1"),
        (script('SET Site ="a"'), 'SET Site ="a"'),
        (script("SET +Site 1"), "SET +Site 1"),
        (script("REQUIREMENTS Owner == $(Who)"), "REQUIREMENTS Owner == $(Who)"),
        (script("if defined MY.Site\nSET A 1"), "if defined MY.Site"),
        (script("COPY /(a/ b"), "COPY /(a/ b"),
        (script("DELETE A B"), "DELETE A B"),
        (route("UNIVERSE vanila"), "UNIVERSE vanila"),
        ("JOB_TRANSFORM_T = [ set_A = 1 set_B = 2 ]", "set_B"),
    ],
    "warning bad-transform": [
        (script("SET request_memory 2048"), "SET request_memory 2048"),
        (script("SET Requirements HasDocker"), "SET Requirements HasDocker"),
        (route("UNIVERSE vanilla\nMaxJobs = many"), "MaxJobs = many"),
        (script("+Site = 1"), "+Site = 1"),
        (script("RequestMemory = 2048"), "RequestMemory = 2048"),
        (script("REQUIREMENTS A\nREQUIREMENTS B"), "REQUIREMENTS A"),
        (route("UNIVERSE vanilla\nMaxIdleJob = 5"), "MaxIdleJob = 5"),
        ("JOB_TRANSFORM_T = [ RequestCpus = 1 ]", "RequestCpus = 1"),
    ],
    "error bad-expression": [
        (script('REQUIREMENTS Owner = "ann"'), "="),
        (script("SET RequestMemory 2GB"), "2GB"),
        ("SINGULARITY_IMAGE_EXPR = /cvmfs/image", "/"),
    ],
    "error unquoted-string": [
        (script("SET AcctGroup physics"), "physics"),
        ("ALLOWED = ann, bob\nSTART = stringListMember(Owner, $(ALLOWED))", "ann"),
        ('START = Cpus > 1 && $(HOSTNAME) == "wn1"', "$(HOSTNAME)"),
        (FLAG + "$(FULL_HOSTNAME)", "$(FULL_HOSTNAME)"),
    ],
    "error old-syntax-ignored": [
        ("JOB_ROUTER_ENTRIES_FILE = /etc/routes", "JOB_ROUTER_ENTRIES_FILE", "23.5"),
        ("JOB_TRANSFORM_T = [ set_A = 1 ]", "JOB_TRANSFORM_T", "25.8"),
        ('JOB_ROUTER_ROUTE_T = [ GridResource = "batch pbs" ]', "JOB_ROUTER_ROUTE_T", "25.0"),
    ],
}
SOUND = [
    REQUIRE + "isUndefined(MaxRuntime) || (isInteger(MaxRuntime) && MaxRuntime > 0)",
    "START = 1\nPREEMPT = False\nSUSPEND = undefined\nMaxJobRetirementTime = False",
    'START = OpSys == "linux" && (Arch =?= "x86_64" || Arch =?= "X86_64")',
    'OPSYS = Special\nSTART = OpSys == "Special"',
    FLAG + 'true\nSTART = IsFast =?= true || IsFast =?= "true"',
    FLAG + 'false\nSLOT1_IsFast = "x"\nSTART = IsFast',
    'RANK = (Owner == "ann") * 10 + (Cpus > 1)\nMaxJobRetirementTime = (Cpus > 1) * 3600',
    "START = (RequestGPUs =?= undefined || RequestGPUs < 2) && TARGET.WantsFast",
    'START = TARGET.AcctGroup == "cms" && RequestGPUs > 0',
    "START = Cpus > 1 && Cpus < 8 && Cpus != 4 && JobUniverse != 7",
    'START = Site == "a" && Site =!= "a"',
    "STARTD_JOB_ATTRS = Owner\nPREEMPT = MY.Owner =?= TARGET.Owner",
    "STARTD_CRON_JOBLIST = H\nSTARTD_CRON_H_EXECUTABLE = /bin/h\nSTART = MY.IsHealthy =?= true",
    "PREEMPT = TotalJobRunTime > $(LIMIT:undefined) * 60 || Owner == $(WHO:undefined)",
    'START = TARGET.Owner == "ann"\nIS_OWNER = ($(START)) =?= false',
    HOLD + "QDate < time() - 3600 && time() - QDate > RemoteWallClockTime",
    "START = Size isnt undefined && isInteger(Size)",
    "SUBMIT_REQUIREMENT_MOST = 8\n" + REQUIRE + "RequestCpus <= $(SUBMIT_REQUIREMENT_MOST)",
    "JOB_TRANSFORM_LIMIT = 4096\n" + script("SET RequestMemory $(JOB_TRANSFORM_LIMIT)"),
    "START = MY.IsDraining =!= true",
    "A = X && Y\nSTART = $(A) || Z\nSTART = ($(START)) && W\nB = 60 * 60\nRANK = 2 * $(B) - $(B)",
    "A = X ?: 0\nSTART = $(A) > 1",
    HOLD + "ResidentSetSize / 1024 > 2 * RequestMemory && time() - QDate > 60 && QDate > 0",
    HOLD + "DiskUsage > 20 * RequestDisk && RemoteUserCpu / RemoteWallClockTime < 0.1",
    RELEASE + "JobStatus == 5 && HoldReasonCode == 34",
    REQUIRE + "JOB.RequestCpus < MY.TotalRunningJobs",
    "START = countMatches(MY.RequireGPUs, AvailableGPUs) > 0",
    "DEFRAG_REQUIREMENTS = TARGET.PartitionableSlot && Offline =!= true",
    script("SET A = 1\nSET B, 2\nSET C= 3\nX = 4\nEVALSET RequestCpus RequestCpus * $(X)"),
    script("Text @=in\nfree words\n@in\nif defined MY.A\nRENAME /^A(.*)/ B\\1\nelse\nendif"),
    script("EVALMACRO X = size(Cmd) > 4)"),
    script("COPY Requirements Old\nSET Requirements Old && HasDocker\nDEFAULT RequestMemory 2048"),
    'START = $($(HOSTNAME)_START:true) && Machine == "$(FULL_HOSTNAME)" && JobUniverse < 20',
    "JOB_DEFAULT_REQUESTMEMORY = MemoryUsage ?: (ImageSize / 1024)\nPREEMPT = True",
    script("SET RequestGPUs 0") + "\n" + REQUIRE + "RequestGPUs < 2",
    route('GridResource = "batch slurm"\nMaxJobs = 5\nqueue = "long"\nREQUIREMENTS Owner == "a"'),
    'JOB_TRANSFORM_T = [ Requirements = TARGET.Owner == "ann"; copy_A = "B"; delete_C = true; ]',
    "JOB_ROUTER_USE_DEPRECATED_ROUTER_ENTRIES = true\n"
    'JOB_ROUTER_ENTRIES = [ GridResource = "batch pbs" ] /* two */ [ TargetUniverse = 5 ]',
]


@pytest.mark.parametrize(
    ("finding", "case"), [(name, case) for name, cases in FINDINGS.items() for case in cases]
)
def test_one_mistake_is_one_finding_at_its_place(lint, finding, case):
    text, marked, *version = case
    [found] = lint(text, *version)
    assert f"{found.severity} {found.rule}" == finding
    assert found.span.text == (marked or text.splitlines()[-1].partition(" = ")[2])


@pytest.mark.parametrize("text", SOUND)
def test_sound_policy_has_no_finding(lint, text):
    assert lint(text) == []


def test_a_fragment_is_not_blamed_for_an_absence(lint):
    text = 'Rack = "r1"\nSTART = $(START) || MY.IsHealthy\nJOB_ROUTER_ENTRIES_FILE = /etc/routes'
    assert lint(text, whole=False) == []


def test_a_value_that_may_be_replaced_gives_only_a_warning(lint):
    [found] = lint('START = $(START) && Memory > "1"', whole=False)
    assert f"{found.severity} {found.rule}" == "warning type-mismatch"


def test_an_attribute_that_another_host_adds_counts(shop):
    shop.write("START = TARGET.IsTest != true\n", "hosts/n1/etc/condor/condor_config.local")
    shop.write("RANK = MY.ProjectName =!= undefined\n", "hosts/n2/etc/condor/condor_config.local")

    def rules():
        found = hacfg.lint(shop.folder / "hosts", htcondor_version="24.0").diagnostics
        return sorted(each.rule for each in found if each.rule in RULES)

    assert rules() == ["attribute-of-other-ad", "missing-attribute-unguarded"]
    added = "IsTest = false\nSUBMIT_ATTRS = IsTest\nSTARTD_JOB_ATTRS = ProjectName\n"
    shop.write(added, "hosts/ap/etc/condor/condor_config.local")
    assert rules() == []


def test_a_long_string_is_not_quoted_in_part(lint):
    [found] = lint('START = Cpus == "https://robot:' + "hunter2" * 9 + '@example.org"')
    assert "hunter2" not in found.message


def test_a_site_gets_the_same_findings(shop):
    policy = "START = 'JobUniverse == \"vanilla\"'"
    transform = "JOB_TRANSFORM_NAMES = [T]\nJOB_TRANSFORM_T = '''\nSET A 1\nSETT B 2\n'''"
    found = shop.findings(HTCONDOR + f"htcondor {{\n{policy}\n{transform}\n}}")
    assert sorted(each.rule for each in found) == ["bad-transform", "type-mismatch"]
    assert all(each.span.source.name.endswith("site.hac") for each in found)


def test_each_context_is_of_an_option_that_is_an_expression():
    for name in table("contexts"):
        spec = CATALOG.table("options").get(name)
        is_expression = spec and (spec.expr or "expr" in f"{spec.type} {spec.grammar}")
        assert is_expression or "*" in name, name
    assert contexts.of_option("SYSTEM_PERIODIC_HOLD_MEMORY_REASON").lost.startswith("the job gets")


@pytest.mark.parametrize(
    "text",
    [
        "START = " + " || ".join(f'Owner == "u{n}"' for n in range(5000)),
        "START = " + " && ".join(f"TARGET.A{n} != {n} && TARGET.A{n} < 9" for n in range(2000)),
        "START = " + "(1 + !" * 95 + "X" + ")" * 95,
        "START = " + "X ? 1 : " * 5000 + "0",
        "RANK = 1e308 * 1e308 * Memory > Disk / 1e-320 && ClockDay == 1e400",
        script("\n".join(f"SET A{n} A{n + 1} + 1" for n in range(2000))),
    ],
    ids=lambda text: text[:24],
)
def test_large_policies_take_little_time(lint, text):
    start = time.process_time()
    lint(text)
    assert time.process_time() - start < 10
