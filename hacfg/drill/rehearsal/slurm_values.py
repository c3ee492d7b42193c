"""The settings that Slurm's running daemons report.

They print a value in a form of their own, and so are compared with themselves: before the rollout,
after it, and after one more restart, which must find nothing new in the files.
"""

import re
from collections.abc import Iterator

from hacfg.drill.cluster import DrillHost
from hacfg.plan.change import Change, Kind
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.services import SLURM_CONF, SLURMDBD_CONF
from hacfg.slurm.tables import CATALOG

Values = dict[tuple[str, str, str], str]  # by table, record and option, the last in lower case

_OPTION = re.compile(r"(?m)^(\w+)(?:\[\d+\])? *= (.*)$")
_FIELD = re.compile(r"(\w+)=(.*?)(?= +\w+=| *$)")
_SHOWN_AS = {"AvailableFeatures": "Features", "CPUTot": "CPUs"}
_STATUS = ("State", "Reason")  # of a node. They are options too


def reported(controller: DrillHost, accounting: DrillHost | None) -> Values:
    values = dict(_options("slurm", controller.run("scontrol", "show", "config")))
    if accounting:
        text = accounting.run("sacctmgr", "show", "config").partition("SlurmDBD configuration")[2]
        values |= _options("slurmdbd", text)
    for table in ("partition", "node"):
        for name, fields in records(controller, table).items():
            for key, text in fields.items():
                option = _SHOWN_AS.get(key, key)
                if CATALOG.table(table).get(option) and not (table == "node" and key in _STATUS):
                    values[table, name, option.lower()] = text
            values[table, name, f"{table}name"] = name
    return values


def records(host: DrillHost, table: str) -> dict[str, dict[str, str]]:
    """The partitions or the nodes, by name."""
    lines = host.run("scontrol", "--oneliner", "--all", "--future", "show", table).splitlines()
    found = filter(None, (dict(_FIELD.findall(line)) for line in lines))
    return {next(iter(fields.values())): fields for fields in found}


def _options(table: str, text: str) -> Iterator[tuple[tuple[str, str, str], str]]:
    texts: dict[str, list[str]] = {}
    for name, value in _OPTION.findall(text):
        if CATALOG.table(table).get(name):
            texts.setdefault(name.lower(), []).append(value.strip())
    return (((table, "", name), ", ".join(each)) for name, each in texts.items())


def differing(one: Values, other: Values) -> list[tuple[str, str, str]]:
    return [key for key in {**one, **other} if one.get(key) != other.get(key)]


def shows(change: Change, changed: list[tuple[str, str, str]]) -> bool:
    if change.file == ACCOUNTS_CONF:
        return True  # the step `slurm-accounts` compares the database with the whole file
    if change.kind not in (Kind.OPTION, Kind.RECORD) or change.file not in (
        SLURM_CONF,
        SLURMDBD_CONF,
    ):
        return False
    table, _, record = change.record.partition(" ")
    table = table or ("slurm" if change.file == SLURM_CONF else "slurmdbd")
    wanted = (table, change.name.lower())
    return any((t, option) == wanted and record in ("", name) for t, name, option in changed)
