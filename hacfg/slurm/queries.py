"""Short questions about a config's release, nodes and partitions."""

from hacfg.slurm.config import Config, NodeLine, Partition, Value
from hacfg.slurm.restrictions import names_any


def since(config: Config, release: str) -> bool:
    return config.certainly(lambda version: version.at_least(release))


def before(config: Config, release: str) -> bool:
    return config.certainly(lambda version: not version.at_least(release))


def is_whole(config: Config) -> bool:
    return bool(config.slurm and config.slurm.whole)


def knows_all_nodes(config: Config) -> bool:
    return is_whole(config) and all(line.names for line in config.nodes)


def has_dynamic_nodes(config: Config) -> bool:
    """Whether nodes that slurm.conf does not list may join."""
    return (config.number("MaxNodeCount") or 0) > len(config.node_lines)


def may_rewrite_jobs(config: Config) -> bool:
    """Whether a plugin may fill in what a job leaves out."""
    return any(config.flags(name) for name in ("JobSubmitPlugins", "CliFilterPlugins"))


def shares_nodes(config: Config) -> bool:
    return config.plugin("SelectType") in ("select/cons_res", "select/cons_tres")


def whole_number(value: Value | None) -> int | None:
    """None also for UNLIMITED."""
    number = value.integer if value else None
    return number if isinstance(number, int) and number >= 0 else None


def first_restriction(config: Config, key: str) -> Value | None:
    """The first value of a partition's `AllowAccounts` or the like that names anything."""
    return next((each for each in config.partition_values(key) if names_any(each.text)), None)


def lines_of(config: Config, partition: Partition) -> list[NodeLine]:
    return list(filter(None, config.by_line(partition.nodes)))
