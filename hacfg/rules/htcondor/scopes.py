"""Attributes that are not where an expression looks for them."""

import re
from collections.abc import Iterator
from itertools import islice

from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic, closest
from hacfg.htcondor import typos
from hacfg.htcondor.cases import pins
from hacfg.htcondor.classad.contexts import ANY_AD
from hacfg.htcondor.classad.names import attributes_of, known
from hacfg.htcondor.classad.syntax import Node
from hacfg.htcondor.classad.types import Type
from hacfg.htcondor.config import Config, Definition
from hacfg.htcondor.typed import Typed
from hacfg.htcondor.usage import plain
from hacfg.rules.htcondor.attributes import Vocabulary
from hacfg.rules.registry import Findings, htcondor_rule, rule, warning
from hacfg.rules.reporting import once_per_span
from hacfg.rules.typed_findings import Added, across_hosts, flaw

_MOST_UNLISTED = 100  # each takes a search of the catalog
_UNDEFINED = "it is undefined there"
# With one of these, a program or a command may put any attribute into a machine's ad.
_OPENS_MACHINE_AD = re.compile(
    r"\w+_JOBLIST|\w*SETTABLE_ATTRS\w*|MACHINE_RESOURCE_\w+|\w*HOOK_\w+|ENABLE_\w+_CONFIG"
)
_ADDED_BY_STARTD = re.compile(
    r"(?i)has|total|recent|child|assigned|cuda|ocl|gpus|docker|java|vm_|lvm|cloud"
)


def _no_such_scope(typed: Typed, node: Node) -> Diagnostic:
    scope, context = typed.reference(node).scope, typed.context
    bare = node.name.partition(".")[2]
    sees = f"only the {context.my}'s ad" if context.my != ANY_AD else "only one ad"
    if context.target:
        sees = f"the {context.my} as MY and the {context.target} as TARGET"
    problem = f"reads `{node.name}`, but has no {scope}: it sees {sees}"
    owners = [each.ad for each in known(bare.upper())]
    fix = f"write `{bare}`"
    if owners and context.my not in (*owners, ANY_AD):
        fix = f"write `TARGET.{bare}`" if context.target in owners else _carry_over(typed, bare)
    return flaw(typed, node, problem, _UNDEFINED, fix, comes_to=Type.UNDEFINED)


def _carry_over(typed: Typed, name: str) -> str:
    own = (each.name for each in attributes_of(typed.context.my).values())
    if near := closest(name, own):
        return f"did you mean `{near}`?"
    if typed.context.my == "job":
        return f"list it in SYSTEM_JOB_MACHINE_ATTRS, and write `MachineAttr{name}0`"
    return f"use what the {typed.context.my}'s ad has"


def _is_unquoted_value(typed: Typed, node: Node) -> bool:
    """`State == Owner`, which another rule reports."""
    parent = typed.parents.get(id(node))
    beside = (typed.attribute(each) for each in parent.parts) if parent else ()
    return any(it and node.name in it.values.among for it in beside)


def _in_other_ad(typed: Typed, node: Node, owners: list[str]) -> Diagnostic:
    context, ads, bare = typed.context, typed.reference(node).ads, node.name.rpartition(".")[2]
    sides = {context.target: "TARGET", context.my: "MY"}
    side = next((sides[ad] for ad in owners if ad in sides), None)
    where = " or the ".join(dict.fromkeys(ads))
    problem = f"looks for `{bare}` in the {where}'s ad, but it is the {owners[0]}'s"
    fix = f"write `{side}.{bare}`" if side else _carry_over(typed, bare)
    # A job may bring any attribute, and the files of another host may add one to its own ad.
    is_own_ad = ads == ("schedd",) or (ads == ("machine",) and context.in_ad)
    sure = None if is_own_ad and typed.site.is_whole else False
    return flaw(typed, node, problem, _UNDEFINED, fix, comes_to=Type.UNDEFINED, sure=sure)


def _out_of_scope(typed: Typed, added: Added) -> Iterator[Diagnostic]:
    for uses in typed.uses.values():
        node, (_, key, ads, attribute) = uses[0], typed.reference(uses[0])
        if typed.context.total and not attribute and not typed.fails(pins(typed, uses, None)):
            continue  # `IS_OWNER = ($(START)) =?= false` counts on there being no job
        is_there = attribute or any(ad == ANY_AD or (ad, key) in added for ad in ads)
        if not ads:
            yield _no_such_scope(typed, node)
        elif known(key) and not is_there and not _is_unquoted_value(typed, node):
            yield _in_other_ad(typed, node, [each.ad for each in known(key)])


@rule
def attribute_of_other_ad(deployment: Deployment) -> Findings:
    """An expression looks for an attribute in an ad that does not have it.

    Each option sees its own ads. In `START` and the negotiator's options MY is the machine, and
    TARGET the job. In a submit requirement MY is the schedd. `SYSTEM_PERIODIC_HOLD` and a
    transform see only the job, and have no TARGET. What is not found is undefined, without any
    message. Attributes that the files of any host add to an ad count as there.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_REMOVE = JobStatus == 2 && time() - JobStart > 86400

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_REMOVE = JobStatus == 2 && time() - JobCurrentStartDate > 86400
    """
    return across_hosts(deployment, _out_of_scope)


@htcondor_rule
@once_per_span
def circular_attribute(config: Config) -> Findings:
    """An expression names the very attribute that it is.

    `START = START && x` does not extend the earlier value, as `$(START)` does. Nor does a
    transform's `SET`, which replaces the attribute before anything is evaluated.

    Bad:

        ==> policy.conf
        JOB_TRANSFORM_NAMES = Linux
        JOB_TRANSFORM_Linux = SET Requirements Requirements && TARGET.OpSys == "LINUX"

    Good:

        ==> policy.conf
        JOB_TRANSFORM_NAMES = Linux
        JOB_TRANSFORM_Linux = SET Requirements ($(MY.Requirements)) && TARGET.OpSys == "LINUX"
    """
    for typed in config.usage.typed:
        for node in typed.names if typed.context.defines else ():
            scope, key, *_ = typed.reference(node)
            if key == typed.context.defines and scope in ("", "MY"):
                name = node.name.rpartition(".")[2]
                macro = name if typed.expression.parts else f"MY.{name}"
                problem, fix = f"defines `{name}` by itself", f"write `($({macro}))`"
                effect = "that has no value"
                yield flaw(typed, node, problem, effect, fix, comes_to=Type.UNDEFINED, sure=True)


def _looks_like_attribute(line: Definition) -> bool:
    """Most flags in capitals are options, even if hacfg does not know them."""
    name, value = plain(line.name.text), line.raw.text.lower()
    is_flag = value in ("true", "false") and (not name.isupper() or name.startswith(("HAS", "IS_")))
    return is_flag or bool(re.fullmatch(r'"[^"]*"', value))


def _never_listed(config: Config) -> Iterator[Diagnostic]:
    usage, lines = config.usage, list(filter(_looks_like_attribute, config.usage.lines))
    if not lines or not (config.runs("STARTD") or config.runs("SCHEDD")):
        return
    # Other rules report a macro that an expression names, and a name that is misspelt.
    named = (typed.reference(node).key for typed in usage.typed for node in typed.names)
    used = {*typos.mentioned(config), *named}
    unset = [name for key, name in usage.advertised.items() if key not in config.last]
    unused = (it for it in lines if used.isdisjoint((it.key, plain(it.key))))
    for line in islice((it for it in unused if not usage.names.find(it.key)), _MOST_UNLISTED):
        name = line.name.text
        if not (closest(name, unset) or typos.typo_for(name, usage.names, (), set(config.last))):
            yield warning(
                f"`{name}` looks like an attribute, but no list advertises it",
                line.name.span,
                consequence="it is in no ad, and nothing else refers to it",
                help=f"add it to {'STARTD' if config.runs('STARTD') else 'SUBMIT'}_ATTRS",
                option=name,
            )


def _never_provided(words: Vocabulary, typed: Typed) -> Iterator[Diagnostic]:
    for uses in typed.uses.values():
        node, (_, key, ads, attribute) = uses[0], typed.reference(uses[0])
        is_known = attribute or words.knows(key) or _ADDED_BY_STARTD.match(key)
        if ads != ("machine",) or is_known or not key.isidentifier():
            continue
        has_other_cause = words.is_macro(typed.expression, node) or words.meant(node)
        is_harmless = typed.is_guarded(uses) and not typed.fails(pins(typed, uses, None))
        if not (has_other_cause or is_harmless):
            problem = f"reads `{node.name}`, which nothing puts into the machine's ad"
            fix = "set it, and list it in STARTD_ATTRS"
            sure = None if typed.context.total else False
            yield flaw(typed, node, problem, _UNDEFINED, fix, comes_to=Type.UNDEFINED, sure=sure)


@htcondor_rule
@once_per_span
def attribute_not_advertised(config: Config) -> Findings:
    """An attribute of the site's own is not in the machine's ad.

    A macro gets there only if `STARTD_ATTRS` lists it. Reported are a macro that looks like an
    attribute and that nothing lists or uses, and an unknown attribute that a startd's policy seeks
    in the machine's ad, on a host where no cron job or command could add it.

    Bad:

        ==> condor_config.local
        use ROLE: Execute
        Rack = "r12"
        Room = "north"
        STARTD_ATTRS = $(STARTD_ATTRS) Rack

    Good:

        ==> condor_config.local
        use ROLE: Execute
        Rack = "r12"
        Room = "north"
        STARTD_ATTRS = $(STARTD_ATTRS) Rack Room
    """
    if not config.whole:
        return
    yield from _never_listed(config)
    own = (plain(key) for key, line in config.last.items() if line.given)
    if config.runs("STARTD") and not any(map(_OPENS_MACHINE_AD.fullmatch, own)):
        words = Vocabulary(config)
        for typed in (each for each in config.usage.typed if each.context.in_ad):
            yield from _never_provided(words, typed)
