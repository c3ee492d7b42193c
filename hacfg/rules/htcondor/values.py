"""Values that do not have the form which HTCondor parses."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Diagnostic, Span, did_you_mean
from hacfg.htcondor.config import Config, Origin
from hacfg.htcondor.demands import Demand
from hacfg.htcondor.grammars import NAMESAKE, Grammar, grammar_of
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.stray_text import has_stray_text
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.htcondor.usage import Option, undotted, within
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import graded

_UNKNOWN = "\0"
_REFERENCE = re.compile(r"\$\w*+\((?:[^()]|\([^()]*+\))*+\)")
_OWN_NAME = re.compile(r"(?i)\$\(FULL_HOSTNAME\)")
_LONGEST = 10_000


def _may_meet(demand: Demand, item: str, grammar: Grammar) -> bool:
    """An item with an unknown part fails only if it does whatever that part is likely to hold."""
    if _UNKNOWN not in item:
        return demand.is_met_by(item)
    fillings = ("", "1", "x", "/x", grammar.example)
    filled = (item.replace(_UNKNOWN, each) for each in fillings)
    return item.count(_UNKNOWN) > 1 or any(not it or demand.is_met_by(it) for it in filled)


def _place(config: Config, option: Option, item: str) -> Span:
    written = max(item.split(_UNKNOWN), key=len)
    for part in config.usage.parts(option):
        pattern = rf"(?<!\w){re.escape(written)}(?!\w)"
        if part.source is Origin.FILE and (found := re.search(pattern, part.raw.span.text)):
            return within(part.raw.span, *found.span())
    return option.definition.raw.span


def _has_plainer_cause(config: Config, option: Option, text: str) -> bool:
    """Whether a rule on macros, comments or quotes reports what garbled the value."""
    parts = config.usage.parts(option)
    broken = (*config.literal, *(config.undefined if config.whole else ()))
    return (
        any(each.within in parts for each in broken)
        or bool(re.search(r"\$[{\w]", text) and not option.is_passed_on)
        or has_stray_text(config.usage, option)
    )


def _is_in_use(config: Config, option: Option, grammar: Grammar) -> bool:
    if grammar.daemon == NAMESAKE:  # elsewhere the name is free for a macro
        return option.plain.removesuffix("_ARGS") in config.master.daemons
    return not (grammar.daemon and config.whole) or config.runs(grammar.daemon)


def _all_default(config: Config, names: tuple[str, ...]) -> bool:
    given = {undotted(key) for key, line in config.last.items() if line.given}
    return config.whole and not config.on_windows and given.isdisjoint(names)


def _finding(config: Config, option: Option, grammar: Grammar) -> Diagnostic | None:
    value = config.usage.value(option.definition.key)
    if not value or len(value.text) > _LONGEST or not option.definition.certain:
        return None
    if TEMPLATE.search(value.text) or is_unrecorded(value.text):
        return None
    text = _REFERENCE.sub(_UNKNOWN, _OWN_NAME.sub("this-host.example.org", value.text))
    for demand in grammar.demands:
        items = demand.parts_of(text) if config.version.at_least(demand.since or "0") else []
        bad = [item for item in items if not _may_meet(demand, item, grammar)]
        if not bad or _has_plainer_cause(config, option, text):
            continue
        doubts = (
            not demand.sure,
            demand.one_is_enough and bad != items,
            demand.unless_set and not _all_default(config, demand.unless_set),
            demand.since and not config.version_is_given,
            not value.certain and text == value.text,  # it depends on a condition
            not _is_in_use(config, option, grammar),
        )
        # Arguments, environments and URLs may hold a secret, so only a word is quoted.
        is_word = re.fullmatch(r"[^\s=@]{1,80}", bad[0]) and bad[0] in value.text
        shown = f", not `{bad[0]}`" if is_word and demand.items else ""
        return graded(not any(doubts))(
            f"`{option.name}` takes {demand.takes}{shown}",
            _place(config, option, bad[0]),
            consequence=demand.consequence,
            help=did_you_mean(bad[0], demand.words, f"write it like `{grammar.example}`"),
            option=option.name,
        )
    return None


def _scripts(config: Config) -> Iterator[Option]:
    """Options that hold lines, which `usage.options` leaves out."""
    for key, line in config.last.items():
        spec = config.usage.spec(key) if line.given and config.usage.is_script(line) else None
        if spec and spec.known_to(config.version):
            yield Option(line, spec, advertised=False)


def _malformed(config: Config, rule: str) -> Findings:
    """An option that takes in a malformed one, as COLLECTOR_HOST does CONDOR_HOST, is left out."""
    paired = ((it, grammar_of(it)) for it in (*config.usage.options, *_scripts(config)))
    judged = ((it, _finding(config, it, form)) for it, form in paired if form and form.rule == rule)
    found = {option.definition.key: (option, finding) for option, finding in judged if finding}
    for key, (option, finding) in found.items():
        if not any(part.key != key and part.key in found for part in config.usage.parts(option)):
            yield finding


@htcondor_rule
def malformed_value(config: Config) -> Findings:
    """A value does not have the form that HTCondor parses.

    Addresses, interfaces, paths, programs, arguments, environments, volumes, debug flags and
    regular expressions each have one. It is judged after macros are expanded. It is an error if a
    daemon exits or the setting cannot work, and a warning if HTCondor only ignores a part.

    Bad:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test:9618
        COLLECTOR_HOST = $(CONDOR_HOST):9618
        NETWORK_INTERFACE = 10.1.0.0/16

    Good:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test
        COLLECTOR_HOST = $(CONDOR_HOST):9618
        NETWORK_INTERFACE = 10.1.*
    """
    return _malformed(config, "malformed-value")


@htcondor_rule
def condor_ids_malformed(config: Config) -> Findings:
    """`CONDOR_IDS` is not a uid and a gid with a dot between them.

    It takes no account's name and no colon. Every daemon exits at once.

    Bad:

        ==> pool.conf
        CONDOR_IDS = 1000:1000

    Good:

        ==> pool.conf
        CONDOR_IDS = 1000.1000
    """
    if not config.on_windows:
        yield from _malformed(config, "condor-ids-malformed")
