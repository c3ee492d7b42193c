"""What must hold for any input. The examples are seeded: see conftest.py."""

import operator
import tomllib
from fractions import Fraction
from functools import partial

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hacfg
from hacfg.compiler import compile_source
from hacfg.diagnostics import Report, Source
from hacfg.diagnostics.render import as_text
from hacfg.htcondor.write import CONFIG
from hacfg.model import units
from hacfg.model.hostset import HostSet, Unnamed
from hacfg.munge import flags
from hacfg.munge.unit_files import variables, words
from hacfg.native.configuration import Record, Setting
from hacfg.native.system import ENVIRONMENT, arguments
from hacfg.output import manifest
from hacfg.output.listing import read_manifest
from hacfg.output.rollout.dumper import as_yaml
from hacfg.resolve import resolve
from hacfg.slurm.values import time_in_seconds
from hacfg.slurm.write import CONF
from tests.support.sites import SLURM, Workshop
from tests.support.strategies import AWKWARD_TEXT, settings_named, valid_sites, written

HOSTS = [f"n{number}" for number in range(1, 9)]
UNNAMED = [Unnamed("cloud", True), Unnamed("spot", True), Unnamed("work", False)]
# The reference: plain lists without repeats, which are sets that keep their order.
PLAIN = {
    "+": lambda left, right: [*left, *(host for host in right if host not in left)],
    "-": lambda left, right: [host for host in left if host not in right],
    "&": lambda left, right: [host for host in left if host in right],
}
LAZY = {"+": operator.or_, "-": operator.sub, "&": operator.and_}
slow = settings(suppress_health_check=[HealthCheck.too_slow])


def names_in(plain):
    return [host for host in plain if isinstance(host, str)]


def real_in(plain):
    return names_in(plain) + [host for host in UNNAMED if host.dynamic and host in plain]


def assert_alike(hosts, plain):
    assert bool(hosts) == bool(real_in(plain))
    assert [host in hosts for host in HOSTS] == [host in plain for host in HOSTS]
    assert (list(hosts), len(hosts)) == (names_in(plain), len(names_in(plain)))
    assert hosts.members == real_in(plain)
    assert hosts.unnamed == set(plain) - set(HOSTS)


@given(
    st.lists(st.lists(st.sampled_from(HOSTS + UNNAMED), unique=True), min_size=1, max_size=12),
    st.lists(st.tuples(st.sampled_from("+-&"), st.integers(0, 99), st.integers(0, 99))),
    st.booleans(),
)
def test_host_sets_are_ordered_sets(leaves, steps, ask_early):
    """Operands are reused, and asked before or after, since sets share parts and keep answers."""
    pairs = [
        (HostSet.of(names_in(it), set(it) - set(HOSTS)) if n % 2 else HostSet.of_distinct(it), it)
        for n, it in enumerate(leaves)
    ]
    everyone = list(dict.fromkeys(host for leaf in leaves for host in leaf))
    pairs.append((HostSet.union(hosts for hosts, _ in pairs), everyone))
    for sign, first, second in steps:
        (left, plain_left), (right, plain_right) = (pairs[n % len(pairs)] for n in (first, second))
        assert left.meets(right) == bool(real_in(PLAIN["&"](plain_left, plain_right)))
        pairs.append((LAZY[sign](left, right), PLAIN[sign](plain_left, plain_right)))
        if ask_early:
            assert_alike(*pairs[-1])
    for pair in reversed(pairs):
        assert_alike(*pair)


SITE = """\
site t { os = debian13 }
hardware big { cpus = 8 }
role low { hosts n[1-4] }
role high { hosts n[5-6] { hardware = big }
  hosts n[7-8] }
role cloud { dynamic = true }
group odd { hosts = n[7,5,3,1] }
"""
OPERANDS = {
    "low": HOSTS[:4],
    "high": HOSTS[4:],
    "big": ["n5", "n6"],
    "odd": ["n7", "n5", "n3", "n1"],
    "cloud": [UNNAMED[0]],
    "n2": ["n2"],
    "n[3-6]": HOSTS[2:6],
    "[n8, low]": ["n8", *HOSTS[:4]],
}


def _chain(first, others):
    text, plain = first
    for sign, (other_text, other) in others:
        text, plain = f"{text} {sign} {other_text}", PLAIN[sign](plain, other)
    return f"({text})", plain


def _chains(operands):
    steps = (st.tuples(st.sampled_from(signs), operands) for signs in ("+-", "&"))
    return st.builds(
        _chain, operands, st.one_of(st.lists(it, min_size=1, max_size=3) for it in steps)
    )


@given(st.recursive(st.sampled_from(list(OPERANDS.items())), _chains, max_leaves=8))
def test_a_host_set_expression_is_its_plain_set(expression):
    text, plain = expression
    report = Report()
    storage = f'storage s {{ path = "/s", mounted_on = {text} }}'
    site = resolve(Source("site.hac", SITE + storage), report)
    assert [as_text(finding) for finding in report] == []
    assert site.storage[0].mounted_on.members == real_in(plain)


@given(st.integers(0, 10**8))
def test_durations_read_back(seconds):
    assert units.parse_duration(units.format_duration(seconds)) == seconds


@given(st.dictionaries(st.sampled_from("wdhms"), st.integers(0, 9999), min_size=1))
def test_a_duration_is_the_sum_of_its_parts(parts):
    text = "".join(f"{parts[unit]}{unit}" for unit in "wdhms" if unit in parts)
    total = 0
    for unit, factor in zip("wdhms", (7, 24, 60, 60, 1), strict=True):
        total = (total + parts.get(unit, 0)) * factor
    assert units.parse_duration(text) == total


@given(st.integers(0, 10**12), st.integers(0, 999), st.integers(0, 5))
def test_sizes_are_exact(whole, thousandths, power):
    unit = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")[power]
    size = units.parse_size(f"{whole}.{thousandths:03}{unit}")
    assert size == Fraction(1000 * whole + thousandths, 1000) * 1024**power


@given(st.integers(1, 9999), st.sampled_from(["G", "GB", "gb", " GB", "gib"]))
def test_the_fix_for_a_size_is_a_size(number, unit):
    assert units.parse_size(f"{number}{unit}") is None
    assert units.parse_size(units.size_fix(f"{number}{unit}").split("`")[1]) == number * 2**30


@settings(slow, max_examples=10)
@given(st.integers(1, 500_000), st.integers(1, 2**20))
def test_quantities_reach_slurm_in_its_own_units(minutes, mib):
    time = units.format_duration(60 * minutes)
    text = SLURM.replace("Default = true", f"MaxTime = {time}").replace("8GiB", f"{mib * 1024}KiB")
    config = compile_source(Source("site.hac", text)).deployment.slurm[0]
    assert time_in_seconds(config.partitions[0].get("MaxTime").text) == 60 * minutes
    assert config.nodes[0].memory == mib


_as_options = partial(arguments, "OPTIONS")
RECORDS = st.lists(settings_named("NodeName", "Reason"), min_size=1, max_size=3).map(
    lambda settings: Record(tuple(settings))
)


@pytest.mark.parametrize(
    ("native", "entries"),
    [
        (CONFIG, settings_named("A", "SCHEDD.B")),
        (CONF, settings_named("MailProg", "Include") | RECORDS),
        (ENVIRONMENT, st.lists(settings_named("--socket"), max_size=2).map(_as_options)),
    ],
    ids=["htcondor", "slurm", "environment"],
)
@given(data=st.data())
def test_a_writer_refuses_a_value_or_its_reader_gets_it_back(native, entries, data):
    source, kept = written(native, data.draw(st.lists(entries, min_size=3, max_size=8)))
    assert native.decode(source) == [native.meaning(entry) for entry in kept]


@given(st.integers(1, 2**31 - 1), st.lists(AWKWARD_TEXT | st.just("é-1.key"), max_size=8))
def test_lint_reads_the_flags_that_munged_is_given(threads, names):
    for name in ["munge.key", *names]:
        meant = {"--num-threads": str(threads), "--key-file": f"/etc/{name}"}
        options = arguments("OPTIONS", [Setting(*flag) for flag in meant.items()])
        source, kept = written(ENVIRONMENT, [options])
        assert kept or name != "munge.key"
        if kept:
            read = flags.parse(words(variables(source)["OPTIONS"].value), None)
            assert {flag.name: flag.argument for flag in read} == meant


@settings(slow, max_examples=10)
@given(
    st.integers(1, 64),
    st.sampled_from(["0.5.11", "0.5.13", "0.5.14", "0.5.16"]),
    st.sampled_from(["debian12", "el8"]),
)
def test_munged_gets_its_flags_through_a_unit_of_any_release(threads, release, system):
    text = SLURM.replace("os = debian13", f'os = {system}, munge_version = "{release}"')
    text += f'munge {{ threads = {threads}, key_file = "/etc/k" }}'
    configs = compile_source(Source("site.hac", text)).deployment.munge
    assert configs
    for config in configs:
        read = {flag.name: flag.argument for flag in config.flags}
        assert (read["--num-threads"], read["--key-file"]) == (str(threads), "/etc/k")


KEYS = AWKWARD_TEXT.filter(bool) | st.sampled_from(["on", "1", "a.b", "n[1-2]", "10.0.0.1"])
TEXTS = AWKWARD_TEXT | st.text(max_size=5)


FIELDS = st.sampled_from(["path", "24.11", "n[1-2],m", "work/preflight.sh"])
TABLES = st.dictionaries(FIELDS, TEXTS | st.lists(TEXTS, max_size=2), min_size=1)


@given(st.dictionaries(KEYS, TABLES, max_size=3))
def test_toml_reads_any_tables_of_a_manifest(tables):
    """A site's own text, such as a path, becomes a value or a table's name."""
    assert tomllib.loads(manifest.as_toml(tables)) == tables


@given(st.dictionaries(KEYS, st.fixed_dictionaries({"path": TEXTS}), min_size=1, max_size=3))
def test_toml_reads_any_rows_of_a_manifest(rows):
    text = manifest.as_toml({"files": rows})
    assert tomllib.loads(text) == {"files": rows}
    assert text.count("\n") == 1 + len(rows)


NESTED = st.recursive(
    TEXTS.filter(lambda text: "{" not in text),
    lambda inner: st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, NESTED, min_size=1, max_size=3))
def test_yaml_reads_any_structure(mapping):
    assert yaml.safe_load(as_yaml(mapping)) == mapping


@settings(slow, max_examples=25)
@given(text=valid_sites())
def test_a_valid_site_builds_a_tree_that_lints(tmp_path_factory, text):
    shop = Workshop(tmp_path_factory.mktemp("site"))
    built = hacfg.build(shop.write(text), shop.output)
    assert built.ok, "\n".join(map(as_text, built.diagnostics))
    for site in (None, shop.site):
        linted = hacfg.lint(shop.output, site=site)
        assert linted.ok, "\n".join(map(as_text, linted.diagnostics))

    site = resolve(Source("site.hac", text), Report())
    folders = read_manifest((shop.output / manifest.NAME).read_bytes()).folders.values()
    listed = [host for folder in folders for host in folder.hosts]
    assert sorted(listed) == sorted(set(listed))
    assert set(listed) >= set((site.slurm or site.htcondor).hosts)
    addresses = {host: at for folder in folders for host, at in folder.addresses.items()}
    assert addresses == {host: site.addresses[host] for host in listed if host in site.addresses}
