"""Slips in loops and overrides, and their layout."""

import pytest

from hacfg.diagnostics import Source
from hacfg.syntax.formatter import formatted
from tests.support.sites import SLURM


@pytest.mark.parametrize(
    ("line", "marked", "fix"),
    [
        ("for n in ./a.csv {}", "./a.csv", '"./a.csv"'),
        ("for n in a.csv {}", "a.csv", '"nodes.csv"'),
        ('for n in "a.csv"\n{\n}', 'for n in "a.csv"', "brace on the same line"),
        ('for n "a.csv" {}', 'for n "a.csv"', "`for row in"),
        ("for k, v in [a] {}", "for k, v in [a]", "`for row in"),
        ("for (n in [a]) {}", "for (n in [a])", "`for row in"),
        ("for n in [a] { user u { uid = ${n} } }", "${n}", "write `n`"),
        ("slurm { override Licenses += a }", "override Licenses +=", "`override KEY = value`"),
        ("slurm { override partition a {} }", "override partition a {", "`override KEY = value`"),
    ],
)
def test_a_slip_gets_its_place_and_its_fix(shop, line, marked, fix):
    finding = shop.finding(SLURM + line + "\n")
    assert finding.span.text == marked
    assert fix in finding.help


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('for  r  in"t" { # why\nb r.x{c=r.y}}', 'for r in "t" {  # why\n  b r.x { c = r.y }\n}\n'),
        ("for x in[a,b]{A+=x}", "for x in [a, b] { A += x }\n"),
        ("for x in [a, # why\nb] {A=x}", "for x in [\n  a,  # why\n  b,\n] { A = x }\n"),
        ("override A=1\noverride Long=2\nB=3", "override A    = 1\noverride Long = 2\nB = 3\n"),
    ],
)
def test_the_layout(before, after):
    assert formatted(Source("site.hac", before)) == after == formatted(Source("site.hac", after))
