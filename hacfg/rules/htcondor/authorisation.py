"""ALLOW lists that leave out someone who has to get in."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.access_lists import POOL_KEY_IDENTITY, UNAUTHENTICATED, Access
from hacfg.deployment.htcondor.security_links import Link
from hacfg.diagnostics import Diagnostic
from hacfg.htcondor.config import Config
from hacfg.htcondor.defaults import ROOT_FILE
from hacfg.htcondor.identities import MANAGER_ACCOUNT, Identities, Token
from hacfg.htcondor.pool import Pool
from hacfg.htcondor.security_policy import ADVERTISING, Need
from hacfg.rules.registry import (
    Findings,
    error,
    htcondor_rule,
    on_each_config,
    rule,
    warning,
)
from hacfg.rules.reporting import also_label

_SOME_ACCOUNT = "<their account>"
_DUTY_FOR = {"ADVERTISE_STARTD": "execute", "ADVERTISE_SCHEDD": "submit"}


def _identities(link: Link, token: Token | None) -> list[str]:
    """The names that the server may know the caller by. Empty if an unseen credential decides."""
    if link.need() in (Need.NEVER, Need.OPTIONAL):
        return [UNAUTHENTICATED]
    if not (link.authenticates and link.usable) or link.server.get("CERTIFICATE_MAPFILE"):
        return []
    if token:
        return [token.identity]
    ends = (link.server, link.client)
    domains = [each.text("UID_DOMAIN") or "$(UID_DOMAIN)" for each in ends]
    if link.usable[0] == "PASSWORD":
        if all(each.since("23.9") for each in ends):
            return [POOL_KEY_IDENTITY]
        return [f"condor_pool@{domain}" for domain in domains]
    if link.usable[0] in ("FS", "FS_REMOTE", "MUNGE"):
        return [f"{link.client.config.master.account or _SOME_ACCOUNT}@{domains[0]}"]
    return []


def _tokens(deployment: Deployment) -> dict[Config, Token]:
    """The token that the manifest asks for on each generated host."""
    site = deployment.site
    if not (site and site.htcondor and site.htcondor.issues_tokens):
        return {}
    identities = Identities(Pool(site, site.htcondor, own_uid_domain=False))
    callers = {link.client.config for link in deployment.links}
    return {
        config: identities.token_at((config.image.hosts or config.image.host_set.dynamic)[0])
        for config in callers
        if config.image.generated and config.image.site
    }


def _refusals(deployment: Deployment) -> Iterator[Diagnostic]:
    tokens = _tokens(deployment)
    for link in deployment.links:
        config = link.server.config
        if link.client.daemon == "TOOL" or link.unseen == "server" or not config.whole:
            continue
        by_token = link.usable[:1] == ("IDTOKENS",) and link.authenticates
        token = tokens.get(link.client.config) if by_token else None
        access, identities = Access.of(link.server, link.level), _identities(link, token)
        if link.unseen and config.runs("STARTD") and identities == [UNAUTHENTICATED]:
            continue  # it may be a pool of one host
        if not access.may_admit(None):
            yield _nobody(link, access)
        elif token and link.level not in token.levels:
            yield _out_of_scope(link, token)
        elif identities and not any(map(access.may_admit, identities)):
            yield from _refusal(link, access, identities[0], token)


def _nobody(link: Link, access: Access) -> Diagnostic:
    denial = access.denial("*@*")
    return (error if link.is_fully_known else warning)(
        f"{denial.name} refuses everyone" if denial else f"{access.option} is not set",
        link.server.config.span_of(denial),
        option=access.option,
        consequence=f"no daemon of another host is let in: {link.loss}",
        help=f"name the daemons' identity in {access.option}, and in no DENY list",
        hosts=link.server.config.image.hosts,
    )


def _out_of_scope(link: Link, token: Token) -> Diagnostic:
    config, daemon = link.client.config, link.client.daemon
    return (error if link.is_fully_known else warning)(
        f"{daemon} needs the level {link.level}, and the token of {token.identity} lacks it",
        config.span_of(config.get("DAEMON_LIST")),
        option="DAEMON_LIST",
        consequence=link.loss,
        help=f"run {daemon} on hosts that are in `{_DUTY_FOR.get(link.level, 'managers')}`",
        hosts=link.hosts,
    )


def _refusal(link: Link, access: Access, identity: str, token: Token | None) -> Findings:
    config, ids = link.server.config, link.client.config.get("CONDOR_IDS")
    refusing = access.denial(identity) or access.value
    name = refusing.name if refusing else access.option
    sure, loss, site = link.is_fully_known, link.loss, config.image.site
    if site and name == "ALLOW_DAEMON" and token:
        # Each role's identity follows this one, and must not get a daemon's rights itself.
        identity = f"{MANAGER_ACCOUNT}@{site.identity_domain}"
    fix = f"let {name} admit {identity}"
    if identity == UNAUTHENTICATED:
        cause = link.server.setting(link.level, "AUTHENTICATION")
        why, fix = "while neither end asks to authenticate", "require it, or list their hosts"
    elif link.usable[0] in ("PASSWORD", "IDTOKENS"):
        cause, why = link.accepted.value, f"by {link.usable[0]}"
    else:
        cause, why = ids or link.accepted.value, f"by {link.usable[0]}"
        why += " under CONDOR_IDS" if ids else ""
    if identity.startswith(_SOME_ACCOUNT):
        if not access.accounts <= {"condor", "condor_pool", "root"}:
            config.image.caveats.skip("the account that CONDOR_IDS names: no `user` has its uid")
            return
        sure, loss = False, f"unless that uid is the condor account's, {loss}"
    span = config.span_of(refusing, cause)
    yield (error if sure else warning)(
        f"{name} refuses {identity}, the daemons' identity {why}",
        span,
        related=also_label(span, cause, "this decides their identity"),
        option=name,
        consequence=loss,
        help=fix,
        hosts=config.image.hosts,
    )


@rule
def daemon_not_allowed(deployment: Deployment) -> Findings:
    """An ALLOW list refuses the identity under which the pool's own daemons arrive.

    By FS, FS_REMOTE or MUNGE that is the account of CONDOR_IDS, which the packaged lists do not
    know. By PASSWORD it is `condor_pool@<UID_DOMAIN>`, and `condor@password` once both ends have
    23.9. A site's tokens are for the duties and role of each host, and are good only for the levels
    that those duties take. Without authentication there is no identity. From 9.0 ALLOW_WRITE no
    longer stands in for ALLOW_DAEMON.

    Bad:

        user batch { uid = 900 }
        htcondor { version = "24.0", managers = head1, execute = work, auth = [munge] }
        htcondor { run_as = batch, ALLOW_DAEMON = "condor@demo.test" }

    Good:

        user batch { uid = 900 }
        htcondor { version = "24.0", managers = head1, execute = work, auth = [munge] }
        htcondor { run_as = batch }
    """
    return _refusals(deployment)


def _outdated_lists(config: Config) -> Iterator[Access]:
    for server in config.servers if config.version.at_least("23.9") else ():
        in_use = Access.of(server, "DAEMON").may_admit(POOL_KEY_IDENTITY)
        advertising = ADVERTISING if server.daemon == "COLLECTOR" else ()
        for level in ("ADMINISTRATOR", "DAEMON", "NEGOTIATOR", *advertising):
            access, methods = Access.of(server, level), server.methods(level)
            by_key = "PASSWORD" in methods or "IDTOKENS" in methods
            if not by_key or access.may_admit(POOL_KEY_IDENTITY):
                continue
            has_key = "PASSWORD" in methods or config.runs("COLLECTOR")
            meant = in_use and has_key and level == "ADMINISTRATOR" and "condor" in access.accounts
            if (meant or "condor_pool" in access.accounts) and config.is_handwritten(access.value):
                yield access


@rule
def password_identity_renamed(deployment: Deployment) -> Findings:
    """An ALLOW list is meant for the pool's own identity, but lacks its new name.

    From 23.9, whoever uses the pool password, or signs a token with the pool's key, arrives as
    `condor@password` and no longer as `condor_pool@<UID_DOMAIN>`.

    Bad:

        ==> condor_config.local
        use ROLE: CentralManager
        ALLOW_ADMINISTRATOR = root@demo.test, condor_pool@demo.test

    Good:

        ==> condor_config.local
        use ROLE: CentralManager
        ALLOW_ADMINISTRATOR = root@demo.test, condor_pool@demo.test, condor@password
    """
    lists = list(on_each_config(deployment, _outdated_lists))
    reported = {found.span for found in _refusals(deployment)} if lists else set()
    for access in lists:
        config = access.policy.config
        if (span := config.span_of(access.value)) not in reported:
            yield warning(
                f"{access.option} lacks {POOL_KEY_IDENTITY}, the pool key's identity from 23.9",
                span,
                option=access.option,
                consequence="daemons and commands that rely on the pool's key are refused",
                help=f"add {POOL_KEY_IDENTITY}",
                hosts=config.image.hosts,
            )


@htcondor_rule
def match_session_not_allowed(config: Config) -> Findings:
    """An ALLOW list lacks the identities of match sessions, on a release that needs them listed.

    Match sessions are on by default from 8.3.6, and are let in without being listed from 8.5.1.
    In between, as in all of 8.4, a startd refuses the jobs that it was matched with.

    Bad, on HTCondor 8.4:

        ==> condor_config.local
        use ROLE: Execute
        ALLOW_DAEMON = condor_pool@demo.test

    Good, on HTCondor 8.4:

        ==> condor_config.local
        use ROLE: Execute
        ALLOW_DAEMON = condor_pool@demo.test, submit-side@matchsession
    """
    ends = (
        ("STARTD", "DAEMON", "submit-side@matchsession"),
        ("STARTD", "CLIENT", "submit-side@matchsession"),
        ("SCHEDD", "CLIENT", "execute-side@matchsession"),
    )
    for daemon, level, identity in () if config.version.at_least("8.5.1") else ends:
        policy = config.policy(daemon)
        access = Access.of(policy, level)
        in_use = config.runs(daemon) and policy.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION")
        if in_use and not access.may_admit(identity):
            yield (error if config.is_fully_known else warning)(
                f"{access.option} lacks {identity}, which releases before 8.5.1 need",
                config.span_of(access.value),
                option=access.option,
                consequence="jobs are matched, but refused when they are to start",
                help="add submit-side@matchsession and execute-side@matchsession",
            )


@htcondor_rule
def allow_read_unset(config: Config) -> Findings:
    """ALLOW_READ is not set, which from 8.9 no longer means that anyone may read.

    Only those who may write can still query. The packaged files set it, so a host that has
    replaced them is hit. For 8.9 itself it is also reported if they are out of sight, and the
    other lists are the site's own.

    Bad:

        ==> condor_config
        DAEMON_LIST = MASTER, COLLECTOR
        ALLOW_WRITE = *@demo.test

    Good:

        ==> condor_config
        DAEMON_LIST = MASTER, COLLECTOR
        ALLOW_WRITE = *@demo.test
        ALLOW_READ = *.demo.test
    """
    for server in config.servers if config.whole and config.version.at_least("8.9") else ():
        read, write = Access.of(server, "READ"), Access.of(server, "WRITE")
        if server.daemon not in ("COLLECTOR", "SCHEDD") or write.wildcard:
            continue
        loss = "only those who may write can query; others are refused"
        if read.value:
            given = any(each and each.given for each in (read.value, server.get("ALLOW_READ")))
            assumed = not (given or config.image.files.read(ROOT_FILE))
            if server.since("9.0") or not (assumed and config.is_handwritten(write.value)):
                continue
            loss = f"unless the packaged files are in place, {loss}"
        yield warning(
            "ALLOW_READ is not set, and from 8.9 it is not open by default",
            config.span_of(write.value),
            option="ALLOW_READ",
            consequence=loss,
            help="set ALLOW_READ to the hosts or users that may query",
        )
        return
