"""Hosts that are given duties which they cannot have, and blocks that apply to no host."""

from collections.abc import Iterator
from itertools import combinations

from hacfg.diagnostics import Label, Span
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.htcondor import HTCondorOn
from hacfg.model.site import Site
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning


def _servers(site: Site) -> Iterator[tuple[str, HostSet, Span]]:
    """The sets whose hosts the others must know by name."""
    if pool := site.htcondor:
        if not pool.managers.foreign:
            yield "managers", pool.managers.hosts, pool.at["managers"]
        yield from (("queue hosts", queue.hosts, queue.at["hosts"]) for queue in pool.queues)
    if slurm := site.slurm:
        yield "controllers", slurm.controllers, slurm.at["controllers"]
        if slurm.accounting and not slurm.accounting.hosts.foreign:
            yield "accounting hosts", slurm.accounting.own, slurm.accounting.at["hosts"]


@precondition
def no_hosts(site: Site) -> Findings:
    """Managers, controllers, a queue, accounting or slurmrestd have no host.

    A set that is worked out with `-` or `&` may turn out empty.

    Bad:

        htcondor { version = "24.0", managers = head & work }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
    """
    duties = list(_servers(site))
    if rest := site.slurm and site.slurm.rest:
        duties.append(("REST hosts", rest.hosts, rest.at["hosts"]))
    for duty, hosts, span in duties:
        if not hosts:
            yield error(f"there are no {duty}", span, "this is empty", help="name a host")


@precondition
def needs_named_hosts(site: Site) -> Findings:
    """A dynamic role has a duty for which the configuration must list its hosts.

    That is every server, Slurm's nodes, and under `host_based` any host with no subnet.

    Bad:

        role cloud { dynamic = true }
        htcondor { version = "24.0", managers = cloud }

    Good:

        role cloud { dynamic = true }
        htcondor { version = "24.0", managers = head, execute = cloud }
    """
    duties = list(_servers(site))
    if site.slurm:
        duties.append(("Slurm's nodes", site.slurm.nodes, site.slurm.at["nodes"]))
    for duty, hosts, span in duties:
        for unnamed in hosts.dynamic:
            message = f"{duty} must be known by name, but the role `{unnamed.role}` is dynamic"
            fix = "declare them with `hosts`, in a role that is not dynamic"
            yield error(message, span, help=fix)
    pool = site.htcondor
    for unnamed in pool.hosts.dynamic if pool and pool.host_based else ():
        network = site.for_htcondor.facts[unnamed].network
        if pool and not (network and network.subnet):
            message = f"`host_based` has no way to recognise the hosts of the role `{unnamed.role}`"
            yield error(message, pool.at["auth"], help="give the role a `network` with a `subnet`")


@precondition
def duty_clash(site: Site) -> Findings:
    """Hosts have duties that cannot go together.

    A host runs one schedd. Managers are the site's own or another's, and only its own can have
    sub-collectors. slurmdbd has one backup at most.

    Bad:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { queue main { hosts = head, spool = "/shared/spool", auth_dir = "/shared/auth" } }
        htcondor { submit = head1 }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { queue main { hosts = head, spool = "/shared/spool", auth_dir = "/shared/auth" } }
        htcondor { submit = login }
    """
    if pool := site.htcondor:
        schedds = [
            (pool.submit, pool.at["submit"]),
            *((q.hosts, q.at["hosts"]) for q in pool.queues),
        ]
        for (first, first_span), (second, span) in combinations(schedds, 2):
            if both := first & second:
                yield error(
                    f"{both.in_words} would run two schedds",
                    span,
                    "one for this",
                    related=(Label(first_span, "and one for this"),),
                    help="a queue's hosts can submit already; keep each host in one of the two",
                    hosts=tuple(both),
                )
        if pool.managers.foreign and pool.managers.hosts:
            message = "the managers are partly this site's and partly another's"
            fix = "a quoted name is another site's manager: quote all of them, or none"
            yield error(message, pool.managers.foreign[0].span, help=fix)
        elif pool.managers.foreign and pool.collectors:
            message = "sub-collectors run on the managers, which are another site's"
            fix = 'drop `collectors`, and name one of theirs: "cm.example.org:9618?sock=collector2"'
            yield error(message, pool.at["collectors"], help=fix)
    accounting = site.slurm.accounting if site.slurm else None
    if accounting and len(hosts := accounting.own) > 2:
        message = f"slurmdbd has one backup at most, but {len(hosts)} hosts are named"
        yield error(message, accounting.at["hosts"], help="name one or two", hosts=tuple(hosts))


@site_rule
def outside_duty(site: Site) -> Findings:
    """Hosts of the parallel universe are not in `execute`.

    No job would run on them.

    Bad:

        htcondor { version = "24.0", managers = head1, submit = login, execute = n[1-2] }
        htcondor { parallel { scheduler = login1, hosts = work } }

    Good:

        htcondor { version = "24.0", managers = head1, submit = login, execute = work }
        htcondor { parallel { scheduler = login1, hosts = work } }
    """
    pool = site.htcondor
    if not (pool and pool.parallel and pool.parallel.hosts):
        return
    if outside := pool.parallel.hosts - pool.execute:
        yield error(
            f"`execute` does not include {outside.in_words}",
            pool.parallel.at["hosts"],
            consequence="no job would run there",
            help="add them to `execute`, or narrow this with `&`",
            hosts=tuple(outside),
        )


@site_rule
def reaches_no_host(site: Site) -> Findings:
    """An `on` block, a `file` or a partition applies to no host.

    Its hosts may have no duty under that scheduler.

    Bad:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on login { START = false } }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on work { START = false } }
    """
    blocks = [(each.file.hosts, each.file.at["hosts"], "file") for each in site.companions]
    blocks += [(each.hosts, each.at["hosts"], "secret") for each in site.secrets]
    if pool := site.htcondor:
        overrides = (each for each in pool.statements if isinstance(each, HTCondorOn))
        blocks += [(on.hosts & pool.hosts, on.at.head, "block") for on in overrides]
    if slurm := site.slurm:
        blocks += [(on.hosts & slurm.nodes, on.at.head, "block") for on in slurm.overrides]
        blocks += [
            (p.nodes, p.at["nodes"], "partition") for p in slurm.partitions if p.nodes is not None
        ]
    for on in site.munge.overrides:
        blocks.append((on.hosts & HostSet.union(site.munge_duties), on.at.head, "block"))
    for hosts, span, what in blocks:
        if not (hosts or hosts.by_feature):  # `unknown-feature` has those
            fix = "name hosts that have a duty under this scheduler, or delete it"
            yield warning(f"this {what} applies to no host", span, help=fix)


@precondition
def wrong_system(site: Site) -> Findings:
    """A host's system cannot do what it is given.

    Windows has no Slurm and no `auth_dir`, and a path must be of its hosts' kind.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        on work { os = windows }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        on work { os = windows }
    """

    def on_windows(hosts: HostSet, *, wanted: bool = True) -> tuple[str, ...]:
        kinds = (each for part in hosts.parts for each in site.by_facts(part).items())
        found = (some for facts, some in kinds if facts.system.is_windows == wanted)
        return tuple(dict.fromkeys(name_of(host) for some in found for host in some.members))

    if site.slurm and (hosts := on_windows(site.slurm.hosts)):
        message = f"Slurm does not run on Windows, as on {describe(hosts)}"
        yield error(message, site.slurm.at.head, help="take them out of `slurm`", hosts=hosts)
    queues = site.htcondor.queues if site.htcondor else ()
    for queue in queues:
        if queue.auth_dir and (hosts := on_windows(queue.hosts)):
            message = f"`auth_dir` does not work on Windows, as on {describe(hosts)}"
            fix = "delete it: NTSSPI works across hosts"
            yield error(message, queue.at["auth_dir"], help=fix, hosts=hosts)
    paths = [(str(queue.spool), queue.hosts, queue.at["spool"]) for queue in queues]
    paths += [(each.file.path, each.file.hosts, each.file.at.head) for each in site.companions]
    paths += [(each.path, each.hosts, each.at.head) for each in site.secrets]
    for path, users, span in paths:
        posix = path.startswith("/")
        if hosts := on_windows(users, wanted=posix):
            message = f"{describe(hosts)} cannot use a {'POSIX' if posix else 'Windows'} path"
            fix = "write " + ("'C:\\like\\this'" if posix else '"/like/this"')
            yield error(message, span, help=fix, hosts=hosts)


@site_rule
def partition_without_nodes(site: Site) -> Findings:
    """A `partition` has no `nodes`, and no other extends it.

    Such a block is only a template, so slurm.conf does not have it, and a job that names it is
    rejected.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { partition all { nodes = work }, partition short { MaxTime = 1h } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { partition all extends short { nodes = work }, partition short { MaxTime = 1h } }
    """
    slurm = site.slurm
    if not slurm or not (slurm.verbatim or any(p.nodes is not None for p in slurm.partitions)):
        return  # `no-partition` says it
    for partition in slurm.partitions:
        if partition.nodes is None and not partition.at.is_extended:
            yield warning(
                f"the partition `{partition.name}` has no `nodes`, and no other extends it",
                partition.at.head,
                consequence="it is left out of slurm.conf",
                help="give it `nodes`, or delete it",
            )
