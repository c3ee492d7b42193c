"""Job transforms and routes that HTCondor refuses, skips or ignores."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from hacfg.diagnostics import Span, did_you_mean
from hacfg.htcondor.classad.names import attributes, attributes_of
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
_ROUTE_SETTINGS = (
    "EditJobInPlace", "FailureRateThreshold", "GridResource", "JobFailureTest",
    "JobShouldBeSandboxed", "MaxIdleJobs", "MaxJobs", "OverrideRoutingEntry", "Requirements",
    "SendIDTokens", "SharedX509UserProxy", "TargetUniverse", "UseSharedX509UserProxy",
)  # fmt: skip
_OLD_ROUTES = ("ENTRIES", "ENTRIES_CMD", "ENTRIES_FILE", "DEFAULTS")
_USE_OLD_ROUTES = "JOB_ROUTER_USE_DEPRECATED_ROUTER_ENTRIES"
_OLD_ROUTES_OFF_SINCE, _OLD_ROUTES_GONE_SINCE, _OLD_TRANSFORMS_GONE_SINCE = "23.5", "24.10", "25.8"
_SKIPPED = "the statement does nothing"
_UNREAD = "nothing reads it"


class _Problem(NamedTuple):
    what: str
    fix: str
    effect: str | None = None  # None if the whole transform fails
    sure: bool = True


_Placed: TypeAlias = Iterator[tuple[Span, _Problem]]

# Each is the keywords, a pattern for the start of what follows one, and the problem.
_MISTAKES = (
    (
        (*SETTERS, "EVALMACRO", "COPY", "RENAME"),
        r"(?!/)(?:[^\s=]*+=|\S++\s++=)\S",
        _Problem("has a `=` that touches the value", "leave out the `=`", _SKIPPED),
    ),
    (
        SETTERS,
        r'(?!\S*\$|"?[A-Za-z_]\w*+"?[=,]?\s)',
        _Problem("sets what is not an attribute's name", "write it without `+` or `MY.`"),
    ),
    (
        ("REQUIREMENTS",),
        r".*(?<!\$)\$\w*+\(",
        _Problem(
            "has a macro in `REQUIREMENTS`",
            "write it out, or use `if`",
            "macros are not expanded there, so it applies to no job",
        ),
    ),
    (
        ("UNIVERSE",),
        r"(?i)(?!.*\$|(?:[1-9]|1[0-3]|vanilla|scheduler|grid|java|parallel|local|vm|standard|mpi"
        r"|globus|docker|container)$)",
        _Problem("names an unknown universe", "write `vanilla` or `grid`, say", _SKIPPED),
    ),
    (
        ("DELETE",),
        r"\w++,?\s++\w",
        _Problem("deletes several names at once", "write a line for each", "only the first goes"),
    ),
    (
        ("COPY", "RENAME"),
        r"\w++[=,]?\s++(?:[=,]\s++)?+(?!.*\$|[A-Za-z_]\w*$)",
        _Problem("has a new name that is not a plain word", "write it without quotes", _SKIPPED),
    ),
)


def _command(statement: Statement) -> _Problem | None:
    keyword, name, form = statement.keyword, statement.name, _FORMS.get(statement.keyword)
    if form is None:
        fix = did_you_mean(keyword, _FORMS) or f"start it with one of {', '.join(_FORMS)}"
        return _Problem(f"has no such statement as `{keyword[:30]}`", fix)
    if form and (not name or (" " in form and not statement.value.text)):
        return _Problem(f"has an unfinished `{keyword}`", f"write `{keyword} {form}`")
    pattern = keyword in ("COPY", "RENAME", "DELETE") and re.fullmatch(r"/(.*)/\w*", name)
    if pattern and "$(" not in name and (reason := Regex(pattern[1]).problem):
        return _Problem(f"has a bad pattern: {reason}", "write a regular expression", _SKIPPED)
    rest = statement.line.text[len(keyword) :].lstrip()
    return next(
        (it for words, form, it in _MISTAKES if keyword in words and re.match(form, rest)), None
    )


def _assignment(transform: Transform, statement: Statement) -> _Problem | None:
    """A macro, or a field of the old form, that no statement reads."""
    name, key, old = statement.name, statement.name.upper(), OLD_COMMAND.match(statement.name)
    if key in ("REQUIREMENTS", "UNIVERSE") and not transform.is_old:
        effect = "that only sets a macro" + (", so it applies to all jobs" if key[0] == "R" else "")
        return _Problem(f"has a `=` after `{key}`", "take out the `=`", effect)
    if transform.is_route and key in ("MAXJOBS", "MAXIDLEJOBS"):
        is_word = re.fullmatch(r'[A-Za-z]+|".*"', statement.value.text)
        what, fix = f"gives `{name}` no number", "write one, or -1 for no limit"
        return _Problem(what, fix, "the default limit holds", sure=False) if is_word else None
    is_setting = transform.is_route and key in map(str.upper, _ROUTE_SETTINGS)
    if is_setting or (transform.is_old and (old or key in ("REQUIREMENTS", "UNIVERSE"))):
        return None
    bare = re.sub(r"(?i)^(?:\+|MY\.)", "", name)
    if old or name != bare or key in attributes_of("job"):
        verb, rest = (old[1].upper().replace("_", ""), name[old.end() :]) if old else ("SET", bare)
        fix = f"write `set_{rest} = …`" if transform.is_old else f"write `{verb} {rest} …`"
        return _Problem(f"assigns `{name}`, which is not a command", fix, _UNREAD, sure=False)
    return _misspelt(name, _ROUTE_SETTINGS) if transform.is_route else None


def _misspelt(name: str, names: Iterable[str]) -> _Problem | None:
    def squeezed(text: str) -> str:
        return text.replace("_", "").upper()

    near = within_edits(name, names, 1 if len(name) > 8 else 0, squeezed)
    what, fix = f"sets `{name}`, which looks misspelt", f"did you mean `{''.join(near[:1])}`?"
    return _Problem(what, fix, _UNREAD, sure=False) if near else None


def _statements(transform: Transform, read: set[str]) -> _Placed:
    jobs = [each.name for each in attributes_of("job").values()]
    for each in (it for it in transform.statements if it.keyword not in _BRANCHES):
        problem, key = _command(each) if each.keyword else None, each.attribute.upper()
        if not each.keyword and each.name.upper() not in read:
            problem = _assignment(transform, each)
        if key.isidentifier() and key not in attributes() and f"MY.{key}" not in read:
            problem = problem or _misspelt(each.attribute, jobs)
        if problem:
            yield each.line.span, problem


def _layout(transform: Transform) -> _Placed:
    opened: list[Statement] = []
    for each in transform.statements:
        if each.keyword == "IF":
            opened.append(each)
        elif each.keyword in _BRANCHES and not opened:
            yield each.line.span, _Problem(f"has no `if` for an `{each.keyword.lower()}`", "add it")
        elif each.keyword == "ENDIF":
            opened.pop()
    if opened:
        yield opened[-1].line.span, _Problem("has an `if` with no `endif`", "add `endif`")
    for each in [it for it in transform.statements if it.keyword == "REQUIREMENTS"][:-1]:
        what, effect = "has `REQUIREMENTS` more than once", "only the last counts, even under `if`"
        yield each.line.span, _Problem(what, "join them with `&&`", effect, sure=False)


def _replaced_requirements(transform: Transform) -> _Placed:
    """Only a statement that sets them names them, so none reads or copies the job's own."""
    pattern = re.compile(r"(?i)(?:.\b|copy_|set_)Requirements\b")
    naming = [it for it in transform.statements if pattern.search(it.line.text)]
    sets = (it.attribute.upper() == "REQUIREMENTS" and it.keyword != "DEFAULT" for it in naming)
    if naming and all(sets) and not any("REQUIREMENTS" in it.value.text.upper() for it in naming):
        what, fix = "replaces the job's `Requirements`", "start with `($(MY.Requirements)) &&`"
        effect = "what the user and condor_submit asked for is lost"
        yield naming[0].line.span, _Problem(what, fix, effect, sure=False)


def _problems(transform: Transform, read: set[str]) -> _Placed:
    if transform.failure and transform.certain:
        failure, at = transform.failure
        fix = "write `[ name = value; … ]`, with a `;` after each field"
        yield at.span, _Problem(f"does not parse: {failure.description}", fix, "it is ignored")
    yield from _statements(transform, read)
    yield from _layout(transform)
    if transform.is_complete and not transform.in_router:
        yield from _replaced_requirements(transform)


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
        for span, found in _problems(transform, read):
            yield severity_of_line(transform.definition, found.sure)(
                f"`{transform.name}` {found.what}",
                span,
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
        gone = _OLD_ROUTES_GONE_SINCE if is_gone else _OLD_ROUTES_OFF_SINCE
        when = f"from {gone}" if since(gone) else f"if `{_USE_OLD_ROUTES}` is false"
        ignored += [(config.last[it.name.upper()], when, fix) for it in values if it and it.given]
    for each in config.usage.transforms:
        gone = _OLD_ROUTES_GONE_SINCE if each.in_router else _OLD_TRANSFORMS_GONE_SINCE
        if each.is_old and since(gone) and not each.name.upper().endswith(_OLD_ROUTES):
            fix = "write it as statements, such as `SET Name value`"
            ignored.append((each.definition, f"from {gone}", fix))
    for line, when, fix in ignored:
        yield severity_of_line(line, config.version_is_given)(
            f"`{line.name.text}` has the old syntax, which HTCondor ignores {when}",
            line.name.span,
            consequence="jobs are not routed or changed by it",
            help=fix,
        )
