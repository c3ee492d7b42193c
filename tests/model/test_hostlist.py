import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hacfg.model import hostlist, units
from tests.support.strategies import HOST_NAMES


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("x[9-10]", "x9 x10"),
        ("x[09-10]", "x09 x10"),
        ("x[008-10]", "x008 x009 x010"),
        ("x[8-010]", "x8 x9 x10"),
        ("x[1-2]y[1,3]", "x1y1 x1y3 x2y1 x2y3"),
    ],
)
def test_the_lower_bound_sets_the_width(pattern, names):
    assert hostlist.expand(pattern) == names.split()


@given(HOST_NAMES, st.booleans())
def test_folding_keeps_names_and_order(names, suffixes):
    patterns = hostlist.fold(names, suffixes=suffixes)
    assert [name for pattern in patterns for name in hostlist.expand(pattern)] == names
    assert suffixes or all(pattern.endswith("]") or "[" not in pattern for pattern in patterns)


def test_racks_fold_in_both_dimensions():
    names = hostlist.expand("r[01-50]n[01-40]")
    assert hostlist.compact(reversed(names[4:])) == "r01n[05-40],r[02-50]n[01-40]"


def test_no_range_is_longer_than_slurm_reads():
    assert hostlist.compact(hostlist.expand("n[1-70000]")) == "n[1-65536,65537-70000]"


@pytest.mark.parametrize("text", ["", "5", "5M", "30m1h", "1h1h", "1h 30m", "-1s", "1day"])
def test_what_is_not_a_duration(text):
    assert units.parse_duration(text) is None


@given(HOST_NAMES.flatmap(st.permutations))
def test_numbers_sort_by_their_value(names):
    def key(name):
        return re.sub("[0-9]+", lambda number: number[0].zfill(12), name), name

    assert hostlist.natural_order(names) == sorted(names, key=key)


def test_a_message_shows_few_of_many_ranges():
    names = [f"n{number}" for number in range(1, 1000, 2)]
    assert hostlist.describe(names) == "n[1,3,5,7,9,11,13,15,…]"


@pytest.mark.parametrize("width", [1, 2, 3, 4, 6])
@pytest.mark.parametrize(("low", "high"), [(0, 0), (0, 99), (7, 100), (99, 1201), (300, 399)])
def test_numbers_are_padded_alike_across_hundreds(width, low, high):
    names = [f"a%{number:0{width}}b" for number in range(low, high + 1)]
    assert hostlist.expand(f"a%[{low:0{width}}-{high}]b") == names
    assert hostlist.expand_all(",".join(hostlist.fold(names))) == names
