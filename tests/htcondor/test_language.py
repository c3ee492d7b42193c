"""The config language. tests/real/test_htcondor_reader.py puts the same cases to HTCondor."""

import pytest

from hacfg.diagnostics import Report, Source
from hacfg.htcondor.load import load
from hacfg.model.version import Version
from hacfg.native.image import Caveats, FilesInMemory, Image

LOCAL = "/etc/condor/condor_config.local"

# Each text, and the value that it gives A.
VALUES = [
    ("A = x # c", "x # c"),
    ('A =   "x"  ', '"x"'),
    ("A = 5 * 60", "5 * 60"),
    ("A = 1\nA =", None),
    ("UPDATE_INTERVAL =\nA = $(UPDATE_INTERVAL)", None),
    ("A B = 2", "2"),
    ("A : 1", "1"),
    ("[section]\nA = 1", "1"),
    ("a = MiXed", "MiXed"),
    ("A = x \\\r\n  y\r\nB = 1\r\n", "x y"),
    ("A = größe", "größe"),
    # Backslashes
    ("A = x\\  \n    y\n", "xy"),
    ("A = x\\\n  # y", "x  # y"),
    ("A = x \\\nB = 1", "x B = 1"),
    ("A = x\\\\\ny", "x\\y"),
    ("A = x \\\n\nB = 1", "x"),
    ("A = x \\\n", "x"),
    ("A = x\\", "x\\"),
    ("# c \\\nA = 1", "1"),
    ("A = x, \\\n# c \\\n y\n", "x, y"),
    ("A = x, \\\n# hello\n", "x, o"),
    # Macros
    ("A = $(B)\nB = 1\nB = 2", "2"),
    ("A = 1\nA = $(a) 2\nA = $(A) 3", "1 2 3"),
    ("A = $(B)\nA = $(A) x\nB = late", "late x"),
    ("A = $(A:first) x", "first x"),
    ("A = [$(NOTHING)]", "[]"),
    ("A = $(B:/a b.c,d:e\\f)", "/a b.c,d:e\\f"),
    ("B =\nA = $(B:d)", "d"),
    ("B = $(NOTHING)\nA = [$(B:d)]", "[]"),
    ("C = c\nA = $(B:$(C))", "c"),
    ("A = $(B:$(C:$(D:d)))", "d"),
    ("A = $(B:f(x))", "f(x)"),
    ("N = 2\nB_2 = two\nA = $(B_$(N))", "two"),
    ("N = A\n$(N) = named", "named"),
    *((f"A = $(H:a{sign}b)", f"$(H:a{sign}b)") for sign in "-=@*\"'"),
    ("S = s\nB = $(DOLLAR)(S)\nA = $(B)", "$(S)"),
    ("S = s\nA = $S ${S} $$(S) $ $$([$(S)])", "$S ${S} $$(S) $ $$([s])"),
    ("B = 7 / 2 + $(MINUTE)\nA = $INT(B) $INT(B,%04d) $INT(-7/2) $INT(2.9)", "63 0063 -3 2"),
    ("B = 1.0 / 4\nA = $REAL(B) $REAL(B,%.1f) $REAL(2)", "0.25 0.2 2"),
    ('B = ifThenElse("a" == "A" && !false, max({1, 5}), 0) % 3\nA = $INT(B)', "2"),
    ("L = a, b, c\nI = 2\nA = $CHOICE(I,L) $CHOICE(0,x,y)", "c x"),
    ("A = $RANDOM_CHOICE(x,x) $RANDOM_INTEGER(3,3,1)", "x 3"),
    ("B = abcdef\nA = $SUBSTR(B,1,2) $SUBSTR(B,-2,5) $SUBSTR(B,1,-1)", "bc ef bcde"),
    ("B = abcdef\nA = $SUBSTR(B,2) $SUBSTR(B,-2)", "cdef ef"),
    (
        'B = strcat("a", 1)\nC = plain\nA = $STRING(B) $STRING(C) $EVAL(B) $EVAL(2>1)',
        "a1 plain a1 true",
    ),
    ("P = /a/b/c.txt\nA = $Fp(P) $Fn(P) $Fx(P) $Fnx(P) $Fd(P)", "/a/b/ c .txt c.txt b/"),
    ("P = /a/b/c.txt\nA = $Fqn(P) $Fdb(P) $Fxb(P) $DIRNAME(P)", '"c" b txt /a/b/'),
    ("B = b\nA @=end\n  x\n\n  # c\n  y \\\n  $(B)\n@end", "x\ny b"),
    # Statements
    (
        "use ROLE: Submit, Execute\nuse role:submit\nA = $(DAEMON_LIST)",
        "MASTER SCHEDD STARTD SCHEDD",
    ),
    ("use ROLE: Submit\nDAEMON_LIST = MASTER\nA = $(DAEMON_LIST)", "MASTER"),
    ("use FEATURE : PartitionableSlot(2, cpus=4, ram=1)\nA = $(SLOT_TYPE_2)", "cpus=4, ram=1"),
    ("use FEATURE : PartitionableSlot(2)\nA = $(SLOT_TYPE_2)", "100%"),
    ("use FEATURE : PartitionableSlot(2, )\nA = $(SLOT_TYPE_2)", None),
    ("use FEATURE : StartdCronPeriodic(x, 5m, /bin/x)\nA = $(STARTD_CRON_x_PERIOD)", "5m"),
    ("AUTO_USE_ROLE_Submit = true\nA = $(DAEMON_LIST)", "MASTER SCHEDD"),
    ("if true\nA = 1\nelse\nA = 2\nendif", "1"),
    ("if $(B)\nA = 1\nelif ! no\nA = 2\nelif 1\nA = 3\nendif\nB = true", "2"),
    ("B =\nif defined B\nA = 1\nelif defined SPOOL\nA = 2\nendif", "2"),
    ("if defined use ROLE:Submit\nA = 1\nendif", "1"),
    ("if version >= 24.0\nA = new\nendif\nif version < 9.0.1\nA = old\nendif", "new"),
    ("if false\nnonsense\nif 1 > 2\nA = 1\nelse\nA = 2\nendif\nendif", None),
    ("include ifexist : /etc/condor/none\nwarning : careful\nA = 1", "1"),
    ("SCHEDD.B = 1\nB = 2\nA = $(B)", "2"),
]

# From 25.11 on.
APPENDED = [
    ("A = 1\nA += 2", "1 2"),
    ("A +,= 1\nA +,= 2", "1,2"),
    ("A = x\nA +&&= y", "x && y"),
]

# Each text, and the line at which HTCondor stops.
FATAL = [
    ("A = 1\nword", 2),
    ("A-B = 1", 1),
    ("A+=1", 1),
    ("A@=end", 1),
    ("A = 1\n  B = 2", 2),
    ("if true\n  endif", 2),
    ("A @=end\nx\n@end ", 3),
    ("[two words]", 1),
    ("\ufeff# c\nA = 1", 1),
    ("A = x, \\\n# hello\n  y\n", 3),
    ("A @=end\nx", 1),
    ("A @=end\nx \\\n@end", 1),
    ("use ROLE : Nothing", 1),
    ("use NOTHING : Submit", 1),
    ("use POLICY : PREEMPT_IF", 1),
    ("N = 2\nuse FEATURE : ChildCollector($(N))", 2),
    ("if 2 > 1\nendif", 1),
    ("B = x\nif $(B) == x\nendif", 2),
    ("if true && true\nendif", 1),
    ("if B\nendif", 1),
    ("if version >= 24\nendif", 1),
    ("if\nendif", 1),
    ("if true\nA = 1", 1),
    ("endif", 1),
    ("if true\nelse\nelse\nendif", 3),
    ("include : /etc/condor/none", 1),
    ("include maybe : /etc/condor/none", 1),
    ("error : stop", 1),
    ("$(NOTHING) = 1", 1),
]


class HostFiles(FilesInMemory):
    def shows(self, path):
        return path.startswith("/etc/")


def loaded(files, version="24.0", complete=True, **facts):
    """The config and the findings of a local file's text, or of files by path under /etc/condor."""
    files = {LOCAL: files} if isinstance(files, str) else files
    paths = {name if name[0] == "/" else f"/etc/condor/{name}": files[name] for name in files}
    image = Image(
        name="host",
        files=HostFiles({path: Source(path, text) for path, text in paths.items()}),
        caveats=Caveats(),
        complete=complete,
        htcondor_version=version and Version(version),
        **facts,
    )
    report = Report()
    return load(image, report), list(report)


def text_of(config, name, *daemon):
    value = config.get(name, *daemon)
    assert value is None or value.certain
    return value and value.text


@pytest.mark.parametrize(("text", "expected"), VALUES)
def test_value(text, expected):
    config, findings = loaded(text)
    assert (text_of(config, "A"), findings) == (expected, [])


@pytest.mark.parametrize(("text", "expected"), APPENDED)
def test_plus_appends_only_in_recent_releases(text, expected):
    assert text_of(loaded(text, "25.11")[0], "A") == expected
    assert text_of(loaded(text, "25.7")[0], "A") == text[-1]


@pytest.mark.parametrize(("text", "line"), FATAL)
def test_fatal(text, line):
    _, findings = loaded(text)
    assert [(each.severity, each.line) for each in findings] == [("error", line)]


@pytest.mark.parametrize(("version", "slot"), [("23.6", "SLOT_TYPE_"), ("23.7", "SLOT_TYPE_2")])
def test_a_blank_argument_kept_its_place_in_older_releases(version, slot):
    config, _ = loaded("use FEATURE : PartitionableSlot( , 2)", version)
    assert text_of(config, f"{slot}_PARTITIONABLE") == "true"


def test_one_run_shows_every_bad_line():
    config, findings = loaded("\ufeffA = 1\nword\nuse ROLE : Submt\nif 1 > 2\nendif\nB = 2")
    assert [each.line for each in findings] == [1, 2, 3, 4]
    assert findings[2].help == "did you mean `ROLE:Submit`?"
    assert (text_of(config, "A"), text_of(config, "B")) == ("1", "2")


def test_local_name_beats_subsystem_beats_plain_name():
    config, _ = loaded("TWO.B = local\nCOLLECTOR.B = subsystem\nB = plain\nA = $(B)")
    asked = [(), ("schedd",), ("collector",), ("collector", "two")]
    assert [text_of(config, "A", *each) for each in asked] == ["plain"] * 2 + ["subsystem", "local"]
    assert config.get("B", "COLLECTOR").name == "COLLECTOR.B"


def test_prefixed_name_takes_the_plain_one_at_its_line():
    config, _ = loaded("A = 1\nSCHEDD.A = $(A) 2\nTWO.A = $(A) 3\nA = 4")
    assert text_of(config, "A", "SCHEDD") == "1 2"
    assert text_of(config, "A", "SCHEDD", "TWO") == "1 2 3"
    assert not config.cycles


def test_condition_may_differ_by_daemon():
    config, findings = loaded("if $(IsMaster)\nA = 1\nword\nendif")
    assert (text_of(config, "A"), text_of(config, "A", "MASTER")) == (None, "1")
    assert [each.line for each in findings] == [3]
