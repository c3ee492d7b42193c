"""Job transforms and routes that HTCondor refuses, skips or ignores."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hacfg.diagnostics import Span, did_you_mean
from hacfg.htcondor.classad.names import attributes_of
from hacfg.htcondor.config import Config
from hacfg.htcondor.regex import Regex
from hacfg.htcondor.transforms import OLD_COMMAND, SETTERS, Statement, Transform
from hacfg.htcondor.typos import within_edits
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span, severity_of_line

# What follows each keyword.
_FORMS = {
    "SET": "NAME EXPRESSION",
    "DEFAULT": "NAME EXPRESSION",
    "EVALSET": "NAME EXPRESSION",
    "EVALMACRO": "NAME EXPRESSION",
    "COPY": "NAME NEW_NAME",
    "RENAME": "NAME NEW_NAME",
    "DELETE": "NAME",
    "NAME": "TEXT",
    "REQUIREMENTS": "EXPRESSION",
    "UNIVERSE": "UNIVERSE",
    "TRANSFORM": "",
}
_BRANCHES = ("IF", "ELIF", "ELSE", "ENDIF")
_UNIVERSES = ("vanilla", "scheduler", "grid", "java", "parallel", "local", "vm")
_OTHER_UNIVERSES = r"(?i)[1-9]|1[0-3]|standard|mpi|globus|docker|container|.*\$.*"
_ROUTE_SETTINGS = (
    "EditJobInPlace", "FailureRateThreshold", "GridResource", "JobFailureTest",
    "JobShouldBeSandboxed", "MaxIdleJobs", "MaxJobs", "OverrideRoutingEntry", "Requirements",
    "SendIDTokens", "SharedX509UserProxy", "TargetUniverse", "UseSharedX509UserProxy",
)  # fmt: skip
_OLD_ROUTES = ("ENTRIES", "ENTRIES_CMD", "ENTRIES_FILE", "DEFAULTS")
_USE_OLD_ROUTES = "JOB_ROUTER_USE_DEPRECATED_ROUTER_ENTRIES"
_OLD_ROUTES_OFF_SINCE, _OLD_ROUTES_GONE_SINCE, _OLD_TRANSFORMS_GONE_SINCE = "23.5", "24.10", "25.8"
_SKIPPED = "the statement does nothing"


class _Problem(NamedTuple):
    span: Span
    what: str
    fix: str
    effect: str | None = None  # None if the whole transform fails
    sure: bool = True


def _command(statement: Statement) -> _Problem | None:
    keyword, name, value = statement.keyword, statement.name, statement.value.text
    span, form = statement.line.span, _FORMS.get(keyword)
    if form is None:
        fix = did_you_mean(keyword, _FORMS, f"start it with one of {', '.join(_FORMS)}") or ""
        return _Problem(span, f"has no such statement as `{keyword[:30]}`", fix)
    fix, takes_two = f"write `{keyword} {form}`", " " in form
    if form and (not name or (takes_two and not value)):
        return _Problem(span, f"has an unfinished `{keyword}`", fix)
    if takes_two and ("=" in name or value.startswith("=")) and not name.startswith("/"):
        return _Problem(span, f"has a `=` in a `{keyword}`", fix, _SKIPPED)
    if keyword in SETTERS and not re.fullmatch(r"[A-Za-z_]\w*|.*\$.*", name):
        return _Problem(span, f"sets `{name[:40]}`, which is not an attribute's name", fix)
    if keyword == "REQUIREMENTS" and re.search(r"(?<!\$)\$\w*\(", value):
        effect = "macros are not expanded there, so it applies to no job"
        return _Problem(span, "has a macro in `REQUIREMENTS`", "write it out, or use `if`", effect)
    if (
        keyword == "UNIVERSE"
        and name.lower() not in _UNIVERSES
        and not re.fullmatch(_OTHER_UNIVERSES, name)
    ):
        fix = did_you_mean(name, _UNIVERSES, f"write one of {', '.join(_UNIVERSES)}") or ""
        return _Problem(span, f"names the unknown universe `{name[:30]}`", fix, _SKIPPED)
    if keyword in ("COPY", "RENAME", "DELETE") and "$" not in statement.line.text:
        if found := re.fullmatch(r"/(.*)/\w*", name):
            problem = Regex(found[1]).problem
            return (
                _Problem(span, f"has a bad pattern: {problem}", "mend it", _SKIPPED)
                if problem
                else None
            )
        if keyword == "DELETE" and value and not name.startswith("/"):
            return _Problem(
                span,
                "gives `DELETE` several names",
                "write a line for each",
                "only the first is deleted",
            )
        if takes_two and not name.startswith("/") and not value.isidentifier():
            return _Problem(
                span, f"gives `{keyword}` a new name that is not a plain one", fix, _SKIPPED
            )
    return None


def _assignment(transform: Transform, statement: Statement, read: set[str]) -> _Problem | None:
    """A macro, or a field of the old form, that nothing reads."""
    name, span = statement.name, statement.line.span
    bare, old = re.sub(r"(?i)^(?:\+|MY\.)", "", name), OLD_COMMAND.match(name)
    key = bare.upper()
    if name.upper() in read or (transform.is_old and (old or key in ("REQUIREMENTS", "UNIVERSE"))):
        return None
    if name.upper() in ("REQUIREMENTS", "UNIVERSE"):
        effect = "that only sets a macro" + (", so it applies to all jobs" if key[0] == "R" else "")
        return _Problem(span, f"has a `=` after `{key}`", "take out the `=`", effect)
    if transform.is_route and key in map(str.upper, _ROUTE_SETTINGS) and name == bare:
        return None
    effect = "nothing reads it, and the job is not changed"
    if old or name != bare or key in attributes_of("job"):
        verb, rest = (old[1].upper().replace("_", ""), name[old.end() :]) if old else ("SET", bare)
        fix = f"write `set_{rest} = …`" if transform.is_old else f"write `{verb} {rest} …`"
        return _Problem(span, f"assigns `{name}`, which is not a command", fix, effect, sure=False)
    if transform.is_route and (near := within_edits(name, _ROUTE_SETTINGS, min(len(name) // 6, 2))):
        return _Problem(
            span,
            f"sets `{name}`, which looks misspelt",
            f"did you mean `{near[0]}`?",
            effect,
            sure=False,
        )
    return None


def _layout(transform: Transform) -> Iterator[_Problem]:
    opened: list[Statement] = []
    conditions = [each for each in transform.statements if each.keyword == "REQUIREMENTS"]
    for each in transform.statements:
        if each.keyword == "IF":
            opened.append(each)
        elif each.keyword in _BRANCHES and not opened:
            yield _Problem(
                each.line.span, f"has an `{each.keyword.lower()}` with no `if`", "add the `if`"
            )
        elif each.keyword == "ENDIF":
            opened.pop()
    if opened:
        yield _Problem(opened[-1].line.span, "has an `if` with no `endif`", "add `endif`")
    if conditions[1:]:
        what, fix = "has `REQUIREMENTS` more than once", "join them with `&&`"
        yield _Problem(
            conditions[0].line.span, what, fix, "only the last counts, even under `if`", sure=False
        )


def _destination(config: Config, route: Transform) -> Iterator[_Problem]:
    """A route is to the grid universe unless it says otherwise."""
    shared = (each for each in config.usage.transforms if each.in_router and not each.is_route)
    lines = "\n".join(it.line.text for each in (route, *shared) for it in each.statements)
    says = r"(?im)GridRes|EditJobInPlace|JobUniverse|^\$|^use\b|^(?:Target)?Universe\W++(?!grid|9)"
    if config.whole and route.is_route and route.statements and not re.search(says, lines):
        fix, effect = 'add `GridResource = "…"`, or `UNIVERSE vanilla`', "routed jobs cannot run"
        yield _Problem(
            route.definition.name.span,
            "sends jobs to the grid, but has no `GridResource`",
            fix,
            effect,
            sure=False,
        )


def _problems(config: Config, transform: Transform, read: set[str]) -> Iterator[_Problem | None]:
    if transform.failure and transform.certain:
        failure, at = transform.failure
        what = f"`{failure.found[:30]}` is {'not closed' if failure.unclosed else 'out of place'}"
        fix = "write `[ name = value; … ]`, with a `;` after each field"
        yield _Problem(
            at.span,
            f"does not parse: {what if failure.found else 'it ends too soon'}",
            fix,
            "it is ignored",
        )
    for each in transform.statements:
        if each.keyword not in _BRANCHES:
            yield _command(each) if each.keyword else _assignment(transform, each, read)
    yield from _layout(transform)
    yield from _destination(config, transform)


@htcondor_rule
@once_per_span
def bad_transform(config: Config) -> Findings:
    """A job transform or a route has a statement that is unknown, malformed or without effect.

    The schedd does not check a transform as it starts: with an unknown statement, it refuses every
    job that the transform applies to. The job router drops such a route. `NAME = value` only sets
    a macro, also for `REQUIREMENTS = …` and `+Name = …`. The expressions in the statements get the
    checks of any other.

    Bad:

        ==> transform.conf
        JOB_TRANSFORM_NAMES = Short
        JOB_TRANSFORM_Short @=end
          REQUIREMENTS = Owner == "ann"
          SET AllowedJobDuration 3600
        @end

    Good:

        ==> transform.conf
        JOB_TRANSFORM_NAMES = Short
        JOB_TRANSFORM_Short @=end
          REQUIREMENTS Owner == "ann"
          SET AllowedJobDuration 3600
        @end
    """
    transforms = config.usage.transforms
    read = {name for each in transforms for name in each.reads}
    for transform in transforms:
        fatal = "the schedd refuses every job that it applies to"
        fatal = "the job router cannot use it" if transform.in_router else fatal
        for found in filter(None, _problems(config, transform, read)):
            yield severity_of_line(transform.definition, found.sure)(
                f"`{transform.name}` {found.what}",
                found.span,
                consequence=found.effect or fatal,
                help=found.fix,
            )


@htcondor_rule
def old_syntax_ignored(config: Config) -> Findings:
    """The release ignores routes or transforms that are written the old way.

    From 23.5 the job router reads `JOB_ROUTER_ENTRIES`, its `_CMD` and `_FILE`, and
    `JOB_ROUTER_DEFAULTS` only if `JOB_ROUTER_USE_DEPRECATED_ROUTER_ENTRIES` is true, and from 24.10
    not at all. From then on a route cannot be a record in `[ ]` either, nor a job transform from
    25.8. The daemon starts, and jobs are not routed or changed.

    Bad:

        ==> condor_config.local
        JOB_ROUTER_ENTRIES = [ name = "slurm"; GridResource = "batch slurm" ]

    Good:

        ==> condor_config.local
        JOB_ROUTER_ROUTE_NAMES = slurm
        JOB_ROUTER_ROUTE_slurm = GridResource = "batch slurm"
    """
    since, ignored = config.version.at_least, []
    is_gone, flag = since(_OLD_ROUTES_GONE_SINCE), config.get(_USE_OLD_ROUTES, "JOB_ROUTER")
    is_off = config.flag(_USE_OLD_ROUTES, "JOB_ROUTER") is False
    if is_gone or (is_off and (since(_OLD_ROUTES_OFF_SINCE) or (flag and flag.given))):
        values = (config.get(f"JOB_ROUTER_{each}", "JOB_ROUTER") for each in _OLD_ROUTES)
        fix = "write each route as JOB_ROUTER_ROUTE_name, and list it in JOB_ROUTER_ROUTE_NAMES"
        fix += "" if is_gone else f"; or for now set `{_USE_OLD_ROUTES} = True`"
        ignored += [(config.last[it.name.upper()], fix) for it in values if it and it.given]
    for each in config.usage.transforms:
        gone = _OLD_ROUTES_GONE_SINCE if each.in_router else _OLD_TRANSFORMS_GONE_SINCE
        if each.is_old and since(gone) and not each.name.upper().endswith(_OLD_ROUTES):
            ignored.append((each.definition, "write it as statements, such as `SET Name value`"))
    for line, fix in ignored:
        yield severity_of_line(line, config.version_is_given)(
            f"HTCondor {config.version} ignores `{line.name.text}`, which has the old syntax",
            line.name.span,
            consequence="jobs are not routed or changed by it",
            help=fix,
        )
