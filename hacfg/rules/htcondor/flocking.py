"""The `flock` block, against the rest of the site and the options in effect."""

import re

from hacfg.deployment.htcondor.access_lists import Access, matches
from hacfg.deployment.htcondor.calls import is_brokered
from hacfg.diagnostics import in_words
from hacfg.htcondor.config import Config
from hacfg.htcondor.flock import guests_of
from hacfg.model.hostnames import is_address, is_loopback
from hacfg.model.htcondor import Flock, HTCondor
from hacfg.model.site import Site
from hacfg.rules.registry import Findings, error, htcondor_rule, site_rule, warning
from hacfg.syntax.tree import Assign

_ADDRESS = re.compile(r"[0-9.*/]+$|.*:")


@site_rule
def flock_impossible(site: Site) -> Findings:
    """A `flock` block names no other pool, or this pool cannot do its part.

    `to` takes a schedd of this site. `from` takes managers of this site that others can call, and
    that know a caller by its token or its address.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { flock { to = "cm.other.test" } }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work, submit = login }
        htcondor { flock { to = "cm.other.test" } }
    """
    if not ((pool := site.htcondor) and (flock := pool.flock)):
        return
    if not (flock.to or flock.from_):
        fix = 'add `to = "cm.example.org"`, or `from = "submit.example.org"`'
        yield error("`flock` names no other pool", flock.at.head, help=fix)
        return
    for each in (*flock.managers, *flock.submit_hosts):
        if is_loopback(each.host) or site.hosts_named([each.host]) or each.host in site.named_sets:
            fix = "give the other pool's full host names; `hosts` says which of this site's flock"
            yield error(f"`{each.host}` is this site's own", each.span, help=fix)
    yield from _sending(pool, flock)
    yield from _taking(site, pool, flock) if flock.from_ else ()


def _sending(pool: HTCondor, flock: Flock) -> Findings:
    if flock.hosts is not None and not flock.to:
        fix = "add `to`, or drop `hosts`; `START` says which hosts take the jobs of other pools"
        yield error("`hosts` says whose jobs go `to` other pools", flock.at["hosts"], help=fix)
    elif flock.hosts is not None and (outside := flock.hosts - pool.schedds):
        fix = "name hosts of `submit` or of a `queue`"
        yield error(f"no schedd runs on {outside.in_words}", flock.at["hosts"], help=fix)
    elif flock.to and not pool.flocking_hosts:
        fix = "add `submit`, or a `queue`" if flock.hosts is None else "name some in `hosts`"
        yield error("no schedd would send jobs to these pools", flock.at["to"], help=fix)


def _taking(site: Site, pool: HTCondor, flock: Flock) -> Findings:
    networks = [facts.network for facts in site.facts_of(pool.managers.hosts)]
    if pool.managers.foreign:
        message = "only a pool's managers can admit a schedd, and these are another site's"
        yield error(message, flock.at["from"], help="ask that site to admit it, and drop `from`")
    elif not (pool.uses_tokens or pool.host_based):
        message = "other pools' schedds are admitted by a token, and `auth` has none"
        yield error(message, flock.at["from"], help="add `idtokens` to `auth`")
    elif networks and all(each and not each.inbound for each in networks):
        yield warning(
            "the managers are on a network with `inbound = false`",
            flock.at["from"],
            consequence="no schedd outside it can call them",
            help="put the managers on a network that the other pools reach",
        )


@htcondor_rule
def flock_refused(config: Config) -> Findings:
    """The site's own options undo what its `flock` block needs.

    A list that replaces hacfg's may leave out the other pools' schedds. Without match sessions, the
    two pools' daemons would need credentials for each other. And a schedd behind CCB is called
    through its own collectors, which must let the other pool's hosts read.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { flock { from = "ap.other.test" }, ALLOW_ADVERTISE_SCHEDD = ["me@demo.test"] }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { flock { from = "ap.other.test" }, ALLOW_ADVERTISE_SCHEDD += ["me@demo.test"] }
    """
    site = config.image.site
    if not (site and (pool := site.htcondor) and (flock := pool.flock) and config.whole):
        return
    if config.runs("COLLECTOR"):
        yield from _left_out(config, site, pool, flock)
    sends = config.runs("SCHEDD") and flock.to and config.get("FLOCK_TO", "SCHEDD")
    daemons = ["SCHEDD"] if sends else []
    daemons += [each for each in ("NEGOTIATOR", "STARTD") if flock.from_ and config.runs(each)]
    sessions = (config.get("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION", each) for each in daemons)
    if off := next((each for each in sessions if each and each.boolean is False), None):
        yield warning(
            f"`flock` relies on the sessions that {off.name} turns off",
            config.span_of(off),
            option=off.name,
            consequence="the two pools' daemons refuse each other",
            help="delete the line",
        )
    if sends and is_brokered(config) and not _sets_readers(pool):
        yield warning(
            "other pools reach this schedd through CCB, which serves only ALLOW_READ",
            flock.at["to"],
            consequence="no job flocks",
            help="add their managers and execute hosts to this pool's with `ALLOW_READ += […]`",
        )


def _left_out(config: Config, site: Site, pool: HTCondor, flock: Flock) -> Findings:
    access = Access.of(config.policy("COLLECTOR"), "ADVERTISE_SCHEDD")
    refused = [each.identity for each in guests_of(site) if not access.may_admit(each.identity)]
    patterns = [entry.host for _, entry in access.entries()]
    # An address or a subnet may be any host's.
    if pool.host_based and access.is_known and not any(map(_ADDRESS.match, patterns)):
        names = (each.host for each in flock.submit_hosts if not is_address(each.host))
        refused = [name for name in names if not any(matches(it, name) for it in patterns)]
    if refused:
        culprit = access.denial(refused[0]) or access.value
        yield error(
            f"the collector refuses {in_words(refused)}",
            config.span_of(culprit),
            option=culprit.name if culprit else access.option,
            consequence="no job flocks here from those hosts",
            help="add to hacfg's ALLOW_ADVERTISE_SCHEDD with `+=`, or take them out of `from`",
        )


def _sets_readers(pool: HTCondor) -> bool:
    """Which hosts the other pools have, only the site can know."""
    keys = (each.key.text.upper() for _, each in pool.flattened() if isinstance(each, Assign))
    return bool(pool.managers.foreign) or any("ALLOW_READ" in key for key in keys)


@htcondor_rule
def flock_runs_as_owner(config: Config) -> Findings:
    """A job from another pool can run as one of this pool's users.

    A job says itself what its owner and UID_DOMAIN are. An execute host believes it if the schedd's
    host has a name in that domain, or with TRUST_UID_DOMAIN, which hacfg sets if one of the site's
    own schedds has not. Windows asks neither. If the pools share their accounts and admins, `allow`
    this.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { flock { from = "ap.physics.demo.test" } }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { flock { from = "ap.physics.demo.test" }, STARTER_ALLOW_RUNAS_OWNER = false }
    """
    pool = config.image.site.htcondor if config.image.site else None
    if not (pool and (flock := pool.flock) and flock.from_ and config.runs("STARTD")):
        return
    as_owner, trusts, domain = (
        config.get(name, "STARTER")
        for name in ("STARTER_ALLOW_RUNAS_OWNER", "TRUST_UID_DOMAIN", "UID_DOMAIN")
    )
    if as_owner and as_owner.boolean is False:
        return
    nobody = "set `STARTER_ALLOW_RUNAS_OWNER = false`, which runs every job as nobody"
    consequence = "root there can run jobs here as any of this pool's users"
    if config.on_windows:
        if as_owner:  # it is off there by default
            message = "on Windows, these hosts' jobs can run as any user with a stored password"
            yield error(message, flock.at["from"], help=f"for the Windows hosts, {nobody}")
    elif trusts and trusts.boolean:
        yield error(
            "with TRUST_UID_DOMAIN, these hosts' jobs can run as this pool's users",
            flock.at["from"],
            consequence=consequence,
            help=f"name this site's schedds in UID_DOMAIN, so that it can be off; or {nobody}",
        )
    elif domain and domain.certain:
        suffix = f".{domain.text.lower().removeprefix('.')}"
        if inside := [each for each in flock.submit_hosts if each.host.endswith(suffix)]:
            yield warning(
                f"the UID_DOMAIN {domain.text} takes in {in_words([it.host for it in inside])}",
                inside[0].span,
                consequence=consequence,
                help=f"{nobody}; or `allow` this if the pools share their accounts",
            )
