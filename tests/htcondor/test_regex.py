from hacfg.htcondor.regex import Regex


def test_a_pattern_is_judged_as_pcre_does():
    assert Regex(r"\Qa(\E[[:alpha:]]").problem is None
    assert Regex("(a").problem == "missing closing parenthesis"


def test_a_search_gives_the_groups():
    assert Regex("(x)?A(.)", any_case=True).search("cab") == ("ab", "", "b")
    assert Regex("A").search("cab") == ()


def test_a_search_that_fails_or_would_stall_has_no_answer():
    assert Regex("(a").search("a") is None
    assert Regex("(a+)+$").search("a" * 60 + "b") is None
