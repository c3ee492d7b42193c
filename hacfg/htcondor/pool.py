"""What lowering needs to know of the pool as a whole, and of the one host at hand."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from attrs import Factory, evolve, frozen

from hacfg.diagnostics import Code, DiagnosticError, did_you_mean, error
from hacfg.htcondor.defaults import DEBIAN_SPOOL, RPM_SPOOL
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import HTCondor, Queue
from hacfg.model.site import Site
from hacfg.model.systems import Family
from hacfg.model.topology import Facts, Network, Storage, is_ipv6
from hacfg.model.version import Version
from hacfg.native.configuration import Setting
from hacfg.native.profile import Profile


@frozen(eq=False)
class Pool:
    _declared: Site
    block: HTCondor
    own_uid_domain: bool  # the site sets UID_DOMAIN itself

    @cached_property
    def site(self) -> Site:
        return self._declared.for_htcondor

    @cached_property
    def facts(self) -> list[Facts]:
        """A host on two networks counts twice."""
        return [facts for site in self.all_views for facts in site.facts_of(self.block.hosts)]

    @cached_property
    def all_views(self) -> list[Site]:
        """The site on its hosts' own networks, from which they call a name, and on the pool's."""
        return list(dict.fromkeys([self._declared, self._declared.on(self.block.network)]))

    @property
    def views(self) -> list[Site]:
        """Those from which daemons call."""
        return [self.site] if self.site.seen_on else self.all_views

    @property
    def private_network(self) -> Network | None:
        """The pool's network, if some callers lack it."""
        return self.block.network if len(self.views) > 1 else None

    @cached_property
    def private_hosts(self) -> HostSet:
        network, hosts = self.private_network, self.block.hosts
        return hosts - self.site.lacking(network, hosts) if network else HostSet()

    @property
    def domain(self) -> str:
        return self.site.identity_domain

    @property
    def domains(self) -> list[str]:
        """Tokens keep the site's domain, while FS names users by the UID_DOMAIN in effect."""
        return [self.domain, "$(UID_DOMAIN)"] if self.own_uid_domain else [self.domain]

    @cached_property
    def managers(self) -> list[str]:
        """Their names, the primary first."""
        return self.managers_on(self.site)

    def managers_on(self, site: Site) -> list[str]:
        own = (f"[{n}]" if ":" in n else n for n in map(site.contact, self.block.managers.hosts))
        return [*own, *(_without_port(name.text) for name in self.block.managers.foreign)]

    @cached_property
    def has_windows(self) -> bool:
        return any(facts.system.is_windows for facts in self.facts)

    @cached_property
    def is_all_ipv6(self) -> bool:
        networks = (facts.network for facts in self.site.facts_of(self.block.hosts))
        return all(map(is_ipv6, networks))

    @cached_property
    def credd_hosts(self) -> HostSet:
        """Windows managers, or else Windows submit hosts. The first is the one in use."""
        for candidates in (self.block.managers.hosts, self.block.schedds):
            if names := [host for host in candidates if self.site.facts[host].system.is_windows]:
                return HostSet.of(names, candidates.unnamed - set(candidates.dynamic))
        return HostSet()

    @cached_property
    def job_storage(self) -> list[Storage]:
        """The file systems through which a job could reach its files without a transfer."""
        queues = (queue.clients for queue in self.block.queues)
        submitters = HostSet.union([self.block.schedds, *queues])
        return [
            storage
            for storage in self.site.storage
            if storage.mounted_on.meets(self.block.execute) and storage.mounted_on.meets(submitters)
        ]

    @cached_property
    def submits_from_elsewhere(self) -> bool:
        """Whether the host name of one of the site's schedds may lie outside UID_DOMAIN."""
        schedds, suffix = self.block.schedds, f".{self.domain}"
        inside = (self.site.full_name(host).endswith(suffix) for host in schedds)
        return bool(schedds) and (self.own_uid_domain or bool(schedds.dynamic) or not all(inside))

    @cached_property
    def submits_from_nameless_addresses(self) -> bool:
        """Whether a schedd's address on the pool's network may have no name in UID_DOMAIN."""
        site, network = self.site, self.block.network
        further = (host for host in self.block.schedds if network in site.facts[host].interfaces)
        names = (site.interface_address(host, network) or "" for host in further)
        return not all(name.endswith(f".{self.domain}") for name in names)

    @property
    def only_schedd(self) -> Queue | str | None:
        schedds: list[Queue | str] = [*self.block.queues]
        if len(schedds) + len(self.block.submit) != 1 or self.block.submit.dynamic:
            return None
        return schedds[0] if schedds else self.block.submit.first

    def schedd_name(self, schedd: Queue | str) -> str:
        # Without the final @, HTCondor would add each host's own name.
        if isinstance(schedd, Queue):
            return f"{schedd.name}@"
        if self.site.facts[schedd].domain:
            return self.site.full_name(schedd)
        return f"{node_name(schedd)}@"

    @cached_property
    def dedicated_scheduler(self) -> Queue | str | None:
        if not self.block.parallel or not self.block.parallel.scheduler.text:
            return None
        word, queues = self.block.parallel.scheduler, {str(q.name): q for q in self.block.queues}
        named = self.site.named_sets.get(word.text)
        host = named.first if named and len(named) == 1 else word.text
        if word.text in queues:
            return queues[word.text]
        if host in self.block.submit:
            return host
        message = f"`{word.text}` is neither a queue nor one host of `submit`"
        otherwise = "name a `queue`, or a host that is in `submit`"
        fix = did_you_mean(word.text, [*queues, *self.block.submit], otherwise)
        raise DiagnosticError(error(Code.UNKNOWN_NAME, message, word.span, help=fix))

    @cached_property
    def dedicated_hosts(self) -> HostSet:
        """Those that may run the dedicated scheduler."""
        with suppress(DiagnosticError):  # it is reported where the scheduler is named
            if schedd := self.dedicated_scheduler:
                return schedd.hosts if isinstance(schedd, Queue) else HostSet.of([schedd])
        return HostSet()


def _without_port(endpoint: str) -> str:
    host = endpoint.partition("?")[0]
    return host[: host.index("]") + 1] if host.startswith("[") else host.partition(":")[0]


@frozen
class PoolHost:
    pool: Pool
    profile: Profile
    assigned: dict[str, Setting] = Factory(dict)  # the site's own values here, by upper-case name

    def replacement(self, name: str) -> Setting | None:
        """The site's value, if it keeps nothing of hacfg's default."""
        given = self.assigned.get(name)
        return given if given and f"$({name})" not in given.value else None

    @property
    def facts(self) -> Facts:
        """With the network on which it advertises its daemons."""
        facts, network = self.profile.facts, self.pool.site.seen_on
        return evolve(facts, network=network) if network else facts

    @property
    def private_network(self) -> Network | None:
        network = self.pool.private_network
        return network if network and self.profile.among(self.pool.private_hosts) else None

    @property
    def is_on_pools_network(self) -> bool:
        return bool(self.pool.site.seen_on or self.private_network)

    @property
    def managers(self) -> list[str]:
        """As this host calls them."""
        pool = self.pool
        return pool.managers_on(pool.views[-1]) if self.private_network else pool.managers

    @property
    def version(self) -> Version:
        return self.facts.htcondor_version or self.pool.block.version

    @property
    def is_windows(self) -> bool:
        return self.facts.system.is_windows

    @property
    def is_manager(self) -> bool:
        return self.profile.among(self.pool.block.managers.hosts)

    @property
    def is_candidate(self) -> bool:
        """Whether it takes part in the election of the negotiator."""
        return self.is_manager and self.pool.block.elects_negotiator

    @property
    def executes(self) -> bool:
        return self.profile.among(self.pool.block.execute)

    @property
    def submits(self) -> bool:
        return self.profile.among(self.pool.block.submit)

    @property
    def queue(self) -> Queue | None:
        return next((q for q in self.pool.block.queues if self.profile.among(q.hosts)), None)

    @property
    def has_schedd(self) -> bool:
        return self.submits or self.queue is not None

    @property
    def has_credd(self) -> bool:
        chosen = self.profile.among(self.pool.credd_hosts)
        return chosen and self.is_windows and (self.is_manager or self.has_schedd)

    @property
    def has_daemons(self) -> bool:
        return self.is_manager or self.executes or self.has_schedd

    @property
    def is_client(self) -> bool:
        block = self.pool.block
        return any(map(self.profile.among, (block.clients, *(q.clients for q in block.queues))))

    @property
    def remote_schedds(self) -> list[Queue | str]:
        """The schedds on other hosts that its users submit to."""
        block, only = self.pool.block, self.pool.only_schedd
        queues: list[Queue | str] = [q for q in block.queues if self.profile.among(q.clients)]
        return queues or ([only] if only and self.profile.among(block.clients) else [])

    @property
    def queue_with_auth_dir(self) -> Queue | None:
        """Its own, or else one that it submits to."""
        queues = (each for each in (self.queue, *self.remote_schedds) if isinstance(each, Queue))
        return None if self.is_windows else next((each for each in queues if each.auth_dir), None)

    @property
    def offers_fs_remote(self) -> bool:
        is_in_auth = "fs_remote" in self.pool.block.methods and not self.is_windows
        return is_in_auth or self.queue_with_auth_dir is not None

    @property
    def takes_fs_remote(self) -> bool:
        """Whether its own schedd does."""
        has_auth_dir = bool(self.queue and self.queue.auth_dir)
        is_asked = has_auth_dir or "fs_remote" in self.pool.block.methods
        return is_asked and self.has_schedd and not self.is_windows

    @property
    def has_pool_key(self) -> bool:
        """Only to verify tokens, or as the password. Other daemons reach a host through a match."""
        block, queue = self.pool.block, self.queue
        has_token_users = (queue and not queue.auth_dir) or (self.submits and block.clients)
        verifies = block.uses_tokens and bool(self.is_manager or self.has_credd or has_token_users)
        by_password = self.has_daemons and "password" in block.methods and not self.is_windows
        # A dedicated scheduler gives the negotiator no session, and so must check its token.
        negotiates = block.issues_tokens and self.profile.among(self.pool.dedicated_hosts)
        return verifies or by_password or negotiates

    @property
    def local_spool(self) -> str:
        """Where the package keeps SPOOL, on the host's own disk."""
        if self.is_windows:
            return r"C:\condor\spool"
        return DEBIAN_SPOOL if self.facts.system.family is Family.DEBIAN else RPM_SPOOL

    def local_file(self, name: str) -> str:
        """A file in SPOOL that stays on this host even where SPOOL is shared."""
        folder = self.local_spool if self.queue else "$(SPOOL)"
        return folder + ("\\" if self.is_windows else "/") + name
