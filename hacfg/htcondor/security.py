"""Who may do what, how they prove who they are, and the secrets that this takes."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from attrs import evolve

from hacfg.htcondor.host_based import host_based_rights, only_host
from hacfg.htcondor.own_macros import WINDOWS_DOMAIN
from hacfg.htcondor.pool import Host, Pool
from hacfg.model.hostlist import natural_order
from hacfg.model.htcondor import Queue
from hacfg.native.configuration import NativeFile, Secret, Section, Setting
from hacfg.native.secrets import FOREIGN_TOKEN, POOL_KEY, TOKEN
from hacfg.records import frozen

_TOKENS = {"idtokens", "idtoken", "tokens", "token"}
_ON_WINDOWS = {"fs": "ntsspi", "fs_remote": None, "munge": None}
_ELSEWHERE = {"ntsspi": "fs"}
_FEATURES = ("AUTHENTICATION", "ENCRYPTION", "INTEGRITY")
EXECUTE_SIDE = "execute-side@matchsession"  # whoever holds the secret of a claim


def listing(name: str, items: Iterable[str], reason: str = "") -> Setting:
    return Setting(name, ", ".join(dict.fromkeys(items)), reason=reason)


@frozen(eq=False)
class Security:
    pool: Pool

    def sections(self, host: Host) -> list[Section]:
        host_based = self.pool.block.host_based
        levels = self._optional_levels() if host_based else self._required_levels()
        rights = self._by_host if host_based else self._by_identity
        return [
            Section(
                "Authentication", [*levels, *self._authentication(host), *_anonymous_queries()]
            ),
            Section(
                "Authorisation. These lists replace the wildcards of the packaged configuration.",
                [
                    *rights,
                    self._parallel_transfers(host),
                    self._super_users(host),
                    self._own_administration(host),
                ],
            ),
        ]

    def _required_levels(self) -> Iterator[Setting]:
        for feature in _FEATURES:
            yield Setting(f"SEC_DEFAULT_{feature}", "REQUIRED")

    def _optional_levels(self) -> Iterator[Setting]:
        reason = "Hosts are trusted by their address. Users still prove who they are to a schedd."
        for feature in _FEATURES:
            yield Setting(f"SEC_DEFAULT_{feature}", "OPTIONAL", reason=reason)
            reason = ""

    def _authentication(self, host: Host) -> Iterator[Setting]:
        queues = [each for each in (host.queue, *host.remote_schedds) if isinstance(each, Queue)]
        shared = [queue for queue in queues if queue.auth_dir and not host.is_windows]
        methods = self._methods(host)
        every = [*methods, *["FS_REMOTE"] * len(shared)]
        chosen = listing("SEC_DEFAULT_AUTHENTICATION_METHODS", every)
        yield evolve(chosen, origin=self.pool.block.at["auth"])
        if shared:
            reason = "Users prove who they are across hosts by making a file here."
            yield Setting(
                "FS_REMOTE_DIR", shared[0].auth_dir or "", shared[0].at["auth_dir"], reason
            )
        for_daemons = [method for method in methods if method != "NTSSPI"]
        if host.is_windows and host.has_daemons and for_daemons:
            reason = "Over NTSSPI a daemon would arrive as its machine's account."
            yield listing("SEC_DAEMON_AUTHENTICATION_METHODS", for_daemons, reason)
            yield listing("SEC_NEGOTIATOR_AUTHENTICATION_METHODS", for_daemons)

    def _methods(self, host: Host) -> list[str]:
        wanted = ["fs"] if self.pool.block.host_based else self.pool.block.methods
        substitutes = _ON_WINDOWS if host.is_windows else _ELSEWHERE
        methods = [substitutes.get(method, method) for method in wanted]
        return [method.upper() for method in methods if method] or ["NTSSPI"]

    @cached_property
    def _by_identity(self) -> list[Setting]:
        pool, block = self.pool, self.pool.block
        daemons = self._qualified("condor", block.run_as)
        if "password" in block.methods:  # the name depends on the peer's release
            daemons += [*self._qualified("condor_pool"), "condor@password"]
        users, admins = self._qualified("*"), self._qualified("root", *block.admins)
        settings = []
        if pool.has_windows:
            reason = "NTSSPI names users by their NetBIOS domain. Set this if yours is another."
            settings.append(
                Setting(WINDOWS_DOMAIN, pool.domain.split(".")[0].upper(), reason=reason)
            )
            users.append(f"*@$({WINDOWS_DOMAIN})")
            local = ("Administrator", *(admin for admin in block.admins if "@" not in admin))
            admins += [f"{admin}@$({WINDOWS_DOMAIN})" for admin in local]
            if all(facts.system.is_windows for facts in pool.facts):
                admins.remove(f"root@{pool.domain}")
        foreign = pool.managers if block.managers.foreign else []
        theirs = [f"condor@{domain}" for name in foreign if (domain := _domain_of(name))]
        return [
            *settings,
            listing(
                "ALLOW_READ", [*self._readers, *(only_host(pool, name) for name in foreign), *users]
            ),
            listing("ALLOW_WRITE", [*users, *(a for a in block.admins if "@" in a)]),
            listing("ALLOW_DAEMON", [*daemons, *theirs]),
            listing("ALLOW_NEGOTIATOR", [*daemons, *theirs]),
            listing("ALLOW_ADMINISTRATOR", [*daemons, *admins]),
        ]

    def _qualified(self, *accounts: str) -> list[str]:
        domains = self.pool.domains
        return [name if "@" in name else f"{name}@{each}" for name in accounts for each in domains]

    @cached_property
    def _readers(self) -> list[str]:
        places = (
            str(facts.network.subnet)
            if facts.network and facts.network.subnet
            else f"*.{facts.domain}"
            if facts.domain
            else "*"
            for facts in self.pool.facts
        )
        return natural_order(set(places))

    @cached_property
    def _by_host(self) -> list[Setting]:
        return host_based_rights(self.pool)

    def _parallel_transfers(self, host: Host) -> Setting | None:
        block = self.pool.block
        if not (block.parallel and host.has_schedd) or block.host_based:
            return None
        reason = "By itself, a parallel job's shadow takes files from the job's first host only."
        return listing("ALLOW_WRITE_SHADOW", ("$(ALLOW_WRITE)", EXECUTE_SIDE), reason)

    def _super_users(self, host: Host) -> Setting | None:
        block = self.pool.block
        if not host.has_schedd:
            return None
        built_in = ("SYSTEM", "Administrator") if host.is_windows else ("root", block.run_as)
        # Shadows call themselves condor whatever the account; up to 10.7 it has to be listed.
        return listing("QUEUE_SUPER_USERS", [built_in[0], "condor", built_in[1], *block.admins])

    def _own_administration(self, host: Host) -> Setting | None:
        if not (host.has_daemons and self.pool.block.managers.foreign):
            return None
        reason = "By default, whoever administers the collector may administer this host too."
        return Setting("SEC_ENABLE_REMOTE_ADMINISTRATION", "FALSE", reason=reason)

    def secrets(self, host: Host, local: NativeFile) -> Iterator[Secret]:
        block, methods = self.pool.block, set(self.pool.block.methods)
        if not host.has_daemons:
            return
        owner = "SYSTEM" if host.is_windows else "root"
        key, token = _places_of_secrets(host, local)
        if methods & _TOKENS:
            kind = FOREIGN_TOKEN if block.managers.foreign else TOKEN
            identity = "" if block.managers.foreign else f"condor@{self.pool.domain}"
            yield Secret(token, kind, owner, 0o600, identity)
        # A host needs the key only to verify tokens. Other daemons reach it through a match.
        has_token_users = (host.queue and not host.queue.auth_dir) or (
            host.submits and block.clients
        )
        verifies = methods & _TOKENS and (host.is_manager or host.has_credd or has_token_users)
        if verifies or ("password" in methods and not host.is_windows):
            yield Secret(key, POOL_KEY, owner, 0o600)


def _places_of_secrets(host: Host, local: NativeFile) -> tuple[str, str]:
    """Of the pool's key and the daemons' token. A path with a macro in it is not followed."""

    def chosen(*names: str) -> str | None:
        path = next(filter(None, map(local.value, names)), None)
        return path.rstrip("/\\") if path and "$" not in path else None

    tokens = chosen("SEC_TOKEN_DIRECTORY", "SEC_TOKEN_SYSTEM_DIRECTORY")
    if host.is_windows:
        key = chosen("SEC_TOKEN_POOL_SIGNING_KEY_FILE") or r"C:\condor\tokens.sk\POOL"
        return key, (tokens or r"C:\condor\tokens.d") + r"\condor"
    key_file = chosen("SEC_TOKEN_POOL_SIGNING_KEY_FILE", "SEC_PASSWORD_FILE")
    keys = chosen("SEC_PASSWORD_DIRECTORY") or "/etc/condor/passwords.d"
    return key_file or f"{keys}/POOL", f"{tokens or '/etc/condor/tokens.d'}/condor"


def _anonymous_queries() -> Iterator[Setting]:
    """Optional authentication would not do: a tool that requires encryption still insists on it."""
    methods = "$(SEC_DEFAULT_AUTHENTICATION_METHODS), ANONYMOUS"
    reason = "Anyone in ALLOW_READ may query without a credential. No other level takes ANONYMOUS."
    yield Setting("SEC_READ_AUTHENTICATION_METHODS", methods, reason=reason)
    yield Setting("SEC_CLIENT_AUTHENTICATION_METHODS", methods)


def _domain_of(name: str) -> str:
    return "" if name[-1].isdigit() or name.startswith("[") else name.partition(".")[2]
