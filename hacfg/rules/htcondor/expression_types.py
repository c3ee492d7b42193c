"""Expressions whose operands, arguments or results have the wrong type."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Diagnostic, plural
from hacfg.htcondor.classad.inference import branches_of, outcomes
from hacfg.htcondor.classad.names import Function, attributes, functions
from hacfg.htcondor.classad.syntax import WORDS_FOR_ABSENT, WORDS_FOR_PRESENT, Kind, Node
from hacfg.htcondor.classad.types import (
    COMPARISONS,
    IDENTITY,
    LOGIC,
    Type,
    binary,
    described,
    excludes,
    word_for,
)
from hacfg.htcondor.config import Config
from hacfg.htcondor.regex import Regex
from hacfg.htcondor.typed import Typed
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span
from hacfg.rules.typed_findings import as_written, flaw, quoted, swallowed

_GIVES_ERROR = "that gives `error`, which is neither true nor false"
_UNQUOTE = "take off the quotes"
_NO_NUMBER = Type.VALUE & ~Type.NUMBER


def _kind(types: Type) -> str:
    exact = {Type.INT: "an integer", Type.REAL: "a real number"}
    return exact.get(types & Type.VALUE) or described(types)


def _comparison_fix(typed: Typed, sides: tuple[Node, ...]) -> str:
    for one, other in (sides, sides[::-1]):
        attribute, value = typed.attribute(one), typed.constant(other)
        if attribute and attribute.values.range:
            return f"`{attribute.name}` is {attribute.values.description}"
        if isinstance(value, str) and re.fullmatch(r"(?i)true|false|undefined|[-0-9.]+", value):
            return _UNQUOTE
        if attribute and attribute.unit in ("KiB", "MiB", "seconds") and isinstance(value, str):
            return f"write a plain number of {attribute.unit}"
        if typed.types[one] & Type.VALUE == Type.LIST:
            return "use `member(value, list)`"
    return "give both sides one type; `int()`, `real()` and `string()` convert"


def _has_sound_twin(typed: Typed, name: Node) -> bool:
    """`x =?= true || x =?= "true"` allows for both types."""
    tests = (it.node for it in typed.tests if it.name.name.upper() == name.name.upper())
    return not all(_clash(typed, each) for each in tests)


def _clash(typed: Typed, node: Node) -> bool:
    """Whether the sides of a comparison have values, but none that can be equal."""
    left, right = (typed.types[part] & Type.VALUE for part in node.parts)
    if not (left and right):
        return False
    if node.sign in IDENTITY:
        return not (left & right or (left & Type.BOOL and right & Type.BOOL))
    return binary(node.sign, left, right) is Type.ERROR


def _bad_comparison(typed: Typed, node: Node) -> Iterator[Diagnostic]:
    if len(node.parts) != 2 or not _clash(typed, node):
        return
    sign, sides = node.sign, (f"{quoted(typed, it)}, {_kind(typed.types[it])}" for it in node.parts)
    problem, fix = "compares " + ", with ".join(sides), _comparison_fix(typed, node.parts)
    if sign not in IDENTITY:
        yield flaw(typed, node, problem, _GIVES_ERROR, fix, comes_to=typed.types[node], sure=True)
    elif not any(_has_sound_twin(typed, it) for it in node.parts if it.kind is Kind.NAME):
        result = Type.FALSE if sign == "=?=" else Type.TRUE
        effect = f"`{sign}` never converts, and is always {word_for(result)} here"
        yield flaw(typed, node, problem, effect, fix, comes_to=result)


def _bad_operands(typed: Typed, node: Node) -> Iterator[Diagnostic]:
    """Operands that must be numbers or booleans."""
    sign = node.sign or "? :"
    is_logic = sign in (*LOGIC, "!", "? :")
    for part in node.parts if node.signs else branches_of(node)[:-1:2]:
        if excludes(typed.types[part], Type.TRUTH):
            fix = "`strcat()` joins strings" if sign == "+" else "give it a number"
            if is_logic:
                fix = "each condition needs a comparison of its own, and no quotes round it"
            problem = f"gives {quoted(typed, part)}, {described(typed.types[part])}, to `{sign}`"
            yield flaw(typed, part, problem, _GIVES_ERROR, fix, comes_to=Type.ERROR, sure=True)
            return
    if sign in ("&", "|") and not any(typed.types[it] & Type.INT for it in node.parts[:2]):
        problem, fix = f"joins conditions with `{sign}`, which is for bits", f"write `{sign * 2}`"
        yield flaw(typed, node, problem, _GIVES_ERROR, fix, comes_to=Type.ERROR)


@htcondor_rule
@once_per_span
def type_mismatch(config: Config) -> Findings:
    """An expression compares or combines values of types that do not go together.

    A string is never converted: `JobUniverse == "vanilla"` and `Owner == "ann" || "bob"` give
    `error`, and a policy that gives `error` does not fire. `=?=` gives no error, but is false
    whenever the types differ. hacfg knows the types of HTCondor's attributes, and of those that
    `STARTD_ATTRS` lists.

    Bad:

        ==> policy.conf
        START = TARGET.JobUniverse == "vanilla"

    Good:

        ==> policy.conf
        START = TARGET.JobUniverse == 5
    """
    for typed in as_written(config):
        for node in typed.nodes:
            if node.sign in COMPARISONS:
                yield from _bad_comparison(typed, node)
            elif node.signs or node.kind is Kind.CHOICE:
                yield from _bad_operands(typed, node)


def _with_undefined(typed: Typed, chain: Node) -> Iterator[Diagnostic]:
    sign, types = chain.sign, typed.types
    if sign in IDENTITY:
        is_quoted = any(str(typed.constant(it)).lower() == "undefined" for it in chain.parts)
        if is_quoted and not typed.expression.find(r"(?i)\bundefined\b|isUndefined"):
            effect = "a missing attribute is not that string"
            yield flaw(typed, chain, "has `undefined` in quotes", effect, _UNQUOTE)
    elif sign not in LOGIC and any(types[it] is Type.UNDEFINED for it in chain.parts):
        # A macro whose default is `undefined` switches a test off on purpose.
        escaped = re.escape(sign)
        if typed.expression.find(rf"(?i)(?<![\w:])undefined\s*+{escaped}|{escaped}\s*+undefined\b"):
            problem, effect = f"gives `undefined` to `{sign}`", "that is undefined for any value"
            fix = {"==": "write `=?=`", "!=": "write `=!=`"}.get(sign, "put the test in brackets")
            yield flaw(typed, chain, problem, effect, fix, comes_to=types[chain])


def _with_false_keyword(config: Config, typed: Typed, chain: Node) -> Iterator[Diagnostic]:
    """`x is null` is left alone, as it happens to do what it says."""
    sign, word = chain.signs[-1], chain.parts[-1]
    is_present = word.name.lower() in WORDS_FOR_PRESENT
    is_absent = word.name.lower() in WORDS_FOR_ABSENT
    if word.kind is not Kind.NAME or not (is_present or (is_absent and sign not in IDENTITY)):
        return
    if sign not in (*IDENTITY, "==", "!=") or typed.attribute(word) or config.get(word.name):
        return
    problem = f"takes `{word.name}` for a keyword, but it is an attribute, and undefined"
    effect = "the test says the opposite" if sign in IDENTITY else "the test is always undefined"
    wants_absent = (sign in ("=?=", "==")) == is_absent
    fix = f"write `{'=?=' if wants_absent else '=!='} undefined`"
    sure = word.name.lower() in ("defined", "null")  # a job might have one of the others
    yield flaw(typed, word, problem, effect, fix, sure=sure)


@htcondor_rule
@once_per_span
def compared_with_undefined(config: Config) -> Findings:
    """An expression compares with `undefined` by `==` or `!=`, or with a word like `defined`.

    Those give `undefined` if a side is undefined, so the test is never true and never false. Only
    `=?=`, `=!=` and `isUndefined()` can tell whether an attribute is there. `defined` and `null`
    are not keywords but undefined attributes, so `x is defined` is true just when `x` is missing.

    Bad:

        ==> policy.conf
        START = TARGET.AcctGroup != undefined

    Good:

        ==> policy.conf
        START = TARGET.AcctGroup =!= undefined
    """
    for typed in config.usage.typed:
        for node in (each for each in typed.nodes if each.kind is Kind.CHAIN):
            yield from _with_undefined(typed, node)
            yield from _with_false_keyword(config, typed, node)


def _bad_result(typed: Typed, node: Node) -> Iterator[Diagnostic]:
    wanted, types, value = typed.context.gives, typed.types[node], typed.constant(node)
    if not excludes(types, wanted):
        return
    needed = described(Type.NUMBER if wanted is Type.TRUTH else wanted)
    problem = f"{'gives' if node is typed.tree else 'can give'} {described(types)}, not {needed}"
    if wanted not in Type.TRUTH or excludes(types, Type.TRUTH):
        fix = _UNQUOTE if isinstance(value, str) else f"write {needed}"
        if wanted is Type.STRING:
            fix = "put it in double quotes, or make it with `strcat()`"
        effect, sure = "HTCondor cannot use the value", node is typed.tree
        yield flaw(typed, node, problem, effect, fix, comes_to=types, sure=sure)
    elif wanted is Type.BOOL and value not in (0, 1):
        yield flaw(typed, node, problem, "any number but 0 counts as true", "add the comparison")
    elif wanted is Type.NUMBER and value is not False:
        yield flaw(typed, node, problem, "true counts as 1", "multiply it by the amount")


def _numbers_as_conditions(typed: Typed) -> Iterator[Diagnostic]:
    """`a || (b > c ? 60 : d)`. A bare number there is an idiom, or a constant condition."""
    operands = (part for node in typed.nodes if node.sign in (*LOGIC, "!") for part in node.parts)
    for choice in filter(branches_of, operands):
        numbers = (it for it in outcomes(choice) if excludes(typed.types[it], _NO_NUMBER))
        if number := next((it for it in numbers if typed.constant(it) not in (0, 1)), None):
            problem = f"has a condition that can give the number {quoted(typed, number)}"
            fix = "compare the result, with brackets round the `a ? b : c`"
            yield flaw(typed, choice, problem, "any number but 0 counts as true", fix)


def _is_code(text: str, tree: Node, option: str) -> bool:
    """Whether no path or message would be written so."""
    if tree.kind is Kind.NAME:
        is_scoped = re.fullmatch(r"(?i:MY|TARGET|JOB)\.[A-Z]\w*[a-z]\w*", text)
        is_attribute = attributes().get(text.upper()) == text and option.endswith("_EXPR")
        return bool(is_scoped) or is_attribute
    if tree.kind is Kind.CALL:
        return tree.name.upper() in functions() and bool(tree.parts)
    return tree.kind in (Kind.CHOICE, Kind.FALLBACK)


def _quoted_expression(config: Config, typed: Typed, node: Node) -> Iterator[Diagnostic]:
    text, gives = typed.constant(node), typed.context.gives
    if isinstance(text, str) and gives & Type.STRING and gives is not Type.ANY:
        tree = config.usage.parse(text)
        if isinstance(tree, Node) and _is_code(text.strip(), tree, typed.expression.option.plain):
            effect = "it is not evaluated, so its own text is the result"
            yield flaw(typed, node, "has an expression in quotes", effect, _UNQUOTE)


@htcondor_rule
@once_per_span
def wrong_result_type(config: Config) -> Findings:
    """An expression gives another type than its option needs.

    A policy in quotes is a string, and is never true. A number is true unless it is 0, so a policy
    that lacks its comparison always fires. A boolean where a time belongs is one second. Where
    a string belongs, an expression in quotes gives its own text.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_REMOVE = "JobStatus == 5 && NumJobStarts > 10"

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && NumJobStarts > 10
    """
    for typed in as_written(config):
        if not any(swallowed(typed, node) for node in typed.nodes):
            for node in outcomes(typed.tree):
                yield from _bad_result(typed, node)
                yield from _quoted_expression(config, typed, node)
            yield from _numbers_as_conditions(typed)


def _usage(function: Function) -> str:
    words = [
        it.role.replace("scalar", "value").replace("any", "value") for it in function.parameters
    ]
    words[function.least :] = (f"[{each}]" for each in words[function.least :])
    return f"write `{function.name}({', '.join(words)})`"


def _bad_argument(typed: Typed, call: Node, function: Function, at: int) -> Iterator[Diagnostic]:
    node, (role, wanted) = call.parts[at], function.parameter(at)
    types, value, name = typed.types[node], typed.constant(node), f"`{call.name}`"
    if excludes(types, wanted):
        problem = f"gives {name} {described(types)} as argument {at + 1}, not {described(wanted)}"
        fix = _usage(function)
        if role in ("list", "items"):
            fix = (
                '`member` and `max` take a list, as `{"a", "b"}`; `stringListMember` takes `"a,b"`'
            )
        yield flaw(typed, call, problem, _GIVES_ERROR, fix, comes_to=Type.ERROR, sure=True)
    elif function.name == "isUndefined" and isinstance(value, str):
        problem = f"gives {name} a string, not an attribute"
        yield flaw(typed, node, problem, "a string is never undefined", _UNQUOTE)
    elif role == "pattern" and isinstance(value, str):
        reason = Regex(value).problem
        if reason and Regex(value.replace("\\\\", "\\")).problem:  # in a record, `\\` is `\`
            problem = f"gives {name} a bad regular expression: {reason}"
            fix = "it is not a wildcard pattern: write `.*` for `*`, and escape brackets"
            yield flaw(typed, node, problem, _GIVES_ERROR, fix, comes_to=Type.ERROR, sure=True)


def _is_swapped(typed: Typed, call: Node, function: Function) -> bool:
    """Whether a pattern is searched, or a list is looked for in one name."""
    roles = [each.role for each in function.parameters[:2]]
    if roles == ["pattern", "string"] and call.parts[0].kind is Kind.NAME:
        return bool(re.search(r"^\^|\$$|\.\*", str(typed.constant(call.parts[1]) or "")))
    if roles == ["string", "items"] and len(call.parts) == 2 and call.parts[1].kind is Kind.NAME:
        return "," in str(typed.constant(call.parts[0]) or "")
    return False


@htcondor_rule
@once_per_span
def bad_arguments(config: Config) -> Findings:
    """A ClassAd function is given the wrong number or type of arguments, or a bad pattern.

    The expression parses, so the daemon starts, and the call gives `error` each time. `regexp`
    takes the pattern first, and `stringListMember` the item.

    Bad:

        ==> policy.conf
        START = regexp("*.example.org", TARGET.User)

    Good:

        ==> policy.conf
        START = regexp("[.]example[.]org$", TARGET.User)
    """
    for typed in config.usage.typed:
        for call in (each for each in typed.nodes if each.kind is Kind.CALL):
            if not (function := functions().get(call.name.upper())):
                continue
            if not function.takes(len(call.parts)):
                problem = f"calls `{call.name}` with {plural(len(call.parts), 'argument')}"
                fix = _usage(function)
                yield flaw(typed, call, problem, _GIVES_ERROR, fix, comes_to=Type.ERROR, sure=True)
            elif _is_swapped(typed, call, function):
                problem = f"seems to give `{call.name}` its arguments the wrong way round"
                yield flaw(typed, call, problem, "it will not match", "swap the first two")
            else:
                for at in range(len(call.parts)):
                    yield from _bad_argument(typed, call, function, at)
