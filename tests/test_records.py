"""Records and patterns are made on first use, and then behave as attrs' and re's own."""

import pkgutil
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import product
from threading import Barrier

import attrs
import pytest

import hacfg
from hacfg import patterns, records
from tests.support.sites import ROOT


def samples(frozen, options):
    @frozen(**options)
    class Point:
        x: int
        note: str = attrs.field(eq=False, repr=False)

    @frozen(**options)
    class Labelled(Point):
        pass

    return [kind(x=x, note=note) for kind in (Point, Labelled) for x in (1, 2) for note in "ab"]


@pytest.mark.parametrize("options", [{}, {"eq": False}, {"kw_only": True}, {"cache_hash": True}])
@pytest.mark.parametrize("guarded", [True, False])
def test_they_compare_hash_and_print_alike(options, guarded, monkeypatch):
    monkeypatch.setattr(records, "GUARD_ALL", guarded)

    def behaviour(frozen):
        made = samples(frozen, options)
        pairs = product(made, [*made, None])
        shown = [repr(each).rpartition(".")[2] for each in made]
        return [(a == b, a != b) for a, b in pairs], len(set(made)), shown

    assert behaviour(records.frozen) == behaviour(attrs.frozen)


def test_here_they_are_frozen():
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        samples(records.frozen, {})[0].x = 3


def test_what_the_api_returns_is_always_frozen():
    code = """if True:
        import hacfg, pytest
        result = hacfg.check("README.md")
        for each, field in ((result, "ok"), (result.diagnostics[0], "rule")):
            pytest.raises(AttributeError, setattr, each, field, None)
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_one_that_holds_a_secret_can_keep_it():
    assert "x=" not in repr(samples(records.frozen, {"repr": False})[0])


@pytest.mark.parametrize("options", [{}, {"eq": False}])
def test_mutable_ones_behave_alike_too(options):
    def behaviour(define):
        first, second, *_ = samples(define, options)
        before = first == second
        first.x = 3
        return before, first == second, first.x, type(first).__hash__ is None

    assert behaviour(records.define) == behaviour(attrs.define)


def test_ordered_ones_sort():
    points = samples(records.frozen, {"order": True})[3::-1]
    assert [point.x for point in sorted(points)] == [1, 1, 2, 2]


def test_a_class_has_its_fields_before_any_instance():
    @records.frozen
    class Base:
        x: int = attrs.field(default=1, metadata={"unit": "s"})

    @records.frozen
    class Derived(Base):
        y: int = 2

    assert [(each.name, dict(each.metadata)) for each in attrs.fields(Derived)] == [
        ("x", {"unit": "s"}),
        ("y", {}),
    ]
    assert (Base().x, Derived(3).x, Derived().y) == (1, 3, 2)


def test_threads_may_be_first_to_use_a_class_at_once():
    @records.frozen
    class Point:
        x: int

    together = Barrier(8)

    def use(_):
        together.wait()
        return hash(Point(1))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(use, range(8))) == {hash(Point(1))}


def declared():
    names = (each.name for each in pkgutil.walk_packages(hacfg.__path__, "hacfg."))
    for name in (name for name in names if not name.endswith("__main__")):
        for value in [*vars(import_module(name)).values()]:
            yield from value.values() if type(value) is dict else [value]


def test_every_record_can_be_made():
    classes = {each for each in declared() if isinstance(each, type) and attrs.has(each)}
    ours = [each for each in classes if "__attrs_init__" in vars(each)]
    assert len(ours) > 100
    # The shared `__eq__` would ignore a key.
    assert not [field for each in ours for field in attrs.fields(each) if field.eq_key]


def test_every_pattern_compiles():
    found = [each for each in declared() if type(each) is type(patterns.regex(""))]
    assert len(found) > 100
    assert all(type(each.match.__self__) is re.Pattern for each in found)


def test_a_pattern_is_compiled_with_its_flags_and_only_when_it_is_used():
    assert patterns.regex("a", re.IGNORECASE).findall("aAb") == ["a", "A"]
    broken = patterns.regex("(")
    assert not hasattr(broken, "cache_clear")
    with pytest.raises(re.error):
        broken.match("")
