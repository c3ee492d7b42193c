"""One message for each slip of the keyboard, with its place and its fix."""

import pytest

from hacfg.diagnostics import Source
from hacfg.syntax import grammar, parser
from tests.support.sites import SLURM, SPECS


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
        ('slurm { MailProg = "/x” }', "”", "straight"),
        ("group g { hosts = work \u2013 n1 }", "\u2013", "plain `-`"),
        ("slurm { Kill\u200bWait = 3 }", "\u200b", "delete"),
        ("role köln {}", "köln", "a-z"),
        ("//comment", "//", "#"),
        ("/** a\n b */", "/*", "#"),
        ("; comment", ";", "#"),
        ("slurm { KillWait = 3 // why\n}", "//", "#"),
        ("<<<<<<< HEAD\nlet a = 1\n=======\n>>>>>>> b", "<<<<<<<", "keep one side"),
        ("slurm { KillWait == 3 }", "==", "`key = value`"),
        ("slurm { KillWait := 3 }", ":=", "`key = value`"),
        ("slurm { clients -= n1 }", "-=", "`a - b`"),
        ('slurm { "KillWait": 3 }', '"KillWait"', "`KillWait = "),
        ("role r:\n  hosts z1", "r:", "`keyword name {`"),
        ("[slurm]", "[slurm]", "`keyword name {`"),
        ("const a = 1", "const", "`let name = value`"),
        ("hardware h { cores-per-socket = 2 }", "cores-per-socket", "`cores_per_socket`"),
        ("hardware h { cpus = 2 memory = 1GiB }", "memory", "comma"),
        ("hardware h { memory = 256 GB }", "256 GB", "`256GiB`"),
        ("hardware h { memory = 1,5GiB }", "1,5GiB", "`1.5`"),
        ("hardware h { cpus = 2 * 8 }", "2 * 8", "the result"),
        ("slurm { KillWait = 1 hour 30 minutes }", "1 hour 30 minutes", "`1h30m`"),
        ("slurm { clients = {n1, n2} }", "{n1, n2}", "`clients = [n1, n2]`"),
        ("slurm { clients = n1 n2 }", "n1 n2", "`clients = [n1, n2]`"),
        ("slurm { clients = n{1..2} }", "{1..2}", "node[01-16,20]"),
        ("slurm { clients = n* }", "n*", "a range"),
        ("on n1 { address = 10.0.0.[1-2 }", "[1-2", "add `]`"),
        ("slurm {\n  clients = [n1, n2\n  KillWait = 3\n}", "[", "add `]`"),
        ("slurm { clients = [n1]] }", "]", "delete"),
        ("user u uid = 1 }", "user u", "add one"),
        ("role r\n  hosts z1\n}", "role r", "add one"),
        ("slurm\n  KillWait = 3\n}", "slurm", "`slurm {`"),
        ('slurm { MailProg = /bin/x" }', '/bin/x"', '"/bin/x"'),
        ('slurm { MailProg = "/x, Prolog = "/y" }', '"/x, Prolog = "', "closing quote"),
        ('slurm { verbatim """\nx\n""" }', '"""', "'''"),
        ("slurm { MailProg = ${dir} }", "${dir}", '"${dir}"'),
        ("include racks/a.hac", "racks/a.hac", '"racks/a.hac"'),
        ("htcondor {\n  RANK = max(a, b)\n}", "max(a, b)", '"max(a, b)"'),
        ("htcondor {\n  if defined X\n}", "if", "verbatim"),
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


def test_indentation_tells_which_brace_is_never_closed(shop):
    finding = shop.finding("slurm {\n  partition p {\n    nodes = n1\n  partition q {\n  }\n}\n")
    assert (finding.line, finding.related[0].span.position[0]) == (2, 4)


@pytest.mark.parametrize("line", ["StoragePass = hunter2!", "Opts = password=hunter2!"])
def test_no_fix_repeats_a_password(shop, line):
    finding = shop.finding(f"slurm {{\n  {line}\n}}\n")
    assert "hunter2" not in finding.message + finding.help


def test_each_included_file_reports_its_first_syntax_error(shop):
    shop.write("a = ;\nb = ;\n", "parts/a.hac")
    shop.write("c = ;\n", "parts/b.hac")
    findings = shop.findings(SLURM + 'include "parts/*.hac"\n')
    assert [(f.file[-5:], f.line) for f in findings] == [("a.hac", 1), ("b.hac", 1)]


def test_a_long_union_is_not_deep(shop):
    assert shop.findings(SLURM + "group g { hosts = n1" + " + n2 - n3" * 3000 + " }") == []


def test_deep_nesting_is_refused_without_a_traceback(shop):
    finding = shop.finding(SLURM + "let a = " + "[" * 5000 + "]" * 5000)
    assert "nested too deeply" in finding.message


def test_the_parser_tables_are_those_of_the_grammar():
    assert grammar.current_tables(), "run: python -m hacfg.syntax.grammar"


@pytest.mark.parametrize("site", SPECS, ids=lambda site: site.stem)
def test_without_the_tables_a_site_parses_the_same(site, monkeypatch):
    source = Source(site.name, site.read_text(encoding="utf-8"))
    with_tables = parser.parse(source)
    monkeypatch.setattr(grammar, "current_tables", lambda: None)
    monkeypatch.setattr(parser, "lark_parser", parser.lark_parser.__wrapped__)
    assert parser.parse(source) == with_tables
