"""The blocks for QOS and accounts, as far as their file could not show the mistake."""

from hacfg.diagnostics import Label
from hacfg.model.site import Site
from hacfg.model.slurm import Qos, SlurmAccount
from hacfg.rules.registry import Findings, error, precondition


@precondition
def accounts_need_database(site: Site) -> Findings:
    """A site has a `qos` or an `account` block, and no `accounting`.

    QOS and accounts exist only in slurmdbd's database, which may be another site's.

    Bad:

        slurm { version = "24.11", controllers = head1, qos short { MaxWall = 4h } }

    Good:

        slurm { version = "24.11", controllers = head1, qos short { MaxWall = 4h } }
        slurm { accounting { hosts = head1 } }
    """
    slurm = site.slurm
    if slurm and not slurm.accounting and (slurm.qos or slurm.accounts):
        yield error(
            f"{'a QOS' if slurm.qos else 'an account'} cannot exist without slurmdbd",
            (slurm.qos or slurm.accounts)[0].at.head,
            help="add `accounting { hosts = … }`, which may name another site's slurmdbd",
        )


@precondition
def account_names_collide(site: Site) -> Findings:
    """The names of two QOS, or of two accounts, differ only in case.

    The database keeps a name in lower case, so the two would be one.

    Bad:

        slurm { version = "24.11", controllers = head1, accounting { hosts = head1 } }
        slurm { account Physics {}, account physics {} }

    Good:

        slurm { version = "24.11", controllers = head1, accounting { hosts = head1 } }
        slurm { account Physics {}, account chemistry {} }
    """
    for blocks in (site.slurm.qos, site.slurm.accounts) if site.slurm else ():
        firsts: dict[str, Qos | SlurmAccount] = {}
        for block in blocks:
            if (first := firsts.setdefault(block.name.lower(), block)) is not block:
                yield error(
                    f"`{block.name}` and `{first.name}` are one name in the database",
                    block.at.head,
                    related=(Label(first.at.head, "the other"),),
                    help="rename one of them, or write both alike",
                )
