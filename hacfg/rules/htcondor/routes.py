"""Routes that the job router drops as it loads them, or that lead nowhere."""

import re
from collections import defaultdict
from collections.abc import Iterator

from attrs import frozen

from hacfg.diagnostics import Diagnostic, Label, Span
from hacfg.htcondor.cases import pins
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.transforms import Statement, Transform
from hacfg.htcondor.typed import Typed
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span, severity_of_line
from hacfg.rules.typed_findings import flaw

_CONVERTED_SINCE = "8.9.7"  # a record is turned into statements, and no longer evaluated
_RESOURCE_OPTIONAL_SINCE = "23.6"  # a statement may set it instead
_OTHER_SYSTEM = re.compile(r'(?i)"?(?:batch\s+)?(?:pbs|lsf|sge|slurm|nqs|arc|ec2|gce|azure)\b')
_ONLY_FOR_MATCHING = ("REQUIREMENTS", "RANK")
_DROPPED = "the job router drops the route"
_NOWHERE = "it sends jobs to the grid universe, where they cannot run"


@frozen
class _Route:
    transform: Transform
    statements: list[Statement]  # those of JOB_ROUTER_DEFAULTS come first
    span: Span
    own: list[Statement]

    def setting(self, key: str) -> Statement | None:
        found = (it for it in reversed(self.statements) if key == (it.keyword or it.name.upper()))
        return next(found, None)

    @property
    def is_grid(self) -> bool:
        """As it is unless it says otherwise."""
        universe = self.setting("UNIVERSE") or self.setting("TARGETUNIVERSE")
        return not universe or bool(re.search(r'(?i)\b(?:grid|9)"?$', universe.line.text))

    @property
    def leaves_htcondor(self) -> bool:
        """Whether its jobs surely go to another system, and so never meet a slot."""
        resources = [it for it in self.statements if "GRIDRESOURCE" in it.name.upper()]
        is_other = (_OTHER_SYSTEM.match(it.value.text) for it in resources)
        return self.is_grid and bool(resources) and all(is_other)

    def finding(self, what: str, span: Span, effect: str, fix: str, sure: bool) -> Diagnostic:
        return severity_of_line(self.transform.definition, sure)(
            f"`{self.transform.name}` {what}", span, consequence=effect, help=fix
        )


def _routes(config: Config) -> Iterator[_Route]:
    transforms = config.usage.transforms
    defaults = [it for it in transforms if it.definition.key.endswith("JOB_ROUTER_DEFAULTS")]
    shared = [statement for each in defaults for statement in each.statements]
    value = config.get("JOB_ROUTER_DEFAULTS", "JOB_ROUTER")
    sees_defaults = not (value and value.given) or any(each.is_complete for each in defaults)
    for each in (it for it in transforms if it.is_route and it.is_complete):
        is_list, records = each.definition.key.endswith("_ENTRIES"), defaultdict(list)
        for statement in each.statements:
            records[statement.record].append(statement)
        for own in records.values() if sees_defaults or not is_list else ():
            span = own[0].line.span if is_list else each.definition.name.span
            yield _Route(each, [*shared, *own] if is_list else own, span, own)


def _needs_job(config: Config, route: _Route, field: Statement) -> bool:
    """Whether a field of a record is made from something other than the record's fields."""
    tree, own = config.usage.parse(field.value.text), {it.name.upper() for it in route.statements}
    if not isinstance(tree, Node) or "$" in field.value.text:
        return False
    nodes = list(tree.walk())
    has_default = any(
        it.kind in (Kind.CHOICE, Kind.FALLBACK) or it.name.lower() == "ifthenelse" for it in nodes
    )
    names = (it.name.upper().removeprefix("MY.") for it in nodes if it.kind is Kind.NAME)
    # A bare word is `unquoted-string`.
    return not has_default and tree.kind is not Kind.NAME and not own.issuperset(names)


def _destination(config: Config, route: _Route) -> Iterator[Diagnostic]:
    since, resource = config.version.at_least, route.setting("GRIDRESOURCE")
    others = (it for it in config.usage.transforms if it.in_router and not it.is_route)
    statements = (*route.statements, *(it for each in others for it in each.statements))
    lines = "\n".join(it.line.text for it in statements if it is not resource)
    is_set_later = bool(re.search("(?i)GridRes|EditJobInPlace|JobUniverse", lines))
    if resource and route.transform.is_old and _needs_job(config, route, resource):
        is_dropped = not since(_CONVERTED_SINCE)
        if is_dropped or not is_set_later:
            what = "makes `GridResource` from a job's attributes, which a route cannot see there"
            effect = _DROPPED if is_dropped else "the expression's text is taken for the resource"
            fix = "give it a constant, and compute the real one in `eval_set_GridResource`"
            yield route.finding(what, resource.line.span, effect, fix, config.is_fully_known)
    elif not resource and config.whole:
        is_dropped = not since(_RESOURCE_OPTIONAL_SINCE)
        if is_dropped or not is_set_later:
            fix = 'add `GridResource = "…"`, even if a statement sets it, or name another universe'
            effect, sure = _DROPPED if is_dropped else _NOWHERE, config.version_is_given
            what = "has a grid route with no `GridResource`"
            yield route.finding(what, route.span, effect, fix, sure and is_dropped)


def _same_names(routes: list[_Route]) -> Findings:
    """A record without a name is named after its resource."""
    first: dict[str, _Route] = {}
    for route in (it for it in routes if it.transform.definition.key.endswith("_ENTRIES")):
        name = route.setting("NAME") or route.setting("GRIDRESOURCE")
        if not (name and re.fullmatch(r'"[^"$]*"', text := name.value.text.strip())):
            continue
        other = first.setdefault(text, route)
        if other is not route and not route.setting("OVERRIDEROUTINGENTRY"):
            yield severity_of_line(route.transform.definition, False)(
                f"`{route.transform.name}` has two routes of one name",
                route.span,
                related=(Label(other.span, "the first"),),
                consequence="the job router keeps only one of them",
                help="give each a `Name` of its own; one that has none is named after its resource",
            )


@htcondor_rule
@once_per_span
def route_unusable(config: Config) -> Findings:
    """A route lacks what the job router needs as it loads it, before it has seen any job.

    A route is to the grid universe unless it says otherwise, and then needs a `GridResource` that
    does not depend on the job. Before 23.6 a statement that sets the attribute is not enough. Of
    two routes with one name, only one is kept.

    Bad:

        ==> condor_config.local
        DAEMON_LIST = MASTER, SCHEDD, JOB_ROUTER
        JOB_ROUTER_ROUTE_NAMES = slurm
        JOB_ROUTER_ROUTE_slurm = MaxJobs = 100

    Good:

        ==> condor_config.local
        DAEMON_LIST = MASTER, SCHEDD, JOB_ROUTER
        JOB_ROUTER_ROUTE_NAMES = slurm
        JOB_ROUTER_ROUTE_slurm = GridResource = "batch slurm"
    """
    routes = list(_routes(config))
    for route in (each for each in routes if each.is_grid):
        yield from _destination(config, route)
    yield from _same_names(routes)


def _of_slot(typed: Typed) -> list[Node]:
    """The names that only a slot could give a value."""
    ads = ((node, typed.reference(node).ads, typed.attribute(node)) for node in typed.names)
    return [node for node, where, it in ads if where == ("machine",) or (it and it.ad == "machine")]


@htcondor_rule
@once_per_span
def route_reads_slot(config: Config) -> Findings:
    """A route to a batch system gives a job an attribute that has a value only in a slot.

    Such a job is never matched, so what it seeks in a machine's ad is undefined. `a ? b : c` is
    undefined if `a` is; `a ?: c` falls back.

    Bad:

        ==> policy.conf
        JOB_ROUTER_ROUTE_NAMES = slurm
        JOB_ROUTER_ROUTE_slurm @=end
          GridResource = "batch slurm"
          SET RequestCpus TARGET.TotalCpus > 8 ? 8 : 1
        @end

    Good:

        ==> policy.conf
        JOB_ROUTER_ROUTE_NAMES = slurm
        JOB_ROUTER_ROUTE_slurm @=end
          GridResource = "batch slurm"
          SET RequestCpus TARGET.TotalCpus ?: 1
        @end
    """
    routes = (each for each in _routes(config) if each.leaves_htcondor)
    places = {it.value.span for each in routes for it in each.own}
    for typed in config.usage.typed if places else ():
        defines = typed.context.defines
        if typed.expression.places[0] not in places or defines in ("", *_ONLY_FOR_MATCHING):
            continue
        names = _of_slot(typed)
        if names and not typed.assuming(pins(typed, names, None))[typed.tree] & Type.VALUE:
            name = typed.context.like.name if typed.context.like else "the attribute"
            problem = f"makes {name} from `{names[0].name}`, but its jobs never meet a slot"
            fix = "give it a value, or fall back with `?:`"
            yield flaw(typed, names[0], problem, "the batch system gets no value", fix)
