"""What the values in Slurm's files mean, whichever way they are spelt."""

import re
from collections.abc import Hashable, Iterable, Mapping

from hacfg.diagnostics import NOWHERE
from hacfg.plan.compare.pair import Meaning
from hacfg.slurm.config import CONTROLLER_KEYS, Config, File, NodeLine, Record, Value
from hacfg.slurm.read import Line
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import LOG_LEVELS, UNLIMITED, c_integer
from hacfg.syntax.tree import Text

_IN_ORDER = ("JobSubmitPlugins", "CliFilterPlugins", "File", "Files", "MultipleFiles", "Links")
_SHAPE_KEYS = ("CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
_NUMBERS = ("int", "size", "duration")
_PER_NODE = ("NodeAddr", "NodeHostname")
# What a record or file has unless it says otherwise. A boolean that is not here is off.
_USUAL: dict[str, dict[str, Hashable]] = {
    "partition": {
        "AllocNodes": frozenset(["all"]),
        **{f"Allow{each}": frozenset(["all"]) for each in ("Accounts", "Groups", "Qos")},
        **dict.fromkeys(("MaxTime", "MaxNodes", "MaxCPUsPerNode"), UNLIMITED),
        **dict.fromkeys(("PriorityJobFactor", "PriorityTier"), 1),
        **dict.fromkeys(("GraceTime", "MinNodes"), 0),
        "OverSubscribe": "no",
        "State": "up",
    },
    "node": {"State": "unknown", "Weight": 1, "TmpDisk": 0},
    "gres": {"AutoDetect": "off"},
    "cgroup": {"CgroupPlugin": "autodetect", "AllowedRAMSpace": "100", "AllowedSwapSpace": "0"},
    "slurmdbd": {
        "AuthType": "auth/munge",
        "DbdPort": 6819,
        "StorageHost": "localhost",
        "StorageLoc": "slurm_acct_db",
        "StoragePort": 3306,
    },
}
INHERITED_BOOLEANS = ("DisableRootJobs",)  # a partition's default is the cluster's value


def essence_of_text(table: str, name: str, text: str) -> Hashable:
    return essence(table, Value(name, text, name, Line("", (0,), Text("", NOWHERE)), 0))


def essence(table: str, value: Value) -> Hashable:
    spec = CATALOG.table(table).get(value.name)
    kind, read = spec.type if spec else None, None
    if kind == "bool":
        read = value.boolean
    elif kind in _NUMBERS:
        return value.text.lower() if value.integer is None else value.integer
    elif kind == "time":
        return value.text.lower() if value.seconds is None else value.seconds
    elif kind == "hosts" and value.text.upper() != "ALL":
        return frozenset(value.hosts or [value.text])
    elif kind in ("list", "flags", "hosts"):
        items = [item if "/" in item and kind == "list" else item.lower() for item in value.items]
        return tuple(value.items) if value.name in _IN_ORDER else frozenset(items)
    elif kind == "path":
        return value.text.rstrip("/") or value.text
    elif kind == "retention":  # a bare number is months
        return re.sub(r"(?:month|(?<=day)|(?<=hour))s?$", "", value.text.lower()).lstrip("0")
    elif spec and spec.values == "log-level":
        return LOG_LEVELS.get(value.text, value.text.lower())
    elif value.name == "SlurmctldHost":
        return re.sub(r"^(.*)\(\1?\)$", r"\1", value.text)
    if read is not None:
        return read
    return value.text.lower() if kind == "enum" or value.name == "ClusterName" else value.text


def meanings(table: str, values: Iterable[Value]) -> dict[str, Meaning]:
    """The last of each name, unless it says what goes without saying."""
    found = {value.name: Meaning(essence(table, value), value.text) for value in values}
    usual = _USUAL.get(table, {})

    def says_something(name: str, meaning: Meaning) -> bool:
        is_off = meaning.essence is False and name not in INHERITED_BOOLEANS
        return bool(meaning.text) and not is_off and meaning.essence != usual.get(name)

    return {name: meaning for name, meaning in found.items() if says_something(name, meaning)}


def of_file(file: File) -> dict[str, Meaning]:
    return meanings(file.table, file.settings)


def of_slurm_conf(config: Config, names: Iterable[str]) -> dict[str, Meaning]:
    """With the release's defaults, where hacfg knows them."""
    assert config.slurm
    found = {name: each for name in names if (each := _global(config, config.slurm, name))}
    controllers = [
        c.name if c.address in (None, c.name) else f"{c.name}({c.address})"
        for c in config.controllers
    ]
    return found | {"SlurmctldHost": Meaning(tuple(controllers), ",".join(controllers))}


def _global(config: Config, file: File, name: str) -> Meaning | None:
    spec, last = CATALOG.table("slurm").get(name), file.get(name)
    if name in CONTROLLER_KEYS:
        return None
    if spec and spec.repeats and len(values := file.all(name)) > 1:
        texts = tuple(value.text for value in values)
        return Meaning(texts, ",".join(texts))
    plugins = (config.plugin(name) or "") if spec and spec.values else ""
    if "/" in plugins and "=" not in plugins:
        plugins = plugins.replace("crypto/", "cred/")  # its name before 19.05
        named = [each for each in plugins.lower().split(",") if not each.endswith("/none")]
        text = config.option(name) or ""
        return (
            Meaning(tuple(named) if name in _IN_ORDER else frozenset(named), text)
            if named
            else None
        )
    if last:
        return next(iter(meanings("slurm", [last]).values()), None)
    text = config.option(name) or ""
    return Meaning(_essence_of_default(spec.type if spec else None, text), text) if text else None


def _essence_of_default(kind: str | None, text: str) -> Hashable:
    if kind in ("flags", "list"):
        return frozenset(text.lower().split(","))
    if kind in _NUMBERS:
        return c_integer(text)
    return text.lower() if kind == "enum" else text


def of_record(record: Record) -> dict[str, Meaning]:
    return meanings(record.table, {**record.inherited, **record.own}.values())


def of_node(line: NodeLine) -> dict[str, Meaning]:
    """All that its nodes share."""
    shape, skipped = line.shape, (*_SHAPE_KEYS, *_PER_NODE, "RealMemory", "Gres")
    numbers = {
        "CPUs": shape.cpus,
        "Boards": shape.boards,
        "Sockets": shape.sockets,
        "CoresPerSocket": shape.cores_per_socket,
        "ThreadsPerCore": shape.threads_per_core,
        "RealMemory": line.memory,
    }
    found = {name: Meaning(number, str(number)) for name, number in numbers.items()}
    if (gres := line.get("Gres")) and line.gres:
        found["Gres"] = Meaning(frozenset(line.gres), gres.text)
    return found | {k: each for k, each in of_record(line.record).items() if k not in skipped}


def summary(options: Mapping[str, Meaning] | None) -> str | None:
    if options is None:
        return None
    shown = (name for name, each in options.items() if name not in _SHAPE_KEYS or each.essence != 1)
    return " ".join(f"{name}={options[name].text}" for name in shown) or "no options"
