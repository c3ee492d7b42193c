"""What a value depends on where hacfg cannot work it out: macros, conditions and the host."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from hacfg.htcondor.config import Config, Definition
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.usage import undotted

_REFERENCE = re.compile(r"\$\w*\(([^()$]*)")
_INNER = r"\$\w*\([^()]*\)"
_COMPOSED = re.compile(rf"\$\(([\w.]*+(?:{_INNER}[\w.]*+)++)")  # as in $(CPUS_$(HOSTNAME))
_WORD = re.compile(r"[\w.]+")


def references(text: str) -> set[str]:
    """The names within each `$(…)` or `$INT(…)`, in upper case."""
    return {name for body in _REFERENCE.findall(text.upper()) for name in _WORD.findall(body)}


def macros_in(text: str, config: Config) -> set[str]:
    """Also each of the config's names that a composed reference could come to."""
    found = references(text)
    for composed in _COMPOSED.findall(text.upper()):
        pattern = re.compile(".*".join(map(re.escape, re.split(_INNER, composed))))
        found.update(filter(pattern.fullmatch, map(undotted, config.chains)))
    return found


def names_in(condition: str, config: Config) -> set[str]:
    """Any word counts, for `defined NAME` has no `$`."""
    return {*_WORD.findall(condition.upper()), *macros_in(condition, config)}


def names_behind(line: Definition, config: Config) -> set[str]:
    return macros_in(line.raw.text, config).union(*(names_in(c, config) for c in line.conditions))


def reached(names: Iterable[str], following: Callable[[str], Iterable[str]]) -> list[str]:
    found = sorted(set(names))
    seen = set(found)
    for name in found:  # which grows
        found += (more := sorted(set(following(name)) - seen))
        seen.update(more)
    return found


def lines_behind(
    names: Iterable[str], lines: Sequence[Definition], config: Config
) -> list[Definition]:
    """Those of `lines` that the names could take a value from, in their order."""

    def following(name: str) -> Iterator[str]:
        for line in lines:
            yield from names_behind(line, config) if undotted(line.key) == name else ()

    wanted = set(reached(names, following))
    return [line for line in lines if undotted(line.key) in wanted]


def described(line: Definition, value: str | None = None) -> str:
    conditions = f" if {' and '.join(line.conditions)}" if line.conditions else ""
    return f"{line.key} = {line.raw.text if value is None else value}{conditions}"


def grounds_of(texts: Iterable[str], earlier: Sequence[Definition], config: Config) -> list[str]:
    """The earlier lines that some conditions, or the name of an include, follow from."""
    names = (name for text in texts for name in names_in(text, config))
    return list(map(described, lines_behind(names, earlier, config)))


def mentions_host(texts: Iterable[str]) -> bool:
    return any("HOSTNAME" in text.upper() for text in texts)


class Dependence:
    """For one daemon's reading of a config."""

    def __init__(self, config: Config, prefixes: tuple[str, ...]) -> None:
        self._config, self._prefixes = config.read_by(prefixes), prefixes
        self._expander = Expander(self._config.macros, prefixes)

    def macros_behind(self, name: str) -> list[str]:
        """The name, and all that its value takes in."""
        return reached([name.upper()], self._taken_in)

    def _taken_in(self, key: str) -> Iterator[str]:
        entry = self._expander.find(key)
        for text in (entry.text, *(it.raw.text for it in self._doubtful(key))) if entry else ():
            yield from macros_in(text, self._config)

    def _doubtful(self, key: str) -> list[Definition]:
        """The lines that may give a name its value, if hacfg cannot tell which does."""
        entry = self._expander.find(key)
        if not (entry and entry.definition) or entry.certain:
            return []
        chain = self._config.chains[entry.definition.key]
        if "." not in entry.definition.key:
            return chain
        return [it for it in self._config.definitions if it.key == key or it in chain]

    def is_conditional(self, name: str) -> bool:
        return any(it.conditions for key in self.macros_behind(name) for it in self._doubtful(key))

    def details(self, name: str, text: str) -> tuple[str, ...]:
        """What else must be equal, for two values with this expanded text to be."""
        config, found, texts = self._config, [], [text]
        for key in self.macros_behind(name):
            for line in self._doubtful(key):
                texts.append(self._expanded(line, key))
                earlier = list(takewhile(lambda each: each is not line, config.definitions))  # noqa: B023
                found += [described(line, texts[-1]), *grounds_of(line.conditions, earlier, config)]
        # A function that could not be worked out hides the macros that it takes in.
        hidden = reached((n for each in texts for n in macros_in(each, config)), self._left_in)
        values = ((key, self._value(key)) for key in hidden if key != name.upper())
        return (*found, *(f"{key} = {value}" for key, value in values if value is not None))

    def _expanded(self, line: Definition, key: str) -> str:
        """A reference to the name itself stays, since it means the line before."""
        parts = re.split(rf"(?i)(\$\({re.escape(key)}\))", line.raw.text)
        parts[::2] = (self._expander.expand(part).text for part in parts[::2])
        return "".join(parts)

    def _value(self, key: str) -> str | None:
        entry = self._expander.find(key)
        return self._expander.value(entry).text if entry and not entry.detected else None

    def _left_in(self, key: str) -> set[str]:
        return macros_in(self._value(key) or "", self._config)
