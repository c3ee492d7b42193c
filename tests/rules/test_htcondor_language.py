"""The rules on HTCondor's macros, lines, expressions and slot types."""

import time

import pytest

import hacfg
from hacfg.rules.registry import all_rules
from tests.support.sites import HTCONDOR

_MODULES = ("macros", "lines", "overrides", "expressions", "attributes", "slots")
RULES = {
    rule.name
    for rule in all_rules()
    if rule.check.__module__ in {f"hacfg.rules.htcondor.{name}" for name in _MODULES}
}
ADVERTISED = "STARTD_ATTRS = Site\nSite = "
SLOT = "use ROLE : Execute\nNUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = "
SIZE = "NUM_CPUS = 8\nMEMORY = 8192\n"


@pytest.fixture
def lint(shop):
    def run(text, version="24.0", whole=True, **others):
        for name, content in {"pool.conf": text, **others}.items():
            path = shop.write("", f"host/etc/condor/config.d/{name}")
            path.write_text(content + "\n", encoding="utf-8")
        result = hacfg.lint(shop.folder / "host" if whole else path, htcondor_version=version)
        return [each for each in result.diagnostics if each.rule in RULES]

    return run


def summary(findings):
    return [f"{each.severity} {each.rule}" for each in findings]


ERRORS = {
    "undefined-macro": [
        ("CONDOR_VIEW_HOST = $(Top)", "$(Top)"),
        ("TOP = $(Top2)\nCONDOR_HOST = $(TOP)", "$(Top2)"),
        ("UID_DOMAIN = $(Domain)", "$(Domain)"),
        ("COLLECTOR_HOST = $(Top):9618", "$(Top)"),
        ("ALLOW_WRITE = a.test, *.$(Domain)", "$(Domain)"),
        ("SPOOL = $(Shared)/spool", "$(Shared)"),
        ("START = Cpus > 1 && $(Night)", "$(Night)"),
        ("START = $(WANT_HOLD) || Cpus > 1", "$(WANT_HOLD)"),
        ("MEMORY = $(Ram) * 2", "$(Ram)"),
        (SLOT + "cpus=1, memory=$(Ram)", "$(Ram)"),
    ],
    "macro-cycle": [("A = $(B)\nB = $(A)\nSTART = $(A)", "$(B)")],
    "malformed-macro": [
        ("COLLECTOR_HOST = ${FULL_HOSTNAME}", "${FULL_HOSTNAME}"),
        ("SPOOL = $LOCAL_DIR/spool", "$LOCAL_DIR"),
        ("ALLOW_WRITE = condor@(UID_DOMAIN)", "(UID_DOMAIN)"),
        ("CONDOR_HOST = cm\nCOLLECTOR_HOST = CONDOR_HOST:9618", "CONDOR_HOST"),
        ("CONDOR_HOST = $(FULL_HOSTNAME", "$(FULL_HOSTNAME"),
        ("CONDOR_HOST = $(H:cm-1)", "$(H:cm-1)"),
        ("START = KeyboardIdle > 5 * $MINUTE", "$MINUTE"),
        ("LOG = $ENV{HOME}/log", "$ENV{HOME}"),
    ],
    "lines-run-together": [
        ("DAEMON_LIST = MASTER, SCHEDDUID_DOMAIN = a.test", "UID_DOMAIN"),
        ("UID_DOMAIN=a.testCONDOR_HOST=cm", "CONDOR_HOST"),
        ("START = True SUSPEND = False", "SUSPEND"),
        ("ALLOW_READ = a.test, \\\nALLOW_WRITE = b.test", "ALLOW_WRITE"),
        ("ALLOW_READ = \\\nALLOW_WRITE = b.test", "ALLOW_WRITE"),
        ("START = Cpus > 1 && \\\nWANT_SUSPEND = False", "WANT_SUSPEND"),
        ("COLLECTOR2_ARGS = -f \\\nCONDOR_VIEW_HOST = cm", "CONDOR_VIEW_HOST"),
        ("EXECUTE = C:\\execute\\\nuse ROLE : Execute", "use ROLE :"),
    ],
    "comment-in-value": [
        ("START = True # always", "# always"),
        ("SPOOL = /spool # big", "# big"),
        ("IDLE = 5 # minutes\nSTART = KeyboardIdle > $(IDLE)", "# minutes"),
    ],
    "comment-in-continuation": [("START = Cpus > 1 \\\n  # && Memory > 1", "# && Memory > 1")],
    "quotes-in-value": [
        ('SPOOL = "/spool"', '"/spool"'),
        ('D = "a.test"\nUID_DOMAIN = $(D)', '"a.test"'),
        ("ALLOW_READ = a.test, 'b.test'", "'b.test'"),
    ],
    "bad-expression": [
        ('START = (Owner = "ann")', "="),
        ("START = Cpus > 1 && Memory = 5", "="),
        ("Big = Cpus => 4\nSTART = $(Big) && True", "="),
        ("START = (Cpus > 1 && (Memory > 2)", "("),
        ("START = Cpus > 1 and Memory > 2", "and"),
        ("START = Memory > 4GB", "4GB"),
        ("START = ClockMin > 0800", "0800"),
        ("SYSTEM_PERIODIC_REMOVE = $(SYSTEM_PERIODIC_REMOVE) || JobStatus == 5", "||"),
        (ADVERTISED + "/scratch", "/"),
        (ADVERTISED + "Big Lab", "Lab"),
        ("SUBMIT_ATTRS = +Mail\nMail = ann@a.test", "@"),
        ("SLOT1_STARTD_ATTRS = Site\nSLOT1_Site = 10.0.0.1", ".0"),
    ],
    "unknown-function": [("START = ifThen(Cpus > 1, true)", "ifThen")],
    "unquoted-string": [
        ("START = TARGET.Owner =?= ann", "ann"),
        ("WHO = ann\nSTART = $(WHO) == Owner", "ann"),
        ("START = Owner == 'ann'", "'ann'"),
        ("START = Machine != n1.a.test", "n1.a.test"),
        ("PREEMPT = Activity == Suspended", "Suspended"),
        ("START = yes", "yes"),
        (ADVERTISED + "north-lab", "north-lab"),
    ],
    "bad-slot-type": [
        (SLOT + each, each)
        for each in ("cpus = 2", "2", "memory=2*1024", "memory=4G", "disk=1000", "cpus=1/0")
    ]
    + [(SLOT + "cores=2", "cores")],
    "slots-do-not-fit": [
        (SLOT + "60%", "60%"),
        (SLOT + "cpus=1, disk=2/3", "cpus=1, disk=2/3"),
        (SIZE + SLOT + "cpus=5", "cpus=5"),
        (SIZE + "RESERVED_MEMORY = 1\n" + SLOT + "mem=4096", "mem=4096"),
        (SIZE + "NUM_SLOTS = 9", "9"),
        (SLOT + "50%\nNUM_SLOTS_TYPE_2 = 1\nSLOT_TYPE_2 = cpus=1", "cpus=1"),
        ("MACHINE_RESOURCE_Tapes = 1\n" + SLOT + "tapes=1", "tapes=1"),
    ],
}
WARNINGS = {
    "undefined-macro": [("ALLOW_READ = a.test, $(More)", "$(More)")],
    "malformed-macro": [("LOG = $HOME/log", "$HOME")],
    "comment-in-value": [("ALLOW_READ = a.test # ours", "# ours")],
    "assigned-twice": [("START = True\nuse ROLE : Execute\nstart = False", "False")],
    "unquoted-string": [(ADVERTISED + "Madison", "Madison")],
    "macro-as-attribute": [("START = KeyboardIdle > 5 * MINUTE", "MINUTE")],
    "misspelt-attribute": [
        ("START = TARGET.request_memory < 5", "request_memory"),
        ("START = TARGT.Cpus < 5", "TARGT"),
        ("STARTD_ATTRS = HasMatlab\nHasMatlab = True\nSTART = HasMatlb", "HasMatlb"),
    ],
    "bad-slot-type": [(SLOT + "memroy=50%", "memroy")],
    "slot-type-unused": [("use ROLE : Execute\nNUM_SLOTS_TYPE_11 = 1\nSLOT_TYPE_11 = 1/2", "1/2")],
}


@pytest.mark.parametrize(
    ("expected", "text", "marked"),
    [
        (f"{severity} {rule}", *case)
        for severity, table in (("error", ERRORS), ("warning", WARNINGS))
        for rule, cases in table.items()
        for case in cases
    ],
)
def test_one_mistake_gets_one_finding_at_its_place(lint, expected, text, marked):
    findings = lint(text)
    assert summary(findings) == [expected]
    assert findings[0].span.text == marked


@pytest.mark.parametrize(
    "text",
    [
        "ALLOW_WRITE = a.test, $(FLOCK_FROM), $(More:)",
        "Unused = $(Nothing)",
        "STARTD.Night = True\nSTART = $(Night) && Cpus > 1",
        "STARTD_CRON_JOBLIST = A\nSTARTD_CRON_A_ARGS = -c 'echo $HOSTNAME ${LOG} $(date +%s)'",
        "STARTER_JOB_ENVIRONMENT = A=1 \\\n  _CONDOR_UID_DOMAIN=x SPOOL=/x",
        "JOB_ROUTER_ENTRIES = [ name = 1; \\\n  MAX_JOBS_RUNNING = $(Own); ]",
        "JOB_TRANSFORM_A @=end\n  SET A $(MY.B)\n  UID_DOMAIN = x # y\n@end",
        'START = regexp("^a #b$", Owner) && Cmd != "C:\\"',
        "START = Cpus > 1 \\\n# && Memory > 1 \\\n  && Disk > 1",
        "START = Owner == MachineOwner || Owner == RemoteOwner || WantGlidein ?: false",
        "START = Slot2_State =?= State && [a = 1; b = a].b == {1, 2}[0]",
        "START = KeyboardIdle > $(MINUTE) && Memory > $(DETECTED_MEMORY) / 2",
        'STARTD_ATTRS = UID_DOMAIN HasCuda11\nUID_DOMAIN = "a"\nHasCuda11 = 1\nSTART = HasCuda12',
        "Limit = 5\nSTARTD_ATTRS = Limit\nSTART = Limit > 1",
        "Limit = 5\nSTART = TARGET.Limit > 1",
        "CLASSAD_USER_LIBS = /lib/own.so\nSTART = own(1)",
        "JOB_DEFAULT_REQUESTMEMORY = 2 GB",
        "DAEMON_LIST = MASTER, SHARED_PORT, JOB_ROUTER",
        "START = True\nSTART = TRUE\nSTART = $(START) && Cpus > 1",
        "START = True\nif true\n  START = False\nendif",
        "use POLICY : Desktop\nuse POLICY : Hold_If_Memory_Exceeded\nuse FEATURE : GPUs",
        SIZE + SLOT + "cpus=4, \\\n  memory=4096MB, gpus=0, 1/2",
        SLOT + "cpus=$(DETECTED_CPUS), ram=auto",
        SLOT + "50%\nNUM_SLOTS_TYPE_2 = 1\nSLOT_TYPE_2 = 100%\nSLOT_TYPE_2_BACKFILL = True",
        SLOT + "50%\nNUM_SLOTS_TYPE_2 = 0\nSLOT_TYPE_2 = nonsense",
        "use ROLE : Execute\nuse FEATURE : PartitionableSlot\nuse FEATURE : StaticSlots",
    ],
)
def test_sound_text_gets_none(lint, text):
    assert lint(text) == []


@pytest.mark.parametrize(
    ("text", "sound", "faulty"),
    [
        ("START = Memory > 4G", "23.0", "24.0"),
        ("START = ClockMin > 0700", "8.6", "8.8"),
        ('START = replaceAll("a", Owner, "b") == "c"', "9.0", "8.8"),
        (SLOT + "cpus = 1, memory=1G, disk=10G", "25.4", "25.0"),
        (SLOT + "gpus=1", "24.0", "23.0"),
    ],
)
def test_what_depends_on_the_release(lint, text, sound, faulty):
    assert lint(text, sound) == []
    assert [each.severity for each in lint(text, faulty)] == ["error"]
    assert "error" not in [each.severity for each in lint(text, None)]


@pytest.mark.parametrize(
    "text",
    [
        "CONDOR_HOST = $(Top)",
        "START = $(Night) && Cpus > 1",
        "WANT_HOLD = $(WANT_HOLD) || Cpus > 1",
        "Limit = 5\nSTART = Limit > 1",
        "NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = tapes=1",
        "START = {{ start }} = 1\nSPOOL = {{ '/a' }} # b",
    ],
)
def test_a_fragment_is_not_blamed_for_what_it_lacks(lint, text):
    assert lint(text, whole=False) == []


def test_a_fragment_is_blamed_for_what_it_shows(lint):
    assert summary(lint('START = $(Night) && Owner = "a"', whole=False)) == ["error bad-expression"]


def test_only_a_near_name_is_suggested(lint):
    [near] = lint("CENTRAL_MANAGER = cm\nCONDOR_HOST = $(CentralManger)")
    [far] = lint("CONDOR_HOST = $(TopCollector)")
    assert near.help == "did you mean `CENTRAL_MANAGER`?"
    assert "did you mean" not in far.help


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("pool.conf.orig", "START = False", ["error backup-file-loaded"]),
        ("pool.conf.20240131", "START = False", ["error backup-file-loaded"]),
        ("x.conf.disabled", "RANK = 1", ["warning backup-file-loaded"]),
        ("pool.conf.bak", "START = True", []),
        ("pool.conf.rpmsave", "START = False", []),
        ("x.conf", "START = False", []),
    ],
)
def test_backups(lint, name, text, expected):
    assert summary(lint("START = True", **{name: text})) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('START = "Owner == ann"', ["error unquoted-string"]),
        ('START = "Cpus = 1"', ["error bad-expression"]),
        ('START = "$(Night) && Cpus > 1"', ["error undefined-macro"]),
        ('SLOT_TYPE_1 = "memory=9000", NUM_SLOTS_TYPE_1 = 1', ["error slots-do-not-fit"]),
        ('START = "Cpus > 1" }\n on n1 { START = "Cpus > 2"', []),
    ],
)
def test_in_a_site(shop, options, expected):
    findings = shop.findings(HTCONDOR + f"htcondor {{ on work {{ {options} }} }}\n")
    assert summary(findings) == expected
    assert all(each.line == HTCONDOR.count("\n") + 1 for each in findings)


def test_odd_input_takes_little_time(lint):
    signs = ["(", "[", '"', "$(", "a=", "#", "/*", "$a", "a.", "a||", " ", "\\\n", "A_", "'"]
    text = "\n".join(f"{name} = x{sign * 5000}x" for name in ("START", "SPOOL") for sign in signs)
    started = time.process_time()
    for line in text.replace("\\\n", "\0").splitlines():
        lint(line.replace("\0", "\\\n"))
    assert time.process_time() - started < 20
