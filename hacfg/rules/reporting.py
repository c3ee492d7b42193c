"""What the rules share in making a finding: its severity, its labels and its wording."""

from collections.abc import Callable
from functools import partial, wraps

from hacfg.diagnostics import Diagnostic, Label, Span
from hacfg.htcondor.config import Config, Definition, Value
from hacfg.htcondor.derived import source_of
from hacfg.htcondor.usage import Option
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, warning
from hacfg.slurm import config as slurm

Grade = Callable[..., Diagnostic]  # `error` or `warning`

REFUSED = "slurmctld refuses to start"
SLURMD_REFUSES = "slurmd refuses to start"
FILE_REFUSED = "Slurm's daemons and commands refuse the file"


def graded(is_error: bool) -> Grade:
    return error if is_error else warning


def label_of(value: slurm.Value | None, text: str = "") -> tuple[Label, ...]:
    """A second label, if the option is set."""
    return (Label(value.span, text),) if value else ()


def also_label(main: Span, value: Value | None, text: str) -> tuple[Label, ...]:
    """A second label, if the user wrote the value somewhere other than at `main`."""
    return (Label(value.span, text),) if value and value.given and value.span != main else ()


def by_release(config: slurm.Config, holds: Callable[[Version], bool]) -> Grade | None:
    """`error` if every plausible release is affected, `warning` if the likeliest is, else None."""
    if not holds(config.version):
        return None
    return error if config.certainly(holds) else warning


def severity_of_line(definition: Definition, harms: bool) -> Grade:
    """A line that HTCondor may skip gets only a warning."""
    sure = harms and definition.certain and not definition.per_release
    return partial(error if sure else warning, option=definition.name.text)


def once_per_span(check: Callable[[Config], Findings]) -> Callable[[Config], Findings]:
    """Keeps a rule's first finding at each span, since several options may use one macro."""

    @wraps(check)
    def first_of_each(config: Config) -> Findings:
        first: dict[Span, Diagnostic] = {}
        return (each for each in check(config) if first.setdefault(each.span, each) is each)

    return first_of_each


def describe_line(definition: Definition, option: Option | None) -> str:
    """Names a line for a message, and for a macro the option that it ends up in."""
    name = f"`{definition.name.text}`"
    if option and option.definition.key != definition.key:
        return f"{name} (part of `{option.name}`)"
    return name


def fix_for(config: Config, option: str, fix: str) -> str:
    """A site cannot set a derived option, so there the fix names its field."""
    image = config.image
    pool = image.site.htcondor if image.generated and image.site else None
    field = source_of(option, image.host_set, pool) if pool else None
    return f"hacfg derives `{option}` from {field}: change that" if field else fix
