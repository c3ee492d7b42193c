"""Checks munged's flags against its release."""

from attrs import evolve

from hacfg.diagnostics import (
    Code,
    Report,
    did_you_mean,
    error,
    in_words,
    warning,
)
from hacfg.munge.config import Config
from hacfg.munge.flags import FLAGS, Flag, FlagSpec, completions


def audit(config: Config, report: Report) -> None:
    if config.image.generated:
        return
    # munged stops at any of these mistakes, but only if it is given them.
    for flags, grade in ((config.flags, error), (config.unread, warning)):
        effect = "munged refuses to start" + ("" if flags is config.flags else " once it gets this")
        for before, flag in zip((None, *flags), flags, strict=False):
            if before and not before.spec and not flag.name.startswith("-"):
                continue  # the argument of a flag that has just been reported
            if problem := _problem(flag, config):
                rule, message, fix = problem
                found = grade(rule, message, flag.span, consequence=effect, help=fix)
                report.add(evolve(found, hosts=config.image.hosts, option=flag.name))


def _problem(flag: Flag, config: Config) -> tuple[Code, str, str] | None:
    spec = flag.spec
    if not spec:
        return Code.UNKNOWN_OPTION, f"munged has no flag `{flag.name}`", _suggestion(flag, config)
    if not spec.known_to(config.version):
        message = f"munge {config.version} has no `{spec.name}`: it came in {spec.since}"
        return Code.UNKNOWN_OPTION, message, "upgrade first, or leave it out"
    if not spec.takes and flag.argument is not None:
        return Code.INVALID_VALUE, f"`{spec.name}` takes no value", f"write `{spec.name}` alone"
    if spec.takes and flag.argument is None:
        return Code.INVALID_VALUE, f"`{spec.name}` needs a value", f"write `{spec.name}=…`"
    if spec.takes == "number" and not _fits(flag.integer, spec):
        wanted = "a whole number" + (f" from {spec.min} to {spec.max}" if spec.min else "")
        message = f"`{spec.name}` takes {wanted}, not `{flag.argument}`"
        return Code.INVALID_VALUE, message, "write plain digits within that range"
    return None


def _suggestion(flag: Flag, config: Config) -> str:
    if flag.name.startswith("--") and (several := completions(flag.name, config.version)):
        return f"write it out: {in_words((f'`{spec.name}`' for spec in several), 'or')}"
    return did_you_mean("--" + flag.name.lstrip("-"), FLAGS) or "delete it"


def _fits(number: int | None, spec: FlagSpec) -> bool:
    if number is None:
        return False
    return spec.min is None or spec.max is None or spec.min <= number <= spec.max
