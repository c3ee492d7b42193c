"""The catalogs hold plain facts, and tools/catalogs writes nothing else. All text is made up."""

import re
import tomllib

import pytest

from hacfg.htcondor.names import CATALOG
from tools.catalogs.metaknobs import facts_of
from tools.catalogs.param_info import Parameter, ParameterTable
from tools.catalogs.plain import fact_of, is_plain, unknown
from tools.catalogs.upstream import RefreshError

PLAIN = [
    *("", "*", "-1", "0.25", "1.0e100", "50%", "3 Mb", "True", "tea milk", "COOK, BAKER"),
    *("cook@* baker@$(KITCHEN)", "$(HOB)/kettle.log", r"C:\pots\pan.exe", '"/hob,/oven"'),
    *("$(HOB:$(OVEN)):9000?sock=tea", "-p <2>", "<1|cook>@* <2+>", "cups=2 pots=auto"),
]
TEXT = [
    *("if $(HOT)", "if defined POT", "use MEAL : Tea", "error : no tea", "SPOON = 2"),
    *("Cups > 2", "Cups>2", "Cups<2", "Hot&&Wet", "Hot==Wet", "Hot=?=Wet", "!Hot", "Hot?1:2"),
    *("6*7", "6 * 7", "6+7", "$(CUPS)/7", "$(CUPS)-1", "Cups - Pots", "-Sugar", "size(Cups)"),
    *("Cups isnt undefined", "the tea went cold", '"Tea is served."', "$INT(CUPS)", "^tea.*$"),
    *("$(WHY:the tea went cold)", "$(CUPS:6*7)", "boil\npour", "brew --strong", "boil; pour"),
]
_NAME = r"(?:[\w.]|<[1-9](?:\|\w+)?>)+"
_READ = re.compile(rf'("?)(?:\$\({_NAME}\)|<[1-9]\+?>)\1')


def _document(name):
    return tomllib.loads(CATALOG.path.with_name(name).read_text(encoding="utf-8"))


def _is_fact(fact):
    match fact:
        case False:
            return True
        case str():
            return is_plain(fact)
        case {"unknown": digest, **rest} if rest.keys() <= {"reads", "maybe"}:
            reads = rest.get("reads", ())
            return re.fullmatch("[0-9a-f]{6}", digest) and all(map(_READ.fullmatch, reads))
        case {"adds": str(text), **rest} | {"passes": str(text), **rest} if not rest:
            return is_plain(text)
        case {"by_arguments": facts, **rest} if not rest:
            return all(count.isdigit() and _is_fact(each) for count, each in facts.items())
    return False


@pytest.mark.parametrize("file", ["defaults.toml", "metaknobs.toml"])
def test_the_data_is_plain(file):
    rows = [row for table in _document(file).values() for row in table.items()]
    assert len(rows) > 500
    for name, history in rows:
        assert re.fullmatch(rf"(?:\w+:)?{_NAME}", name)
        facts = history.values() if isinstance(history, dict) else [history]
        assert all(isinstance(it, int) if name == "needs" else _is_fact(it) for it in facts), name


def test_all_of_the_security_policy_is_known():
    rows = [
        (name, history)
        for file in ("defaults.toml", "metaknobs.toml")
        for title, table in _document(file).items()
        for name, history in table.items()
        if title.startswith(("SECURITY:", "ROLE:")) or re.match(r"(?:\w+\.)?(?:ALLOW|SEC)_", name)
    ]
    assert len(rows) > 100
    assert [name for name, history in rows if "unknown" in str(history)] == []


@pytest.mark.parametrize("text", PLAIN)
def test_a_plain_value_is_recorded(text):
    assert fact_of("POT", text) == text


@pytest.mark.parametrize("text", TEXT)
def test_other_text_cannot_enter(text):
    assert not _is_fact(text)
    assert "unknown" in fact_of("POT", text)
    assert _is_fact(fact_of("POT", text))


@pytest.mark.parametrize("name", ["SPILL_REASON", "HOLD_REASON_SPILL", "PANTRY_PASSWORD"])
def test_a_message_or_password_of_one_word_is_not_recorded(name):
    assert fact_of(name, "spilt") == unknown("spilt")


def test_the_digest_follows_the_meaning_and_not_the_layout():
    assert unknown("Cups > 2") == unknown("cups>2") != unknown("Cups > 3")


def test_an_unknown_value_lists_what_it_reads():
    text = 'pick($(<1>), "<2+> $(WHY)", $INT(Cups), $(POTS:1), $RANDOM_INTEGER(1,2), $(MY.Pot))'
    assert unknown(text)["reads"] == ["$(<1>)", "$(Cups)", "$(POTS)", '"$(WHY)"', '"<2+>"']
    assert unknown("heat = 3\nSET Hob $(heat) $(LID)")["reads"] == ["$(LID)"]


def rows(text):
    """Of a metaknob with this text, without the digests."""
    texts = {"MEAL:Supper": text, "MEAL:Tea": "POT = $(1:brown)\nCUPS = 2"}
    metaknobs = {name.upper(): Parameter(name, {"default": it}) for name, it in texts.items()}
    facts = facts_of("MEAL:SUPPER", ParameterTable({}, metaknobs))
    return {
        name: fact | {"unknown": ...} if isinstance(fact, dict) and "unknown" in fact else fact
        for name, fact in facts.items()
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A = 1\nA = 2", {"A": "2"}),
        ("A = $(A),x\nA += y", {"A": {"adds": "x y"}}),
        ("A = $(A) + 1", {"A": {"unknown": ..., "reads": ["$(A)"]}}),
        ("A = $(A) * $(B)", {"A": {"unknown": ..., "reads": ["$(A)", "$(B)"]}}),
        ("A = x,\\\n  y", {"A": "x,y"}),
        ("A_$(1:one) = $(2+) $(0)", {"A_<1|one>": "<2+> <1+>"}),
        ("if ! $(2?)\nerror : two, please\nendif\nA = $(2)", {"needs": 2, "A": "<2>"}),
        ("if $(2?)\nA = $(2)\nendif", {"A": {"by_arguments": {"2": "<2>"}}}),
        ("if $(0#)\nA = x\nelse\nA = y\nendif", {"A": {"by_arguments": {"0": "y", "1": "x"}}}),
        ("A = $(1:6*7)", {"A": {"by_arguments": {"0": unknown("6*7"), "1": "<1>"}}}),
        ("if $(CondorIsAdmin)\nA = x\nelse\nA = y\nendif", {"A": "x"}),
        ("if $(B)\nA = x\nelse\nA = x\nendif", {"A": "x"}),
        ("if $(B)\nA = x\nelse\nA = y\nendif", {"A": {"unknown": ..., "reads": ["$(B)"]}}),
        (
            "if defined B\nA = x\nendif",
            {"A": {"unknown": ..., "reads": ["$(A)", "$(B)"], "maybe": True}},
        ),
        ("use meal : tea( $(2), x )\nCUPS = 3", {"MEAL:Tea": {"passes": "<2>, x"}, "CUPS": "3"}),
    ],
)
def test_what_a_metaknob_comes_to(text, expected):
    assert rows(text) == {"needs": 0} | expected


def test_what_a_metaknob_may_include_is_unknown():
    cups = rows("if $(THIRSTY)\nuse MEAL : Tea\nendif")["CUPS"]
    assert cups == {"unknown": ..., "reads": ["$(CUPS)", "$(THIRSTY)"], "maybe": True}


@pytest.mark.parametrize(
    "text",
    [
        "CUPS = 3\nuse MEAL : Tea",
        "use MEAL : Tea(Cups > 2)",
        "use MEAL : Brunch",
        "include : /recipes",
        "if $(A)\nB = 1\nelif $(C)\nB = 2\nendif",
    ],
)
def test_what_the_format_cannot_say_is_refused(text):
    with pytest.raises(RefreshError, match=r"MEAL:SUPPER: .* no way to record"):
        rows(text)
