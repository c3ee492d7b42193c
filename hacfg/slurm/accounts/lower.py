"""The file of QOS and accounts: a line for each, in an order in which they can be added."""

from collections.abc import Iterator
from functools import lru_cache

from attrs import evolve

from hacfg.model.hostlist import natural_key
from hacfg.model.slurm import Qos, SlurmAccount
from hacfg.native.configuration import NativeFile, Record, Section, Setting, optional
from hacfg.native.value_encoder import Change
from hacfg.slurm.accounts import ACCOUNT_LINE, ACCOUNTS_CONF, CLEARED, QOS_LINE, ROOT
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.write import conf_file

_TEXTS = ("Description", "Organization", "Comment")
_NAMING_QOS = ("QOS", "Preempt", "DefaultQOS")


@lru_cache(maxsize=1)  # slurm.conf asks too
def accounts_conf(cluster: Cluster) -> NativeFile:
    slurm = cluster.block
    name = cluster.given("ClusterName") or cluster.site.name
    accounting = slurm.accounting
    head = [
        Setting("ForCluster", name.lower(), cluster.site.at.head),
        optional("ForeignDatabase", accounting and accounting.hosts.foreign and "YES"),
        optional("ClusterQOS", accounting and cluster.options.value(accounting, "DefaultQOS")),
    ]
    qos = sorted(slurm.qos, key=lambda each: natural_key(each.name.lower()))
    return conf_file(
        ACCOUNTS_CONF,
        [
            Section("Slurm does not read this file: accounts.sh gives it to sacctmgr", head),
            Section("QOS", (_qos(cluster, each) for each in qos)),
            Section("Accounts, each after its parent", _accounts(cluster)),
        ],
    )


def _qos(cluster: Cluster, block: Qos) -> Record:
    head = Setting(QOS_LINE, block.name.lower(), block.at.head)
    return Record((head, *_options(cluster.options.of(block), "qos")))


def _accounts(cluster: Cluster) -> Iterator[Record]:
    for block in _parents_first(cluster.block.accounts):
        name, parent = block.name.lower(), block.parent.lower()
        head = [Setting(ACCOUNT_LINE, name, block.at.head)]
        # Without `parent`, an account that the database has already stays where it is.
        if "parent" in block.at and (name, parent) != (ROOT, ROOT):
            head.append(Setting("Parent", parent, block.at["parent"]))
        yield Record((*head, *_options(cluster.options.of(block), "account")))


def _parents_first(accounts: tuple[SlurmAccount, ...]) -> list[SlurmAccount]:
    """Depth first. Those that no parent leads to come last, for the rules to report."""
    ordered = sorted(accounts, key=lambda each: natural_key(each.name.lower()))
    children: dict[str, list[SlurmAccount]] = {}
    for each in reversed(ordered):
        is_root = each.name.lower() == ROOT
        children.setdefault("" if is_root else each.parent.lower(), []).append(each)
    placed, waiting = [], [*children.pop(ROOT, ()), *children.pop("", ())]
    while waiting:
        placed.append(each := waiting.pop())
        waiting += children.pop(each.name.lower(), ())
    return list(dict.fromkeys([*placed, *ordered]))


def _options(changes: list[Change], table: str) -> list[Setting]:
    """By name. `GrpCPUs` and its like join the list of TRES that they stand for."""
    settings: dict[str, Setting] = {}
    for change in changes:
        if change.items is None:
            continue
        spec, name = CATALOG.table(table).get(change.name), change.name
        if spec and spec.prefix and spec.use:
            name, value = spec.use, spec.prefix + change.items[0]
        else:
            value = _value(change, is_tres=bool(spec and spec.grammar == "tres-limits"))
        if change.appends and name == "QOS" and name not in settings:  # to those of its parent
            value = ",".join(it if it[:1] in "+-" else f"+{it}" for it in value.split(","))
        if earlier := settings.get(name):
            settings[name] = evolve(earlier, value=f"{earlier.value},{value}".strip(","))
        else:
            settings[name] = Setting(name, value, change.origin)
    return [settings[name] for name in sorted(settings, key=str.lower)]


def _value(change: Change, *, is_tres: bool) -> str:
    text = ",".join(change.items or ())
    if change.name in _TEXTS:
        return text.replace('"', "'")  # the file has no escape, and sacctmgr stores both alike
    if is_tres or change.name in _NAMING_QOS:
        text = ",".join(filter(None, map(str.strip, text.split(","))))
    if is_tres and text.lower() in ("", "unlimited"):
        return CLEARED
    return text.lower() if change.name in _NAMING_QOS else text
