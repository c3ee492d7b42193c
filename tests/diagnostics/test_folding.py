"""One mistake is one finding, however often it is repeated."""

import json

import hacfg
from hacfg.diagnostics import Source, Span, error
from hacfg.diagnostics.folding import folded
from hacfg.diagnostics.formats import as_json, as_sarif
from hacfg.diagnostics.render import as_text
from tests.support.sites import SLURM

SOURCE = Source("file", "a b\n" * 9)


def at(line, message="wrong", length=1, **more):
    return error("rule", message, SOURCE.span(4 * line, 4 * line + length), **more)


def test_the_same_mistake_on_many_lines_keeps_every_place_and_host():
    (one,) = folded(at(line, hosts=(f"h{line % 2}",)) for line in range(9))
    assert (one.message, one.hosts, len(one.repeats)) == ("wrong", ("h0", "h1"), 8)
    assert as_text(one).count("here too") == 3
    assert "here too, and in 5 more places" in as_text(one)
    (row,) = json.loads(as_json([one]))["diagnostics"]
    assert [place["line"] for place in row["also"]] == list(range(2, 10))
    (result,) = json.loads(as_sarif([one], {"rule": ""}, "1"))["runs"][0]["results"]
    assert len(result["relatedLocations"]) == 8


def test_the_others_that_it_concerns_are_named():
    (few,) = folded(at(0, f"`a` harms `p{n}`", option="A") for n in range(3))
    (many,) = folded(at(0, f"`a` harms `p{n}`", option="A") for n in range(8))
    assert (few.message, few.repeats) == ("`a` harms `p0` (likewise `p1` and `p2`)", ())
    assert many.message == "`a` harms `p0` (likewise `p1`, `p2`, `p3`, `p4` and 3 others)"


def test_other_mistakes_stay_apart():
    for pair in (
        (at(0, "no `a`", length=3, option="A"), at(0, "no `b`", length=3, option="A")),
        (at(0, "`X` holds a key"), at(1, "`Y` holds a key")),
        (at(0), at(1, length=3)),
        (at(0, help="one fix"), at(1, help="another")),
        (at(0, option="A"), at(1, option="B")),
        tuple(error("rule", "wrong", Span.of_file(name)) for name in "ab"),
    ):
        assert folded(pair) == pair


def test_a_default_that_harms_every_partition(shop):
    parts = "".join(f"partition p{n} {{ nodes = work }}\n" for n in range(3))
    finding = shop.finding(f"{SLURM}slurm {{ DefMemPerCPU = 64GiB\n{parts}}}")
    assert all(name in finding.message for name in ("all", "p0", "p1", "p2"))


def test_a_line_that_the_files_of_many_hosts_have(shop):
    for host in ("a", "b", "c"):
        text = f"# for {host}\nALLOW_ADMINISTRATOR = *\n"
        shop.write(text, f"hosts/{host}/etc/condor/condor_config.local")
    found = hacfg.lint(shop.folder / "hosts", htcondor_version="24.0").diagnostics
    assert [each.hosts for each in found if each.rule == "everyone-allowed"] == [("a", "b", "c")]


def test_a_finding_marks_the_option_and_not_one_that_its_name_starts_with(shop):
    part = "partition p { nodes = work, Default = false, MaxTime = 1h, DefaultTime = 2h }"
    assert shop.finding(f"{SLURM}slurm {{ {part} }}").span.text == "2h"
