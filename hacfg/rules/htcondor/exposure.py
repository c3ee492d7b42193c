"""Rights and secrets that are given to more people than was meant."""

import re

from hacfg.deployment.htcondor.access_lists import Access, privileges
from hacfg.diagnostics import Diagnostic, Label, secrecy
from hacfg.htcondor.config import Config, Origin, Value, split
from hacfg.htcondor.secrets import indirect_secrets
from hacfg.htcondor.security_policy import Need
from hacfg.rules.registry import Findings, error, htcondor_rule, warning
from hacfg.rules.reporting import also_label


def _is_harmless(access: Access) -> bool:
    """Whether something else keeps the right from doing harm across the network."""
    policy = access.policy
    on_loopback = (policy.text("NETWORK_INTERFACE") or "").startswith("127.")
    if on_loopback and policy.flag("BIND_ALL_INTERFACES", default=True) is False:
        return True
    switches = ("ENABLE_RUNTIME_CONFIG", "ENABLE_PERSISTENT_CONFIG")
    return access.level == "CONFIG" and not any(map(policy.flag, switches))


def _is_serious(access: Access, lax: Value | None) -> bool:
    """`lax` is the setting that does not require authentication, if one does."""
    config = access.policy.config
    if _is_harmless(access) or (access.open_by_default and not config.version_is_given):
        return False
    if access.level in ("ADMINISTRATOR", "CONFIG"):
        return True
    proven = config.whole and (config.version_is_given or bool(lax and lax.given))
    return proven and access.level != "WRITE" and access.admits_unauthenticated


def _open_to_all(access: Access) -> Diagnostic | None:
    policy, level = access.policy, access.level
    config, anonymous = policy.config, access.admits_unauthenticated
    wild, entry = access.wildcard or (None, None)
    if access.denial("*@*") or not (wild or (access.open_by_default and config.whole)):
        return None
    if not anonymous and policy.methods(level).names == ("PASSWORD",):
        return None  # only the pool's own daemons can authenticate
    line = config.line_with(wild, entry.text) if wild and entry else None
    if wild and not (line or anonymous):
        return None  # the package's or a metaknob's, as upstream recommends
    lax = policy.setting(level, "AUTHENTICATION") if anonymous else None
    option = wild.name if wild else access.option
    message = f"{option} admits everyone" if wild else f"{option} is unset, and so admits everyone"
    span = line or config.span_of(lax, wild)
    related = also_label(span, lax, "authentication is not required")
    is_queue = level == "WRITE" and policy.daemon == "SCHEDD"  # which always asks who is there
    who = "can reach the port" if anonymous and not is_queue else "can authenticate"
    return (error if _is_serious(access, lax) else warning)(
        f"{message}, and {lax.name} does not require authentication" if lax else message,
        span,
        label="" if line or not wild else "the packaged or recommended list is still `*`",
        related=related + also_label(span, wild, "it ends up here"),
        option=option,
        consequence=f"anyone who {who} may {access.power}",
        help=f"set {option} to the identities or hosts that need it, with no `*` left in it",
    )


def _open_to_users(access: Access) -> Diagnostic | None:
    """A list that gives administrative rights to every account of the site."""
    domain = (access.policy.text("UID_DOMAIN") or "$(UID_DOMAIN)").lower()
    serious = access.level in ("ADMINISTRATOR", "CONFIG") and not _is_harmless(access)
    for value, entry in access.entries() if serious else ():
        if entry.user == f"*@{domain}" and entry.any_host:
            return warning(
                f"{value.name} admits every user of the domain",
                access.policy.config.span_of(value),
                option=value.name,
                consequence=f"any user may {access.power}",
                help="name the admins' accounts",
            )
    return None


@htcondor_rule
def everyone_allowed(config: Config) -> Findings:
    """An ALLOW list lets everyone write, act as a daemon, configure or administer.

    It is an error for administration and configuration, and for a daemon's rights where no
    authentication is required. `ALLOW_WRITE = *` from the package or `use SECURITY` is reported
    only once authentication is relaxed. Before 8.9 a list that is not set admits everyone too.

    Bad:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = *

    Good:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = root@demo.test
    """
    reported: set[object] = set()
    for access in privileges(config):
        found = _open_to_all(access) or _open_to_users(access)
        # One `*` often feeds several lists. Only its worst effect is reported.
        if found and reported.isdisjoint(keys := (found.option, access.level, found.span)):
            reported.update(keys)
            yield found


@htcondor_rule
def allow_list_replaced(config: Config) -> Findings:
    """A later `use SECURITY`, or the packaged drop-in, replaces an ALLOW list with a wildcard.

    The list looks as if it were in force, but is not. Files in config.d load in the order of their
    names, so one that sorts before the package's loses to it.

    Bad:

        ==> condor_config.local
        ALLOW_WRITE = *@demo.test
        use SECURITY: recommended

    Good:

        ==> condor_config.local
        use SECURITY: recommended
        ALLOW_WRITE = *@demo.test
    """
    own = {each.key: each for each in config.definitions if each.source is Origin.FILE}
    for key, lost in own.items():
        winner, items = config.last[key], split(lost.raw.text)
        is_narrow = items and not {"*", "*/*"} & set(items)
        if lost in config.chains[key] or not key.startswith("ALLOW_") or not is_narrow:
            continue
        if winner.certain and any(item.endswith("*") for item in split(winner.raw.text)):
            by = f"`use {winner.metaknob}`" if winner.given else "the packaged drop-in"
            yield warning(
                f"{by} replaces this {key} with wildcards",
                lost.raw.span,
                related=(Label(winner.raw.span, "read later"),) if winner.given else (),
                option=key,
                consequence="callers outside this list may be admitted, and callers in it refused",
                help=f"set {key} after it, as in condor_config.local",
            )


def _unproven(access: Access, method: str) -> tuple[bool, str] | None:
    """Whether it is open from every host, and to whom; None if the method gains nothing."""
    if method == "CLAIMTOBE":
        entries = [entry for _, entry in access.entries()]
        anywhere = access.open_by_default or any(entry.any_host for entry in entries)
        who = "anyone" if anywhere else "any user of a listed host"
        return (anywhere, f"{who} may claim any name, and") if entries or anywhere else None
    denied = any(re.search("anonymous|unmapped", each.text.lower()) for each in access.deny)
    is_open = access.open_by_default or access.wildcard
    return (True, "anyone may") if is_open and not denied else None


@htcondor_rule
def identity_unproven(config: Config) -> Findings:
    """CLAIMTOBE or ANONYMOUS is accepted for more than reading.

    With CLAIMTOBE a client is whoever it says, root or condor included. ANONYMOUS passes for
    authentication, so a wildcard no longer needs a credential. The client chooses what to offer,
    so it does not help to list a better method first.

    Bad:

        ==> condor_config.local
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS, CLAIMTOBE

    Good:

        ==> condor_config.local
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        SEC_READ_AUTHENTICATION_METHODS = FS, IDTOKENS, CLAIMTOBE
    """
    worst: dict[tuple[str, str], Diagnostic] = {}
    for access in privileges(config):
        policy, methods = access.policy, access.policy.methods(access.level)
        if policy.demand(access.level, "AUTHENTICATION").need is Need.NEVER:
            continue
        for method in ("CLAIMTOBE", "ANONYMOUS"):
            if method not in methods or not (gain := _unproven(access, method)):
                continue
            span = config.span_of(methods.value)
            handwritten = config.is_handwritten(access.value)
            sure = gain[0] and (config.is_fully_known or handwritten) and not _is_harmless(access)
            found = (error if sure else warning)(
                f"{methods.option} accepts {method}, which does not verify who the caller is",
                span,
                related=also_label(span, access.value, "the access that it opens"),
                option=methods.option,
                consequence=f"{gain[1]} {access.power}",
                help="list it only in the SEC_READ_ and SEC_CLIENT_AUTHENTICATION_METHODS",
            )
            known = worst.setdefault((methods.option, method), found)
            if found.severity == "error" and known.severity != "error":
                worst[methods.option, method] = found
    yield from worst.values()


@htcondor_rule
def credential_in_config(config: Config) -> Findings:
    """A password, a token or a private key is written in an HTCondor config file.

    Every user of the host can read these files, and they tend to be in version control. HTCondor
    takes its own secrets from files apart. The finding does not show the secret. In a site it is
    `secret-in-file`.

    Bad:

        ==> condor_config.local
        STARTER_JOB_ENVIRONMENT = "DB_PASSWORD=correct-horse"

    Good:

        ==> condor_config.local
        STARTER_JOB_ENVIRONMENT = "DB_PASSWORD_FILE=/etc/db/password"
    """
    if config.image.generated:
        return
    found = [
        (each.kind, source.span(each.start, each.end))
        for source in config.sources
        for each in secrecy.secrets_in(source.text)  # comments and overridden lines count
    ]
    found += [(each.kind, each.user.raw.span) for each in indirect_secrets(config)]
    for kind, span in {(at.source, at.position[0]): (kind, at) for kind, at in found}.values():
        yield error(
            f"{kind} is written in the configuration",
            span,
            consequence="whoever can read this file, or its history, has it",
            help="replace it with a new one, kept in a file that only its user can read",
        )
