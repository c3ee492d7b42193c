"""The section on QOS and accounts."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.output.overview.markdown import code, codes, section, table
from hacfg.slurm.accounts import ACCOUNTS_SCRIPT, ROOT
from hacfg.slurm.accounts.declared import Declared
from hacfg.slurm.config import Config, Record
from hacfg.slurm.restrictions import enforced

_USERS = "Users are not part of the site: add each with `sacctmgr add user NAME account=ACCOUNT`."
_REFUSED = "Slurm refuses the jobs of anyone else."
_SHARED = (
    "The database is another site's. Its clusters share each QOS and each account's name and "
    "description, while parents, shares and an account's limits are this cluster's own."
)


def accounts_section(deployment: Deployment) -> Iterator[str]:
    config = deployment.slurm_of("slurmctld")
    declared = Declared.in_config(config)
    if not (config and declared.file):
        return
    in_force = enforced(config.flags("AccountingStorageEnforce"))
    primary = deployment.primary_first("slurmctld")[0]
    advice = (
        "A rollout applies these before a controller needs them, and deletes nothing.",
        f"By hand: `ssh root@{primary} sh -s < {ACCOUNTS_SCRIPT}`.",
        *([_SHARED] if declared.is_foreign else []),
        _USERS,
        *([_REFUSED] if in_force else []),
    )
    held = {qos for own in declared.qos_by_account.values() for qos in own}
    limited, open_to = _partitions(config, "QOS"), _partitions(config, "AllowAccounts")

    def users(qos: str) -> str:
        if "qos" not in in_force:
            return "everyone"
        return "the accounts that have it" if qos in held else "only users who are given it"

    qos = (
        (code(name), _options(line), codes(limited.get(name, ())), users(name))
        for name, line in declared.of("qos").items()
    )
    accounts = (
        (
            code(name),
            "" if name == ROOT else code(declared.parent(name) or ""),
            _options(line),
            codes(sorted(declared.qos_by_account[name])),
            codes(open_to.get(name, ())),
        )
        for name, line in declared.of("account").items()
    )
    yield from section(
        "QOS and accounts",
        "\n".join(advice),
        table(("QOS", "options", "limits the partitions", "who may ask for it"), qos),
        table(("account", "parent", "options", "QOS", "partitions that name it"), accounts),
    )


def _options(line: Record) -> str:
    own = (each for each in line.own.values() if each.name not in ("Parent", "QOS"))
    return codes(f"{each.name}={each.text}" for each in own)


def _partitions(config: Config, key: str) -> dict[str, list[str]]:
    """By each name that their option has."""
    found: dict[str, list[str]] = {}
    for partition in config.partitions:
        for name in value.items if (value := partition.get(key)) else ():
            found.setdefault(name.lower(), []).append(partition.name)
    return found
