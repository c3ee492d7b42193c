"""Names of user maps and of groups that stand as strings in expressions and transforms."""

import re
from collections.abc import Iterator
from itertools import islice

from hacfg.deployment import Deployment
from hacfg.diagnostics import Label, Span, did_you_mean
from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.htcondor.families import families_in
from hacfg.htcondor.readers import readers_of_line
from hacfg.htcondor.typos import within_edits
from hacfg.htcondor.usage import within
from hacfg.rules.dead_lines import DeadLines, dead_on_all_hosts
from hacfg.rules.registry import Findings, rule, warning

# After a dot comes the method, which selects lines of the map.
_USER_MAP = re.compile(r'(?i)\buserMap\s*+\(\s*+"(\w++)[."]')
_GROUP = re.compile(r'(?i)\b(?:set_)?Acc(?:t|ounting)Group[\s=?!]++"([\w.-]++)"')
_MOST_NAMES = 200


def _quoted(config: Config, pattern: re.Pattern[str]) -> Iterator[tuple[Definition, Span]]:
    lines = (each for each in config.in_effect if each.source is Origin.FILE and each.certain)
    for line in lines:
        written = line.raw.span.text
        for found in pattern.finditer(written):
            before = written[written.rfind("\n", 0, found.start()) + 1 : found.start()]
            if not before.lstrip().startswith("#"):
                yield line, within(line.raw.span, *found.span(1))


def _unknown_maps(config: Config) -> DeadLines:
    # A daemon with a local name has a list under that name.
    if not config.whole or any(
        it.kind not in (it.name, None) for it in config.master.daemons.values()
    ):
        return
    uses = list(islice(_quoted(config, _USER_MAP), _MOST_NAMES))
    # A map that is defined, and in no list at all, is `defined-but-unlisted`.
    unlisted = {name for each in families_in(config) for name in each.unlisted} if uses else set()
    for line, span in uses:
        option = config.usage.reader(line)
        readers = readers_of_line(option.definition.key if option else line.key)
        lists = [f"{each}_CLASSAD_USER_MAP_NAMES" for each in readers]
        values = [value for value in map(config.get, lists, readers) if value]
        maps = [name for value in values for name in split(value.text)]
        is_known = span.text.upper() in unlisted.union(map(str.upper, maps))
        if readers and not is_known and all(each.certain for each in values):
            fix = f"define the map, and add `{span.text}` to `{lists[0]}`"
            finding = warning(
                f"`{line.name.text}` uses the map `{span.text}`, which `{lists[0]}` does not have",
                span,
                consequence="`userMap` finds nobody in it",
                help=did_you_mean(span.text, maps, fix),
            )
            yield line, finding


@rule
def user_map_unknown(deployment: Deployment) -> Findings:
    """An expression calls `userMap` with a map that its daemon does not load.

    Each daemon loads only the maps in its own list, such as `SCHEDD_CLASSAD_USER_MAP_NAMES`.

    Bad:

        ==> pool.conf
        SUBMIT_REQUIREMENT_NAMES = Known
        SUBMIT_REQUIREMENT_Known = userMap("Users", Owner) =!= undefined

    Good:

        ==> pool.conf
        SCHEDD_CLASSAD_USER_MAP_NAMES = Users
        CLASSAD_USER_MAPDATA_Users = * alice cms
        SUBMIT_REQUIREMENT_NAMES = Known
        SUBMIT_REQUIREMENT_Known = userMap("Users", Owner) =!= undefined
    """
    return dead_on_all_hosts(deployment, _unknown_maps)


@rule
def group_misspelt(deployment: Deployment) -> Findings:
    """A policy or a transform names an accounting group that is nearly one of GROUP_NAMES.

    The negotiator counts the jobs of a group that it does not know to no group. A name that is near
    none in the list is not reported, as a job may carry any.

    Bad:

        ==> pool.conf
        GROUP_NAMES = group_cms
        GROUP_QUOTA_group_cms = 100
        START = TARGET.AcctGroup =?= "group_csm"

    Good:

        ==> pool.conf
        GROUP_NAMES = group_cms
        GROUP_QUOTA_group_cms = 100
        START = TARGET.AcctGroup =?= "group_cms"
    """
    for pool in deployment.pools:
        configs = dict.fromkeys(deployment.htcondor_alike[each] for each in pool.configs)
        lists = [value for each in configs if (value := each.get("GROUP_NAMES", "NEGOTIATOR"))]
        groups = {name.upper(): (name, value) for value in lists for name in value.items or ()}
        for config in configs if groups and all(each.certain for each in lists) else ():
            for line, span in islice(_quoted(config, _GROUP), _MOST_NAMES):
                # What follows a group's name is a subgroup or a user.
                name = span.text.partition(".")[0]
                near = within_edits(name, groups, min(len(name) // 3, 1))
                if near and name.upper() not in groups:
                    meant, listed = groups[near[0]]
                    yield warning(
                        f"`{line.name.text}` names the group `{name}`, which `GROUP_NAMES` lacks",
                        span,
                        related=(Label(listed.span, "the pool's groups"),),
                        consequence="the group's jobs are not treated as this means them to be",
                        help=f"did you mean `{meant}`?",
                        option=line.name.text,
                    )
