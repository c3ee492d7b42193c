"""Works out what a metaknob does, by evaluating it once for each number of arguments."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import Factory, define, evolve, frozen

from tools.catalogs.param_info import ParameterTable, block
from tools.catalogs.plain import fact_of, inputs, is_plain, unknown
from tools.catalogs.upstream import RefreshError

NEEDS = "needs"
_PARAMETER = re.compile(r"\$\(([0-9])([?#+]?)(?::((?:[^()]|\((?![0-9])[^()]*\))*))?\)")
_ASSIGNMENT = re.compile(r"([^\s=@+]+)\s*(=|\+=|@=)\s*(.*)", re.DOTALL)
_USE = re.compile(r"(?i)use\s+(\w+)\s*:\s*(\w+)\s*(?:\((.*)\))?")
# hacfg reads a config as a daemon that root started does.
_TRUTHS = {"0": False, "1": True, "false": False, "true": True, "$(condorisadmin)": True}


@frozen
class _Choice:
    condition: str
    arms: "tuple[list[_Step], list[_Step]]"


_Step = str | _Choice


@frozen
class _Setting:
    name: str
    text: str  # a reference to the name itself is the value from before the metaknob
    decided: bool = True  # otherwise `text` has all the candidates, and what chooses among them
    maybe: bool = False  # it may be left as it was


@define
class _Outcome:
    """Both by upper-case name."""

    settings: dict[str, _Setting] = Factory(dict)
    includes: dict[str, tuple[str, str]] = Factory(dict)  # the name, and the arguments
    refused: bool = False


def facts_of(key: str, table: ParameterTable) -> dict[str, Any]:
    """The rows of a metaknob's table in metaknobs.toml, for one release."""
    outcomes = {n: it for n, it in enumerate(_outcomes(key, table)) if not it.refused}
    if not outcomes:
        raise RefreshError(f"{key} refuses every number of arguments")
    by_count = {count: dict(_facts(outcome)) for count, outcome in outcomes.items()}
    rows: dict[str, Any] = {NEEDS: min(outcomes)}
    for name in {name: None for facts in by_count.values() for name in facts}:
        changes: dict[str, Any] = {}
        last = False
        for count, facts in by_count.items():
            if facts.get(name, False) != last:
                last = changes[str(count)] = facts.get(name, False)
        rows[name] = last if list(changes) == [str(rows[NEEDS])] else {"by_arguments": changes}
    return rows


def _facts(outcome: _Outcome) -> Iterator[tuple[str, Any]]:
    yield from ((name, {"passes": passed}) for name, passed in outcome.includes.values())
    for each in outcome.settings.values():
        added = re.fullmatch(rf"(?i){re.escape(f'$({each.name})')}[ ,]+(.*)", each.text)
        if not each.decided:
            yield each.name, unknown(each.text) | ({"maybe": True} if each.maybe else {})
        elif added and is_plain(added[1]) and (added[1] == "*" or is_plain(each.text)):
            yield each.name, {"adds": added[1]}
        else:
            yield each.name, fact_of(each.name, each.text)


def _outcomes(key: str, table: ParameterTable) -> list[_Outcome]:
    """For no argument, one, and so on."""
    # The UPGRADE ones are lists of names for a tool of upstream's, and assign nothing.
    text = "" if key.startswith("UPGRADE:") else table.metaknobs[key].default
    most = max((int(number) or 1 for number in re.findall(r"\$\(([0-9])", text)), default=0)
    filled = (_with_arguments(text, count) for count in range(most + 1))
    return [_Evaluator(key, table).outcome(text) for text in filled]


def _with_arguments(text: str, count: int) -> str:
    """Evaluates `$(1?)` and `$(0#)`, and spells other arguments as the catalog does."""

    def replace(found: re.Match[str]) -> str:
        number, mode, fallback = int(found[1]), found[2], found[3]
        if mode == "?" or (mode == "#" and not number):
            return str(int(count >= max(number, 1)))
        argument = f"{max(number, 1)}{'+' if mode or not number else ''}"
        if not fallback:
            return f"<{argument}>"
        is_condition = re.search(r"(?m)^\s*if\b.*\Z", found.string[: found.start()])
        if is_plain(fallback) and "<" not in fallback and not is_condition:
            return f"<{argument}|{fallback}>"
        return f"<{argument}>" if count >= number else fallback

    while (filled := _PARAMETER.sub(replace, text)) != text:  # a fallback may hold another
        text = filled
    return text


def _steps(lines: Iterator[str]) -> tuple[list[_Step], str]:
    """Up to the end of a branch, and the word that ends it."""
    steps: list[_Step] = []
    for line in lines:
        if line in ("else", "endif"):
            return steps, line
        if line.startswith("if "):
            first, end = _steps(lines)
            steps.append(_Choice(line[3:], (first, _steps(lines)[0] if end == "else" else [])))
        elif (found := _ASSIGNMENT.fullmatch(line)) and found[2] == "@=":
            steps.append(f"{found[1]} = {block(lines, f'@{found[3]}')}")
        elif line and not re.match(r"#|warning\s*:", line):
            steps.append(line)
    return steps, ""


@frozen
class _Evaluator:
    key: str
    table: ParameterTable

    def outcome(self, text: str) -> _Outcome:
        outcome = _Outcome()
        lines = re.sub(r"\\\n\s*", "", text).splitlines()
        self._evaluate(_steps(map(str.strip, lines))[0], outcome, sure=True)
        return outcome

    def _evaluate(self, steps: list[_Step], outcome: _Outcome, sure: bool) -> None:
        for step in steps:
            if isinstance(step, _Choice):
                self._choose(step, outcome, sure)
            elif re.match(r"error\s*:", step):
                outcome.refused = True
            elif found := _USE.fullmatch(step):
                self._include(f"{found[1]}:{found[2]}".upper(), found[3] or "", outcome, sure)
            elif found := _ASSIGNMENT.fullmatch(step):
                name, operator, text = found.groups()
                text = f"$({name}) {text}" if operator == "+=" else text
                _assign(_Setting(name, text), outcome)
            else:
                raise self._unsupported(f"`{step}`")

    def _choose(self, choice: _Choice, outcome: _Outcome, sure: bool) -> None:
        truth = _TRUTHS.get(choice.condition.lower().lstrip("! "))
        if truth is not None:
            holds = truth != choice.condition.startswith("!")
            self._evaluate(choice.arms[0 if holds else 1], outcome, sure)
            return
        ends = [_Outcome(dict(outcome.settings)) for _ in choice.arms]
        for arm, end in zip(choice.arms, ends, strict=True):
            self._evaluate(arm, end, sure=False)
        settings = ends[1].settings | ends[0].settings
        # A name that the metaknob sets is tested as it is then, not as it ends up.
        tested = inputs(re.sub(r"defined\s+(\S+)", r"$(\1)", choice.condition))
        causes = [each for each in tested if each.strip("$()").upper() not in settings]
        for key, setting in settings.items():
            untouched = _Setting(setting.name, f"$({setting.name})", maybe=True)
            one, other = (end.settings.get(key, untouched) for end in ends)
            if one != other:
                text = " ; ".join([*causes, one.text, other.text])
                outcome.settings[key] = _Setting(one.name, text, False, one.maybe or other.maybe)
            else:
                outcome.settings[key] = one

    def _include(self, key: str, passed: str, outcome: _Outcome, sure: bool) -> None:
        if key not in self.table.metaknobs or key == self.key or not is_plain(passed):
            raise self._unsupported(f"how it includes {key}")
        if not sure:  # what it would set is unknown
            included = _outcomes(key, self.table)[0]
            if passed or included.includes:
                raise self._unsupported(f"that it may include {key}")
            for setting in included.settings.values():
                _assign(setting, outcome)
            return
        # The catalog keeps no order, so none must matter.
        before = set(outcome.settings).union(*map(self._names, outcome.includes))
        if key in outcome.includes or before & self._names(key):
            raise self._unsupported(f"that {key} overrides what it has set")
        outcome.includes[key] = self.table.metaknobs[key].name, passed.strip()

    def _names(self, key: str) -> set[str]:
        """All that a metaknob may set."""
        outcomes = _outcomes(key, self.table)
        included = {name for each in outcomes for name in each.includes}
        return {name for it in outcomes for name in it.settings}.union(*map(self._names, included))

    def _unsupported(self, what: str) -> RefreshError:
        return RefreshError(f"{self.key}: metaknobs.toml has no way to record {what}")


def _assign(setting: _Setting, outcome: _Outcome) -> None:
    key = setting.name.upper()
    itself = re.compile(rf"(?i)\$\({re.escape(key)}(?::[^()]*)?\)")
    if (before := outcome.settings.get(key)) and itself.search(setting.text):
        text = itself.sub(lambda _: before.text, setting.text)
        setting = evolve(setting, text=text, decided=setting.decided and before.decided)
    outcome.settings[key] = setting
