"""hacfg's ClassAd parser, types and functions against HTCondor's own, from its Python wheel."""

import importlib
import importlib.util
import random
import re
from itertools import product

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hacfg.htcondor.classad.inference import Types
from hacfg.htcondor.classad.names import functions
from hacfg.htcondor.classad.syntax import BINDING, DEEPEST, Node, ParseFailure, parse
from hacfg.htcondor.classad.types import Type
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


SAMPLES = {
    Type.TRUE: ["true"],
    Type.FALSE: ["false"],
    Type.INT: ["0", "2"],
    Type.REAL: ["2.5"],
    Type.STRING: ['"a"', '"1"'],
    Type.LIST: ["{1}", '{"a"}'],
    Type.RECORD: ["[a = 1]"],
    Type.UNDEFINED: ["undefined"],
    Type.ERROR: ["error"],
}
VALUES = [text for texts in SAMPLES.values() for text in texts]
# Those that only daemons have, and those that take or give a time, for which there is no type here.
UNTYPED = (
    r"(?i)Resources|SlotEval|get|splitTime|formatTime|absTime|relTime|currentTime|dayTime|timeZ"
)


def real_type(classad, text):
    """Asks the evaluator itself, as the wheel turns some values into others for Python."""
    tests = {Type.ERROR: "isError(x)", Type.UNDEFINED: "isUndefined(x)", Type.INT: "isInteger(x)"}
    tests |= {Type.REAL: "isReal(x)", Type.STRING: "isString(x)", Type.LIST: "isList(x)"}
    tests |= {Type.RECORD: "isClassAd(x)", Type.TRUE: "x =?= true", Type.FALSE: "x =?= false"}
    ad = classad.ClassAd({"x": classad.ExprTree(text)})
    try:
        return next(kind for kind, test in tests.items() if classad.ExprTree(test).eval(ad) is True)
    except (classad.ClassAdException, StopIteration):  # the evaluation itself failed
        return Type.ERROR


def inferred(text):
    tree = parse(text)
    return Types(tree, text, lambda _: Type.UNDEFINED)[tree]


def random_expression(choose, depth):
    """With few brackets, so that precedence counts."""
    if not depth or choose(range(5)) == 0:
        return choose([*VALUES, "true", "false", "2", "x"])
    forms = ["({})", "!{}", "-({})", "~{}", "{} ? {} : {}", "{} ?: ({})", "ifThenElse({}, {}, {})"]
    forms += ["isUndefined({})", "isString({})", "size({})", "{} && {}", "{} || {}"]
    form = choose([*forms, *(f"{{}} {sign} {{}}" for sign in BINDING)])
    return form.format(*(random_expression(choose, depth - 1) for _ in range(3)))


def test_each_operator_gives_the_inferred_type(classad):
    for left, sign, right in product(VALUES, [*BINDING, "?:"], VALUES):
        text = f"{left} {sign} {right}"
        assert real_type(classad, text) in inferred(text), text


def test_expressions_give_the_inferred_type(classad):
    choose = random.Random(1).choice
    texts = [random_expression(choose, 4) for _ in range(3000)]
    for text in texts:
        assert real_type(classad, text) in inferred(text), text
    # Any type at all would pass too.
    assert sum(len(inferred(text)) == 1 for text in texts) > 0.8 * len(texts)


@pytest.mark.parametrize("name", [it for it in functions() if not re.match(UNTYPED, it)])
def test_functions_take_and_give_what_the_table_says(classad, name):
    function = functions()[name]
    good = [
        SAMPLES[Type.STRING if Type.STRING in it.type else next(iter(it.type))][0]
        for it in function.parameters
    ]
    calls = [(good[:count] + ["1"] * (count - len(good)), None) for count in range(len(good) + 2)]
    for at, kind in product(range(len(good)), Type.VALUE):
        arguments = [*good[:at], SAMPLES[kind][-1], *good[at + 1 :]]
        calls.append((arguments, kind in function.parameters[at].type))
    for arguments, fits in calls:
        text = f"{name}({', '.join(arguments)})"
        refused = fits is False or not function.takes(len(arguments))
        assert real_type(classad, text) in (Type.ERROR if refused else inferred(text)), text


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(st.text() | st.text("\"'\\$(){}[]/*.1e?: \n"))
def test_no_text_raises(text):
    parse(text)


def test_deep_text_gets_no_verdict():
    assert parse("(" * (DEEPEST + 1) + "1" + ")" * (DEEPEST + 1)) is None
    assert isinstance(parse("!" * 5000 + " || ".join(["x"] * 5000)), Node)
