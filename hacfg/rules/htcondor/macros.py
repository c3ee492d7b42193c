"""References to macros that HTCondor expands to nothing, for ever, or not at all."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Label, Span, in_words
from hacfg.htcondor.classad.syntax import ParseFailure, parse
from hacfg.htcondor.config import Config, Definition, Reference
from hacfg.htcondor.definitions import DETECTED
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.typos import within_edits
from hacfg.htcondor.usage import Option, unquoted, within
from hacfg.htcondor.value_encoder import NUMBER_TYPES
from hacfg.rules.registry import Findings, error, htcondor_rule
from hacfg.rules.reporting import describe_line, severity_of_line

_MOST_SUGGESTIONS = 50
_NAME = r"[A-Za-z_][\w.]*+"
_MISSPELT = (
    rf"\(\$({_NAME})\)|(?<!\$)\$\{{({_NAME})\}}|\$\[({_NAME})\]|\$ +\(({_NAME})\)"
    rf"|\$(?i:ENV)\{{({_NAME})\}}|\$(?:env|Env)\(({_NAME})\)|(?<!\$)\$([A-Za-z_]\w*+)(?![({{])"
)
_NO_DOLLAR = r"(?<![\w$)])\(([A-Z][A-Z_]++)\)|(?<![^\s,@])([A-Z]++_[A-Z_]++)(?![^\s,:/])"


def _neighbours(reference: Reference) -> tuple[str, str]:
    text, span = reference.span.source.text, reference.span
    before = text[span.start - 1] if span.start > reference.within.raw.span.start else ""
    return before.strip(", \t\n"), text[span.end : span.end + 1].strip(", \t\r\n\\")


def _damage(config: Config, reference: Reference, option: Option, broken: set[str]) -> str | None:
    """What an empty macro does to an option, if that is sure to matter."""
    value, (before, after) = config.usage.value(option.definition.key), _neighbours(reference)
    if not value or not value.given:
        return f"`{option.name}` comes out empty" if option.is_vital else None
    if option.is_expression or option.type in NUMBER_TYPES:
        invalid = option.name in broken or isinstance(parse(value.text, True), ParseFailure)
        gap = invalid and value.resolved and reference.breaks_expression
        return f"`{option.name}` lacks an operand, and does not parse" if gap else None
    if re.fullmatch(r"SLOT_TYPE_[0-9]+", option.definition.key) and before == "=" and not after:
        return f"`{option.name}` is left without an amount, which the startd refuses"
    if option.type == "path" and not before and after == "/":
        return f"`{option.name}` loses the start of its path"
    if (
        option.is_vital
        and option.type != "path"
        and ({before, after} & {":", "."} or before == "@")
    ):
        return f"a name in `{option.name}` loses a part"
    return None


def _meant(config: Config, reference: Reference) -> str | None:
    """Stricter than most suggestions, as many of HTCondor's names start with the same word."""
    own = (each.name.text for each in config.last.values())
    names = [*own, *sorted(DETECTED), *CATALOG.table("options")]
    others = (each for each in names if each.upper() != reference.within.key)
    edits = min(len(reference.name) // 4, 2)
    close = within_edits(reference.name, others, edits, lambda it: it.upper().replace("_", ""))
    return next((name for name in close if config.get(name)), None)


@htcondor_rule
def undefined_macro(config: Config) -> Findings:
    """A value refers to a macro that nothing sets.

    HTCondor puts nothing in its place, and says nothing. It is an error if that empties an option
    that the pool depends on, or breaks an expression, a path or a host's name. HTCondor's own
    options that have no default, such as `$(FLOCK_FROM)`, may be left unset; for a macro of your
    own, `$(NAME:)` says that it is optional, or comes from the daemon's environment.

    Bad:

        ==> pool.conf
        CentralManager = cm.demo.test
        CONDOR_HOST = $(CentralManger)

    Good:

        ==> pool.conf
        CentralManager = cm.demo.test
        CONDOR_HOST = $(CentralManager)
    """
    if not config.undefined:
        return
    if not config.whole:
        what = "whether each macro is defined, as some config files were not given"
        config.image.caveats.skip(what)
        return
    usage = config.usage
    broken = {each.option.name for each in usage.expressions if isinstance(each.tree, ParseFailure)}
    for count, reference in enumerate(config.undefined):
        name, line = reference.name, reference.within
        option = usage.reader(line)
        if not option:
            continue
        damage = _damage(config, reference, option, broken)
        needed = damage and (option.is_expression or not option.is_vital)
        if usage.spec(name) and not needed:
            continue
        fix = f"set `{name}`, or give a default: `$({name}:…)`"
        if count < _MOST_SUGGESTIONS and (meant := _meant(config, reference)):
            fix = f"did you mean `{meant}`?"
        yield severity_of_line(line, bool(damage))(
            f"{describe_line(line, option)} refers to `{name}`, which nothing sets",
            reference.span,
            consequence=damage or "it expands to an empty string",
            help=fix,
        )


@htcondor_rule
def macro_cycle(config: Config) -> Findings:
    """Macros refer to each other in a cycle.

    A reference is expanded when the value is used, with the last value of each name. Only a
    reference to the very name being set means "the value so far". A daemon or a command that asks
    for a name in a cycle hangs.

    Bad:

        ==> pool.conf
        CONDOR_HOST = $(COLLECTOR_HOST)

    Good:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test
    """
    usage = config.usage
    for cycle in config.cycles:
        lines = [config.last.get(name.upper()) for name in cycle.names]
        read = any(not line or usage.reader(line) or not line.given for line in lines)
        first = next((line for line in lines if line and line.raw.span == cycle.spans[0]), None)
        names = [f"`{name}`" for name in sorted(cycle.names)]
        names[6:] = ["others"] if names[6:] else []
        verb = "refer to each other" if names[1:] else "refers to itself"
        yield (severity_of_line(first, read) if first else error)(
            f"{in_words(names)} {verb} in a cycle",
            cycle.spans[0],
            related=tuple(Label(span, "part of the cycle") for span in cycle.spans[1:6]),
            consequence="a daemon or a command that asks for one of them hangs",
            help="give one of them a plain value; a built-in default may be part of the cycle",
        )


def _is_macro(config: Config, name: str, line: Definition) -> bool:
    return name.upper() != line.key and bool(name.upper() in DETECTED or config.get(name))


def _misspellings(
    config: Config, line: Definition, option: Option
) -> Iterator[tuple[Span, str, bool]]:
    """Each reference in another notation, its fix, and whether it surely means a macro."""
    written = line.raw.span.text
    bare = unquoted(written)
    # A comment, or a line that has run into this one, has a rule of its own.
    stray = re.search(r"\s#" if option.is_expression else r"\s#|\s\w++\s*=", bare)
    end = stray.start() if stray else len(bare)
    for found in re.finditer(_MISSPELT, written[:end]):
        name, span = found[found.lastindex or 0], within(line.raw.span, *found.span())
        sure = bare[found.start()] != " " and not option.is_passed_on  # a string is blanked out
        if found[5] or found[6]:
            yield span, f"write `$ENV({name})`", sure
        elif _is_macro(config, name, line):
            if found[1] or not option.is_passed_on:
                yield span, f"write `$({name})`", sure
        elif sure:
            fix = f"write `$({name})` for a macro, or `$ENV({name})` for the environment"
            yield span, fix, bool(found[1])
    if (option.is_vital or option.type == "path") and not option.is_expression:
        for found in re.finditer(_NO_DOLLAR, bare[:end]):
            name = found[1] or found[2]
            lists_names = option.plain.endswith(("_LIST", "_METHODS")) and "HAD" not in option.plain
            if (found[1] or not lists_names) and _is_macro(config, name, line):
                yield within(line.raw.span, *found.span()), f"write `$({name})`", True


def _literal_fix(reference: Reference) -> str:
    text = reference.span.text
    if not text.endswith(")") or not re.fullmatch(r"[\w.]+", reference.name):
        return "write `$(NAME)`: close the bracket, and keep blanks and symbols out of the name"
    return "a default cannot hold symbols such as `-`, `@` or `*`: put it into a macro, `$(X:$(Y))`"


@htcondor_rule
def malformed_macro(config: Config) -> Findings:
    """A reference to a macro is written so that HTCondor does not expand it.

    Only `$(NAME)` is expanded. `($NAME)`, `${NAME}`, `$NAME`, `(NAME)` and a `$(` that is not
    closed stay in the value as they stand. So does a reference whose default holds a symbol, as in
    `$(HOST:cm-1)`. Arguments and environments may hold a shell's variables.

    Bad:

        ==> security.conf
        UID_DOMAIN = demo.test
        ALLOW_DAEMON = condor@($UID_DOMAIN)

    Good:

        ==> security.conf
        UID_DOMAIN = demo.test
        ALLOW_DAEMON = condor@$(UID_DOMAIN)
    """
    usage = config.usage
    mistakes = [
        (line, *mistake)
        for line in usage.lines
        if (option := usage.reader(line)) and not TEMPLATE.search(line.raw.text)
        for mistake in _misspellings(config, line, option)
    ]
    for reference in config.literal:
        option = usage.reader(reference.within)
        shell = option and option.is_passed_on and not re.fullmatch(r"[\w.]+", reference.name)
        if option and not shell:
            mistakes.append((reference.within, reference.span, _literal_fix(reference), True))
    for line, span, fix, sure in mistakes:
        shown = re.split(r"[:\s]", span.text.replace("$ ", "$"))[0][:60]
        shown = span.text if re.fullmatch(r"[\w$(){}\[\]. ]{1,60}", span.text) else f"{shown}…"
        yield severity_of_line(line, sure)(
            f"HTCondor does not expand `{shown}` in {describe_line(line, usage.reader(line))}",
            span,
            consequence="it stays in the value as literal text",
            help=fix,
        )
