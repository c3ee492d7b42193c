"""One message for each slip of the keyboard, with its place and its fix."""

import codecs

import pytest

import hacfg
from tests.support.sites import SLURM, Built


@pytest.mark.parametrize(
    ("line", "marked", "fix"),
    [
        ("slurm { clients = n1, n2 }", "n1, n2", "`clients = [n1, n2]`"),
        ("role r { hosts z1, z[2-3] }", "z1, z[2-3]", "`hosts [z1, z[2-3]]`"),
        ("group g { hosts = work+n1 }", "+", "`a + b`"),
        ("group g { hosts = work + n1 & n2 }", "work + n1 & n2", "parentheses"),
        ("role r { hosts z[a-c] }", "[a-c]", "numbers only"),
        ("slurm { DefMemPerCPU = 2 GiB }", "2 GiB", "`2GiB`"),
        ("slurm { MailProg = /bin/mail }", "/bin/mail", '"/bin/mail"'),
        ("slurm { SchedulerParameters = [bf_window=60] }", "bf_window=60", '"bf_window=60"'),
        ('slurm { MailProg: "/bin/x" }', "MailProg:", '`MailProg = "/bin/x"`'),
        ("slurm { MailProg = }", "=", "unset"),
        ('slurm { MailProg = "/bin/x }', '"', "close it"),
        ("slurm { verbatim '''x", "'", "close it with '''"),
        ("slurm { MailProg = “x” }", "“", "straight"),
        ("slurm { KillWait =\u00a03 }", "\u00a0", "plain space"),
        ("slurm { KillWait = 3; }", ";", "line end"),
        ("role r { os = el9, hosts z1 }", "hosts z1", "line break"),
        ('htcondor { use "A:B", RANK = 1 }', 'use "A:B"', "line break"),
        ("// a comment", "//", "#"),
        ("slurm {", "{", "add `}`"),
        ("}", "}", "delete"),
        ("slurm\n{\n}", "{", "the line that names the block"),
        ("slurm { clients = [n1, n2 }", "}", "close the bracket"),
        ("NodeName=n1 CPUs=4", "NodeName=n1 CPUs=4", "verbatim"),
        (r'slurm { MailProg = "C:\xfer\data" }', r"\x", "raw string"),
        ('let a = "${b"', "${b", "add `}`"),
    ],
)
def test_a_slip_gets_one_message(shop, line, marked, fix):
    finding = shop.finding(SLURM + line + "\n")
    assert (finding.rule, finding.span.text) == ("syntax-error", marked)
    assert fix in finding.help


def test_an_expression_is_told_to_use_raw_quotes(shop):
    finding = shop.finding('htcondor {\n  START = Owner == "alice"\n}\n')
    assert (finding.line, finding.column) == (2, 11)
    assert finding.help == """write 'Owner == "alice"'"""


def test_each_included_file_reports_its_first_syntax_error(shop):
    shop.write("a = ;\nb = ;\n", "parts/a.hac")
    shop.write("c = ;\n", "parts/b.hac")
    findings = shop.findings(SLURM + 'include "parts/*.hac"\n')
    assert [(f.file[-5:], f.line) for f in findings] == [("a.hac", 1), ("b.hac", 1)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: "# café\n".encode("latin-1") + text.encode(),
        lambda text: text.replace("  ", "\t").rstrip().encode(),
    ],
)
def test_how_a_file_was_saved_does_not_matter(shop, save):
    clean = shop.build(SLURM).snapshot()
    shop.site.write_bytes(save(SLURM))
    assert hacfg.build(shop.site, shop.folder / "again").ok
    assert Built(shop.folder / "again").snapshot() == clean


def test_a_long_union_is_not_deep(shop):
    assert shop.findings(SLURM + "group g { hosts = n1" + " + n2 - n3" * 3000 + " }") == []


def test_deep_nesting_is_refused_without_a_traceback(shop):
    finding = shop.finding(SLURM + "let a = " + "[" * 5000 + "]" * 5000)
    assert "nested too deeply" in finding.message
