"""Host names that are declared twice, or quoted by mistake."""

from hacfg.diagnostics import Label
from hacfg.model.hostlist import describe
from hacfg.model.site import Site
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning


@precondition
def host_named_twice(site: Site) -> Findings:
    """One machine is declared twice: by its short and its full name, or in two cases.

    It would be given two sets of files, and Slurm would count it as two nodes.

    Bad:

        role gpu { hosts n1.demo.test }

    Good:

        role gpu { hosts n1.other.test }
    """
    firsts: dict[str, tuple[str, Label]] = {}
    for role in site.roles if site.irregular_names else ():
        again, label = {}, Label(role.span, "first here")
        for host in role.hosts:
            first = firsts.setdefault(site.full_name(host).lower(), (host, label))
            if first[0] != host:
                again[host] = first
        if again:
            names, labels = zip(*again.values(), strict=True)
            yield error(
                f"{describe(again)} and {describe(names)} name the same machine",
                role.span,
                related=() if labels[0] is label else labels[:1],
                help="declare each host once; a `group` can name it again",
                hosts=tuple(again),
            )


@site_rule
def own_manager_quoted(site: Site) -> Findings:
    """A quoted manager, which means another site's, is a host of this site.

    hacfg writes no collector and no negotiator for it.

    Bad:

        htcondor { version = "24.0", managers = "head1", execute = work }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
    """
    for name in site.htcondor.managers.foreign if site.htcondor else ():
        if own := site.hosts_named([name.text.partition(":")[0]]):
            yield warning(
                f"{own.first} is a host of this site, but in quotes it is another site's manager",
                name.span,
                consequence="nothing is written that would make it one",
                help=f"write `{own.first}`, without quotes",
                hosts=(own.first,),
            )
