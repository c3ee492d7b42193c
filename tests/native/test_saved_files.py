"""Native files as people save them, and past the limits: in `lint`, and in `verbatim`."""

import codecs

import pytest

import hacfg
from hacfg.diagnostics import limits
from hacfg.native.encoding import check_encoding
from hacfg.syntax.files import decode
from tests.support.sites import HTCONDOR, SLURM

# Each has one slip, on a continued line near its end, which every variant must still get.
SAMPLES = {
    "slurm.conf": """\
# Géré par l'équipe
ClusterName=t
SlurmctldHost=head1
ProctrackType=proctrack/linuxproc

NodeName=n[1-4] CPUs=4 RealMemory=8000
PartitionName=all Nodes=n[1-4] Default=YES \\
  MaxTime=2d
SlurmUser=slurm
""",
    "condor_config.local": """\
# Géré par l'équipe
CONDOR_HOST = cm.t.test
use ROLE : Execute

START @=end
  TARGET.RequestCpus <= 4
@end
UPDATE_INTERVAL = \\
  often
UID_DOMAIN = t.test
""",
}
HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
CHOKING = {
    "utf-8 mark": (lambda text: codecs.BOM_UTF8 + text.encode(), "byte order mark"),
    "utf-16": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), "UTF-16"),
    "utf-16 unmarked": (lambda text: text.encode("utf-16-be"), "UTF-16"),
    "cr": (lambda text: text.replace("\n", "\r").encode(), "carriage return"),
}
CONDOR, SLURMS = "etc/condor/condor_config.local", "etc/slurm/slurm.conf"


def linted(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return hacfg.lint(folder)


def said(folder, name, content):
    result = linted(folder, {name: content})
    return [(found.rule, found.line, found.message) for found in result.diagnostics]


@pytest.fixture(params=SAMPLES)
def sample(request, tmp_path):
    name, text = request.param, SAMPLES[request.param]
    clean = said(tmp_path / "clean", name, text)
    assert "invalid-value" in [rule for rule, *_ in clean]
    return name, text, clean


@pytest.mark.parametrize("variant", HARMLESS)
def test_what_the_daemon_takes_changes_nothing(tmp_path, sample, variant):
    name, text, clean = sample
    assert said(tmp_path / "Mes fichiers d'été", name, HARMLESS[variant](text)) == clean


@pytest.mark.parametrize("variant", CHOKING)
def test_what_the_daemon_chokes_on_is_one_more_finding(tmp_path, sample, variant):
    (name, text, clean), (save, cause) = sample, CHOKING[variant]
    findings = said(tmp_path / "saved", name, save(text))
    [(rule, line, message)] = [each for each in findings if each not in clean]
    assert (rule, line, len(findings)) == ("syntax-error", 1, len(clean) + 1)
    assert cause in message


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        (SLURMS, "MaxJobCount\u00a0= 5", "no-break"),
        (SLURMS, "NodeName=n1\u00a0CPUs=4", "no-break"),
        (SLURMS, "MaxJobCount=5\u00a0", "no-break"),
        (SLURMS, "NodeName=n1 Reason=\u201cbad fan\u201d", "curly quotes"),
        (SLURMS, "; a comment", "starts with `#`"),
        (SLURMS, "MaxJobCount=5 // a comment", "starts with `#`"),
        (SLURMS, "MaxJobCount: 5", "`=` in place of `:`"),
        (CONDOR, "UID_DOMAIN\u00a0= t.test", "no-break"),
        (CONDOR, "UID_DOMAIN =\u00a0t.test", "no-break"),
        (CONDOR, "\ufeffUID_DOMAIN = t.test", "invisible"),
        (CONDOR, "MAIL = /bin/ma\u200bil", "invisible"),
        (CONDOR, 'NOTE = "a\u202eb"', "invisible"),
        (SLURMS, "MailProg=/bin/ma\u00adil", "invisible"),
        (SLURMS, 'NodeName=n1 Reason="\u2060fan"', "invisible"),
        (CONDOR, "; a comment", "starts with `#`"),
    ],
)
def test_a_pasted_line_gets_its_cause(tmp_path, name, line, cause):
    findings = linted(tmp_path, {name: f"# pasted\n{line}\n"}).diagnostics
    [finding] = [each for each in findings if each.rule == "syntax-error"]
    assert finding.line == 2
    assert cause in finding.help


@pytest.mark.parametrize(
    "text", ["bad\u00a0fan", "\u0645\u06cc\u200c\u0631\u0648\u062f", "\U0001f469\u200d\U0001f527"]
)
def test_quoted_text_may_need_such_characters(tmp_path, text):
    files = {SLURMS: f'NodeName=n1 Reason="{text}"\n', CONDOR: f'NOTE = "{text}"\n'}
    assert not [each for each in linted(tmp_path, files).diagnostics if each.rule == "syntax-error"]


def lines(template, count):
    return "".join(template.format(n=n, next=n + 1) + "\n" for n in range(count))


def doubling(times):
    return "A0 = x\n" + lines("A{next} = $(A{n}) $(A{n})", times)


# The file, its text, and what the refusal names.
TOO_MUCH = {
    "htcondor lines": (CONDOR, "START = true\n" * 50_001, "50,000 lines"),
    "doubling macros": (CONDOR, doubling(40) + "START = $(A40)\n", "4,000,000 characters"),
    "doubling in an if": (CONDOR, doubling(40) + "if $(A40)\nendif\n", "4,000,000 characters"),
    "self-doubling": (CONDOR, "START = x\n" + "START = $(START)$(START)\n" * 40, "4,000,000"),
    "many large macros": (CONDOR, doubling(20) + lines("B{n} = $(A20)", 40), "32,000,000"),
    "macro chain": (CONDOR, lines("A{n} = $(A{next})", 70) + "A70 = 1\n", "60 deep"),
    "nested expression": (CONDOR, f"START = {'(' * 5000}1{')' * 5000}\n", "100 deep"),
    "slurm lines": (SLURMS, "#\n" * 200_001 + "MaxJobCount=1\n", "200,000 lines"),
    "many nodes": (SLURMS, lines("NodeName=r{n}n[1-60000]", 100), "1,000,000 nodes"),
    "many ranges": (SLURMS, lines("PartitionName=p{n} Nodes=r{n}n[1-60000]", 100), "5,000,000"),
    "many ports": (SLURMS, lines("NodeName=r{n} Port={next}-60000", 100), "5,000,000 names"),
    "one range often": (SLURMS, lines("PartitionName=p{n} Nodes=x[1-60000]", 400), "20,000,000"),
    "all often": (
        SLURMS,
        "NodeName=x[1-60000]\n" + lines("PartitionName=p{n} Nodes=ALL", 400),
        "20,000,000 names",
    ),
}


def refusal(findings):
    [finding] = [each for each in findings if each.rule == "over-limit"]
    assert finding.severity == "error"
    return finding.message


@pytest.mark.parametrize("case", TOO_MUCH)
def test_lint_refuses_what_is_past_a_limit(tmp_path, case):
    name, text, limit = TOO_MUCH[case]
    assert limit in refusal(linted(tmp_path, {name: text}).diagnostics)


@pytest.mark.parametrize("case", TOO_MUCH)
def test_a_site_gets_no_further_with_verbatim(shop, case):
    name, text, limit = TOO_MUCH[case]
    site = HTCONDOR + "htcondor" if name == CONDOR else SLURM + "slurm"
    allow = 'allow derived-option { reason = "the records are to reach the loader" }'
    assert limit in refusal(shop.findings(f"{site} {{ verbatim '''\n{text}''' }}\n{allow}\n"))


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        (CONDOR, "#" * (limits.FILE_BYTES + 1), "16 MiB"),
        (CONDOR, "word\n" * 1001, "1,000 lines"),
        (CONDOR, doubling(11) + "LOCAL_CONFIG_FILE = $(A11)\n", "1,000 paths"),
        (SLURMS, "word\n" * 5000, "1,000 lines"),
        (SLURMS, lines("Key{n}=1", 1001), "1,000 different options"),
        (SLURMS, "a=1 " * 800_001, "800,000 settings"),
    ],
    ids=["size", "htcondor junk", "local files", "slurm junk", "keys", "settings"],
)
def test_a_file_that_is_no_config_is_refused(tmp_path, name, text, limit):
    assert limit in refusal(linted(tmp_path, {name: text}).diagnostics)


@pytest.mark.parametrize(
    ("name", "files", "times", "last", "message"),
    [
        (CONDOR, 15, 2, "", "more than 1,000 files"),
        (CONDOR, 30, 1, "", "more than 20 files deep"),
        (CONDOR, 3, 1, "f0", "without end"),
        (SLURMS, 15, 2, "", "more than 10,000 files"),
        (SLURMS, 70, 1, "", "more than 64 files deep"),
        (SLURMS, 3, 1, "f0", "includes itself"),
    ],
)
def test_includes_that_double_nest_or_circle(tmp_path, name, files, times, last, message):
    folder = name.rpartition("/")[0]
    include = f"{'include :' if name == CONDOR else 'Include'} /{folder}/{{}}\n".format
    texts = {f"{folder}/f{n}": include(f"f{n + 1}") * times for n in range(files)}
    texts |= {name: include("f0"), f"{folder}/f{files}": last and include(last)}
    findings = linted(tmp_path, texts).diagnostics
    [finding] = [each for each in findings if each.rule in ("over-limit", "cycle")]
    assert message in finding.message


@pytest.mark.parametrize(
    ("hosts", "reason"),
    [
        ("n[1-999999999999]", f"more than {limits.HOSTS:,} names"),
        (
            ",".join(f"{rack}[1-60000]" for rack in "abcdefghijk"),
            f"more than {limits.HOSTS:,} names",
        ),
        ("n" * 100_000 + "[1-60000]", "more than 253 characters"),
    ],
    ids=["range", "list", "long names"],
)
def test_one_huge_host_list_is_an_invalid_value(tmp_path, hosts, reason):
    findings = linted(tmp_path, {SLURMS: f"NodeName={hosts}\n"}).diagnostics
    [finding] = [each for each in findings if each.rule == "invalid-value"]
    assert reason in finding.help


def test_macros_that_circle(shop):
    text = "START = $(RANK)\nRANK = $(START)\n"
    in_lint = linted(shop.folder / "host", {CONDOR: text}).diagnostics
    in_site = shop.findings(f"{HTCONDOR}htcondor {{ verbatim '''\n{text}''' }}\n")
    for findings in (in_lint, in_site):
        assert "macro-cycle" in [each.rule for each in findings]


def test_a_long_expression_is_said_to_be_unchecked(tmp_path):
    result = linted(tmp_path, {CONDOR: "START = " + "true || " * 30_000 + "false\n"})
    assert any("`START`, which has more than 200,000" in each for each in result.not_checked)


@pytest.mark.parametrize(
    "line",
    [
        "include command : {}",
        "include : {} |",
        "include command into {}.out : {}",
        "LOCAL_CONFIG_FILE = {} |",
    ],
)
def test_no_program_is_run(shop, line):
    program = shop.write(f"#!/bin/sh\ntouch {shop.folder}/ran\n", "program")
    program.chmod(0o755)
    line = line.replace("{}", str(program))
    result = linted(shop.folder / "host", {CONDOR: line + "\n"})
    assert any("hacfg runs none" in each for each in result.not_checked)
    shop.findings(f"{HTCONDOR}htcondor {{ verbatim '''\n{line}\n''' }}\n")
    assert sorted(path.name for path in shop.folder.iterdir()) == ["host", "program", "site.hac"]


@pytest.mark.parametrize(
    ("name", "encoding", "is_read"),
    [
        ("topology.yaml", "utf-8-sig", True),
        ("topology.yaml", "utf-16", True),
        ("topology.yaml", "utf-16-le", False),
        ("topology.yaml", "utf-32", False),
        ("job_submit.lua", "utf-8-sig", True),
        ("job_submit.lua", "utf-16", False),
        ("plugstack.conf", "utf-8-sig", False),
    ],
)
def test_yaml_and_lua_have_readers_of_their_own(name, encoding, is_read):
    file = decode(name, "- first line\r- second line\n".encode(encoding))
    assert (not list(check_encoding(file))) == is_read
