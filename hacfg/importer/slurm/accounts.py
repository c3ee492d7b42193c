"""`qos` and `account` blocks, from hacfg's own file of them or from what sacctmgr wrote."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import in_words, plural
from hacfg.diagnostics.secrecy import holds_secret
from hacfg.importer import literals, sacctmgr
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.slurm.modernise import Option
from hacfg.importer.slurm.names import is_name
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.slurm.accounts import ACCOUNTS_CONF, NORMAL, ROOT
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import time_in_seconds

_SHARES_OF_PARENT = "2147483647"
_UNITS = "MGTP"

Declared = dict[tuple[str, str], dict[str, str]]  # the options, by the kind of block and its name


def blocks(sources: Sources, writer: StatementWriter) -> Iterator[Item]:
    """The site's own file wins, as the database may lag behind it."""
    declared = _from_database(sources, writer.draft)
    file = sources.file(ACCOUNTS_CONF)
    own = {
        (line.table, line.name.text): {value.name: value.text for value in line.values}
        for line in (file.lines if file else ())
    }
    declared |= own
    for (kind, name), options in sorted(declared.items(), key=lambda item: item[0][0] != "qos"):
        block = Block(f"{kind} {literals.word(name)}")
        parent = options.pop("Parent", "").lower()
        if parent and (parent != ROOT or (kind, name) in own):
            block.items.append(Setting("parent", literals.word(parent)))
        block.items += (writer.setting(kind, Option(key, (it,))) for key, it in options.items())
        yield block


def _from_database(sources: Sources, draft: Draft) -> Declared:
    declared: Declared = {}
    cluster = sources.config.assumed("ClusterName").lower()
    for source in sources.originals.database:
        if sources.config.plugin("AccountingStorageType") != "accounting_storage/slurmdbd":
            draft.note(f"not imported: {source.name}, as slurm.conf names no slurmdbd")
            continue
        users = set()
        for line in sacctmgr.lines(source):
            if isinstance(line, int):
                draft.note(f"{source.name}:{line} is left out: hacfg cannot read it")
            elif line.cluster and line.cluster.lower() != cluster:
                draft.note(f"the accounts of {source.name} are left out: it is of `{line.cluster}`")
            elif line.kind == "user":
                users.add(line.name)
            else:
                _add(line, declared, draft)
        if users - {ROOT}:
            left = plural(len(users - {ROOT}), "user")
            draft.note(f"{left} of {source.name}: left out, as users stay sacctmgr's business")
    return {key: own for key, own in declared.items() if own or key[1] not in (NORMAL, ROOT)}


def _add(line: sacctmgr.Line, declared: Declared, draft: Draft) -> None:
    kind, name = ("account", ROOT) if line.kind == "cluster" else (line.kind, line.name.lower())
    parent = line.options.get("Parent", ROOT).lower()
    if not (is_name(name) and is_name(parent)):
        draft.note(f"the {kind} `{name}` is left out: a site cannot have its name or its parent's")
        return
    table, own = CATALOG.table(kind), declared.setdefault((kind, name), {})
    usual = {"Description": name, "Organization": name if parent == ROOT else parent}
    usual |= {"QOS": NORMAL} if name == ROOT else {}
    usual |= {"Description": "Normal QOS default"} if name == NORMAL else {}
    for key, text in line.options.items():
        if holds_secret(key, text):
            draft.note(f"`{key}` of the {kind} `{name}` is left out: it may hold a password")
        elif spec := table.get(key):
            spec = table[spec.alias] if spec.alias else spec
            text = _as_given(spec.name, text)
            if text.lower() != usual.get(spec.name, spec.default or "").lower():
                own[spec.name] = text
    if unknown := [key for key in line.options if key not in table]:
        draft.note(f"{in_words(unknown)} of the {kind} `{name}`: left out, as unknown to hacfg")


def _as_given(name: str, text: str) -> str:
    """Where sacctmgr shows a value otherwise than it takes it."""
    if name == "GraceTime" and ":" in text:
        return str(seconds) if (seconds := time_in_seconds(text)) is not None else text
    if name in ("LimitFactor", "UsageFactor", "UsageThreshold") and "." in text:
        return text.rstrip("0").rstrip(".") or "0"
    if "TRES" in name:
        return re.sub(r"=([0-9]+\.[0-9]+)([GTP])\b", _in_whole_units, text)
    return "parent" if (name, text) == ("Fairshare", _SHARES_OF_PARENT) else text


def _in_whole_units(amount: re.Match[str]) -> str:
    return f"={round(float(amount[1]) * 1024)}{_UNITS[_UNITS.index(amount[2]) - 1]}"
