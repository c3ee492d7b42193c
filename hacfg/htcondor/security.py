"""The security sections of a host's config, and the secrets that they take."""

from collections.abc import Iterator

from hacfg.htcondor import authentication
from hacfg.htcondor.authorisation import Authorisation
from hacfg.htcondor.defaults import TOKEN_FOLDER
from hacfg.htcondor.flock import Flocking
from hacfg.htcondor.identities import Identities
from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.htcondor.write import listing
from hacfg.model.hostset import HostSet
from hacfg.native.configuration import NativeFile, Secret, Section, Setting
from hacfg.native.secrets import FOREIGN_TOKEN, POOL_KEY, TOKEN

EXECUTE_SIDE = "execute-side@matchsession"  # whoever holds the secret of a claim


class Security:
    def __init__(self, pool: Pool) -> None:
        self.pool, self._identities = pool, Identities(pool)
        self._authorisation = Authorisation(pool, self._identities)
        self._flocking = pool.block.flock and Flocking(pool, pool.block.flock)

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        yield from ((f"role-{name}", hosts) for hosts, name in self._identities.roles.items())
        yield from self._flocking.distinctions() if self._flocking else ()

    def sections(self, host: PoolHost) -> Iterator[Section]:
        proofs = [*authentication.requirements(host), *authentication.methods(host)]
        yield Section("Authentication", proofs)
        yield Section("Issuing tokens", authentication.no_token_issuing(host))
        title = "Authorisation. These lists replace the wildcards of the packaged configuration."
        rights, flocking = [*self._authorisation.rights(host), *_other_rights(host)], self._flocking
        yield Section(title, flocking.admitting(host, rights) if flocking else rights)
        yield Section("Flocking", flocking.settings(host) if flocking else ())

    def secrets(self, host: PoolHost, local: NativeFile) -> Iterator[Secret]:
        if not host.has_daemons:
            return
        owner = "SYSTEM" if host.is_windows else "root"
        key_path, tokens = _secret_paths(host, local)
        token_path = f"{tokens}condor"
        if self.pool.block.issues_tokens:
            token = self._identities.token_of(host)
            yield Secret(token_path, TOKEN, owner, 0o600, token.identity, token.file, token.levels)
        elif self.pool.block.uses_tokens:
            yield Secret(token_path, FOREIGN_TOKEN, owner, 0o600)
        for name, file in self._flocking.tokens(host) if self._flocking else ():
            yield Secret(tokens + name, FOREIGN_TOKEN, owner, 0o600, file=file)
        if host.has_pool_key:
            yield Secret(key_path, POOL_KEY, owner, 0o600)


def _other_rights(host: PoolHost) -> Iterator[Setting]:
    block = host.pool.block
    if host.has_schedd and block.parallel and not block.host_based:
        reason = "By itself, a parallel job's shadow takes files from the job's first host only."
        yield listing("ALLOW_WRITE_SHADOW", ("$(ALLOW_WRITE)", EXECUTE_SIDE), reason)
    elif host.has_schedd and host.is_on_pools_network and not block.host_based:
        reason = "By itself, a shadow takes a job's files only from the address that it called."
        yield listing("ALLOW_WRITE_SHADOW", ("$(ALLOW_WRITE)", EXECUTE_SIDE), reason)
    if host.has_schedd:
        built_in = ("SYSTEM", "Administrator") if host.is_windows else ("root", block.run_as)
        # Shadows call themselves condor whatever the account; up to 10.7 it has to be listed.
        yield listing("QUEUE_SUPER_USERS", [built_in[0], "condor", built_in[1], *block.admins])
    if host.has_daemons and block.managers.foreign:
        reason = "By default, whoever administers the collector may administer this host too."
        yield Setting("SEC_ENABLE_REMOTE_ADMINISTRATION", "FALSE", reason=reason)


def _secret_paths(host: PoolHost, local: NativeFile) -> tuple[str, str]:
    """Of the pool's key and what comes before a token's name. A macro in one is not followed."""

    def chosen(*names: str) -> str | None:
        path = next(filter(None, map(local.value, names)), None)
        return path.rstrip("/\\") if path and "$" not in path else None

    tokens = chosen("SEC_TOKEN_DIRECTORY", "SEC_TOKEN_SYSTEM_DIRECTORY")
    if host.is_windows:
        key = chosen("SEC_TOKEN_POOL_SIGNING_KEY_FILE") or r"C:\condor\tokens.sk\POOL"
        return key, (tokens or r"C:\condor\tokens.d") + "\\"
    key_file = chosen("SEC_TOKEN_POOL_SIGNING_KEY_FILE", "SEC_PASSWORD_FILE")
    keys = chosen("SEC_PASSWORD_DIRECTORY") or "/etc/condor/passwords.d"
    return key_file or f"{keys}/POOL", f"{tokens or TOKEN_FOLDER}/"
