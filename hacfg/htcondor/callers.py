"""The hosts from which an identity is accepted, if root on another host could claim it too."""

import re
from functools import cached_property

from attrs import frozen

from hacfg.htcondor.exact_hosts import LOCAL_ADDRESSES, any_has_address_bug
from hacfg.htcondor.host_based import host_entries
from hacfg.htcondor.pool import Pool, PoolHost
from hacfg.model.hostset import HostSet
from hacfg.model.topology import Facts

_ANY_ACCOUNT = {"munge", "fs_remote", "password"}  # root on a host that has one can be anyone
_SHORT_NAME = re.compile(r"[\w-]+")


@frozen(eq=False)
class Callers:
    """Gives the host parts of entries in access lists: names, patterns, addresses and subnets."""

    pool: Pool

    @property
    def any_account_is_forgeable(self) -> bool:
        return not _ANY_ACCOUNT.isdisjoint(self.pool.block.daemon_methods)

    @property
    def workers_pass_for_managers(self) -> bool:
        return self.any_account_is_forgeable or not self.pool.block.uses_tokens

    def others_pass_for_users(self, host: PoolHost) -> bool:
        if self.any_account_is_forgeable or not host.takes_fs_remote:
            return self.any_account_is_forgeable
        folder = host.queue.auth_dir if host.queue else None
        if not (storage := self.pool.site.storage_of(folder) if folder else None):
            return True
        return bool((storage.mounted_on | storage.served_by) - self._user_hosts(host))

    def trusted_entries(self, host: PoolHost) -> list[str]:
        return [*self._entries(self._trusted_hosts(host)), _own_entry(host)]

    def user_entries(self, host: PoolHost) -> list[str]:
        return [*self._entries(self._user_hosts(host)), _own_entry(host)]

    def client_entries(self, host: PoolHost) -> list[str]:
        """Those of users, less any that a trusted host lies in, as a dynamic role's subnet may."""
        trusted = self._trusted_hosts(host)
        facts = (each for site in self.pool.views for each in site.facts_of(trusted))
        shared = {"*", *map(subnet_or_domain, (host.facts, *facts))}
        if (private := host.private_network) and private.subnet:
            shared.add(str(private.subnet))
        entries = self._entries(self._user_hosts(host) - trusted)
        return [entry for entry in entries if entry not in shared]

    def _trusted_hosts(self, host: PoolHost) -> HostSet:
        """Those whose root can do as it likes with this host's daemons anyway."""
        managers = self.pool.block.managers.hosts
        return managers | host.queue.hosts if host.queue else managers

    def _user_hosts(self, host: PoolHost) -> HostSet:
        return self._trusted_hosts(host) | self._submitters

    @cached_property
    def _submitters(self) -> HostSet:
        block = self.pool.block
        clients = (queue.clients for queue in block.queues)
        return HostSet.union([block.clients, *clients, block.schedds - block.execute])

    def _entries(self, hosts: HostSet) -> list[str]:
        site, entries = self.pool.site, host_entries(self.pool, hosts)
        # Where a name needs a pattern, that of a name with no domain must fit no other host.
        short = tuple(each.lower() for each in entries if _SHORT_NAME.fullmatch(each))
        others = (name.lower() for role in site.roles for name in role.hosts if name not in hosts)
        if short and any_has_address_bug(site) and not any(n.startswith(short) for n in others):
            entries = [f"{each}*" if each.lower() in short else each for each in entries]
        for role in hosts.dynamic:
            entries += dict.fromkeys(subnet_or_domain(view.facts[role]) for view in self.pool.views)
        return entries


def subnet_or_domain(facts: Facts) -> str:
    if facts.network and facts.network.subnet:
        return str(facts.network.subnet)
    return f"*.{facts.domain}" if facts.domain else "*"


def _own_entry(host: PoolHost) -> str:
    """By address, since a host's own name may resolve to loopback only."""
    return LOCAL_ADDRESSES if host.version.at_least("23.9") else "$(IP_ADDRESS)"
