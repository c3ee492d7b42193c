"""Ways in which an execute host could get more than its token allows."""

from hacfg.htcondor.callers import subnet_or_domain
from hacfg.htcondor.config import Config
from hacfg.htcondor.identities import Identities
from hacfg.htcondor.pool import Pool
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.rules.registry import (
    Findings,
    error,
    htcondor_rule,
    site_rule,
    warning,
)

# From the first release up to the second, a fetched token is not held to the caller's scope.
_SCOPE_ESCAPES = (("8.9", "23.0.22"), ("23.1", "23.10.22"), ("24.0", "24.0.6"), ("24.1", "24.6"))


@htcondor_rule
def token_fetch_escapes_scope(config: Config) -> Findings:
    """Execute hosts share the managers' identity, and can trade their token for an unlimited one.

    Where a site unsets the ALLOW_ADVERTISE lists, as an imported one does, every token is for
    `condor@<domain>`, and only its scope keeps a worker from administering the pool. Before
    23.0.22, 23.10.22, 24.0.6 and 24.6, `condor_token_fetch` hands back a token with no scope.

    Bad:

        htcondor { version = "10.0", managers = head1, execute = work }
        htcondor { ALLOW_ADVERTISE_STARTD = unset, SEC_TOKEN_ISSUER_KEY = unset }

    Good:

        htcondor { version = "10.0", managers = head1, execute = work }
    """
    site, collector = config.image.site, config.policy("COLLECTOR")
    block = site.htcondor if site and config.image.generated else None
    if not (site and block and block.issues_tokens and config.runs("COLLECTOR")):
        return
    escapes = any(collector.since(old) and not collector.since(new) for old, new in _SCOPE_ESCAPES)
    issuer = collector.get("SEC_TOKEN_ISSUER_KEY")
    keys = collector.text("SEC_TOKEN_FETCH_ALLOWED_SIGNING_KEYS") or "POOL"
    if not (escapes and "POOL" in f"{issuer.text if issuer else 'POOL'} {keys}"):
        return
    identities = Identities(Pool(site, block, own_uid_domain=False))
    if not identities.are_by_role and identities.with_duty("execute"):
        yield warning(
            "an execute host can trade its token for one that administers the pool",
            config.span_of(issuer),
            option="SEC_TOKEN_ISSUER_KEY",
            consequence="root on any execute host may stop daemons, and remove or submit any job",
            help="delete the lines that unset ALLOW_ADVERTISE_*, to give each role an identity",
        )


@site_rule
def workers_pass_for_users(site: Site) -> Findings:
    """A queue's clients have no names, and share their addresses with hosts that run jobs.

    Root on any host that mounts `auth_dir` can pass for any user, so the schedd takes users only
    from its clients. For a dynamic role it can go only by the subnet, or else the domain.

    Bad:

        role portal { dynamic = true }
        htcondor { version = "24.0", managers = head1, execute = work }
        storage home { path = "/home", mounted_on = head + work + portal }
        htcondor {
          queue q { hosts = head1, spool = "/var/q", auth_dir = "/home/auth", clients = portal }
        }

    Good:

        role portal { dynamic = true }
        htcondor { version = "24.0", managers = head1, execute = work }
        storage home { path = "/home", mounted_on = head + portal }
        htcondor {
          queue q { hosts = head1, spool = "/var/q", auth_dir = "/home/auth", clients = portal }
        }
    """
    block = site.htcondor
    if not block:
        return
    clients = HostSet.union([block.clients, *(queue.clients for queue in block.queues)])
    for queue in block.queues if clients.dynamic else ():
        if not (storage := site.storage_of(queue.auth_dir) if queue.auth_dir else None):
            continue
        workers = (storage.mounted_on & block.execute) - (clients | queue.hosts)
        workers -= block.managers.hosts
        for role in clients.dynamic:
            pattern = subnet_or_domain(site.facts[role])
            alike = site.by_facts(workers).items() if workers else ()
            within = [hosts for facts, hosts in alike if pattern in ("*", subnet_or_domain(facts))]
            if within:
                yield error(
                    f"the schedd cannot tell the clients of `{role.role}` from execute hosts",
                    queue.at["auth_dir"],
                    f"{HostSet.union(within).in_words} can write here, and are in {pattern} too",
                    consequence="root on an execute host can submit as any user",
                    help=f"give `{role.role}` a network of its own, or put `auth_dir` on storage "
                    "that execute hosts do not mount",
                )
