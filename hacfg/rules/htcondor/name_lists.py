"""Lists in which a name silently has no effect, and members that no list has."""

from collections import defaultdict
from itertools import chain

from hacfg.deployment import Deployment
from hacfg.diagnostics import Label, Span, closest, in_words
from hacfg.htcondor import typos
from hacfg.htcondor.config import Config, Definition, Origin
from hacfg.htcondor.families import Members, families_in, family_listed_by, unprefixed
from hacfg.htcondor.misnamed_lists import misnamed_lists
from hacfg.htcondor.name_patterns import NAME
from hacfg.htcondor.slot_types import options_asked_for
from hacfg.rules.dead_lines import DeadLines, dead_on_all_hosts, labels_of, names_of, some_of
from hacfg.rules.registry import Findings, htcondor_rule, rule, warning

_MOST_MEMBERS = 200  # of one family that are reported, as each takes a search
_ROLES = {
    "ROLE:CENTRALMANAGER": ("COLLECTOR", "NEGOTIATOR"),
    "ROLE:SUBMIT": ("SCHEDD",),
    "ROLE:EXECUTE": ("STARTD",),
}


def _undefined(members: Members) -> dict[str, str | None]:
    """Each listed name that is not defined, and the unlisted member that it is a slip for."""
    config, unless = members.config, members.family.unless
    names = [name for name in members.listed if not members.is_defined(name)]
    found = {name: closest(name, members.spare) for name in names[:_MOST_MEMBERS]}
    may_be_unseen = any(config.flag(name) is not False and config.get(name) for name in unless)
    return {name: meant for name, meant in found.items() if meant or not may_be_unseen}


def _undefined_by_line(members: Members) -> dict[tuple[Span, Definition | None], list[str]]:
    """The names that one line of the user's lists in vain. A slip for a member stands alone."""
    config, found = members.config, defaultdict(list)
    for key, meant in _undefined(members).items():
        name, listed = members.listed[key]
        span = config.line_with(listed, name)
        needs = [each.replace(NAME, key) for each in members.family.needs]
        if span and (config.whole or meant) and not typos.has_misspelt(config, needs):
            found[span, members.spare[meant] if meant else None].append(name)
    return found


def _undefined_members(config: Config) -> DeadLines:
    for members in families_in(config):
        for (span, near), names in _undefined_by_line(members).items():
            listed = members.listed[names[0].upper()][1]
            needed = [members.family.needs[0].replace(NAME, name) for name in names]
            fix = f"set `{needed[0]}`, or take `{names[0]}` out of the list"
            finding = warning(
                f"`{listed.name}` has {some_of(names)}, but {some_of(needed)}"
                f" {'are' if names[1:] else 'is'} not set",
                span,
                related=(Label(near.name.span, "this one is not listed"),) if near else (),
                consequence=members.family.loss,
                help=f"spell it as in `{near.name.text}`" if near else fix,
            )
            if line := config.last.get(listed.name.upper()):
                yield line, finding


@rule
def listed_but_undefined(deployment: Deployment) -> Findings:
    """A list has a name for which nothing is defined.

    The name may be that of a submit requirement, a transform, a periodic policy, a cron job, a
    user map, a volume, a route, a resource, a hook or an attribute. The daemon passes over it, so a
    policy that seems to be in force is not.

    Bad:

        ==> pool.conf
        SUBMIT_REQUIREMENT_NAMES = SmallJobs
        SUBMIT_REQUIREMENT_SmallJob = RequestCpus <= 8

    Good:

        ==> pool.conf
        SUBMIT_REQUIREMENT_NAMES = SmallJobs
        SUBMIT_REQUIREMENT_SmallJobs = RequestCpus <= 8
    """
    return dead_on_all_hosts(deployment, _undefined_members)


def _ever_listed(members: Members) -> set[str]:
    """Also by a line that is misspelt, is replaced later, or stands in a branch not taken."""
    lines, family = list(typos.assignments(members.config)), members.family
    slips = typos.within_edits(family.lists[0], {key for key, _ in lines}, 1)
    if members.config.whole and not members.config.image.generated:  # `name-never-read` has these
        slips += [
            it for it, meant in misnamed_lists(members.config).items() if meant in family.lists
        ]
    texts = (text for key, text in lines if key in slips or family_listed_by(key) is family)
    return {word for text in texts for word in typos.words_in(text)}


def _unlisted_members(config: Config) -> DeadLines:
    for members in families_in(config):
        family = members.family
        if not members.unlisted or not all(each.certain for each in members.lists):
            continue
        if family.without_list and not members.lists:
            continue
        excused = _ever_listed(members) | set(_undefined(members).values())
        mentioned = typos.mentioned(config) | options_asked_for(config)  # `bad-slot-type` says it
        for key, lines in list(members.unlisted.items())[:_MOST_MEMBERS]:
            own = [it for it in lines if it.source is Origin.FILE and it.key not in mentioned]
            if key in excused or not own:
                continue
            option = own[0].name.text
            name = family.names_in(unprefixed(option))[0]
            listed = members.lists[0].name if members.lists else family.lists[0]
            fix = f"add `{name}` to `{listed}`"
            valid = (
                it.replace(NAME, n) for n, _ in members.listed.values() for it in family.options
            )
            meant = typos.within_edits(
                option, chain(family.lists[:1], valid), min(len(name) // 3, 2)
            )
            if not (config.whole or meant):
                continue
            finding = warning(
                f"nothing reads {names_of(own)}, as `{listed}` does not have `{name}`",
                own[0].name.span,
                related=labels_of(own, "nor this"),
                consequence=family.loss,
                help=f"did you mean `{meant[0]}`? If not, {fix}" if meant else fix,
            )
            yield own[0], finding


def _unlisted_daemons(config: Config) -> DeadLines:
    programs = typos.programs(config) if config.master.lists_all and config.runs("MASTER") else ()
    if lines := [each for each in programs if each.key not in typos.mentioned(config)]:
        finding = warning(
            f"`DAEMON_LIST` does not have {names_of(lines)}",
            lines[0].name.span,
            related=labels_of(lines, "nor this"),
            consequence="the master starts only what is listed",
            help=f"add `{lines[0].name.text}` to `DAEMON_LIST`",
        )
        yield lines[0], finding


@rule
def defined_but_unlisted(deployment: Deployment) -> Findings:
    """An option belongs to a name that its list does not have.

    HTCondor goes through the list, and looks up only the names in it. So a quota, a transform, a
    requirement, a periodic policy, a cron job, a user map, a volume, a route or a daemon that is
    only defined does nothing. It is not reported if another option refers to it, or another host
    lists it.

    Bad:

        ==> pool.conf
        SUBMIT_REQUIREMENT_SmallJobs = RequestCpus <= 8

    Good:

        ==> pool.conf
        SUBMIT_REQUIREMENT_NAMES = SmallJobs
        SUBMIT_REQUIREMENT_SmallJobs = RequestCpus <= 8
    """
    yield from dead_on_all_hosts(deployment, _unlisted_members)
    yield from dead_on_all_hosts(deployment, _unlisted_daemons)


@htcondor_rule
def role_erased(config: Config) -> Findings:
    """A plain `DAEMON_LIST =` wipes out the daemons that an earlier `use ROLE` added.

    A role only appends to the list, and condor_config.local is read after config.d.

    Bad:

        ==> role.conf
        use ROLE: Execute
        ==> condor_config.local
        DAEMON_LIST = MASTER, SCHEDD

    Good:

        ==> role.conf
        use ROLE: Execute
        ==> condor_config.local
        DAEMON_LIST = $(DAEMON_LIST), SCHEDD
    """
    lists = [each for each in config.definitions if each.key == "DAEMON_LIST" and each.given]
    in_effect = config.chains.get("DAEMON_LIST", [])
    value = config.get("DAEMON_LIST", "MASTER")
    lost = {
        daemon: role
        for role in (lists if value and value.certain else ())
        for daemon in _ROLES.get((role.metaknob or "").upper().replace(" ", ""), ())
        if daemon not in config.daemons and role.certain and role not in in_effect
    }
    if roles := list(dict.fromkeys(lost.values())):
        uses = some_of(f"use {role.metaknob}" for role in roles)
        yield warning(
            f"this `DAEMON_LIST` drops {in_words(lost)}, which {uses} added",
            in_effect[0].raw.span,
            related=tuple(Label(role.name.span, "the role") for role in roles),
            help="start the value with `$(DAEMON_LIST)`, or delete the `use` line",
            option="DAEMON_LIST",
        )
