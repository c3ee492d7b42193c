"""What the rules about nodes, partitions and resources have in common."""

from collections.abc import Callable, Iterable
from functools import lru_cache, wraps
from typing import TypeVar

from attrs import field, frozen

from hacfg.diagnostics import Diagnostic
from hacfg.model.hostnames import short
from hacfg.rules.registry import Findings, Rule, error, slurm_rule, warning
from hacfg.rules.slurm.daemons import controller_names
from hacfg.slurm.config import Config, NodeLine, Partition, Value

Key = TypeVar("Key")

REFUSED = "slurmctld refuses to start"


@frozen
class _Files:
    """A config that equals any other with the same files, releases and site."""

    identity: tuple[object, ...]
    config: Config = field(eq=False)


def files_rule(check: Callable[[Config], Findings]) -> Rule:
    """A rule that does not ask which host it is on, and so runs once for all that are alike."""

    @lru_cache(maxsize=4)
    def findings(files: _Files) -> tuple[Diagnostic, ...]:
        return tuple(check(files.config))

    @wraps(check)
    def once(config: Config) -> Findings:
        image, files = config.image, (config.slurm, config.gres, config.topology)
        run = (image.generated, image.site, id(image.caveats))
        return iter(findings(_Files((*files, config.plausible, *run), config)))

    return slurm_rule(once)


def since(config: Config, release: str) -> bool:
    return config.certainly(lambda version: version.at_least(release))


def before(config: Config, release: str) -> bool:
    return config.certainly(lambda version: not version.at_least(release))


def graded(is_fault: bool) -> Callable[..., Diagnostic]:
    return error if is_fault else warning


def is_whole(config: Config) -> bool:
    return bool(config.slurm and config.slurm.whole)


def knows_all_nodes(config: Config) -> bool:
    return is_whole(config) and all(line.names for line in config.nodes)


def has_dynamic_nodes(config: Config) -> bool:
    """Whether nodes that slurm.conf does not list may join."""
    return (config.number("MaxNodeCount") or 0) > len(config.node_lines)


def flags(config: Config, name: str) -> dict[str, str]:
    value = config.get(name)
    return value.flags if value else {}


def may_rewrite_jobs(config: Config) -> bool:
    """Whether a plugin may fill in what a job leaves out."""
    return any(flags(config, name) for name in ("JobSubmitPlugins", "CliFilterPlugins"))


def shares_nodes(config: Config) -> bool:
    return config.plugin("SelectType") in ("select/cons_res", "select/cons_tres")


def whole_number(value: Value | None) -> int | None:
    """None also for UNLIMITED."""
    number = value.integer if value else None
    return number if isinstance(number, int) and number >= 0 else None


def lines_of(config: Config, partition: Partition) -> list[NodeLine]:
    return list(filter(None, config.by_line(partition.nodes)))


def may_control(config: Config) -> bool:
    """False where the host is known not to run slurmctld."""
    image = config.image
    if image.services is not None:
        return "slurmctld" in image.services
    return not image.hosts or not controller_names(config).isdisjoint(map(short, image.hosts))


def grouped(pairs: Iterable[tuple[Key, str]]) -> dict[Key, list[str]]:
    groups: dict[Key, list[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(name)
    return groups
