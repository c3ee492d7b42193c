"""Who may do what: the ALLOW_* lists.

A token cannot be forged, so its identity is enough. With some other methods, root on one host can
claim an identity that is not its own. Those identities are then admitted from named hosts only.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from attrs import evolve

from hacfg.diagnostics import NOWHERE
from hacfg.htcondor.callers import Callers, subnet_or_domain
from hacfg.htcondor.config import split
from hacfg.htcondor.exact_hosts import exact_entries
from hacfg.htcondor.host_based import host_based_rights
from hacfg.htcondor.identities import MANAGER_ACCOUNT, Identities
from hacfg.htcondor.own_macros import ADMINS, DAEMONS, WINDOWS_DOMAIN, WRITERS
from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.htcondor.write import listing
from hacfg.model.hostlist import natural_order
from hacfg.native.configuration import Setting

_USERS_ONLY = "Only from the hosts of users: root on another could pass for any of them."
_FORGEABLE = "FS_REMOTE could prove these names too, so the schedd asks where they call from."


class Authorisation:
    def __init__(self, pool: Pool, identities: Identities) -> None:
        self.pool, self.identities, self._callers = pool, identities, Callers(pool)

    def rights(self, host: PoolHost) -> Iterator[Setting]:
        if self.pool.block.host_based:
            yield from self._by_address(host)
        else:
            yield from self._by_identity(host)
        yield from self._no_super_users_from_clients(host)

    def _by_address(self, host: PoolHost) -> Iterator[Setting]:
        for setting in self._of_hosts:
            if setting.name == "ALLOW_WRITE" and self._callers.others_pass_for_users(host):
                yield evolve(setting, name=WRITERS)
                yield listing(f"SCHEDD.{WRITERS}", self._callers.user_entries(host), _USERS_ONLY)
                yield evolve(setting, value=f"$({WRITERS})")
            else:
                yield setting

    def _by_identity(self, host: PoolHost) -> Iterator[Setting]:
        pool, block = self.pool, self.pool.block
        if pool.has_windows:
            reason = "NTSSPI names users by their NetBIOS domain. Set this if yours is another."
            yield Setting(WINDOWS_DOMAIN, pool.domain.split(".")[0].upper(), reason=reason)
        yield listing("ALLOW_READ", self._readers)
        yield self._writers(host)
        daemons, admins = self._daemons, [*self._roots, *self._admins]
        if self._callers.workers_pass_for_managers:
            daemons, admins = self._bound_daemons(host), self._bound_admins(host)
        elif host.takes_fs_remote:
            yield listing(DAEMONS, daemons)
            yield listing(ADMINS, admins)
            yield listing(f"SCHEDD.{DAEMONS}", self._bound_daemons(host), _FORGEABLE)
            yield listing(f"SCHEDD.{ADMINS}", self._bound_admins(host))
            daemons, admins = [f"$({DAEMONS})"], [f"$({ADMINS})"]
        foreign = pool.managers if block.managers.foreign else []
        theirs = [f"{MANAGER_ACCOUNT}@{domain}" for name in foreign if (domain := _domain_of(name))]
        credds = self.identities.with_duty("credd") if host.is_manager else []
        yield listing("ALLOW_DAEMON", [*daemons, *theirs, *credds])
        yield listing("ALLOW_NEGOTIATOR", [*daemons, *theirs])
        yield listing("ALLOW_ADMINISTRATOR", [*daemons, *admins])
        yield from self._joining(host)

    def _joining(self, host: PoolHost) -> Iterator[Setting]:
        if host.has_credd and (windows := self.identities.with_duty("windows")):
            reason = "Windows hosts ask for the passwords of their jobs' owners."
            yield listing("ALLOW_DAEMON_CREDD", [*windows, "$(ALLOW_DAEMON)"], reason)
        if not host.is_manager:
            return
        shared = self._daemons if self._callers.workers_pass_for_managers else []
        origin, hosts = NOWHERE, ["*"]
        if given := host.replacement("ALLOW_DAEMON"):
            # The site's own list says from where daemons may join. These must not undo that.
            hosts = list(filter(None, map(self._daemon_hosts_in, split(given.value))))
            shared, origin = [], given.origin
        reason = "All that the other hosts' daemons may do here, besides reading."
        submit, execute = map(self.identities.with_duty, ("submit", "execute"))
        levels = {"MASTER": sorted({*submit, *execute}), "SCHEDD": submit, "STARTD": execute}
        for daemon, own in levels.items():
            if joining := [*shared, *(each.removesuffix("/*") for each in _from(own, hosts))]:
                value = ", ".join(dict.fromkeys([*joining, "$(ALLOW_DAEMON)"]))
                yield Setting(f"ALLOW_ADVERTISE_{daemon}", value, origin, reason)
                reason = ""

    def _daemon_hosts_in(self, entry: str) -> str | None:
        """From where an entry admits the daemons' account, if it names that."""
        user, _, host_part = entry.partition("/")
        pattern, account = re.sub(r"\$\([^)]*\)", "*", user).lower(), self._daemons[0].lower()
        return (host_part or "*") if "@" in user and fnmatchcase(account, pattern) else None

    def _writers(self, host: PoolHost) -> Setting:
        users = [*self._users, *(admin for admin in self.pool.block.admins if "@" in admin)]
        if not (host.has_schedd and self._callers.others_pass_for_users(host)):
            return listing("ALLOW_WRITE", users)
        return listing("ALLOW_WRITE", _from(users, self._callers.user_entries(host)), _USERS_ONLY)

    def _no_super_users_from_clients(self, host: PoolHost) -> Iterator[Setting]:
        callers = self._callers
        if not (host.has_schedd and (host.takes_fs_remote or callers.any_account_is_forgeable)):
            return
        if denied := _from([*self._daemons, *self._roots], callers.client_entries(host)):
            reason = "Root on a client can pass for these accounts, which own every job."
            yield listing("DENY_WRITE_SCHEDD", ["$(DENY_WRITE:$(DENY_DEFAULT))", *denied], reason)

    def _bound_daemons(self, host: PoolHost) -> list[str]:
        return _from(self._daemons, self._callers.trusted_entries(host))

    def _bound_admins(self, host: PoolHost) -> list[str]:
        roots = _from(self._roots, self._callers.trusted_entries(host))
        if not (self._admins and self._callers.others_pass_for_users(host)):
            return [*roots, *self._admins]
        return [*roots, *_from(self._admins, self._callers.user_entries(host))]

    @cached_property
    def _of_hosts(self) -> list[Setting]:
        return host_based_rights(self.pool)

    @cached_property
    def _daemons(self) -> list[str]:
        block = self.pool.block
        daemons = self._qualified(MANAGER_ACCOUNT, block.run_as)
        if "password" in block.methods:  # the name depends on the peer's release
            daemons += [*self._qualified("condor_pool"), "condor@password"]
        return daemons

    @cached_property
    def _roots(self) -> list[str]:
        has_posix = not all(facts.system.is_windows for facts in self.pool.facts)
        return self._qualified("root") if has_posix else []

    @cached_property
    def _admins(self) -> list[str]:
        admins = self.pool.block.admins
        local = ("Administrator", *(admin for admin in admins if "@" not in admin))
        on_windows = [f"{admin}@$({WINDOWS_DOMAIN})" for admin in local if self.pool.has_windows]
        accounts = {*self._daemons, *self._roots}
        return [*(name for name in self._qualified(*admins) if name not in accounts), *on_windows]

    @cached_property
    def _users(self) -> list[str]:
        on_windows = [f"*@$({WINDOWS_DOMAIN})"] if self.pool.has_windows else []
        return [*self._qualified("*"), *on_windows]

    @cached_property
    def _readers(self) -> list[str]:
        pool = self.pool
        foreign = pool.managers if pool.block.managers.foreign else []
        return [
            *natural_order(set(map(subnet_or_domain, pool.facts))),
            *exact_entries(pool.site, foreign),
            *self._users,
            *([f"*@{self.identities.domain}"] if self.pool.block.issues_tokens else []),
        ]

    def _qualified(self, *accounts: str) -> list[str]:
        domains = self.pool.domains
        names = (name if "@" in name else f"{name}@{each}" for name in accounts for each in domains)
        return list(dict.fromkeys(names))


def _from(identities: Iterable[str], hosts: Sequence[str]) -> list[str]:
    return [f"{identity}/{host_part}" for identity in identities for host_part in hosts]


def _domain_of(name: str) -> str:
    return "" if name[-1].isdigit() or name.startswith("[") else name.partition(".")[2]
