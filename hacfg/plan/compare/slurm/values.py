"""Normalises the values in Slurm's files, so that two spellings of one value are equal."""

import re
from collections.abc import Hashable, Iterable, Mapping

from hacfg.diagnostics import NOWHERE
from hacfg.model.version import Version
from hacfg.plan.compare.pair import Comparable
from hacfg.slurm.config import CONTROLLER_KEYS, Config, File, NodeLine, Record, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.nodes import SHAPE_KEYS
from hacfg.slurm.read import Line
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import LOG_LEVELS
from hacfg.syntax.tree import Text

_IN_ORDER = ("JobSubmitPlugins", "CliFilterPlugins", "File", "Files", "MultipleFiles", "Links")
_SHAPE_KEYS = ("CPUs", *SHAPE_KEYS)
_NUMBERS = ("int", "size", "duration")
_PER_NODE = ("NodeAddr", "NodeHostname")
INHERITED_BOOLEANS = ("DisableRootJobs",)  # a partition's default is the cluster's value


def normalised_text(table: str, name: str, text: str) -> Hashable:
    return normalised(table, Value(name, text, name, Line("", (0,), Text("", NOWHERE)), 0))


def normalised(table: str, value: Value) -> Hashable:
    spec = CATALOG.table(table).get(value.name)
    kind = spec.type if spec else None
    if kind == "bool" and value.boolean is not None:
        return value.boolean
    if kind in _NUMBERS:
        return value.text.lower() if value.integer is None else value.integer
    if kind == "time":
        return value.text.lower() if value.seconds is None else value.seconds
    if kind == "hosts" and value.text.upper() != "ALL":
        return frozenset(value.hosts or [value.text])
    if kind in ("list", "flags", "hosts"):
        items = [item if "/" in item and kind == "list" else item.lower() for item in value.items]
        return tuple(value.items) if value.name in _IN_ORDER else frozenset(items)
    if kind == "path":
        return value.text.rstrip("/") or value.text
    if kind == "retention":  # a bare number is months
        return re.sub(r"(?:month|(?<=day)|(?<=hour))s?$", "", value.text.lower()).lstrip("0")
    if spec and spec.values == "log-level":
        return LOG_LEVELS.get(value.text, value.text.lower())
    if value.name == "SlurmctldHost":
        return re.sub(r"^(.*)\(\1?\)$", r"\1", value.text)
    return value.text.lower() if kind == "enum" or value.name == "ClusterName" else value.text


def of_values(table: str, values: Iterable[Value], version: Version) -> dict[str, Comparable]:
    """The last of each name, unless that is the default. A boolean is off by default."""
    found = {value.name: Comparable(normalised(table, value), value.text) for value in values}

    def is_default(name: str, value: Comparable) -> bool:
        if value.normalised is False:
            return name not in INHERITED_BOOLEANS
        text = default(table, name, version)
        return not value.text or (
            bool(text) and value.normalised == normalised_text(table, name, text)
        )

    return {name: value for name, value in found.items() if not is_default(name, value)}


def of_file(config: Config, name: str) -> dict[str, Comparable]:
    file = config.by_name.get(name)
    return of_values(file.table, file.settings, config.version) if file else {}


def of_slurm_conf(config: Config, names: Iterable[str]) -> dict[str, Comparable]:
    """With the release's defaults, where hacfg knows them."""
    assert config.slurm
    found = {name: each for name in names if (each := _global(config, config.slurm, name))}
    controllers = [
        c.name if c.address in (None, c.name) else f"{c.name}({c.address})"
        for c in config.controllers
    ]
    return found | {"SlurmctldHost": Comparable(tuple(controllers), ",".join(controllers))}


def _global(config: Config, file: File, name: str) -> Comparable | None:
    spec, last = CATALOG.table("slurm").get(name), file.get(name)
    if name in CONTROLLER_KEYS:
        return None
    if spec and spec.repeats and len(values := file.all(name)) > 1:
        texts = tuple(value.text for value in values)
        return Comparable(texts, ",".join(texts))
    plugins = (config.plugin(name) or "") if spec and spec.values else ""
    if "/" in plugins and "=" not in plugins:
        plugins = plugins.replace("crypto/", "cred/")  # its name before 19.05
        named = [each for each in plugins.lower().split(",") if not each.endswith("/none")]
        meaning = tuple(named) if name in _IN_ORDER else frozenset(named)
        return Comparable(meaning, config.option(name) or "") if named else None
    text = last.text if last else config.option(name) or ""
    if not text:
        return None
    value = normalised("slurm", last) if last else normalised_text("slurm", name, text)
    is_off = value is False and name not in INHERITED_BOOLEANS
    return None if is_off else Comparable(value, text)


def of_record(record: Record, version: Version) -> dict[str, Comparable]:
    return of_values(record.table, {**record.inherited, **record.own}.values(), version)


def of_node(line: NodeLine, version: Version) -> dict[str, Comparable]:
    """The options that all nodes of a line share."""
    shape, skipped = line.shape, (*_SHAPE_KEYS, *_PER_NODE, "RealMemory", "Gres")
    numbers = {
        "CPUs": shape.cpus,
        "Boards": shape.boards,
        "Sockets": shape.sockets,
        "CoresPerSocket": shape.cores_per_socket,
        "ThreadsPerCore": shape.threads_per_core,
        "RealMemory": line.memory,
    }
    found = {name: Comparable(number, str(number)) for name, number in numbers.items()}
    if (gres := line.get("Gres")) and line.gres:
        found["Gres"] = Comparable(frozenset(line.gres), gres.text)
    others = of_record(line.record, version)
    return found | {name: each for name, each in others.items() if name not in skipped}


def summary(options: Mapping[str, Comparable] | None) -> str | None:
    if options is None:
        return None
    shown = (
        name for name, each in options.items() if name not in _SHAPE_KEYS or each.normalised != 1
    )
    return " ".join(f"{name}={options[name].text}" for name in shown) or "no options"
