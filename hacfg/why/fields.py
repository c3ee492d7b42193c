"""Finds where the site gives a field, as it holds for one host. reasons.toml names the fields."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from attrs import field, frozen

from hacfg.htcondor.pool import Pool
from hacfg.model.hostset import HostSet, Member
from hacfg.model.overrides import breadth
from hacfg.model.site import Site
from hacfg.model.units import format_duration
from hacfg.resolve.blocks import name_of
from hacfg.resolve.hooks import host_names
from hacfg.resolve.names import evaluate, site_hosts
from hacfg.syntax.tree import Assign, Block
from hacfg.why.answer import Field, Kind, Line, Origin
from hacfg.why.outline import KeyHistory, Layers, Outline, key_history, of_host

_NESTED = {"parallel": "htcondor", "flock": "htcondor", "rest": "slurm", "accounting": "slurm"}
_NESTED |= dict.fromkeys(("job_container", "acct_gather"), "slurm")
# A host has these blocks by way of one of its facts.
_BY_FACT = {"hardware": "hardware", "gpu": "hardware", "gres": "hardware", "network": "network"}
_FEW_HOSTS = 16


@frozen
class FieldSource:
    field: Field
    lines: list[Line]
    overridden: list[Origin]


@frozen(eq=False)
class Fields:
    site: Site
    outline: Outline
    _sets: dict[int, HostSet] = field(init=False, factory=dict)  # by the id of a block

    def find(self, reference: str, host: Member, subject: str | None = None) -> FieldSource | None:
        """`[HOST_SET:]BLOCK[.KEY]`. None if the site leaves it out, and it has no default."""
        host_set, _, name = reference.rpartition(":")
        kind, _, key = name.partition(".")
        lines: list[Line] = []
        lost: list[Assign] = []
        for each in self._hosts(host_set) if host_set else [host]:
            for layers in self.layers_of(kind, each, subject):
                if key:
                    lines += self.lines(found := key_history(layers, key))
                    lost += found.lost
                else:
                    heads = [it for layer in layers for it in layer if it.key.text == kind]
                    lines += self.outline.cite(heads[-1]) if heads else ()
        if lines and kind in _BY_FACT and not host_set and not (kind == "network" and subject):
            lines += self.lines(key_history(self._facts(host), _BY_FACT[kind]))
        default = None if lines else self._default(name, host)
        if not (lines or default):
            return None
        shown = Field(key if kind in ("site", "facts") and key else name, default)
        return FieldSource(shown, lines, [] if host_set else list(map(self.as_origin, lost)))

    def lines(self, found: KeyHistory) -> list[Line]:
        statements: list[Assign | Block] = [*found.kept, *found.extending]
        return [line for statement in statements for line in self.outline.cite(statement)]

    def as_origin(self, assign: Assign) -> Origin:
        kind = Kind.UNSET if assign.unsets else Kind.ADDED if assign.appends else Kind.SET
        value = None if assign.unsets else " ".join(assign.value.span.text.split())
        return Origin(kind, assign.key.text, value, lines=tuple(self.outline.cite(assign)))

    def layers_of(self, kind: str, host: Member, subject: str | None = None) -> list[Layers]:
        """`subject` picks one partition, switch, gpu, gres, interface or network."""
        outline, facts = self.outline, self.site.facts[host]
        match kind:
            case "facts":
                return [self._facts(host)]
            case "hosts":
                return [[self._declaring(host)]]
            case "munge":
                munge = outline.blocks(kind)
                return [[munge, *self._overrides(munge, host)]]
            case "interface":
                return [[outline.named(kind, subject or "", it) for it in self._facts(host)]]
            case "network" if subject:
                return [outline.extends_chain(kind, subject)]
            case "hardware" | "network":
                block = facts.hardware if kind == "hardware" else facts.network
                return [outline.extends_chain(kind, block.name)] if block else []
            case "gpu" | "gres":
                return list(self._resources(kind, host, subject))
            case "device":
                gpus = (it for each in self._resources("gpu", host, subject) for it in chain(*each))
                return [[[device]] for device in outline.blocks(kind, gpus)]
            case "queue" | "queues" | "storage":
                return list(self._of_pool(kind, host))
        return self._same_for_all_hosts(kind, subject)

    def _same_for_all_hosts(self, kind: str, subject: str | None) -> list[Layers]:
        outline = self.outline
        match kind:
            case "group" | "block":
                blocks = outline.blocks(kind, outline.blocks("slurm") if kind == "block" else None)
                return [[[each for each in blocks if subject in (None, name_of(each))][:1]]]
            case "partition" | "switch":
                return [outline.extends_chain(kind, subject or "", outline.blocks("slurm"))]
            case "qos" | "account":
                blocks = outline.blocks(kind, outline.blocks("slurm"))
                return [[[it]] for it in blocks if subject in (None, name_of(it))]
            case "partitions":
                slurm = outline.blocks("slurm")
                return [[[block]] for block in outline.blocks("partition", slurm)]
            case "user":
                account = self.site.htcondor.run_as if self.site.htcondor else ""
                return [[outline.named(kind, account)]]
        return [[outline.blocks(kind, outline.blocks(_NESTED[kind]) if kind in _NESTED else None)]]

    def _facts(self, host: Member) -> Layers:
        role = self.outline.named("role", self.role_of(host))
        own = self._declaring(host)
        return [self.outline.blocks("site"), role, own, *self._overrides(None, host)]

    def role_of(self, host: Member) -> str:
        return next(role.name for role in self.site.roles if role.hosts.has_member(host))

    def _declaring(self, host: Member) -> list[Block]:
        role = self.outline.named("role", self.role_of(host))
        blocks = (each for each in self.outline.blocks("hosts", role) if host in self._set(each))
        return [of_host(block, host) for block in blocks] if isinstance(host, str) else []

    def _overrides(self, within: list[Block] | None, host: Member) -> Layers:
        blocks = (on for on in self.outline.blocks("on", within) if self._set(on).has_member(host))
        return [[on] for on in sorted(blocks, key=lambda on: -breadth(self._set(on)))]

    def _set(self, block: Block) -> HostSet:
        """The hosts that a `hosts` block declares, or that an `on` block names."""
        if id(block) not in self._sets:
            assert block.label
            label = self.outline.constants.expand(block.label)
            if block.key.text == "hosts":
                self._sets[id(block)] = evaluate(label, lambda it: HostSet.of(host_names(it)))
            else:
                self._sets[id(block)] = evaluate(label, lambda it: site_hosts(it, self.site))
        return self._sets[id(block)]

    def _resources(self, kind: str, host: Member, subject: str | None) -> Iterator[Layers]:
        for hardware in self.layers_of("hardware", host):
            blocks = self.outline.blocks(kind, (block for layer in hardware for block in layer))
            for name in dict.fromkeys(name_of(block) or "" for block in blocks):
                if subject in (None, name):
                    # Each hardware block stands beside its own, for the sake of its `extends`.
                    yield [[*self.outline.named(kind, name, layer), *layer] for layer in hardware]

    def _of_pool(self, kind: str, host: Member) -> Iterator[Layers]:
        pool, outline = self._pool, self.outline
        if pool and kind == "storage":
            yield from ([outline.named(kind, each.name)] for each in pool.job_storage)
        elif pool:
            for queue in pool.block.queues:
                is_only = queue is pool.only_schedd and pool.block.clients.has_member(host)
                is_own = queue.hosts.has_member(host) or queue.clients.has_member(host)
                if kind == "queues" or is_only or is_own:
                    yield [outline.named("queue", queue.name, outline.blocks("htcondor"))]

    @cached_property
    def _pool(self) -> Pool | None:
        return Pool(self.site, self.site.htcondor, False) if self.site.htcondor else None

    def _hosts(self, host_set: str) -> list[Member]:
        """The hosts of a set that reasons.toml names. For a large set, one of each kind."""
        slurm, pool, sets = self.site.slurm, self._pool, {}
        if slurm:
            sets["primary"] = HostSet.of([slurm.controllers.first])
            sets |= {"controllers": slurm.controllers, "nodes": slurm.nodes, "cluster": slurm.hosts}
            sets["accountants"] = slurm.accounting.own if slurm.accounting else HostSet()
        if pool:
            sets |= {"managers": pool.block.managers.hosts, "pool": pool.block.hosts}
            sets["credds"] = pool.credd_hosts
        members = sets.get(host_set, HostSet()).members
        if len(members) <= _FEW_HOSTS:
            return members
        return list({self.site.facts[host]: host for host in members}.values())

    def _default(self, name: str, host: Member) -> str | None:
        site, pool, slurm = self.site, self.site.htcondor, self.site.slurm
        defaults = {"site.failover": format_duration(site.failover)}
        defaults["facts.os"] = site.facts[host].system.name
        if pool:
            defaults["htcondor.auth"] = f"[{', '.join(pool.methods)}]"
            defaults |= {"htcondor.port": str(pool.port), "htcondor.run_as": pool.run_as}
        if slurm:
            defaults |= {"slurm.auth": slurm.auth.value, "slurm.run_as": slurm.run_as}
        return defaults.get(name)
