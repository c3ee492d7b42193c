"""One style, which keeps every comment and what the site means."""

import re

import pytest
from attrs import fields, has
from hypothesis import given
from hypothesis import strategies as st

from hacfg.compiler import compile_source
from hacfg.diagnostics import Source, Span
from hacfg.syntax.formatter import formatted
from hacfg.syntax.parser import parse
from tests.support.command import run
from tests.support.sites import SPECS


def fmt(text):
    return formatted(Source("site.hac", text))


def meaning(node):
    """A syntax tree without its places."""
    if isinstance(node, tuple):
        return [meaning(each) for each in node]
    if not has(type(node)):
        return node
    values = (getattr(node, field.name) for field in fields(type(node)))
    return type(node), [meaning(each) for each in values if not isinstance(each, Span)]


@pytest.mark.parametrize("site", SPECS, ids=lambda site: site.stem)
def test_the_examples_are_in_the_style(site):
    text = site.read_text(encoding="utf-8")
    assert fmt(text) == text
    assert (
        fmt(re.sub(r"(?s)('''.*?''')|(?<=\n) +| +(?== )", lambda found: found[1] or "\t", text))
        == text
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("\n\n# a  \n\n\n\n#b", "# a\n\n#b\n"),
        ("a{b=1,c=[ x,y, ],}", "a { b = 1, c = [x, y] }\n"),
        ("a {\n\n}", "a {}\n"),
        ("a {b=1,long=2\n}", "a {\n  b    = 1\n  long = 2\n}\n"),
        ("a = 1\n# why\nlong = 2\n\nb = 3", "a    = 1\n# why\nlong = 2\n\nb = 3\n"),
        ("let a=1\nlet bb=2\nC+=1\nLong=2", "let a  = 1\nlet bb = 2\nC += 1\nLong = 2\n"),
        ("a = 1 # x\nb = 222 #y", "a = 1    # x\nb = 222  #y\n"),
        ("a { # why\nb = ( c + d ) & e\n} # end", "a {  # why\n  b = (c + d) & e\n}  # end\n"),
        ("a = [b, c # x\n, d]", "a = [\n  b, c,  # x\n  d,\n]\n"),
        ("a = b + # x\n# y\nc -\n\n d", "a = b +  # x\n  # y\n  c -\n  d\n"),
        (
            "a {\nverbatim   '''\n\tx  = 1 # y \n'''\n}",
            "a {\n  verbatim '''\n\tx  = 1 # y \n'''\n}\n",
        ),
        ("a { b = '#', c = \"{,\" }", "a { b = '#', c = \"{,\" }\n"),
        (f"a {{ b = {'x' * 90}, c = 1 }}", f"a {{\n  b = {'x' * 90}\n  c = 1\n}}\n"),
        (f"a = [{'x' * 60}, {'y' * 60}]", f"a = [\n  {'x' * 60},\n  {'y' * 60},\n]\n"),
    ],
)
def test_the_style(before, after):
    assert fmt(before) == after


BLANK = st.sampled_from([" ", " ", "\t", "   "])
COMMENT = st.sampled_from(["", "", "# a", "#", "#  b, { 'c  ", "# é ]"])
LINE_END = st.lists(st.tuples(BLANK, COMMENT), min_size=1, max_size=3).map(
    lambda lines: "".join(f"{blank}{comment}\n" for blank, comment in lines)
)
GAP = BLANK | LINE_END


def joined(*pieces):
    return st.tuples(*(st.just(p) if isinstance(p, str) else p for p in pieces)).map("".join)


def several(piece, separator):
    more = st.lists(joined(separator, piece), max_size=4).map("".join)
    return joined(piece, more)


ATOMS = st.sampled_from(["a", "n[1-4]", "-5", "x" * 45, '"b, #"', "'}'", "'''\n c # d\n'''"])
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        several(inner, joined(BLANK, st.sampled_from("+-&"), GAP)),
        joined("(", GAP, inner, GAP, ")"),
        joined(
            "[", GAP, several(inner, joined(GAP, ",", GAP)), st.sampled_from(["", ","]), GAP, "]"
        ),
        joined("[", GAP, "]"),
    ),
    max_leaves=6,
)
KEYS = st.sampled_from(["a =", "Longer=", "B +=", "define C ="])
ALONE = joined(st.sampled_from(["hosts ", "let x = "]), VALUES) | st.just('include "a"')


def bodies(items):
    return several(several(items, joined(",", BLANK)) | ALONE, LINE_END)


ITEMS = st.recursive(
    joined(KEYS, BLANK, VALUES),
    lambda inner: joined(
        st.sampled_from(["b", "role r ", "h x extends y"]), "{", GAP, bodies(inner), GAP, "}"
    ),
    max_leaves=5,
)


def comments(text):
    code = re.sub(r"(?s)'''.*?'''|\"b, #\"", "", text)
    return [each.rstrip() for each in re.findall("#.*", code)]


@given(joined(GAP, bodies(ITEMS), GAP))
def test_any_file_keeps_its_meaning_and_comments_and_settles(text):
    once = fmt(text)
    assert meaning(parse(Source("", once))) == meaning(parse(Source("", text)))
    assert comments(once) == comments(text)
    assert fmt(once) == once


@pytest.mark.parametrize("site", SPECS, ids=lambda site: site.stem)
def test_the_output_is_the_same(site):
    text = site.read_text(encoding="utf-8")
    lines = re.sub(r"(?m)^#.*", "", text).splitlines()
    breaking = (
        it if re.search("['\"]|^ {6}", it) else re.sub(r"([{,]) |$", "\\1 # x\n", it)
        for it in lines
    )
    untidy = "\n".join(breaking)
    trees = [compile_source(Source(str(site), each)).tree for each in (text, fmt(untidy))]
    assert trees[0].files == trees[1].files


def test_check_shows_the_change_and_writes_nothing(shop):
    shop.write("a=1")
    done = run(shop.folder, "fmt", "--check")
    assert (done.returncode, shop.site.read_text()) == (1, "a=1")
    assert "-a=1\n+a = 1\n" in done.stdout


def test_a_file_with_a_syntax_error_is_left_alone_and_the_rest_are_done(shop):
    broken, good = shop.write("a  {", "a.hac"), shop.write("a=1", "racks/b.hac")
    hidden = shop.write("a=1", ".venv/c.hac")
    good.chmod(0o640)
    done = run(shop.folder, "fmt")
    assert (done.returncode, "a.hac:1" in done.stderr) == (1, True)
    assert [each.read_text() for each in (broken, good, hidden)] == ["a  {", "a = 1\n", "a=1"]
    assert good.stat().st_mode & 0o777 == 0o640
    assert run(shop.folder, "fmt", "--check", "racks").returncode == 0


def test_a_link_stays_a_link_and_windows_line_ends_stay(shop):
    (shop.folder / "real").write_bytes(b"\xef\xbb\xbfa=1\r\n")
    shop.site.symlink_to("real")
    assert run(shop.folder, "fmt", "site.hac").returncode == 0
    assert (shop.site.is_symlink(), shop.site.read_bytes()) == (True, b"a = 1\r\n")


def test_it_is_a_filter(tmp_path):
    done = run(tmp_path, "fmt", "-", feed="a=1")
    assert (done.returncode, done.stdout, done.stderr) == (0, "a = 1\n", "")


def test_windows_line_ends_stay_when_utf_16_becomes_utf_8(shop):
    shop.site.write_bytes("a=1\r\n".encode("utf-16"))
    assert (run(shop.folder, "fmt").returncode, shop.site.read_bytes()) == (0, b"a = 1\r\n")


@pytest.mark.parametrize("path", ["site.hac", "-"])
@pytest.mark.parametrize(
    ("line", "times", "limit"),
    [
        ("#" * 63 + "\n", 2**18, "16 MiB"),
        ("#", 10**6 + 1, "1,000,000 characters"),
        ("\n", 2 * 10**6, "2,000,000 words"),
    ],
)
def test_a_file_past_a_limit_is_left_alone(shop, path, line, times, limit):
    shop.write(text := "a=1\n" + line * times)
    done = run(shop.folder, "fmt", path, feed=text if path == "-" else "")
    assert (done.returncode, done.stdout, shop.site.read_text() == text) == (1, "", True)
    assert "over-limit" in done.stderr
    assert limit in done.stderr
