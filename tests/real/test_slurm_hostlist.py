"""hacfg and Slurm read the same names, in the same order, from a host list."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hacfg.model import hostlist
from tests.support.slurm import BOOKWORM, RELEASES, Host
from tests.support.strategies import HOST_NAMES

RANGES = st.builds(
    lambda low, more, width: f"{low:0{width}}" + (f"-{low + more}" if more else ""),
    st.sampled_from([0, 1, 2, 8, 9, 10, 98, 99, 100, 999_999_998]),
    st.integers(0, 2),
    st.integers(1, 3),
)
BRACKETS = st.lists(RANGES, min_size=1, max_size=2).map(lambda ranges: f"[{','.join(ranges)}]")


@st.composite
def grids(draw, suffixes, most):
    """A pattern with up to `most` brackets."""
    pattern = draw(st.sampled_from(["n", "r-", "10.", "a0b", "fd00::"])) + draw(BRACKETS)
    for bracket in draw(st.lists(BRACKETS, max_size=most - 1)):
        pattern += draw(st.sampled_from(["n", ".", "-c"])) + bracket
    return pattern + draw(st.sampled_from(["", "-ib", ".t.test", "-ib0"] if suffixes else [""]))


def expanded(patterns):
    return [name for pattern in patterns for name in hostlist.expand(pattern)]


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def slurm(request):
    with Host(request.param.root, "login") as host:
        host.write("/etc/slurm/slurm.conf", "ClusterName=t\nSlurmctldHost=localhost\n")

        def hostnames(patterns, show="hostnames"):
            return host.run("scontrol", "show", show, ",".join(patterns)).split()

        yield hostnames, request.param is not BOOKWORM


@settings(max_examples=40)
@given(st.data())
def test_slurm_expands_what_hacfg_folds(slurm, data):
    hostnames, suffixes = slurm
    patterns = data.draw(st.lists(grids(suffixes=True, most=4), min_size=4, max_size=8))
    names = [name for pattern in patterns for name in hostlist.expand(pattern)[:200]]
    assert hostnames(hostlist.fold(names, suffixes=suffixes)) == names


@settings(max_examples=40)
@given(st.data())
def test_both_expand_a_pattern_alike(slurm, data):
    hostnames, suffixes = slurm
    patterns = data.draw(st.lists(grids(suffixes, most=2), min_size=4, max_size=8))
    assert hostnames(patterns) == expanded(patterns)


@settings(max_examples=20)
@given(st.data())
def test_from_three_brackets_only_the_order_differs(slurm, data):
    hostnames, suffixes = slurm
    patterns = data.draw(st.lists(grids(suffixes, most=4), min_size=4, max_size=8))
    assert sorted(hostnames(patterns)) == sorted(expanded(patterns))


@settings(max_examples=25)
@given(HOST_NAMES.filter(bool))
def test_slurm_reads_any_names_as_they_were_ordered(slurm, names):
    hostnames, suffixes = slurm
    assert hostnames(hostlist.fold(names, suffixes=suffixes)) == names
    assert hostnames([hostlist.compact(names, suffixes=suffixes)]) == hostlist.natural_order(names)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 1200), min_size=1, unique=True))
def test_both_sort_numbers_by_their_value(slurm, numbers):
    hostnames, _ = slurm
    names = [f"n{number}" for number in numbers]
    assert hostnames(hostnames(names, show="hostlistsorted")) == hostlist.natural_order(names)


@pytest.mark.parametrize("pattern", ["n[1-70000]", "c[1-2]r[1-2]n[1-2]", "10.[1-2].[1-3].[1-4]"])
def test_lists_that_one_pattern_cannot_hold(slurm, pattern):
    hostnames, suffixes = slurm
    names = hostlist.expand(pattern)
    assert hostnames(hostlist.fold(names, suffixes=suffixes)) == names
