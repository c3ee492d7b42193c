"""Problems with single authentication methods and ciphers, and with their order."""

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.access_lists import POOL_KEY_IDENTITY, UNAUTHENTICATED, Access
from hacfg.deployment.htcondor.security_links import Link
from hacfg.htcondor.config import Config
from hacfg.htcondor.defaults import TOKEN_FOLDER
from hacfg.htcondor.security_policy import Need, Policy
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.rules.reporting import also_label


def _tries_token_first(config: Config, daemon: str, level: str) -> bool:
    methods = config.policy(daemon).methods(level)
    order = [name for name in methods.names or () if name in ("IDTOKENS", "FS")]
    offered = config.policy("TOOL").methods("CLIENT")
    both = order == ["IDTOKENS", "FS"] and "IDTOKENS" in offered
    return both and config.is_handwritten(methods.value)


def _roots_token(config: Config) -> str | None:
    """Whose token root presents: the daemons', or else one that it signs with the pool's key."""
    policy, image = config.policy("MASTER"), config.image
    folder = policy.text("SEC_TOKEN_SYSTEM_DIRECTORY") or TOKEN_FOLDER
    if any(path.startswith(folder) for path in image.provided):
        return f"condor@{policy.text('TRUST_DOMAIN') or '$(TRUST_DOMAIN)'}"
    signed = POOL_KEY_IDENTITY if policy.since("23.9") else "condor_pool@"
    # Daemons that could not get in under that name must have been given a token.
    signs = config.runs("COLLECTOR") and Access.of(policy, "DAEMON").may_admit(signed)
    if signs and not image.files.names(folder):
        return signed
    image.caveats.skip("the rights of root's token: its identity is not in the config")
    return None


@htcondor_rule
def token_before_fs(config: Config) -> Findings:
    """A token is tried before FS, and has fewer rights than local root.

    root then presents the daemons' token, or on a host with the signing key makes one. Before 23.9
    that one is for `condor_pool`, which is no queue super user, so root cannot remove others' jobs.

    Bad, on HTCondor 23.0:

        ==> condor_config.local
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD
        SEC_DEFAULT_AUTHENTICATION_METHODS = IDTOKENS, FS

    Good, on HTCondor 23.0:

        ==> condor_config.local
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
    """
    for daemon, level in (("SCHEDD", "WRITE"), ("MASTER", "ADMINISTRATOR")):
        applies = config.runs(daemon) and _tries_token_first(config, daemon, level)
        if not (applies and (identity := _roots_token(config))):
            continue
        policy = config.policy(daemon)
        if lost := _lost_right(policy, identity):
            methods = policy.methods(level)
            yield warning(
                f"{methods.option} tries a token before FS, so root authenticates as someone else",
                config.span_of(methods.value),
                option=methods.option,
                consequence=f"root is seen as {identity.removesuffix('@')}, {lost}",
                help="put `fs` first in `auth`" if config.image.generated else "put FS first",
            )


def _lost_right(policy: Policy, identity: str) -> str | None:
    if policy.daemon == "MASTER":
        access, root = Access.of(policy, "ADMINISTRATOR"), "root@$(UID_DOMAIN)"
        refused = access.may_admit(root) and not access.may_admit(identity)
        return f"whom {access.option} refuses" if refused else None
    supers = policy.text("QUEUE_SUPER_USERS") or "condor_pool"
    if identity == "condor_pool@" and "condor_pool" not in supers:
        return "who is not in QUEUE_SUPER_USERS and cannot manage the jobs of others"
    return None


def _stays_unauthenticated(link: Link) -> bool:
    """Whether SSL is tried first, and succeeds though the client shows no certificate."""
    if link.usable[:1] != ("SSL",) or not link.authenticates or not link.client.since("8.9.3"):
        return False
    strict = ("AUTH_SSL_REQUIRE_CLIENT_CERTIFICATE", "AUTH_SSL_REQUIRE_CLIENT_MAPPING")
    if any(link.server.flag(option) is not False for option in strict):
        return False
    by_proxy = link.client.flag("AUTH_SSL_USE_CLIENT_PROXY_ENV_VAR") is not False
    has_certificate = by_proxy or link.client.get("AUTH_SSL_CLIENT_CERTFILE")
    return link.client.config.whole and not has_certificate


@rule
def ssl_without_certificate(deployment: Deployment) -> Findings:
    """SSL is tried first between daemons, and the calling one has no certificate.

    From 8.9 SSL succeeds without one, so no other method is tried. The daemon has no name then,
    and a list of identities refuses it. The server's order of methods is the one that counts.

    Bad:

        ==> cm1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: CentralManager
        SEC_DEFAULT_AUTHENTICATION_METHODS = SSL, IDTOKENS
        ==> ap1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: Submit

    Good:

        ==> cm1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: CentralManager
        SEC_DEFAULT_AUTHENTICATION_METHODS = IDTOKENS, SSL
        ==> ap1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: Submit
    """
    for link in deployment.links:
        if link.unseen or not link.remote or "SSL" not in link.usable:
            continue
        if link.server.config.is_handwritten(link.accepted.value):
            what = "SSL certificates and their authorities: only a host shows them"
            deployment.caveats.skip(what)
        access = Access.of(link.server, link.level)
        if not _stays_unauthenticated(link) or access.may_admit(UNAUTHENTICATED):
            continue
        if link.server.get("CERTIFICATE_MAPFILE") and len(link.usable) == 1:
            continue  # it may map unauthenticated callers to a name
        accepted = link.accepted
        fix = "set AUTH_SSL_CLIENT_CERTFILE and its key, and map it in CERTIFICATE_MAPFILE"
        sure = link.is_fully_known and not link.client.config.image.generated
        yield (error if sure else warning)(
            f"{accepted.option} tries SSL first, but the caller has no AUTH_SSL_CLIENT_CERTFILE",
            link.server.config.span_of(accepted.value, link.offered.value),
            option=accepted.option,
            consequence=f"{access.option} refuses it as unauthenticated: {link.loss}",
            help=f"put {link.usable[1]} first, or {fix}" if link.usable[1:] else fix,
            hosts=link.hosts,
        )


@htcondor_rule
def ssl_server_denied(config: Config) -> Findings:
    """DENY_CLIENT refuses every SSL server whose certificate is not mapped to a name.

    A client knows such a server as `ssl@unmapped`, however good its certificate is, and hangs up.

    Bad:

        ==> condor_config.local
        DENY_CLIENT = anonymous@*, *@unmapped

    Good:

        ==> condor_config.local
        DENY_CLIENT = anonymous@*
    """
    tool = config.policy("TOOL")
    denial = Access.of(tool, "CLIENT").denial("ssl@unmapped")
    if denial and denial.given and "SSL" in tool.methods("CLIENT"):
        span = denial.span
        yield warning(
            f"{denial.name} refuses `ssl@unmapped`, which is any SSL server that is not mapped",
            span,
            related=also_label(span, tool.methods("CLIENT").value, "SSL is offered here"),
            option=denial.name,
            consequence="commands that reach such a server by SSL fail",
            help="take that identity out of the list, or map each server in CERTIFICATE_MAPFILE",
        )


@rule
def server_not_allowed(deployment: Deployment) -> Findings:
    """ALLOW_CLIENT or DENY_CLIENT refuses a server that is never asked for its name.

    Those lists say which servers a tool or a daemon may call. Where authentication is optional at
    both ends there is none, the server is `unauthenticated@unmapped`, and the caller hangs up.

    Bad:

        ==> condor_config
        DAEMON_LIST = MASTER, COLLECTOR
        ALLOW_READ = *
        DENY_CLIENT = unauthenticated@*

    Good:

        ==> condor_config
        DAEMON_LIST = MASTER, COLLECTOR
        ALLOW_READ = *
        DENY_CLIENT = unauthenticated@*
        SEC_CLIENT_AUTHENTICATION = REQUIRED
    """
    queries = (
        Link(config.policy("TOOL"), server, "READ", "queries fail", remote=False)
        for config in deployment.htcondor
        for server in config.servers
        if config.whole and server.daemon in ("COLLECTOR", "SCHEDD")
    )
    for link in (*queries, *deployment.links):
        config, access = link.client.config, Access.of(link.client, "CLIENT")
        refusing = access.denial(UNAUTHENTICATED) or access.value
        is_submission = link.client.daemon == "TOOL" and link.level == "WRITE"  # always asks
        if not (refusing and refusing.given and config.whole) or link.unseen or is_submission:
            continue
        if link.need() in (Need.OPTIONAL, Need.NEVER) and not access.may_admit(UNAUTHENTICATED):
            lax = link.client.setting("CLIENT", "AUTHENTICATION")
            yield (error if link.is_fully_known else warning)(
                f"{refusing.name} refuses a server that does not authenticate, and none has to",
                refusing.span,
                related=also_label(refusing.span, lax, "authentication is not required"),
                option=refusing.name,
                consequence=link.loss,
                help="set SEC_CLIENT_AUTHENTICATION to REQUIRED",
                hosts=link.hosts,
            )


@htcondor_rule
def query_needs_credential(config: Config) -> Findings:
    """Authentication is made optional for queries, but the tools insist on it all the same.

    A tool follows SEC_CLIENT_*, not SEC_READ_*. Before 23.10 it also authenticates whenever it
    requires encryption or integrity. condor_status then fails for a user with no credential.

    Bad, on HTCondor 23.0:

        ==> condor_config.local
        CONDOR_HOST = cm1
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        SEC_READ_AUTHENTICATION = OPTIONAL

    Good, on HTCondor 23.0:

        ==> condor_config.local
        CONDOR_HOST = cm1
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        SEC_READ_AUTHENTICATION_METHODS = FS, IDTOKENS, ANONYMOUS
        SEC_CLIENT_AUTHENTICATION_METHODS = FS, IDTOKENS, ANONYMOUS
    """
    tool = config.policy("TOOL")
    relaxed = tool.stated("READ", "AUTHENTICATION")
    insisted = tool.demand("CLIENT", "AUTHENTICATION")
    methods = tool.methods("CLIENT").names
    if not (config.whole and relaxed.value and insisted.value and methods):
        return
    meant = relaxed.need is Need.OPTIONAL and config.is_handwritten(relaxed.value)
    needs_credential = set(methods) <= {"FS", "IDTOKENS", "PASSWORD"}
    if meant and needs_credential and insisted.need is Need.REQUIRED:
        span = relaxed.value.span
        yield warning(
            f"{relaxed.value.name} is optional, but {insisted.value.name} makes tools authenticate",
            span,
            related=also_label(span, insisted.value, "this applies to the tools"),
            option=relaxed.value.name,
            consequence="a user with no token cannot query a daemon on another host",
            help="end SEC_READ_AUTHENTICATION_METHODS and SEC_CLIENT_AUTHENTICATION_METHODS"
            " with ANONYMOUS",
        )


def _lost_datagrams(server: Policy) -> str | None:
    """What follows if this daemon cannot use UDP."""
    if server.flag("WANT_UDP_COMMAND_SOCKET", default=True) is not True:
        return None
    if server.daemon == "SCHEDD":  # it has a UDP port for its shadows, even with a shared port
        if server.config.policy("SHADOW").flag("WANT_UDP_COMMAND_SOCKET", default=True):
            where = "" if server.config.runs("SCHEDD") else "on a host with a schedd, "
            return f"{where}shadows cannot send keep-alives, and are killed after about an hour"
    elif server.flag("USE_SHARED_PORT") is False:
        return "keep-alives and other messages that go by UDP cannot be sent"
    return None


@htcondor_rule
def ciphers_break_udp(config: Config) -> Findings:
    """AES is the first cipher, and the list lacks the one that UDP falls back on.

    UDP cannot use AES. From 8.9.12 it takes BLOWFISH instead, or 3DES if FIPS is true, but only if
    that one is listed. Shadows send their keep-alives by UDP, even with a shared port, so the
    schedd kills them as hung. Jobs of under an hour hide the fault.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_CRYPTO_METHODS = AES, 3DES

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_CRYPTO_METHODS = AES, BLOWFISH
    """
    for server in config.servers if config.version.at_least("8.9.12") else ():
        ciphers, fips = server.ciphers("DAEMON"), server.flag("FIPS")
        fallback = "3DES" if fips else "BLOWFISH"
        if fips is None or (ciphers.names or ())[:1] != ("AES",) or fallback in ciphers:
            continue
        if loss := _lost_datagrams(server):
            needs = [server.demand("DAEMON", each).need for each in ("ENCRYPTION", "INTEGRITY")]
            measured = server.daemon == "SCHEDD" and config.runs("SCHEDD")
            yield (error if measured and config.whole and Need.REQUIRED in needs else warning)(
                f"{ciphers.option} lacks {fallback}, which UDP needs in place of AES",
                config.span_of(ciphers.value),
                option=ciphers.option,
                consequence=loss,
                help=f"add {fallback}, or set WANT_UDP_COMMAND_SOCKET = FALSE",
            )
            return
