"""Lists and policies that lose a part, because of the order in which lines are read."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.htcondor.families import Members, family_listed_by
from hacfg.htcondor.typos import words_in
from hacfg.htcondor.usage import plain
from hacfg.model.backups import backup_suffix
from hacfg.rules.dead_lines import some_of
from hacfg.rules.registry import Findings, htcondor_rule, warning

# Words that any policy on jobs has, so that they do not show what it is about.
_COMMON_WORDS = {"JOBSTATUS", "TIME", "CURRENTTIME", "ENTEREDCURRENTSTATUS", "UNDEFINED", "MY"}
_COMMON_WORDS |= {"TRUE", "FALSE"}


def _replaced(config: Config) -> Iterator[tuple[list[Definition], Definition]]:
    """The user's lines that last made up a value, and the line that starts it afresh."""
    chains: dict[str, list[Definition]] = {}
    for line in config.definitions:
        chain = chains.setdefault(line.key, [])
        if line.certain and not line.extends:
            lost = [it for it in chain if it.given and it.certain and _may_report(config, it, line)]
            if lost and config.chains[line.key][0] is line:
                yield lost, line
            chain.clear()
        chain.append(line)


def _may_report(config: Config, lost: Definition, winner: Definition) -> bool:
    """Roles, security, backups and two lines of one file have rules of their own."""
    if re.match(r"(?i)ROLE|SECURITY", lost.metaknob or winner.metaknob or ""):
        return False
    source, are_lines = winner.name.span.source, lost.source is winner.source is Origin.FILE
    if config.image.generated:
        return lost.name.span.source is source or lost.source is Origin.METAKNOB
    return not backup_suffix(source.name) and not (are_lines and lost.name.span.source is source)


def _lost_items(config: Config, lost: list[Definition], kept: set[str]) -> dict[str, Definition]:
    """Those of a list that a line set out to add, or that are still defined."""
    items = {it: line for line in lost for it in split(line.raw.text) if "$" not in it}
    items = {it: line for it, line in items.items() if it.upper() not in kept}
    if family := family_listed_by(lost[0].key):
        members = Members(config, family)
        return {it: line for it, line in items.items() if members.is_defined(it)}
    return {it: line for it, line in items.items() if line.extends and not config.image.generated}


def _loses_policy(lost: Definition, winner: Definition, kept: set[str]) -> bool:
    """Replacing a policy is usual, so something more must suggest a slip."""
    about = {it for it in words_in(lost.raw.text) if it[0].isalpha()} - _COMMON_WORDS - {lost.key}
    if not about or not about.isdisjoint(kept):
        return False
    if winner.source is Origin.METAKNOB:
        return lost.source is Origin.FILE and lost.name.span.source is winner.name.span.source
    is_constant = winner.raw.text.lower() in ("true", "false")
    return not is_constant and (lost.extends or lost.key.startswith("SYSTEM_PERIODIC_"))


@htcondor_rule
def value_overwritten(config: Config) -> Findings:
    """A later file starts a list or a policy afresh, and loses what an earlier one put into it.

    Overriding is usual, so this reports only what looks like a slip: a member that is still defined
    but no longer listed, a line or a metaknob that added to the value, a policy that a `use` in the
    same file replaces, or a periodic policy that gives way to one about something else. A line that
    sets it to nothing, true or false is taken as meant.

    Bad:

        ==> 10-cvmfs.conf
        HasCVMFS = true
        STARTD_ATTRS = HasCVMFS
        ==> 20-rack.conf
        Rack = 12
        STARTD_ATTRS = Rack

    Good:

        ==> 10-cvmfs.conf
        HasCVMFS = true
        STARTD_ATTRS = HasCVMFS
        ==> 20-rack.conf
        Rack = 12
        STARTD_ATTRS = $(STARTD_ATTRS) Rack
    """
    for lost, winner in _replaced(config):
        name, spec = winner.name.text, config.usage.spec(plain(winner.key))
        value = config.usage.value(winner.key)
        if not (spec and value and value.resolved and winner.raw.text):
            continue
        if spec.type == "list":
            kept = set(split(value.text.upper()))
            items = _lost_items(config, lost, kept)
            lost, what = list(items.values()), some_of(items)
            fix = f"to keep both, write `{name} = $({name}), …`"
        else:
            kept, what = words_in(f"{value.text} {winner.raw.text}"), "an earlier policy"
            lost = [it for it in lost if spec.type == "expr" and _loses_policy(it, winner, kept)]
            fix = f"to keep both, join this one to `($({name}))` with `&&` or `||`"
        if lost:
            yield warning(
                f"this `{name}` drops {what}",
                winner.raw.span,
                "this starts it afresh",
                related=(Label(lost[0].raw.span, "this is lost"),),
                consequence="only the last value counts",
                help=fix if winner.source is Origin.FILE else "move the `use` line up",
                option=name,
            )
