"""Whether daemons and users can set up a secure session with a daemon on another host."""

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.access_lists import UNAUTHENTICATED, Access
from hacfg.deployment.htcondor.peers import queues
from hacfg.deployment.htcondor.security_links import Link
from hacfg.diagnostics import Diagnostic, in_words
from hacfg.htcondor.config import Config
from hacfg.htcondor.security_policy import ADVERTISING, Choices, Need
from hacfg.rules.registry import (
    Findings,
    error,
    htcondor_host_rule,
    htcondor_rule,
    note,
    on_each_config,
    rule,
    warning,
)
from hacfg.rules.reporting import also_label

_LEVELS = ("WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR", "READ", *ADVERTISING)
_NOT_FOR_USERS = ("FS", "PASSWORD", "ANONYMOUS")  # who call another host


def _must_authenticate(link: Link) -> bool:
    if link.need() is Need.PREFERRED:
        return not Access.of(link.server, link.level).may_admit(UNAUTHENTICATED)
    return link.need() is Need.REQUIRED


def _with_credentials(link: Link) -> list[str]:
    """A daemon's token is a secret that no config names, so it is taken to be there."""
    ends = ((link.client, "CLIENT"), (link.server, link.level))
    return [
        name
        for name in link.common or ()
        if name == "IDTOKENS" or not all(end.lacks_credentials(at, name) for end, at in ends)
    ]


def _add(config: Config, method: str) -> str:
    return f"add `{method.lower()}` to `auth`" if config.image.generated else f"add {method}"


@rule
def authentication_local_only(deployment: Deployment) -> Findings:
    """Daemons on different hosts must authenticate, and have only FS to do it with.

    FS has the client make a file in /tmp, which a server on another host cannot see. Execute hosts
    stay out of the pool, and managers that cannot hold an election each run a negotiator. It is a
    warning if the only other methods are default ones, such as KERBEROS, that nothing sets up.

    Bad:

        ==> cm1, ep1: condor_config.local
        CONDOR_HOST = cm1
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS
        ==> cm1: role.conf
        use ROLE: CentralManager
        ==> ep1: role.conf
        use ROLE: Execute

    Good:

        ==> cm1, ep1: condor_config.local
        CONDOR_HOST = cm1
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        ==> cm1: role.conf
        use ROLE: CentralManager
        ==> ep1: role.conf
        use ROLE: Execute
    """
    for link in deployment.links:
        if not (link.remote and _with_credentials(link) == ["FS"] and _must_authenticate(link)):
            continue
        if link.unseen == "client" and link.server.config.runs("STARTD"):
            continue  # it may be a pool of one host
        offered, accepted = link.offered, link.accepted
        blame_client = offered.names == ("FS",) and accepted.names != ("FS",)
        if link.unseen == "server" and offered.names != ("FS",):
            continue
        methods, other = (offered, accepted) if blame_client else (accepted, offered)
        config = (link.client if blame_client else link.server).config
        span = config.span_of(methods.value, other.value)
        sure = link.is_fully_known or (link.unseen == "server" and config.is_fully_known)
        unused = f", as nothing sets up {in_words(link.usable, 'or')}" if link.usable else ""
        yield (error if sure and not unused else warning)(
            f"{methods.option} leaves only FS between hosts{unused}, and FS works on one host only",
            span,
            related=also_label(span, other.value, "the other end's methods"),
            option=methods.option,
            consequence=link.loss,
            help=f"{_add(config, 'IDTOKENS')}, or another method that works between hosts",
            hosts=link.hosts,
        )


def _nothing_in_common(link: Link, offered: Choices, accepted: Choices, fix: str) -> Diagnostic:
    span = link.client.config.span_of(offered.value, accepted.value)
    mine, theirs = (", ".join(each.names or ()) for each in (offered, accepted))
    return (error if link.is_fully_known else warning)(
        f"{offered.option} offers {mine}, but the server's {accepted.option} takes {theirs}",
        span,
        related=also_label(span, accepted.value, "what the server takes"),
        option=offered.option,
        consequence=link.loss,
        help=fix,
        hosts=link.hosts,
    )


@rule
def no_common_method(deployment: Deployment) -> Findings:
    """A client and its server must authenticate, and have no method in common.

    Every call fails. A client offers SEC_CLIENT_AUTHENTICATION_METHODS, and a server takes those
    of the command's level. Both fall back on SEC_DEFAULT_AUTHENTICATION_METHODS.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        SEC_CLIENT_AUTHENTICATION_METHODS = KERBEROS

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        SEC_CLIENT_AUTHENTICATION_METHODS = KERBEROS, FS, IDTOKENS
    """
    for link in deployment.links:
        if not link.unseen and link.common == () and _must_authenticate(link):
            fix = "put one method into both lists"
            yield _nothing_in_common(link, link.offered, link.accepted, fix)


@rule
def no_common_cipher(deployment: Deployment) -> Findings:
    """A client and its server must encrypt or sign their traffic, and have no cipher in common.

    Every call fails. Releases before 8.9.12 have no AES.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_CRYPTO_METHODS = AES, BLOWFISH
        SEC_CLIENT_CRYPTO_METHODS = 3DES

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_CRYPTO_METHODS = AES, BLOWFISH
    """
    for link in deployment.links:
        if link.unseen or not link.lacks_common_cipher:
            continue
        if Need.REQUIRED in (link.need("ENCRYPTION"), link.need("INTEGRITY")):
            offered, accepted = link.client.ciphers("CLIENT"), link.server.ciphers(link.level)
            fix = "put one cipher into both lists, or leave them unset"
            yield _nothing_in_common(link, offered, accepted, fix)


@htcondor_rule
def fs_remote_without_dir(config: Config) -> Findings:
    """A daemon takes FS_REMOTE, but FS_REMOTE_DIR is not set.

    It then has the client make its file in /tmp, so that the method fails between hosts.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, FS_REMOTE

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, FS_REMOTE
        FS_REMOTE_DIR = /shared/auth
    """
    fix = "set FS_REMOTE_DIR to a folder of mode 1777 that all these hosts mount"
    for server in config.servers if config.whole else ():
        # Others call a startd with the session of a match, and seldom call a master.
        if server.daemon in ("STARTD", "MASTER") or server.get("FS_REMOTE_DIR"):
            continue
        for methods in map(server.methods, _LEVELS):
            if "FS_REMOTE" in methods:
                yield (error if set(methods.names or ()) <= {"FS", "FS_REMOTE"} else warning)(
                    f"{methods.option} has FS_REMOTE, but FS_REMOTE_DIR is not set",
                    config.span_of(methods.value),
                    option="FS_REMOTE_DIR",
                    consequence="the method uses /tmp, and so fails for every other host",
                    help=f"{fix}, or the queue's `auth_dir`" if config.image.generated else fix,
                )
                return


@htcondor_host_rule
def users_cannot_authenticate(config: Config) -> Findings:
    """Users need a schedd on another host, and have no way to prove who they are to it.

    That is so on the standby of a queue that fails over, and on a host with SCHEDD_HOST. FS works
    on one host only, and PASSWORD is for daemons. A default method, such as KERBEROS, is no way in
    unless the files show that it is set up. A token for each user will do: that is a note where
    users can fetch their own, and a warning where root has to make each, as in a site by default.

    Bad:

        ==> condor_config.local
        SCHEDD_HOST = queue@
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, PASSWORD

    Good:

        ==> condor_config.local
        SCHEDD_HOST = queue@
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, PASSWORD, FS_REMOTE
    """
    generated = config.image.generated
    fix = "add FS_REMOTE and a shared FS_REMOTE_DIR"
    fix = "give the queue an `auth_dir`" if generated else fix
    is_standby = any(queues(config))
    is_client = config.master.other_hosts("SCHEDD_HOST") and not config.runs("SCHEDD")
    reason = config.get("MASTER_HA_LIST" if is_standby else "SCHEDD_HOST")
    ends = [("SCHEDD", "WRITE")] if is_standby else []
    ends += [("TOOL", "CLIENT")] if is_standby or is_client else []
    for daemon, level in ends:
        policy = config.policy(daemon)
        methods = policy.methods(level)
        is_chosen = bool(methods.value and methods.value.given)
        if methods.names is None or not (is_chosen or config.whole):
            continue
        for_users = [name for name in methods.names if name not in _NOT_FOR_USERS]
        ways = [name for name in for_users if not policy.lacks_credentials(level, name)]
        span, option = config.span_of(methods.value, reason), methods.option
        if not ways:
            # A site that chose such methods may well have its users log in to the schedd's host.
            sure = config.whole and not generated and methods.names == ("FS",)
            unused = f", as nothing sets up {in_words(for_users, 'or')}" if for_users else ""
            what = option if is_chosen else f"the default of {option}"
            yield (error if sure else warning)(
                f"{what} gives users no way to reach a schedd on another host{unused}",
                span,
                option=option,
                consequence="condor_submit and condor_rm work only where the schedd is running",
                help=f"{fix}, or {_add(config, 'IDTOKENS')} and give each user a token",
            )
            return
        if ways == ["IDTOKENS"] and level == "WRITE":
            can_fetch = policy.issues_tokens
            yield (note if can_fetch else warning)(
                f"with {option}, users on the standby need a token of their own",
                span,
                option=option,
                consequence=None if can_fetch else "none is issued, so they cannot submit there",
                help=f"{fix}, or give each user a token",
            )
            return


def _contradictions(config: Config) -> Findings:
    ends = [(server, level) for server in config.servers for level in _LEVELS]
    ends += [(policy, "CLIENT") for policy in (*config.servers, config.policy("TOOL"))]
    seen = set()
    for policy, level in ends:
        clash = policy.contradiction(level)
        if not clash or clash[0].name in seen:
            continue
        off, wanted = clash
        seen.add(off.name)
        span = config.span_of(off, wanted)
        source = "" if wanted.given else ", which the packaged configuration requires,"
        yield (error if config.is_fully_known else warning)(
            f"{off.name} is off, but {wanted.name}{source or ' is required, and'} needs it",
            span,
            related=also_label(span, wanted, "required here"),
            option=off.name,
            consequence="HTCondor finds no valid policy, and fails every command at that level",
            help=f"make {off.name} OPTIONAL, or stop requiring the setting that depends on it",
            hosts=config.image.hosts,
        )


@rule
def security_levels_clash(deployment: Deployment) -> Findings:
    """One setting requires authentication, encryption or integrity, and another forbids it.

    REQUIRED at one end and NEVER at the other fails every call. So does NEVER for authentication
    or negotiation on a host that requires encryption or integrity, as the packages do from 9.0.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SEC_CLIENT_ENCRYPTION = NEVER

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SEC_CLIENT_ENCRYPTION = OPTIONAL
    """
    yield from on_each_config(deployment, _contradictions)
    for link in deployment.links:
        if link.clash and not link.unseen:
            off, wanted = link.clash
            span = link.client.config.span_of(off, wanted)
            yield (error if link.is_fully_known else warning)(
                f"{off.name} forbids what {wanted.name} requires at the other end",
                span,
                related=also_label(span, wanted, "required here"),
                option=off.name,
                consequence=link.loss,
                help="make one of the two OPTIONAL",
                hosts=link.hosts,
            )
