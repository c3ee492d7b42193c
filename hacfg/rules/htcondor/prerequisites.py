"""Options that another one, or the release, leaves without effect."""

from collections import defaultdict

from hacfg.deployment import Deployment
from hacfg.htcondor import typos
from hacfg.htcondor.config import Config, Definition
from hacfg.htcondor.families import Members, family_listed_by
from hacfg.htcondor.prerequisites import Case, Row, cases
from hacfg.rules.dead_lines import DeadLines, dead_on_all_hosts, labels_of, names_of
from hacfg.rules.registry import Findings, rule, warning
from hacfg.rules.reporting import also_label


def _obstacle(case: Case) -> tuple[str, str, str] | None:
    """The other option, what is wrong with it, and a fix."""
    needs = case.filled(case.row.needs)
    if needs and all(case.holds(each) is False for each in needs):
        name, _, word = needs[0].partition("=")
        if name.startswith("$"):
            return name[1:], "no option refers to it", "refer to it"
        if word:
            return name, f"`{name}` does not have `{word}`", f"put `{word}` into `{name}`"
        families = filter(None, map(family_listed_by, needs))
        is_list_forgotten = any(Members(case.config, each).unlisted for each in families)
        if is_list_forgotten or typos.has_misspelt(case.config, needs):
            return None  # other rules report these
        value = case.config.get(name)
        is_beside = value and value.span.source is case.line.raw.span.source
        if is_beside and name.startswith(("ENABLE_", "USE_", "KEEP_")):
            return None  # the feature is switched off on purpose, and its settings are kept
        return name, f"`{name}` is {value.text if value else 'not set'}", f"set `{name}`"
    for condition in filter(case.holds, case.filled(case.row.off_by)):
        name, _, word = condition.partition("=")
        return name, f"`{name}` is {word or 'set'}", f"change `{name}`"
    return None


def _switched_off(config: Config) -> DeadLines:
    found: dict[tuple[Row, tuple[str, str, str]], list[Case]] = defaultdict(list)
    for case in cases(config, "needs"):
        if obstacle := _obstacle(case):
            found[case.row, obstacle].append(case)
    for (row, (other, problem, fix)), members in found.items():
        lines = [each.line for each in members]
        span, value = lines[0].name.span, config.get(other) if other != lines[0].key else None
        state = f"has `{members[0].word}`" if members[0].word else "is set"
        finding = warning(
            f"{names_of(lines)} {'are set' if lines[1:] else state}, but {problem}",
            span,
            related=(*also_label(span, value, "because of this"), *labels_of(lines, "this too")),
            consequence=row.loss,
            help=row.fix or f"{fix}, or delete {'these lines' if lines[1:] else 'the line'}",
        )
        yield lines[0], finding


@rule
def option_switched_off(deployment: Deployment) -> Findings:
    """An option needs another that is not set, or another switches it off.

    Many options only tune a feature, and the feature has a switch of its own. Some, such as
    `FLOCK_FROM`, are read by no daemon, and count only where another option refers to them. It is
    not reported if the line counts on any host that has it.

    Bad:

        ==> pool.conf
        NEGOTIATOR_CONSIDER_PREEMPTION = false
        PREEMPTION_REQUIREMENTS = RemoteUserPrio > SubmitterUserPrio * 2

    Good:

        ==> pool.conf
        PREEMPTION_REQUIREMENTS = RemoteUserPrio > SubmitterUserPrio * 2
    """
    return dead_on_all_hosts(deployment, _switched_off)


def _changed(config: Config) -> DeadLines:
    found: dict[Row, list[Definition]] = defaultdict(list)
    for case in cases(config, "changed"):
        found[case.row].append(case.line)
    for row, lines in found.items():
        line = lines[0]
        is_shown = "=" in row.option[0]
        what = f"{line.name.text} = {line.raw.text[:40]}" if is_shown else line.name.text
        finding = warning(
            f"from HTCondor {row.since}, this `{what}` does not mean what it did",
            line.raw.span,
            related=labels_of(lines, "nor does this"),
            consequence=row.loss,
            help=row.fix,
        )
        yield line, finding


@rule
def meaning_changed(deployment: Deployment) -> Findings:
    """The release accepts a value, but does not take it as earlier releases did.

    Nothing is logged, so the files seem to have come through the upgrade. Among the cases are soft
    memory limits, `PREEMPTION_REQUIREMENTS = True`, GPUs named `CUDA0`, and policies on
    `CUDACapability` or `CpuBusyTime`.

    Bad:

        ==> pool.conf
        CGROUP_MEMORY_LIMIT_POLICY = soft

    Good, on HTCondor 10.0:

        ==> pool.conf
        CGROUP_MEMORY_LIMIT_POLICY = soft
    """
    return dead_on_all_hosts(deployment, _changed)
