"""Who may do what, by identity: the ALLOW_* lists.

A token cannot be forged, so its identity is enough. With some other methods, root on one host can
claim an identity that is not its own. Those identities are then admitted from named hosts only.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from hacfg.diagnostics import NOWHERE
from hacfg.htcondor.config import split
from hacfg.htcondor.exact_hosts import LOCAL_ADDRESSES, exact_entries, has_loose_release
from hacfg.htcondor.host_based import host_entries
from hacfg.htcondor.identities import MANAGER_ACCOUNT, Identities
from hacfg.htcondor.own_macros import ADMINS, DAEMONS, WINDOWS_DOMAIN
from hacfg.htcondor.pool import Host, Pool
from hacfg.htcondor.write import listing
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import HostSet
from hacfg.model.topology import Facts
from hacfg.native.configuration import Setting
from hacfg.patterns import regex
from hacfg.records import frozen

_ANY_ACCOUNT = {"munge", "fs_remote", "password"}  # root on a host that has one can be anyone
_SHORT_NAME = regex(r"[\w-]+")
_MACRO = regex(r"\$\([^)]*\)")


@frozen(eq=False)
class Authorisation:
    pool: Pool
    identities: Identities

    def rights(self, host: Host, assigned: Mapping[str, Setting]) -> Iterator[Setting]:
        """`assigned` has the values that the site gives on this host."""
        pool, block = self.pool, self.pool.block
        if pool.has_windows:
            reason = "NTSSPI names users by their NetBIOS domain. Set this if yours is another."
            yield Setting(WINDOWS_DOMAIN, pool.domain.split(".")[0].upper(), reason=reason)
        yield listing("ALLOW_READ", self._readers)
        yield self._writers(host)
        daemons, admins = self._daemons, [*self._roots, *self._admins]
        if self._workers_pass_for_managers:
            daemons, admins = self._bound_daemons(host), self._bound_admins(host)
        elif host.takes_fs_remote:
            yield listing(DAEMONS, daemons)
            yield listing(ADMINS, admins)
            reason = (
                "FS_REMOTE could prove these names too, so the schedd asks where they call from."
            )
            yield listing(f"SCHEDD.{DAEMONS}", self._bound_daemons(host), reason)
            yield listing(f"SCHEDD.{ADMINS}", self._bound_admins(host))
            daemons, admins = [f"$({DAEMONS})"], [f"$({ADMINS})"]
        foreign = pool.managers if block.managers.foreign else []
        theirs = [f"{MANAGER_ACCOUNT}@{domain}" for name in foreign if (domain := _domain_of(name))]
        credds = (
            self.identities.with_duty("credd") if block.issues_tokens and host.is_manager else []
        )
        yield listing("ALLOW_DAEMON", [*daemons, *theirs, *credds])
        yield listing("ALLOW_NEGOTIATOR", [*daemons, *theirs])
        yield listing("ALLOW_ADMINISTRATOR", [*daemons, *admins])
        yield from self._joining(host, assigned)
        yield from self._no_super_users_from_clients(host)

    def _joining(self, host: Host, assigned: Mapping[str, Setting]) -> Iterator[Setting]:
        submit, execute, windows = (
            self.identities.with_duty(duty) if self.pool.block.issues_tokens else []
            for duty in ("submit", "execute", "windows")
        )
        if host.has_credd and windows:
            reason = "Windows hosts ask for the passwords of their jobs' owners."
            yield listing("ALLOW_DAEMON_CREDD", [*windows, "$(ALLOW_DAEMON)"], reason)
        if not host.is_manager:
            return
        shared, places = self._daemons if self._workers_pass_for_managers else [], ["*"]
        given, origin = assigned.get("ALLOW_DAEMON"), NOWHERE
        if given and "$(ALLOW_DAEMON)" not in given.value:
            # The site's own list says from where daemons may join. These must not undo that.
            places = list(filter(None, map(self._place_of_daemons, split(given.value))))
            shared, origin = [], given.origin
        reason = "All that the other hosts' daemons may do here, besides reading."
        levels = {"MASTER": sorted({*submit, *execute}), "SCHEDD": submit, "STARTD": execute}
        for daemon, own in levels.items():
            if joining := [*shared, *(each.removesuffix("/*") for each in _from(own, places))]:
                value = ", ".join(dict.fromkeys([*joining, "$(ALLOW_DAEMON)"]))
                yield Setting(f"ALLOW_ADVERTISE_{daemon}", value, origin, reason)
                reason = ""

    def _place_of_daemons(self, entry: str) -> str | None:
        """From where an entry admits the daemons' account, if it names that."""
        user, _, place = entry.partition("/")
        pattern, account = _MACRO.sub("*", user).lower(), self._daemons[0].lower()
        return (place or "*") if "@" in user and fnmatchcase(account, pattern) else None

    def _writers(self, host: Host) -> Setting:
        users = [*self._users, *(admin for admin in self.pool.block.admins if "@" in admin)]
        if not (host.has_schedd and self._others_pass_for_users(host)):
            return listing("ALLOW_WRITE", users)
        reason = "Only from the hosts of users: root on another could pass for any of them."
        return listing(
            "ALLOW_WRITE", _from(users, self._places(host, self._user_hosts(host))), reason
        )

    def _no_super_users_from_clients(self, host: Host) -> Iterator[Setting]:
        if not (host.has_schedd and (host.takes_fs_remote or self._any_account_is_forgeable)):
            return
        trusted = self._trusted_hosts(host)
        clients = self._user_hosts(host) - trusted
        # A subnet or domain that stands for a dynamic role must not shut the trusted hosts out.
        shared = {place_of_many(facts) for facts in (host.facts, *self.pool.site.facts_of(trusted))}
        places = [place for place in self._entries(clients) if place not in {"*", *shared}]
        if denied := _from([*self._daemons, *self._roots], places):
            reason = "Root on a client can pass for these accounts, which own every job."
            yield listing("DENY_WRITE_SCHEDD", ["$(DENY_WRITE:$(DENY_DEFAULT))", *denied], reason)

    @property
    def _any_account_is_forgeable(self) -> bool:
        return not _ANY_ACCOUNT.isdisjoint(self.pool.block.daemon_methods)

    @property
    def _workers_pass_for_managers(self) -> bool:
        return self._any_account_is_forgeable or not self.pool.block.uses_tokens

    def _others_pass_for_users(self, host: Host) -> bool:
        if self._any_account_is_forgeable or not host.takes_fs_remote:
            return self._any_account_is_forgeable
        folder = host.queue.auth_dir if host.queue else None
        storage = self.pool.site.storage_of(folder) if folder else None
        return not storage or bool(
            (storage.mounted_on | storage.served_by) - self._user_hosts(host)
        )

    def _trusted_hosts(self, host: Host) -> HostSet:
        """Those whose root can do as it likes with this host's daemons anyway."""
        managers = self.pool.block.managers.hosts
        return managers | host.queue.hosts if host.queue else managers

    def _user_hosts(self, host: Host) -> HostSet:
        return self._trusted_hosts(host) | self._submitters

    @cached_property
    def _submitters(self) -> HostSet:
        block = self.pool.block
        clients = (queue.clients for queue in block.queues)
        return HostSet.union([block.clients, *clients, block.schedds - block.execute])

    def _bound_daemons(self, host: Host) -> list[str]:
        return _from(self._daemons, self._places(host, self._trusted_hosts(host)))

    def _bound_admins(self, host: Host) -> list[str]:
        roots = _from(self._roots, self._places(host, self._trusted_hosts(host)))
        if not (self._admins and self._others_pass_for_users(host)):
            return [*roots, *self._admins]
        return [*roots, *_from(self._admins, self._places(host, self._user_hosts(host)))]

    def _places(self, host: Host, hosts: HostSet) -> list[str]:
        """With the host's own addresses, since its name may resolve to loopback only."""
        own = LOCAL_ADDRESSES if host.version.at_least("23.9") else "$(IP_ADDRESS)"
        return [*self._entries(hosts), own]

    def _entries(self, hosts: HostSet) -> list[str]:
        site, entries = self.pool.site, host_entries(self.pool, hosts)
        # Where one name needs a pattern, that of a name with no domain must fit no other host.
        short = tuple(each.lower() for each in entries if _SHORT_NAME.fullmatch(each))
        others = (name for role in site.roles for name in role.hosts if name not in hosts)
        if (
            short
            and has_loose_release(site)
            and not any(n.lower().startswith(short) for n in others)
        ):
            entries = [f"{each}*" if each.lower() in short else each for each in entries]
        return [*entries, *(place_of_many(site.facts[role]) for role in hosts.dynamic)]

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
            *natural_order(set(map(place_of_many, pool.facts))),
            *exact_entries(pool.site, foreign),
            *self._users,
            *([f"*@{self.identities.domain}"] if self.pool.block.issues_tokens else []),
        ]

    def _qualified(self, *accounts: str) -> list[str]:
        domains = self.pool.domains
        names = (name if "@" in name else f"{name}@{each}" for name in accounts for each in domains)
        return list(dict.fromkeys(names))


def _from(identities: Iterable[str], places: Sequence[str]) -> list[str]:
    return [f"{identity}/{place}" for identity in identities for place in places]


def place_of_many(facts: Facts) -> str:
    if facts.network and facts.network.subnet:
        return str(facts.network.subnet)
    return f"*.{facts.domain}" if facts.domain else "*"


def _domain_of(name: str) -> str:
    return "" if name[-1].isdigit() or name.startswith("[") else name.partition(".")[2]
