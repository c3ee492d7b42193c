"""Past a limit there is one clear refusal, and no traceback."""

import pytest

import hacfg
from hacfg.diagnostics import limits
from tests.support.sites import HTCONDOR, ROOT, SLURM

LONG = 1500  # links: past Python's own limit on recursion
CHAINS = {
    "constants": ("let a{} = a{}", "let a{} = 1"),
    "groups": ("group a{} {{ hosts = a{} }}", "group a{} {{ hosts = n1 }}"),
    "blocks with `extends`": ("hardware a{} extends a{} {{}}", "hardware a{} {{}}"),
}


def lines(template, count):
    """`{0}` counts from 0, and `{1}` from 1."""
    return "".join(template.format(at, at + 1) + "\n" for at in range(count))


def refusal(shop, text):
    finding = shop.finding(text)
    assert finding.rule == "over-limit"
    assert finding.help
    return finding.message


@pytest.mark.parametrize("kind", CHAINS)
@pytest.mark.parametrize("order", [list, reversed])
def test_a_chain_is_as_long_in_either_order(shop, kind, order):
    def chain(length):
        link, end = CHAINS[kind]
        written = [*lines(link, length - 1).splitlines(), end.format(length - 1)]
        return SLURM + "\n".join(order(written))

    assert shop.findings(chain(limits.CHAIN)) == []
    assert f"more than 50 {kind}" in refusal(shop, chain(limits.CHAIN + 1))


@pytest.mark.parametrize("kind", CHAINS)
def test_a_long_circle(shop, kind):
    link, _ = CHAINS[kind]
    assert kind in refusal(shop, SLURM + lines(link, LONG) + link.format(LONG, 0))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param(lambda: "#\n" * (limits.FILE_BYTES // 2 + 1), "16 MiB", id="file"),
        pytest.param(lambda: "let a = " + "x" * limits.LINE_LENGTH, "line is longer", id="line"),
        pytest.param(lambda: "a=b\n" * 500_001, "words and signs", id="tokens"),
        pytest.param(lambda: "a {" * 33 + "}" * 33, "nested too deeply", id="blocks"),
        pytest.param(
            lambda: lines("let a{0} = [[[[a{1}]]]]", 9), "nested too deeply", id="nested constants"
        ),
        pytest.param(
            lambda: "let a0 = x\n" + lines('let a{1} = "${{a{0}}}${{a{0}}}"', 40),
            "string grows past",
            id="doubled string",
        ),
        pytest.param(
            lambda: f"let a = '{'x' * 900_000}'\n" + lines("let b{} = a", 20),
            "16,000,000 characters",
            id="uses of a string",
        ),
        pytest.param(
            lambda: "hardware a {" + "x=1," * 1000 + "}\n" + lines("hardware b{} extends a", 201),
            "hands down",
            id="heirs",
        ),
        pytest.param(
            lambda: lines("role r{0} {{ hosts r{0}n[1-130000] }}", 99), "250,000 hosts", id="hosts"
        ),
        pytest.param(
            lambda: f"role r {{ hosts {'n' * 200}[1-200000] }}", "characters", id="long names"
        ),
    ],
)
def test_past_a_limit(shop, text, said):
    assert said in refusal(shop, SLURM + text())


@pytest.mark.parametrize(
    ("limit", "text", "said"),
    [
        ("HOSTS", "on n1 { address = [" + "10.1.1.[1-50]," * 3 + "] }", "100 addresses"),
        ("RANGE_NAMES", lines("group g{} {{ hosts = n[1-4] }}", 30), "100 names"),
        ("RANGE_NAMES", "htcondor { ALLOW_READ = [" + "work," * 30 + "] }", "100 names"),
        ("RANGE_NAMES", 'hardware h { gpu { devices = "/dev/g[0-99]" } }', "100 names"),
        ("SET_OPERANDS", lines("group g{} {{ hosts = work - n1 }}", 30), "100 hosts in all"),
        ("SET_MEMBERS", lines("on work {{ features += f{} }}", 30), "100 members"),
        ("COMPANION_BYTES", 'file "/f" { source = "site.hac", hosts = n1 }', "100 bytes"),
        ("GLOB_ENTRIES", lines('include "s*.hac"', 101), "100 files and folders"),
    ],
    ids=lambda value: value[:16],
)
def test_a_total_is_over_the_whole_site(shop, monkeypatch, limit, text, said):
    monkeypatch.setattr(limits, limit, 100)
    assert said in refusal(shop, HTCONDOR + text)


@pytest.mark.parametrize(
    ("times", "depth", "last", "said"),
    [
        (2, 30, "", "more than 10,000 files"),
        (2, 10, "#" * 100_000, "site is longer than"),
        (1, 40, "", "more than 32 deep"),
    ],
    ids=["count", "size", "depth"],
)
def test_includes_that_multiply(shop, times, depth, last, said):
    for at in range(depth):
        shop.write(f'include "{at + 1}.hac"\n' * times, f"{at}.hac")
    shop.write(last, f"{depth}.hac")
    assert said in refusal(shop, SLURM + 'include "0.hac"')


def test_copies_of_a_file_cannot_fill_the_disk(shop):
    shop.write("x" * 15 * limits.MIB, "large")
    site = SLURM + 'file "/opt/large" { source = "large", hosts = r[0-139]n }\n'
    assert shop.findings(site + "role r { hosts r[0-139]n }") == []
    assert "all folders" in refusal(shop, site + lines("role r{0} {{ hosts r{0}n }}", 140))


def test_nesting_counts_across_includes(shop):
    shop.write("a {" * 20 + "}" * 20, "inner.hac")
    assert "too deeply" in refusal(shop, "a {" * 20 + '\ninclude "inner.hac"\n' + "}" * 20)


def test_brackets_in_strings_and_comments_are_no_nesting(shop):
    opened = "[({" * 20
    assert shop.findings(SLURM + f"let a = ['{opened}', '''\n{opened}'''] # {opened}") == []


def test_a_text_that_is_no_site_is_given_up_on(shop):
    *found, last = shop.findings(SLURM + "".join(f"x{n} = 1\n" for n in range(2000)))
    assert (len(found), last.rule) == (limits.ERRORS, "over-limit")


def test_a_large_real_site_is_far_inside(shop):
    big = "role big { hosts b[1-100000] { address = 10.[1-4].[1-250].[1-100] } }"
    assert hacfg.check(shop.write("site s {}\n" + big + "\ngroup g { hosts = big - b1 }")).ok


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    for name, most in vars(limits).items():
        if name.isupper() and name != "MIB":
            assert f" {most:,} " in page or f" {most / limits.MIB:g} MiB" in page, name
