"""hacfg's ClassAd parser and function names against HTCondor's own, from its Python wheel."""

import importlib
import importlib.util

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hacfg.htcondor.classad.names import functions
from hacfg.htcondor.classad.syntax import DEEPEST, Node, ParseFailure, parse
from tests.support.programs import require

# Left out, as releases differ: `?:`, `;` between arguments, units, and a leading zero.
# Also a comment that runs to the end, which the wheel takes or refuses by what precedes it.
OPERANDS = ["1", "2.5", ".5", "1e3", '"a"', '"a\\"b"', "x", "MY.y", "'a b'", "true", "UNDEFINED"]
BINARY = ["+", "-", "*", "/", "%", "<", ">=", "==", "=?=", "=!=", "is", "ISNT", "&&", "|", ">>>"]
OTHERS = [*"()[]{},.!~=#@\"'", "f(", "1.", "1x", "/* c */", "=>", "? x :"]


def _compound(inner):
    forms = ["( {} )", "! {}", "- {}", "f( {} , {} )", "{{ {} , {} }}", "{} [ {} ]", "{} ? {} : x"]
    forms += ["[ a = {} ]", *(f"{{}} {sign} {{}}" for sign in BINARY)]
    return st.builds(str.format, st.sampled_from(forms), inner, inner)


@st.composite
def nearly_expressions(draw):
    words = draw(st.recursive(st.sampled_from(OPERANDS), _compound, max_leaves=6)).split(" ")
    at, dropped = draw(st.integers(0, len(words))), draw(st.integers(0, 1))
    words[at : at + dropped] = draw(
        st.lists(st.sampled_from(OPERANDS + BINARY + OTHERS), max_size=1)
    )
    return " ".join(words)


@pytest.fixture(scope="module")
def classad():
    require(importlib.util.find_spec("classad2"), "the htcondor wheel")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONDOR_CONFIG", "/dev/null")
        patch.setenv("_CONDOR_NO_DNS", "true")
        importlib.import_module("htcondor2")  # registers HTCondor's own functions
    return importlib.import_module("classad2")


@seed(1)
@settings(max_examples=1000, deadline=None, database=None)
@given(text=nearly_expressions().filter(lambda text: text and "? :" not in text))
def test_both_take_the_same_texts(classad, text):
    text = f"({text})"  # or the wheel stops reading at a stray `]`
    try:
        classad.ExprTree(text)
    except classad.ClassAdException:
        assert isinstance(parse(text), ParseFailure)
    else:
        assert isinstance(parse(text), Node)


def test_each_function_exists(classad):
    def exists(name):
        """An unknown function gives `error` whatever it is given."""
        forms = ["", "1", '"a"', "{1}", "1,1", '"a","a"', "1,{1}", '"a",{"a"}', '"a","a","a"']
        forms += [
            "x",
            '"a",0',
            '"<",{1},1',
            "true,1,1",
            "absTime(1)",
            "relTime(1)",
            '"A=1"',
            '{"a"}',
        ]
        calls = (classad.ExprTree(f"isError({name}({form}))") for form in forms)
        try:
            return not all(call.eval() for call in calls)
        except classad.ClassAdException:  # only a function that exists can refuse its arguments
            return True

    only_in_daemons = {"ResourcesInUseByUser", "ResourcesInUseByUsersGroup", "SlotEval"}
    assert not exists("noSuchFunction")
    assert {each.name for each in functions().values() if not exists(each.name)} == only_in_daemons


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(st.text() | st.text("\"'\\$(){}[]/*.1e?: \n"))
def test_no_text_raises(text):
    parse(text)


def test_deep_text_gets_no_verdict():
    assert parse("(" * (DEEPEST + 1) + "1" + ")" * (DEEPEST + 1)) is None
    assert isinstance(parse("!" * 5000 + " || ".join(["x"] * 5000)), Node)
