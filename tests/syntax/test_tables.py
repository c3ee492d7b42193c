"""Tables as people save them give the same output, or a message that names the cause."""

import pytest

import hacfg
from hacfg.diagnostics import limits
from hacfg.diagnostics.render import as_text
from tests.support.sites import Workshop
from tests.support.tables import HEADER, NETBOX, NODES, ROWS, SAVED, SITE, save, written


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    save(shop := Workshop(tmp_path_factory.mktemp("plain")), NODES)
    return shop.build(SITE).snapshot()


@pytest.mark.parametrize("how", SAVED)
def test_however_it_is_saved_the_tree_is_the_same(shop, plain, how):
    save(shop, SAVED[how])
    assert shop.build(SITE).snapshot() == plain


def test_a_blank_or_a_dash_in_a_heading_is_an_underscore(shop, plain):
    save(shop, NODES.replace("name,model", "Host Name,hardware-type"))
    site = SITE.replace("n.name", "n.host_name").replace("n.model", "n.Hardware_Type")
    assert shop.build(site).snapshot() == plain


@pytest.mark.parametrize(
    ("table", "place", "words"),
    [
        (NODES.replace("avx ib", "avx,ib", 1), ("nodes.csv", 2), "row 2 has 6 cells"),
        (NODES.replace("c2,", '"c2,'), ("nodes.csv", 3), "a quote in this row is not closed"),
        (NODES.replace("features", "features,Rack"), ("nodes.csv", 1), "3 and 6 are both named"),
        (NODES.replace("rack", "rak"), ("site.hac", 11), "did you mean `rak`?"),
        (NODES.replace("rack", "place"), ("site.hac", 11), "has name, model, place, ip and"),
        (NODES.replace(",", "|"), ("site.hac", 10), "commas, semicolons or tabs"),
        ("", ("site.hac", 10), "is empty"),
        (b"PK\x03\x04\x14\x00", ("site.hac", 10), "workbook"),
        (NODES.encode() + "é\n".encode() + b"\xe9", ("nodes.csv", 6), "mixes encodings"),
        (NODES + "x" * 200_000, ("nodes.csv", 6), "more than 131,072 characters"),
    ],
    ids=lambda each: each[:25] if isinstance(each, str) else "",
)
def test_what_is_ambiguous_is_named(shop, table, place, words):
    save(shop, table)
    finding = shop.finding(SITE)
    assert (finding.file.rpartition("/")[2], finding.line) == place
    assert words in finding.prose


def test_a_cell_is_marked_after_quotes_and_line_breaks(shop):
    save(shop, written(NETBOX, delimiter=";").replace("big", "bgi"))
    finding = shop.finding(SITE)
    assert (finding.span.text, finding.line) == ("bgi", 7)
    assert "used here, for row 4" in as_text(finding)


@pytest.mark.parametrize("fault", [("big", "bgi"), ("big", "big,x"), ("c3", '"c3')])
def test_a_finding_shows_no_other_column(shop, fault):
    table = written([[*row, "hunter2"] for row in ROWS]).replace(*fault)
    save(shop, ",".join([*HEADER, "bmc\n"]) + table)
    assert "hunter2" not in as_text(shop.finding(SITE))


def test_a_table_outside_the_repository_is_not_read(shop):
    (shop.folder / "repository/.git").mkdir(parents=True)
    save(shop, NODES)
    shop.site = shop.write(SITE.replace("nodes.csv", "../nodes.csv"), "repository/site.hac")
    assert [it.rule for it in hacfg.check(shop.site).diagnostics] == ["forbidden-path"]


@pytest.mark.parametrize("limit", ["TABLE_ROWS", "TABLE_LINES", "TABLE_BYTES"])
def test_a_table_obeys_the_limits(shop, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    save(shop, NODES)
    assert shop.finding(SITE).rule == "over-limit"
