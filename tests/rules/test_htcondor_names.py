"""The rules on HTCondor's lists and their members, and on settings that take no effect."""

import tomllib
from itertools import chain
from pathlib import Path

import pytest

import hacfg
from hacfg.checks.pages import EXAMPLE_SITE
from hacfg.htcondor import names
from hacfg.htcondor.name_patterns import NAME, alternatives
from hacfg.rules.registry import all_rules
from tests.support import examples

_MODULES = "name_lists groups unread prerequisites ha_policy host_folders overwritten release_skew"
_MODULES += " if_lines quoted_names numbered_slots"
RULES = {r.name for r in all_rules() if r.check.__module__.split(".")[-1] in _MODULES.split()}
CM = "CONDOR_HOST = cm\nuse ROLE : CentralManager\n"
AP = "CONDOR_HOST = cm\nuse ROLE : Submit\n"
EP = "CONDOR_HOST = cm\nuse ROLE : Execute\n"
LATER = "\n==> z.conf\n"
CRON = "STARTD_CRON_JOBLIST = a\nSTARTD_CRON_a_EXECUTABLE = /a\n"
GROUPS = "GROUP_NAMES = a, a.x, a.y\nGROUP_QUOTA_a.x = 6\nGROUP_QUOTA_a.y = 6\n"
POOL = 'htcondor { version = "24.0", managers = head1, submit = login, execute = work }\n'


def pool(cm="", ap="", ep=""):
    return f"==> cm: a.conf\n{CM}{cm}\n==> ap: a.conf\n{AP}{ap}\n==> ep: a.conf\n{EP}{ep}\n"


def found(shop, text, version="24.0"):
    text = text if text.startswith(("==>", "htcondor {")) else f"==> a.conf\n{text}\n"
    versions = {} if text.startswith("htcondor {") else {"htcondor": version}
    findings = examples.run(examples.Example(True, versions, text), shop)
    return [each for each in findings if each.rule in RULES]


MISTAKES = {
    "listed-but-undefined": [
        "SYSTEM_PERIODIC_HOLD_NAMES = Wal\nSYSTEM_PERIODIC_HOLD_Wall = JobStatus == 2",
        "JOB_TRANSFORM_NAMES = NAMES",
        "STARTD_ATTRS = HasCVMFS\nHAS_CVMFS = true",
        CRON + "STARTD_CRON_a_PERIOD = 5m\nSTARTD_ATTRS = HasCVMFS\nHAS_CVMFS = true",
        "SUBMIT_ATTRS = +Site, Project",
        "SCHEDD_CLASSAD_USER_MAP_NAMES = Groups",
        "DOCKER_MOUNT_VOLUMES = CVMFS",
        "JOB_ROUTER_PRE_ROUTE_TRANSFORM_NAMES = Base",
        "STARTER_JOB_HOOK_KEYWORD = SITE\nSIET_HOOK_PREPARE_JOB = /a",
    ],
    "defined-but-unlisted": [
        "GROUP_NAMES = cms\nGROUP_QUOTA_DYNAMIC_csm = 0.5",
        "JOB_TRANSFORM_NAME = G\nJOB_TRANSFORM_G = SET A 1",
        "GROUP_NAMES = group_cms\nGROUP_QUOTA_DYNAMIC_cms = 0.5",
        "SYSTEM_PERIODIC_REMOVE_Old = JobStatus == 5",
        "GROUP_QUOTA_a = 1\nGROUP_ACCEPT_SURPLUS = true",
        "SUBMIT_REQUIREMENT_NAMES = Small\nSUBMIT_REQUIREMENT_Small = true\n"
        'SUBMIT_REQUIREMENT_Small_RESON = "big"',
        "DOCKER_VOLUMES = CVMFS\nDOCKER_VOLUME_DIR_CVMFS = /cvmfs",
        "CLASSAD_USER_MAPFILE_Groups = /etc/condor/groups",
        "MACHINE_RESOURCE_NAMES = a\nMACHINE_RESOURCE_a = 1\nMACHINE_RESOURCE_Tapes = 1",
        CM + "COLLECTOR2 = $(COLLECTOR)\nCOLLECTOR2.CONDOR_VIEW_HOST = cm",
    ],
    "group-ignored": [
        "GROUP_NAMES = a.x, a.y\nGROUP_ACCEPT_SURPLUS = true",
        "GROUP_NAMES = a, A\nGROUP_QUOTA_a = 1",
        "GROUP_NAMES = <none>",
    ],
    "group-quotas-exceed-parent": [GROUPS + "GROUP_QUOTA_a = 10"],
    "group-quota-unusable": [
        GROUPS + "GROUP_ACCEPT_SURPLUS = true",
        "GROUP_NAMES = a\nGROUP_QUOTA_a = 5\nGROUP_QUOTA_DYNAMIC_a = 0.5",
        "GROUP_NAMES = a",
    ],
    "option-on-wrong-host": [
        pool(ap="GROUP_NAMES = a\nGROUP_QUOTA_a = 1"),
        pool(cm="JOB_TRANSFORM_A = SET X 1"),
        pool(ap="MATLAB_LIMIT = 5"),
        pool(ep="JOB_DEFAULT_REQUESTMEMORY = 2000"),
        pool(cm="SLOT1_START = false"),
        CM + "DEFRAG_DRAINING_MACHINES_PER_HOUR = 1",
        CM + "GANGLIAD_INTERVAL = 60",
        'htcondor { version = "24.0", managers = "cm.other.test", submit = login }\n'
        "htcondor { PRIORITY_HALFLIFE = 5 }",
        POOL + "htcondor { ROOSTER_INTERVAL = 60 }",
    ],
    "wrong-prefix": ["SCHEDD.GROUP_QUOTA_ROUND_ROBIN_RATE = 1", "SLOT1_USER_JOB_WRAPPER = /a"],
    "name-never-read": [
        "SCHEDD_MAX_JOBS_RUNNING = 5",
        "WORKER.START = false",
        "JOB_ROUTER_PRE_ROUTE_TRANSFORMS = Tidy\nJOB_ROUTER_TRANSFORM_Tidy = SET A 1",
    ],
    "option-switched-off": [
        CRON,
        CRON + "STARTD_CRON_a_PERIOD = 0",
        CRON + "STARTD_CRON_a_MODE = periodic",
        CRON + "STARTD_CRON_a_MODE = WaitForExit",
        "SUSPEND = LoadAvg > 9",
        "ABSENT_REQUIREMENTS = true",
        AP + "SEC_DEFAULT_AUTHENTICATION_METHODS = FS, SCITOKENS",
        "AUTH_SSL_SERVER_CERTFILE = /etc/condor/host.crt",
        "ASSIGN_CPU_AFFINITY = true\nENFORCE_CPU_AFFINITY = true\nSLOT1_CPU_AFFINITY = 0, 1",
        "SLOT_TYPE_2_START = RequestCpus > 7",
        CM + "DAEMON_LIST = $(DAEMON_LIST) DEFRAG\nDEFRAG_INTERVAL = 60",
        CM + "DAEMON_LIST = $(DAEMON_LIST) ROOSTER",
        "CGROUP_HARD_MEMORY_LIMIT_EXPR = 2 * Memory",
        "DEFRAG_DRAINING_MACHINES_PER_HOUR = 1\nDEFRAG_MAX_WHOLE_MACHINES = 0",
        "EVENT_LOG_MAX_SIZE = 5\nEVENT_LOG_MAX_ROTATIONS = 2",
        POOL + 'htcondor { on head1 { FLOCK_FROM = ["ap.other.test"] } }',
    ],
    "meaning-changed": [
        "PREEMPTION_REQUIREMENTS = True",
        "use FEATURE : GPUs\nOFFLINE_MACHINE_RESOURCE_GPUs = CUDA1",
        "use FEATURE : GPUs\nSLOT_TYPE_1_START = CUDACapability > 7\nNUM_SLOTS_TYPE_1 = 1",
        "BUSY = (CpuBusyTime > 120)\nPREEMPT = $(BUSY)\nKILL = $(BUSY)",
    ],
    "no-such-slot": [
        "SLOT2_START = false\nSLOT3_Rack = 1\nSTARTD_ATTRS = Rack",
        "SLOT1_USER = a\nSLOT2_USER = b",
        "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = cpus=1\nuse FEATURE : PartitionableSlot(2)\n"
        "SLOT3_USER = c",
    ],
    "role-erased": [CM + EP + "DAEMON_LIST = MASTER"],
    "user-map-unknown": [
        "SCHEDD_CLASSAD_USER_MAP_NAMES = Prio\nCLASSAD_USER_MAPDATA_Prio = * a 1\n"
        'NEGOTIATOR_PRE_JOB_RANK = int(userMap("Prio", Owner))',
        'JOB_TRANSFORM_NAMES = G\nJOB_TRANSFORM_G @=end\nEVALSET A userMap("G", Owner)\n@end',
    ],
    "group-misspelt": [
        pool(
            cm="GROUP_NAMES = atlas\nGROUP_QUOTA_atlas = 1",
            ap='JOB_TRANSFORM_NAMES = G\nJOB_TRANSFORM_G = SET AcctGroup "altas.prod"',
        )
    ],
    "condition-overlooks-macro": [
        "if defined CONDOR_HOTS\nA = 1\nendif",
        "IS_GPU_NODE = true\nif $(IS_GPUNODE)\nA = 1\nendif",
    ],
    "ha-policy-differs": [
        'htcondor { version = "24.0", managers = head1, execute = work }\n'
        'htcondor { queue q { hosts = head, spool = "/shared/q", auth_dir = "/shared/a" } }\n'
        "htcondor { on head2 { MAX_JOBS_PER_OWNER = 5 } }"
    ],
    "host-folder-shared": [
        POOL + 'htcondor { LOCAL_DIR = "/shared/condor" }',
        pool(ap="LOG = /nfs/log", ep="LOG = /nfs/log"),
    ],
    "condition-too-early": [
        "GPU = false\nif $(GPU)\nA = 1\nendif" + LATER + "GPU = true",
        "if ! defined GPU\nA = 1\nendif\nGPU = true",
    ],
    "value-overwritten": [
        "JOB_TRANSFORM_NAMES = A\nJOB_TRANSFORM_A = SET X 1"
        f"{LATER}JOB_TRANSFORM_NAMES = B\nJOB_TRANSFORM_B = SET Y 1",
        f"SYSTEM_PERIODIC_REMOVE = NumJobStarts > 9{LATER}SYSTEM_PERIODIC_REMOVE = DiskUsage > 9",
        f"START = $(START) && Healthy{LATER}START = RequestCpus > 1",
        "START = Healthy\nuse POLICY : Always_Run_Jobs",
        "use POLICY : Hold_If_Memory_Exceeded\nPREEMPT = TotalJobRunTime > 9",
        f"{CM}DAEMON_LIST = $(DAEMON_LIST) DEFRAG{LATER}DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR",
        POOL + "htcondor { define A = 1, STARTD_ATTRS = [A], on n1 { define B = 1, "
        "STARTD_ATTRS = [B] } }",
    ],
}
SOUND = [
    "MACHINE_RESOURCE_NAMES = a\nMACHINE_RESOURCE_a = 1\nMACHINE_RESOURCE_Tapes = 1\n"
    "SLOT_TYPE_1 = tapes=1\nNUM_SLOTS_TYPE_1 = 1",  # the slot type is what is reported
    "SLOT1_USER = a\nSLOT2_USER = b\nSLOT1_1_USER = a\nSLOT1_START = true",
    "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = cpus=1\nSLOT1_USER = a\nSLOT9_USER = b",
    "NUM_SLOTS = 2\nSLOT2_START = false",
    "if defined DETECTED_CORES\nA = 1\nendif\nif $(IsMaster)\nB = 1\nendif",
    "AUTH_SSL_SERVER_CERTFILE = /a.crt\nAUTH_SSL_SERVER_KEYFILE = /a.key",
    EP + "SEC_DEFAULT_AUTHENTICATION_METHODS = FS, SCITOKENS",
    'SYSTEM_PERIODIC_REMOVE = DiskUsage > 9\nSYSTEM_PERIODIC_REMOVE_REASON = "big"',
    "STARTD_LATCH_EXPRS = NumDynamicSlots",
    "MACHINE_RESOURCE_NAMES = GPUs",
    CRON + "STARTD_CRON_a_PERIOD = 5m\nSTARTD_ATTRS = NodeIsHealthy",
    "SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_WANT_SUSPEND = Cpus > 1",
    "WANT_SUSPEND = IsDesktop =?= true\nPREEMPT = TotalJobRunTime > 9",
    "SYSTEM_PERIODIC_HOLD = DiskUsage > 9\nPERIODIC_EXPR_INTERVAL = max({ 0 , 60 })",
    "ASSIGN_CPU_AFFINITY = true\nENFORCE_CPU_AFFINITY = true",
    "CGROUP_SOFT_MEMORY_LIMIT_EXPR = 1",
    "PREEMPTION_REQUIREMENTS = Urgent =?= true",
    "use FEATURE : GPUs\nGPU_DISCOVERY_EXTRA = -by-index\nOFFLINE_MACHINE_RESOURCE_GPUs = CUDA1",
    "use FEATURE : GPUs(-not-nested)\nSTART = CUDACapability > 7",
    "use POLICY : Desktop\nKILL = time() - CpuBusyTime > 120",
    "use FEATURE : StaticSlots\nSLOT2_START = false",
    "SYSTEM_PERIODIC_HOLD_Big = DiskUsage > 9\nSYSTEM_PERIODIC_HOLD = $(SYSTEM_PERIODIC_HOLD_Big)",
    "SYSTEM_PERIODIC_HOLD_NAMES = a\nSYSTEM_PERIODIC_HOLD_a = true\n"
    'SYSTEM_PERIODIC_HOLD_A_REASON = "x"\nSYSTEM_PERIODIC_HOLD_REASON = "y"',
    "JOB_TRANSFORM_A = SET X 1\nif false\nJOB_TRANSFORM_NAMES = A\nendif",
    "JOB_TRANSFORM_NAMES = A\nJOB_TRANSFORM_A =",
    "MACHINE_RESOURCE_Tapes = 1",
    "STARTD_ATTRS = Rack\nSLOT1_Rack = 1",
    "use FEATURE : GPUs\nuse FEATURE : StartdCronPeriodic(a, 5m, /a)\nSTARTD_CRON_a_KILL = true",
    "JOB_ROUTER_ROUTE_NAMES = Old\nJOB_ROUTER_ENTRIES_FILE = /a\n"
    "JOB_ROUTER_USE_DEPRECATED_ROUTER_ENTRIES = true",
    "SITE_HOOK_PREPARE_JOB = /a",
    GROUPS + "GROUP_QUOTA_a = 12",
    GROUPS + "GROUP_QUOTA_a = 10\nNEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = true",
    "GROUP_NAMES = a\nGROUP_AUTOREGROUP = true",
    pool(*["PRIORITY_HALFLIFE = 5\nSTART = true\nMAX_JOBS_RUNNING = 5"] * 3),
    pool(cm="NUM_CPUS = 4\nCOLLECTOR_QUERY_WORKERS = $(NUM_CPUS)"),
    pool(cm="JOB_TRANSFORM_A = SET X 1", ap="JOB_TRANSFORM_A = SET X 1\nJOB_TRANSFORM_NAMES = A"),
    AP + "PRIORITY_HALFLIFE = 5",
    pool(cm="NUM_CPUS = 4", ep="NUM_CPUS = 64\nSCRATCH_LIMIT = soft"),
    "if $(IsNegotiator)\nGROUP_NAMES = a\nGROUP_QUOTA_a = 1\nendif",
    "JOB_TRANSFORM_NAMES = A\nif $(IsSchedd)\nJOB_TRANSFORM_A = SET X 1\nendif",
    "STARTER.USER_JOB_WRAPPER = /a\nSLOT_TYPE_0_START = true\nSLOT1_1_USER = a",
    "MAX_JOBS_RUNNING = 5\nSCHEDD.MAX_JOBS_RUNNING = 9",
    "RACK_NUMBER1 = true\nif defined RACK_NUMBER2\nA = 1\nendif",
    "WANTED = false\nif defined WANTED\nSTART = $(WANTED)\nendif",
    'GROUP_NAMES = cms\nGROUP_QUOTA_cms = 1\nSTART = AcctGroup == "ops" || AcctGroup == "CMS.a"',
    "MY_SPARE = 1\nSCHEDD_OWN_CAP = 5\nMAX_JOBS_RUNNING = $(SCHEDD_OWN_CAP)",
    CRON + "STARTD_CRON_a_MODE = oneshot",
    CRON + "STARTD_CRON_a_MODE = OneShoot",  # the mode is what is wrong
    CRON + "STARTD_CRON_a_MODE = WaitForExit\nSTARTD_CRON_a_PERIOD = 0",
    "SUSPEND = LoadAvg > 9\nSLOT1_WANT_SUSPEND = true",
    "SUSPEND = false\nPREEMPTION_REQUIREMENTS = false\nNEGOTIATOR_CONSIDER_PREEMPTION = false",
    "ENABLE_BACKFILL = false\nBACKFILL_SYSTEM = BOINC",
    "use SECURITY : HOST_BASED\nFLOCK_FROM = a.test",
    POOL + 'htcondor { LOCAL_DIR = "/shared/condor/$(HOSTNAME)" }',
    POOL + 'htcondor { on login { LOG = "/shared/log" } }',
    f"if ! defined A\nA = 1\nendif{LATER}A = 2",
    "A = true\nif $(A)\nB = 1\nendif\nA = false",
    f"START = RequestCpus > 1{LATER}START = Owner == 1",
    f"START = $(START) && Healthy{LATER}START = false",
    f"SYSTEM_PERIODIC_REMOVE = DiskUsage > 9{LATER}SYSTEM_PERIODIC_REMOVE = DiskUsage > 99",
]


@pytest.mark.parametrize(("rule", "text"), [(r, t) for r, all_ in MISTAKES.items() for t in all_])
def test_a_mistake_is_one_finding(shop, rule, text):
    assert [each.rule for each in found(shop, text)] == [rule]


@pytest.mark.parametrize("text", SOUND)
def test_what_is_sound_or_may_be_meant_draws_nothing(shop, text):
    assert found(shop, text) == []


@pytest.mark.parametrize(("version", "count"), [("8.8", 1), ("9.0", 0)])
def test_the_password_file_once_had_no_default(shop, version, count):
    assert len(found(shop, "SEC_DAEMON_AUTHENTICATION_METHODS = PASSWORD", version)) == count


@pytest.mark.parametrize(("line", "count"), [("", 1), ("VIEW1.KEEP_POOL_HISTORY = true", 0)])
def test_a_view_server_need_not_forward(shop, line, count):
    text = f"==> a.conf\n{CM}VIEW1 = $(COLLECTOR)\nDAEMON_LIST = $(DAEMON_LIST) VIEW1\n{line}\n"
    findings = examples.run(examples.Example(True, {}, text), shop)
    assert sum(each.rule == "sub-collector-not-forwarding" for each in findings) == count


def test_a_fragment_is_blamed_for_a_slip_but_not_for_an_absence(shop):
    text = "JOB_TRANSFORM_NAMES = Wal, Far\nJOB_TRANSFORM_Wall = SET X 1\nSUSPEND = LoadAvg > 9\n"
    findings = hacfg.lint(
        shop.write(text + "JOB_TRANSFORM_Other = SET X 1\n", "a.conf")
    ).diagnostics
    assert [each.span.text for each in findings if each.rule in RULES] == [text[22:30]]


def test_a_fragment_is_blamed_for_a_misspelt_member(shop):
    path = shop.write(
        "GROUP_NAMES = cms\nGROUP_QUOTA_cms = 1\nGROUP_AUTOREGROUP_csm = true", "a.conf"
    )
    assert [each.rule for each in hacfg.lint(path).diagnostics] == ["defined-but-unlisted"]


@pytest.mark.parametrize(("old", "count"), [("10.0", 1), ("23.0", 0)])
def test_23_is_the_major_version_after_10(shop, old, count):
    site = f'{EXAMPLE_SITE}{POOL}on work {{ htcondor_version = "{old}" }}'
    assert sum(each.rule == "releases-too-far-apart" for each in shop.findings(site)) == count


def test_the_tables_name_only_options_of_the_catalog():
    def table(name):
        return tomllib.loads(Path(names.__file__).with_name(name).read_text(encoding="utf-8"))

    rows = chain(table("families.toml")["family"], *table("prerequisites.toml").values())
    fields = ("lists", "needs", "options", "unless", "option", "off_by", "if")
    patterns = {it for row in rows for key in fields for it in alternatives(row.get(key, ""))}
    options = {each.lstrip("!$").partition("=")[0].replace(NAME, "1") for each in patterns}
    options -= {"1", "JOB_HOOK_KEYWORD", "1_CLASSAD_USER_MAP_NAMES"}  # these need a prefix
    options |= table("readers.toml").keys()
    assert {each for each in options if not names.BUILT_IN.find(each)} == set()
