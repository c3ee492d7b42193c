"""Bans and empty lists that are well formed, and yet do not restrict what they seem to."""

import re
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.access_lists import (
    UNAUTHENTICATED,
    Access,
    Entry,
    accesses,
    known_entries,
    matches,
    written_lists,
)
from hacfg.diagnostics import Diagnostic, Span
from hacfg.htcondor.config import Config, Definition, Origin, Value, split
from hacfg.rules.registry import (
    Findings,
    error,
    htcondor_rule,
    on_each_config,
    rule,
    warning,
)
from hacfg.rules.reporting import also_label
from hacfg.syntax.tree import Assign

_METHODS = re.compile(r"(?:(\w+)\.)?SEC_(\w+)_(AUTHENTICATION|CRYPTO)_METHODS")
# What the code takes when one of these is empty, and the narrowest value to write instead.
_WHEN_EMPTY = {
    "QUEUE_SUPER_USERS": ("root or Administrator", "list only the daemons' account"),
    "SEC_TOKEN_FETCH_ALLOWED_SIGNING_KEYS": ("POOL", "name a key that does not exist"),
}


def _covers(entry: Entry, other: Entry) -> bool:
    return matches(entry.user, other.user) and (entry.any_host or matches(entry.host, other.host))


def _is_denied(entry: Entry, access: Access) -> bool:
    """True also if a DENY list is not fully known."""
    if not all(value.certain for value in access.deny):
        return True
    if any(entry.text in split(value.text) for value in access.deny):
        return True
    return any(_covers(each, entry) for value in access.deny for each in known_entries(value.text))


def _candidate_lists(access: Access) -> Iterator[Value]:
    """Every DENY list that the daemon would read for this level, if no closer one were set."""
    policy = access.policy
    for level in policy.fallbacks(access.level):
        for name in (f"DENY_{level}_{policy.daemon}", f"DENY_{level}"):
            yield from filter(None, (policy.get(name), policy.config.get(name)))


@htcondor_rule
def deny_list_replaced(config: Config) -> Findings:
    """A DENY list for one daemon or level takes the place of a general one, and lacks its entries.

    A daemon reads one list for each level, and does not merge them: `DENY_WRITE_SCHEDD` or
    `SCHEDD.DENY_WRITE` replaces `DENY_WRITE`, `DENY_ADVERTISE_STARTD` replaces `DENY_DAEMON`, and
    any of them `DENY_DEFAULT`.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        DENY_WRITE = mallory@demo.test
        DENY_WRITE_SCHEDD = guest@demo.test

    Good:

        ==> condor_config.local
        use ROLE: Submit
        DENY_WRITE = mallory@demo.test
        DENY_WRITE_SCHEDD = $(DENY_WRITE), guest@demo.test
    """
    if sum(written.denies for written in written_lists(config)) < 2:
        return
    reported = set()
    for access in accesses(config):
        if not (access.deny and (winner := access.deny[0]).certain):
            continue
        for lost in _candidate_lists(access):
            if lost == winner or (winner.name, lost.name) in reported:
                continue
            reported.add((winner.name, lost.name))
            held = set(split(winner.text))
            left = (each for each in known_entries(lost.text) if each.text not in held)
            if entry := next((each for each in left if not _is_denied(each, access)), None):
                span = config.span_of_entry(lost, entry.text)
                sure = config.is_fully_known and entry.text not in ("*", "*/*")
                yield (error if sure else warning)(
                    f"{winner.name} replaces {lost.name}, and does not ban `{entry.text}`",
                    span,
                    related=also_label(span, winner, "this is read instead"),
                    option=winner.name,
                    consequence=f"the {access.policy.daemon.lower()} lets it in",
                    help=f"add $({lost.name}) to {winner.name}",
                )


@htcondor_rule
def access_list_ignored(config: Config) -> Findings:
    """An access list has a name that this release no longer reads.

    `HOSTDENY_*` went in 8.9, and the OWNER level in 9.9. Its commands now take ADMINISTRATOR.

    Bad:

        ==> condor_config.local
        DENY_OWNER = mallory@demo.test

    Good:

        ==> condor_config.local
        DENY_ADMINISTRATOR = mallory@demo.test
    """
    since, generated = config.version.at_least, config.image.generated
    for each in config.in_effect if config.version_is_given and since("8.9.1") else ():
        owner = since("9.9") and re.fullmatch(r"(\w+\.)?(ALLOW|DENY)_OWNER(_\w+)?", each.key)
        host_ban = re.fullmatch(r"(\w+\.)?HOSTDENY_\w+", each.key)
        if not (owner or host_ban) or each.source is not Origin.FILE:
            continue
        # Old files that are still in use keep ALLOW_OWNER, which then gives nobody anything.
        denies = "DENY" in each.key
        successor = each.key.replace("HOSTDENY", "DENY").replace("OWNER", "ADMINISTRATOR")
        value, instead = config.get(each.key), config.get(successor)
        if not (value and each.certain and (denies or generated)):
            continue
        if not set(split(value.text)) <= set(split(instead.text if instead else "")):
            yield (error if denies and config.whole else warning)(
                f"HTCondor {config.version} does not read {each.name.text}",
                each.raw.span,
                option=each.name.text,
                consequence=f"it {'bans' if denies else 'admits'} nobody",
                help=f"put its entries into {successor}",
            )


@htcondor_rule
def deny_needs_authentication(config: Config) -> Findings:
    """A DENY list bans a user from a level that needs no authentication.

    Where authentication is optional, or ANONYMOUS is a method, the user calls without a name, and
    is admitted as anyone on that host is. A schedd always asks who submits, so that ban holds.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { DENY_READ = ["mallory@demo.test"] }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
        htcondor { DENY_READ = ["mallory@demo.test"], ALLOW_READ = ["*@demo.test"] }
    """
    if not (config.whole and any(written.denies for written in written_lists(config))):
        return
    reported = set()
    for access in accesses(config):
        if not access.deny or access.level == "WRITE" or access.deny[0].name in reported:
            continue
        value, methods = access.deny[0], access.policy.methods(access.level)
        if access.level == "READ" and value.name.upper().endswith("DEFAULT"):
            continue  # it is meant to stop the user from doing anything, and does
        banned = [each for each in known_entries(value.text) if not each.any_user]
        if any("anonymous" in each.user or each.may_name(UNAUTHENTICATED) for each in banned):
            continue
        anonymous = access.admits_unauthenticated or "ANONYMOUS" in methods
        by_host = access.open_by_default or any(entry.any_user for _, entry in access.entries())
        if banned and anonymous and by_host:
            reported.add(value.name)
            yield (error if config.is_fully_known else warning)(
                f"{value.name} bans `{banned[0].text}`, but {access.option} needs no user name",
                config.span_of_entry(value, banned[0].text),
                option=value.name,
                consequence="that user gets in by not authenticating",
                help=f"list users instead of hosts in {access.option}, or ban the user's hosts",
            )


def _still_administers(config: Config) -> Findings:
    for server in config.servers:
        write, above = Access.of(server, "WRITE"), Access.of(server, "ADMINISTRATOR")
        for value in write.deny:
            admins = {entry.user for _, entry in above.entries() if "*" not in entry.user}
            for entry in known_entries(value.text):
                if entry.any_host and entry.user in admins and not _is_denied(entry, above):
                    yield _partial_ban(value, entry, "that identity can still administer", above)
                    return


def _still_submits(config: Config) -> Findings:
    schedd = config.policy("SCHEDD")
    read, write = Access.of(schedd, "READ"), Access.of(schedd, "WRITE")
    for value in read.deny if config.runs("SCHEDD") else ():
        for entry in known_entries(value.text):
            is_named = "*" not in entry.user and entry.user != UNAUTHENTICATED
            if is_named and write.may_admit(entry.user) and not _is_denied(entry, write):
                yield _partial_ban(value, entry, "that user can still submit jobs", write)
                return


def _still_joins(config: Config, deployment: Deployment) -> Findings:
    collector = config.policy("COLLECTOR")
    write, joining = Access.of(collector, "WRITE"), Access.of(collector, "ADVERTISE_STARTD")
    if not (write.deny and config.runs("COLLECTOR")):
        return
    workers = {
        each.image.full_name(host).lower()
        for each in deployment.htcondor
        if each.runs("STARTD") and not each.runs("SCHEDD")
        for host in each.image.hosts
    }
    value = write.deny[0]
    banned = [e for e in known_entries(value.text) if e.any_user and e.host.rstrip("*") in workers]
    # To ban every execute host is to keep jobs from submitting, which holds.
    if 0 < len(banned) < len(workers) and not _is_denied(banned[0], joining):
        yield _partial_ban(value, banned[0], "that host stays in the pool, and runs jobs", joining)


def _partial_ban(value: Value, entry: Entry, left: str, above: Access) -> Diagnostic:
    config = above.policy.config
    return warning(
        f"{value.name} bans `{entry.text}` from that level only",
        config.span_of_entry(value, entry.text),
        option=value.name,
        consequence=left,
        help=f"add it to DENY_{above.level} too, or use DENY_DEFAULT for every level",
        hosts=config.image.hosts,
    )


@rule
def deny_leaves_other_levels(deployment: Deployment) -> Findings:
    """A DENY list bans someone from one level, who keeps a higher one.

    A right implies those below it, but a ban does not spread upwards. A user in DENY_READ can
    still submit, and an admin in DENY_WRITE can still stop the daemons. From 9.0, an execute host
    in DENY_WRITE stays in the pool.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work, DENY_WRITE = n1 }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work, DENY_DEFAULT = n1 }
    """

    def check(config: Config) -> Findings:
        if config.whole and any(written.denies for written in written_lists(config)):
            yield from _still_administers(config)
            yield from _still_submits(config)
            yield from _still_joins(config, deployment)

    return on_each_config(deployment, check)


def _emptied_allow_lists(config: Config) -> Iterator[tuple[Definition, str, str]]:
    for written in written_lists(config):
        if written.denies or written.value or written.level in ("DEFAULT", "CLIENT"):
            continue
        access, fix = Access.of(written.policy, written.level), written.name.upper()
        fix = f'to refuse everyone, set {fix.replace("ALLOW", "DENY")} to "*"'
        if access.value or access.open_by_default:
            yield written.definition, access.option if access.value else "everyone", fix


def _emptied_options(config: Config) -> Iterator[tuple[Definition, str, str]]:
    last = {each.key: each for each in config.in_effect if each.source is Origin.FILE}
    for key, definition in last.items():
        if definition.raw.text.strip() or not definition.certain:
            continue
        if fallback := _WHEN_EMPTY.get(key.rpartition(".")[2]):
            yield definition, *fallback
        elif parts := _METHODS.fullmatch(key):
            value = config.policy(parts[1] or "MASTER").setting(parts[2], f"{parts[3]}_METHODS")
            yield definition, value.name if value else "the built-in list", "list the methods"


@htcondor_rule
def empty_list_falls_back(config: Config) -> Findings:
    """A list that restricts is empty, which HTCondor takes for not set.

    It then reads a wider one: ALLOW_WRITE for ALLOW_WRITE_SCHEDD, ALLOW_DAEMON for the lists of
    those who advertise, root for QUEUE_SUPER_USERS, its own list of methods. Before 8.9 an empty
    ALLOW list admits everyone. In a site this is an error, also for a host set with no hosts.

    Bad:

        htcondor { version = "24.0", managers = head1, submit = head1, execute = work }
        htcondor { ALLOW_WRITE_SCHEDD = [] }

    Good:

        htcondor { version = "24.0", managers = head1, submit = head1, execute = work }
        htcondor { DENY_WRITE_SCHEDD = "*" }
    """
    for definition, instead, fix in (*_emptied_allow_lists(config), *_emptied_options(config)):
        raw = definition.raw
        if raw.text.strip() or not config.whole:
            continue
        # In native text an empty value is also the way to erase an earlier one.
        is_native = not config.image.generated or raw.span.text in ('""', "''")
        if is_native and any(it.key == definition.key and it.raw.text for it in config.definitions):
            continue
        yield (error if not is_native else warning)(
            f"{definition.name.text} is empty, so HTCondor takes {instead} instead",
            raw.span if config.image.generated else definition.name.span,
            option=definition.name.text,
            consequence="it restricts nothing",
            help=fix,
        )


@htcondor_rule
def packaged_list_in_force(config: Config) -> Findings:
    """A site unsets an ALLOW list, which leaves the package's wildcards in force.

    `unset` drops what hacfg would write, and closes nothing. The packaged lists admit anyone who
    can authenticate, and a `condor` or `root` of any domain.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work, ALLOW_WRITE = unset }

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
    """
    reported = set()
    for access in accesses(config) if config.image.generated else ():
        value = access.value
        if not value or value.given or value.name in reported:
            continue
        if "*" in value.raw and not access.denial("*@*"):
            reported.add(value.name)
            yield warning(
                f"{value.name} is unset, so the package's `{value.text}` is in force",
                _where_unset(config, value.name),
                option=value.name,
                consequence="it admits more than the list that hacfg would write",
                help=f"remove the `unset`, or set {value.name} yourself",
            )


def _where_unset(config: Config, name: str) -> Span:
    pool = config.image.site.htcondor if config.image.site else None
    for _, each in pool.flattened() if pool else ():
        if isinstance(each, Assign) and each.unsets and each.key.text.upper() == name.upper():
            return each.key.span
    return config.span
