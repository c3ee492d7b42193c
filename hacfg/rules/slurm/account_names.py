"""What QOS, accounts and partitions say of each other."""

from collections.abc import Iterator

from hacfg.diagnostics import Diagnostic, Label, did_you_mean, in_words
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.accounts import CLEARED, ROOT
from hacfg.slurm.accounts.declared import Declared, admitted_accounts
from hacfg.slurm.config import Config, Value
from hacfg.slurm.restrictions import enforced, names_any

_NOUNS = {"qos": "QOS", "account": "account"}
# The kind that an option names, and what an unknown name does there.
_OF_PARTITIONS = {
    "QOS": ("qos", f"{REFUSED}, or else leaves the partition without limits"),
    "AllowQos": ("qos", "no job can have it"),
    "DenyQos": ("qos", "it keeps nobody out"),
    "AllowAccounts": ("account", "no job can have it"),
    "DenyAccounts": ("account", "it keeps nobody out"),
}
_OF_RECORDS = {"Parent": "account", "DefaultQOS": "qos", "Preempt": "qos", "QOS": "qos"}
_REFUSED = "sacctmgr refuses it"


def _references(config: Config, declared: Declared) -> Iterator[tuple[Value, str, str, str]]:
    """The option, a name in it, the kind of that, and the effect if there is none."""
    for key, (table, effect) in _OF_PARTITIONS.items():
        for value in config.partition_values(key):
            if names_any(value.text):
                yield from ((value, name, table, effect) for name in value.items)
    for _, value in declared.options():
        if value.name in _OF_RECORDS and value.text != CLEARED:
            names = (it.lstrip("+-") if value.name == "QOS" else it for it in value.items)
            yield from ((value, name, _OF_RECORDS[value.name], _REFUSED) for name in names)


@slurm_rule
def account_or_qos_undeclared(config: Config) -> Findings:
    """An option names a QOS or an account that the site does not declare.

    Names of a kind are checked once the site declares one of that kind; `normal` and `root` always
    exist. For one that is made elsewhere, a `qos` block with no options changes nothing. Before
    23.02 a partition also finds an account only in lower case.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos short {}, partition p { nodes = work, QOS = shrot } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos short {}, partition p { nodes = work, QOS = short } }
    """
    declared = Declared.in_config(config)
    known = {table: set(declared.names(table)) for table in _NOUNS if declared.of(table)}
    for value, name, table, effect in _references(config, declared) if known else ():
        if table not in known:
            continue
        if name.lower() not in known[table]:
            message = f"the site has no {_NOUNS[table]} `{name}`"
            fix = did_you_mean(name, declared.names(table), f"declare it: `{table} {name} {{ }}`")
        elif value.name.endswith("Accounts") and name != name.lower() and config.before("23.02"):
            message = f"Slurm {config.version} does not take `{name}` for `{name.lower()}`"
            fix = "write it in lower case, as the database has it"
        else:
            continue
        yield error(message, value.span_of(name), consequence=effect, help=fix, option=value.name)


def _loops(edges: dict[str, list[str]]) -> Iterator[list[str]]:
    """Each with its first name again at its end."""
    done: set[str] = set()
    for start in edges:
        path = {} if start in done else {start: iter(edges[start])}
        while path:
            name, rest = next(reversed(path.items()))
            if (following := next(rest, None)) is None:
                done.add(name)
                del path[name]
            elif following in path:
                yield [*list(path)[list(path).index(following) :], following]
            elif following not in done:
                path[following] = iter(edges.get(following, ()))


@slurm_rule
def account_or_qos_cycle(config: Config) -> Findings:
    """An account is below itself, or a QOS preempts itself, perhaps by way of others.

    sacctmgr refuses both. `root` is above every account, and has no parent.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { account a { parent = b }, account b { parent = a } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { account a { parent = b }, account b {} }
    """
    declared = Declared.in_config(config)
    if above_root := declared.value("account", ROOT, "Parent"):
        yield error("`root` can have no parent", above_root.span, help="delete this")
    for table, option, verb, fix in (
        ("account", "Parent", "is below", "give one of them another parent"),
        (
            "qos",
            "Preempt",
            "preempts",
            "take one out; `PreemptMode = WITHIN` is for one QOS",
        ),
    ):
        given = ((name, line.get(option)) for name, line in declared.of(table).items())
        values = {name: value for name, value in given if value and name != ROOT}
        for loop in _loops({name: value.items for name, value in values.items()}):
            way = f", by way of {in_words(f'`{it}`' for it in loop[1:-1][:5])}" if loop[2:] else ""
            span = values[loop[0]].span_of(loop[1])
            yield error(f"`{loop[0]}` {verb} itself{way}", span, consequence=_REFUSED, help=fix)


@slurm_rule
def account_qos_refused(config: Config) -> Findings:
    """An account's `DefaultQOS` is not among its QOS, or its list both replaces and adds.

    An account has the QOS of its parent, and `root` has `normal`. `QOS = […]` replaces those, and
    `QOS += […]` adds to them. sacctmgr refuses a default that the account lacks. That is a warning
    if only `root`'s list decides, as the database may have a longer one.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos short {}, account a { QOS = normal, DefaultQOS = short } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos short {}, account a { QOS += short, DefaultQOS = short } }
    """
    declared, blamed = Declared.in_config(config), set()
    defaults, lists = declared.inherited("DefaultQOS"), declared.inherited("QOS")
    for name, line in declared.of("account").items():
        own, default = line.get("QOS"), defaults[name]
        if own and len({item[0] in "+-" for item in own.items}) > 1:
            fix = "name all that it is to have, or put `+` or `-` before each"
            message = "`QOS` both replaces the parent's list and changes it"
            yield error(message, own.span, consequence=_REFUSED, help=fix, option=own.name)
        elif default and default not in blamed and _lacks(declared, name, default.text):
            blamed.add(default)
            listed = lists[name]
            yield graded(bool(listed and listed.text[0] not in "+-"))(
                f"the account `{name}` does not have its default QOS, `{default.text}`",
                default.span,
                consequence=_REFUSED,
                help=f"give it `QOS += {default.text}`, or another default",
                option=default.name,
            )


def _lacks(declared: Declared, account: str, qos: str) -> bool:
    """Not where a misspelt name, which has its own finding, may be the cause."""
    own = declared.qos_by_account[account]
    if qos in own:
        return False
    return not declared.of("qos") or {qos, *own} <= set(declared.names("qos"))


@slurm_rule
def qos_out_of_reach(config: Config) -> Findings:
    """A partition allows a QOS that none of the accounts which it admits has.

    Only a user who was given that QOS with `sacctmgr` can ask for it. A site that gives no account
    a `QOS` is taken to do just that, and is warned only of a partition that no account can use.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos vip {}, account a {}, partition p { nodes = work, AllowQos = vip } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos vip {}, account a { QOS += vip }, partition p { nodes = work, AllowQos = vip } }
    """
    declared = Declared.in_config(config)
    if not declared.of("account") or "qos" not in enforced(
        config.flags("AccountingStorageEnforce")
    ):
        return
    has = declared.qos_by_account
    known, given = set(declared.names("qos")), set().union(*has.values())
    if declared.of("qos") and not given <= known:
        return  # a misspelt name has its own finding
    gives_any = any(line.get("QOS") for line in declared.of("account").values())
    for partition in config.partitions:
        value = partition.get("AllowQos")
        if not (value and names_any(value.text)):
            continue
        allowed = [name.lower() for name in value.items]
        accounts = admitted_accounts(declared, config, partition)
        lacking = [qos for qos in allowed if not any(qos in has[name] for name in accounts)]
        is_misspelt = not accounts or (declared.of("qos") and not known.issuperset(allowed))
        if lacking and (gives_any or lacking == allowed) and not is_misspelt:
            yield _out_of_reach(partition.name, value, lacking[0])


def _out_of_reach(partition: str, value: Value, qos: str) -> Diagnostic:
    return warning(
        f"no account that the partition `{partition}` admits has the QOS `{qos}`",
        value.span_of(qos),
        consequence="Slurm refuses it to every user who was not given it by hand",
        help=f"give an account `QOS += {qos}`; on `root`, that is for all",
        option=value.name,
    )


@slurm_rule
def relative_qos_reused(config: Config) -> Findings:
    """Two partitions have the same `QOS`, whose limits are percentages of one partition.

    With the flag `Relative`, slurmctld exits at the second partition.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos half { Flags = Relative } }
        slurm { partition p { nodes = work, QOS = half, Default = true } }
        slurm { partition q { nodes = work, QOS = half } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, accounting { hosts = head1 } }
        slurm { qos half { Flags = Relative }, partition p { nodes = work, QOS = half } }
    """
    declared, firsts = Declared.in_config(config), dict[str, Value]()
    for partition in config.partitions if declared.file else ():
        value = partition.get("QOS")
        flags = declared.value("qos", value.text.lower(), "Flags") if value else None
        if not (value and flags and "relative" in flags.flags):
            continue
        if first := firsts.get(value.text.lower()):
            yield error(
                f"the relative QOS `{value.text}` is that of another partition too",
                value.span,
                related=(Label(first.span, "here"),),
                consequence=REFUSED,
                help="give each partition a QOS of its own",
                option=value.name,
            )
        firsts[value.text.lower()] = value
