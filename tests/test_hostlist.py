import pytest
from hypothesis import given
from hypothesis import strategies as st

from hacfg.model import hostlist, units

NAMES = st.from_regex(r"[ab][0-9]{0,3}(n[0-9]{1,2})?(-ib)?", fullmatch=True)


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


@given(st.lists(NAMES, max_size=40), st.booleans())
def test_folding_keeps_names_and_order(names, suffixes):
    patterns = hostlist.fold(names, suffixes=suffixes)
    assert [name for pattern in patterns for name in hostlist.expand(pattern)] == names
    assert suffixes or all(pattern.endswith("]") or "[" not in pattern for pattern in patterns)


def test_racks_fold_in_both_dimensions():
    names = hostlist.expand("r[01-50]n[01-40]")
    assert hostlist.compact(reversed(names[4:])) == "r01n[05-40],r[02-50]n[01-40]"


def test_no_range_is_longer_than_slurm_reads():
    assert hostlist.compact(hostlist.expand("n[1-70000]")) == "n[1-65536,65537-70000]"


@given(st.integers(0, 10**8))
def test_durations_read_back(seconds):
    assert units.parse_duration(units.format_duration(seconds)) == seconds


@pytest.mark.parametrize("text", ["", "5", "5M", "30m1h", "1h1h", "1h 30m", "-1s", "1day"])
def test_what_is_not_a_duration(text):
    assert units.parse_duration(text) is None
