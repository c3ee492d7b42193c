"""How daemons and users prove who they are: the SEC_* settings."""

from collections.abc import Iterator

from attrs import evolve

from hacfg.htcondor.own_macros import USER_METHODS
from hacfg.htcondor.pool import PoolHost
from hacfg.htcondor.security_policy import NO_KEY
from hacfg.htcondor.write import listing
from hacfg.native.configuration import Setting

_ON_WINDOWS = {"fs": "ntsspi", "fs_remote": None, "munge": None}
_ELSEWHERE = {"ntsspi": "fs"}
_FEATURES = ("AUTHENTICATION", "ENCRYPTION", "INTEGRITY")
_DEFAULT_METHODS = "$(SEC_DEFAULT_AUTHENTICATION_METHODS)"
_SCHEDD_ONLY = "Root on any host that mounts it can be anyone, so only the schedd takes FS_REMOTE."


def requirements(host: PoolHost) -> Iterator[Setting]:
    block, reason = host.pool.block, ""
    if block.host_based:
        reason = "Hosts are trusted by their address. Users still prove who they are to a schedd."
    for feature in _FEATURES:
        need = "OPTIONAL" if block.host_based else "REQUIRED"
        yield Setting(f"SEC_DEFAULT_{feature}", need, reason=reason)
        reason = ""
    reason = "The packaged drop-in relaxes some of these, and which ones depends on the release."
    for feature in _FEATURES:
        yield Setting(f"SEC_READ_{feature}", f"$(SEC_DEFAULT_{feature})", reason=reason)
        reason = ""
    if block.managers.foreign and not block.host_based:
        reason = "The other site may answer queries, and yet not take ANONYMOUS."
        yield Setting("SEC_CLIENT_AUTHENTICATION", "PREFERRED", reason=reason)
    else:
        yield Setting("SEC_CLIENT_AUTHENTICATION", "$(SEC_DEFAULT_AUTHENTICATION)")


def methods(host: PoolHost) -> Iterator[Setting]:
    own = _methods_of_auth(host)
    # A site that replaces the list has said which methods prove who someone is.
    given = host.replacement("SEC_DEFAULT_AUTHENTICATION_METHODS")
    adds_fs_remote = "FS_REMOTE" not in own and not given
    chosen = listing("SEC_DEFAULT_AUTHENTICATION_METHODS", own)
    yield evolve(chosen, origin=host.pool.block.at["auth"])
    if queue := host.queue_with_auth_dir:
        reason = "Users prove who they are across hosts by making a file here."
        yield Setting("FS_REMOTE_DIR", queue.auth_dir or "", queue.at["auth_dir"], reason)
    for_users = _DEFAULT_METHODS
    if host.takes_fs_remote and adds_fs_remote:
        for_users = f"$({USER_METHODS})"
        yield Setting(USER_METHODS, _DEFAULT_METHODS)
        yield listing(f"SCHEDD.{USER_METHODS}", [_DEFAULT_METHODS, "FS_REMOTE"], _SCHEDD_ONLY)
        yield Setting("SEC_WRITE_AUTHENTICATION_METHODS", for_users)
    # Optional authentication would not do: a tool that requires encryption still insists on it.
    reason = "Anyone in ALLOW_READ may query without a credential. No other level takes ANONYMOUS."
    yield listing("SEC_READ_AUTHENTICATION_METHODS", [for_users, "ANONYMOUS"], reason)
    offered = ["FS_REMOTE"] if host.offers_fs_remote and adds_fs_remote else []
    yield listing("SEC_CLIENT_AUTHENTICATION_METHODS", [_DEFAULT_METHODS, *offered, "ANONYMOUS"])
    for_daemons = [method for method in own if method != "NTSSPI"]
    if host.is_windows and host.has_daemons and for_daemons:
        reason = "Over NTSSPI a daemon would arrive as its machine's account."
        yield listing("SEC_DAEMON_AUTHENTICATION_METHODS", for_daemons, reason)
        yield listing("SEC_NEGOTIATOR_AUTHENTICATION_METHODS", for_daemons)


def _methods_of_auth(host: PoolHost) -> list[str]:
    block = host.pool.block
    wanted = ["fs"] if block.host_based else block.daemon_methods
    substitutes = _ON_WINDOWS if host.is_windows else _ELSEWHERE
    found = [substitutes.get(method, method) for method in wanted]
    return [method.upper() for method in found if method] or ["NTSSPI"]


def no_token_issuing(host: PoolHost) -> Iterator[Setting]:
    if not (host.has_pool_key and host.pool.block.uses_tokens):
        return
    reason = "A daemon would sign a new token for whoever has one. These name no key, so none does."
    yield Setting("SEC_TOKEN_ISSUER_KEY", NO_KEY, reason=reason)
    yield Setting("SEC_TOKEN_FETCH_ALLOWED_SIGNING_KEYS", NO_KEY)
    if "SEC_TOKEN_ISSUER_KEY" not in host.assigned:
        reason = "For condor_token_create, which root runs here."
        yield Setting("TOOL.SEC_TOKEN_ISSUER_KEY", "POOL", reason=reason)
    if host.version.at_least("23.0"):
        yield Setting("SEC_ENABLE_TOKEN_FETCH", "FALSE")
        yield Setting("SEC_ENABLE_TOKEN_REQUEST", "FALSE")
