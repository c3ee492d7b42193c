"""The account that the daemons run as, and its standing with the schedd."""

from collections.abc import Iterator

from attrs import evolve

from hacfg.diagnostics import Span
from hacfg.htcondor.config import Config
from hacfg.htcondor.map_file import authentication_map
from hacfg.htcondor.regex import Regex
from hacfg.htcondor.security_policy import Policy
from hacfg.rules.registry import Findings, error, htcondor_rule, warning
from hacfg.rules.reporting import also_label

_ORDINARY_USERS = ("alice", "jsmith", "user01", "u12345", "a.b-c_d")
_BY_ACCOUNT = ("FS", "FS_REMOTE", "MUNGE")


@htcondor_rule
def condor_not_super_user(config: Config) -> Findings:
    """The daemons run as another account, and `condor` is not in QUEUE_SUPER_USERS.

    Shadows call themselves `condor` whatever the account, and up to 10.7 the schedd adds only its
    own account to the list. Shadows cannot update the queue then, and finished jobs run again.

    Bad, on HTCondor 10.0:

        ==> condor_config.local
        use ROLE: Submit
        CONDOR_IDS = 1500.1500
        QUEUE_SUPER_USERS = root, batch

    Good, on HTCondor 10.0:

        ==> condor_config.local
        use ROLE: Submit
        CONDOR_IDS = 1500.1500
        QUEUE_SUPER_USERS = root, batch, condor
    """
    schedd = config.policy("SCHEDD")
    listed, account = schedd.get("QUEUE_SUPER_USERS"), config.master.account
    if schedd.since("10.8") or not (config.runs("SCHEDD") and listed and listed.items):
        return
    covered = any(item.lower() == "condor" or item[0] == "%" for item in listed.items)
    if covered or account == "condor" or schedd.flag("QUEUE_ALL_USERS_TRUSTED") is not False:
        return
    loss = "shadows cannot update the queue, so finished jobs run again"
    span = config.span_of(listed)
    yield (error if account and config.version_is_given else warning)(
        f"{listed.name} lacks `condor`, the name under which shadows authenticate",
        span,
        related=also_label(span, config.get("CONDOR_IDS"), "the daemons' account"),
        option=listed.name,
        consequence=loss if account else f"unless CONDOR_IDS names the condor account, {loss}",
        help="add `condor`",
    )


@htcondor_rule
def impersonation_restricted(config: Config) -> Findings:
    """QUEUE_SUPER_USER_MAY_IMPERSONATE does not match ordinary users.

    The pattern replaces the usual test, and holds for shadows too. For an owner that it misses,
    SetEffectiveOwner fails with errno 13, the last update of the queue is lost, and the job stays
    queued. If it is no regular expression at all, the schedd does not start.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        QUEUE_SUPER_USER_MAY_IMPERSONATE = ^portal$

    Good:

        ==> condor_config.local
        use ROLE: Submit
        QUEUE_SUPER_USER_MAY_IMPERSONATE = .*
    """
    pattern = config.get("QUEUE_SUPER_USER_MAY_IMPERSONATE", "SCHEDD")
    if not (pattern and pattern.certain) or (config.whole and not config.runs("SCHEDD")):
        return
    if Regex(pattern.text).problem:
        yield error(
            f"{pattern.name} is not a regular expression",
            config.span_of(pattern),
            option=pattern.name,
            consequence="the schedd does not start",
            help="write `.*` for every user",
        )
    elif all(Regex(pattern.text).search(user) == () for user in _ORDINARY_USERS):
        yield warning(
            f"{pattern.name} lets shadows act only for the users that it matches",
            config.span_of(pattern),
            option=pattern.name,
            consequence="the shadows of other users' jobs cannot update the queue (errno 13)",
            help="let it match everyone who submits, or leave it unset",
        )


def _mappings(schedd: Policy, account: str) -> Iterator[tuple[str, Span, bool]]:
    """For each method that goes by the account, its name, and whether that line is in force."""
    if not (file := authentication_map(schedd.config, schedd.daemon)):
        return
    as_meant = evolve(file, plain_keys=True)  # once `bad-map-line` has been heeded
    for method in filter(schedd.methods("WRITE").__contains__, _BY_ACCOUNT):
        in_force = file.lookup(method, account)
        if found := in_force or as_meant.lookup(method, account):
            yield found[0], found[1].name.span, bool(in_force)


@htcondor_rule
def daemon_mapped_outside_domain(config: Config) -> Findings:
    """The map file puts the daemons' account into another domain than UID_DOMAIN.

    From 23.9 the schedd compares the whole name. A local daemon that authenticates as that
    account, such as the job router, is no queue super user then.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        UID_DOMAIN = demo.test
        CERTIFICATE_MAPFILE = /etc/condor/mapfile
        ==> /etc/condor/mapfile
        FS "^condor$" condor@daemons.demo.test

    Good:

        ==> condor_config.local
        use ROLE: Submit
        UID_DOMAIN = demo.test
        CERTIFICATE_MAPFILE = /etc/condor/mapfile
        ==> /etc/condor/mapfile
        FS "^condor$" condor@demo.test
    """
    schedd, account = config.policy("SCHEDD"), config.master.account
    domain, supers = schedd.text("UID_DOMAIN"), schedd.get("QUEUE_SUPER_USERS")
    if not (config.runs("SCHEDD") and schedd.since("23.9") and account and domain):
        return
    for name, span, in_force in _mappings(schedd, account):
        user, _, mapped = name.partition("@")
        inherent = user == "root" or mapped in ("family", "child", "password")
        listed = supers and (supers.items is None or name in supers.items)
        if mapped and mapped.lower() != domain.lower() and not (inherent or listed):
            yield (error if in_force and config.version_is_given else warning)(
                f"CERTIFICATE_MAPFILE {'maps' if in_force else 'is meant to map'} {account}"
                f" to {name}, outside UID_DOMAIN",
                span,
                related=also_label(span, schedd.get("UID_DOMAIN"), "the schedd's domain"),
                option="CERTIFICATE_MAPFILE",
                consequence="a local daemon that gets this name is not a queue super user",
                help=f"map it to {account}@{domain}",
            )
