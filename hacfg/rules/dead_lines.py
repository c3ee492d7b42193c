"""Reports a line of HTCondor's only if it has no effect on any host that has it.

One file often goes to all hosts, and only some of them have what makes a line count.
"""

from collections.abc import Callable, Iterable

from attrs import evolve

from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic, Label, in_words
from hacfg.htcondor.config import Config, Definition
from hacfg.htcondor.readers import readers_of_line, runs_any
from hacfg.rules.registry import Findings, on_each_config

DeadLines = Iterable[tuple[Definition, Diagnostic]]
_MOST_NAMED = 3


def setting(line: Definition) -> tuple[str, str]:
    """What makes lines on different hosts the same line."""
    return line.key, line.raw.text


def dead_on_all_hosts(deployment: Deployment, check: Callable[[Config], DeadLines]) -> Findings:
    """A host on which no program reads the line has no say."""

    def may_read(config: Config, line: Definition) -> bool:
        return runs_any(config, readers_of_line(line.key)) is not False

    def on_readers(config: Config) -> Iterable[tuple[Config, Definition, Diagnostic]]:
        return ((config, line, it) for line, it in check(config) if may_read(config, line))

    found = list(on_each_config(deployment, on_readers))
    dead = {(config, setting(line)) for config, line, _ in found}
    suspects = {each for _, each in dead}
    alive = {
        setting(line)
        for config in (dict.fromkeys(deployment.htcondor_alike.values()) if found else ())
        for line in config.in_effect
        if setting(line) in suspects and (config, setting(line)) not in dead
        if may_read(config, line)
    }
    for config, line, finding in found:
        if setting(line) not in alive:
            yield evolve(finding, hosts=config.image.hosts, option=finding.option or line.name.text)


def some_of(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in dict.fromkeys(names)]
    more = len(quoted) - _MOST_NAMED
    return in_words([*quoted[:_MOST_NAMED], f"{more} more"] if more > 1 else quoted)


def names_of(lines: list[Definition]) -> str:
    return some_of(each.name.text for each in lines)


def labels_of(lines: list[Definition], text: str) -> tuple[Label, ...]:
    """For the lines after the first, at which the finding stands."""
    return tuple(Label(each.name.span, text) for each in lines[1:_MOST_NAMED])
