"""The native options that one block takes, in the releases that will read them."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.diagnostics import NOWHERE
from hacfg.htcondor import names as htcondor
from hacfg.htcondor.derived import source_of
from hacfg.htcondor.host_lists import with_hosts_written_out
from hacfg.lsp.outline import Outline
from hacfg.model.declaration import Declaration
from hacfg.model.htcondor import HTCondor, HTCondorOn
from hacfg.model.site import Site
from hacfg.model.slurm import Accounting, OptionFile, Partition, Qos, Slurm, SlurmAccount, SlurmOn
from hacfg.model.topology import Device, Gpu, Gres
from hacfg.model.version import UNKNOWN_VERSION, Version
from hacfg.native.catalog import Catalog, Spec
from hacfg.slurm import tables
from hacfg.slurm.write import INCLUDE
from hacfg.syntax.tree import Word

_SLURM_TABLES: dict[type[Declaration], tables.OptionTable] = {
    Slurm: tables.GLOBAL,
    Partition: tables.PARTITION,
    SlurmOn: tables.NODE,
    Accounting: tables.ACCOUNTING,
    Gpu: tables.GPU,
    Gres: tables.GRES,
    Device: tables.DEVICE,
    Qos: tables.QOS,
    SlurmAccount: tables.ACCOUNT,
}
_LETTERS_BEFORE_COMPOSING = 3  # HTCondor's patterns make more names than anyone can scroll through


@frozen
class _CatalogView:
    catalog: Catalog
    versions: frozenset[Version]  # none while the site names no release

    def reached(self, release: str | None) -> bool:
        return any(release and version.at_least(release) for version in self.versions)

    def in_use(self, specs: Iterable[Spec]) -> Iterator[Spec]:
        for spec in specs:
            is_known = all(map(spec.known_to, self.versions or [self.catalog.newest]))
            if is_known and not self.reached(spec.ignored):
                yield spec

    def table(self, name: str) -> Iterator[Spec]:
        return self.in_use(self.catalog.table(name).values())


@frozen
class SlurmOptions(_CatalogView):
    option_table: tables.OptionTable

    @property
    def _besides(self) -> dict[str, Spec]:
        """What `slurm` itself takes that is no option of slurm.conf."""
        if self.option_table is not tables.GLOBAL:
            return {}
        of_blocks = (it for it in tables.TOPOLOGY.table.values() if it.type != "record")
        return {each.name.lower(): each for each in (*of_blocks, Spec(name=INCLUDE, type="path"))}

    def find(self, name: str) -> Spec | None:
        spec = self.option_table.table.get(name) or self._besides.get(name.lower())
        return self.option_table.table[spec.alias] if spec and spec.alias else spec

    def derived_from(self, name: str) -> str | None:
        return self.option_table.derived.get(name)

    def has_hosts(self, spec: Spec) -> bool:
        return spec.type == "hosts"

    def offered(self, typed: str) -> Iterator[Spec]:
        specs = self.in_use((*self.option_table.table.values(), *self._besides.values()))
        return (spec for spec in specs if not (spec.alias or spec.secret or spec.type == "record"))


@frozen
class HTCondorOptions(_CatalogView):
    names: htcondor.Names
    pool: HTCondor
    site: Site | None

    def find(self, name: str) -> Spec | None:
        return self.names.find(name)

    def derived_from(self, name: str) -> str | None:
        return source_of(name, self.pool.hosts, self.pool)

    def has_hosts(self, spec: Spec) -> bool:
        """Whether the compiler would write out a host that it finds in this option."""
        if spec.type != "list" or not self.site or not len(self.pool.hosts):
            return False
        host = Word(self.pool.hosts.first, NOWHERE)
        return with_hosts_written_out(spec.name, host, self.site) is not host

    def offered(self, typed: str) -> Iterator[Spec]:
        yield from self.table("options")
        if len(typed) >= _LETTERS_BEFORE_COMPOSING:
            begun = (name for name in self.names.near(typed) if name.startswith(typed.upper()))
            yield from self.in_use(filter(None, map(self.find, begun)))


Options = SlurmOptions | HTCondorOptions


def options_of(model: type[Declaration], head: tuple[str, ...], outline: Outline) -> Options | None:
    site = outline.site
    option_table = tables.OF_BLOCK.get(head[0]) if model is OptionFile else _SLURM_TABLES.get(model)
    if option_table:
        slurm = (site.slurm if site else None) or Slurm()
        own = [facts.slurm_version for facts in site.facts_of(slurm.hosts)] if site else []
        return SlurmOptions(tables.CATALOG, _versions(own, slurm.version), option_table)
    if model not in (HTCondor, HTCondorOn):
        return None
    pool = (site.htcondor if site else None) or HTCondor()
    blocks = (each for each in pool.statements if isinstance(each, HTCondorOn))
    narrowed = (each.hosts for each in blocks if _bare(each.at.head.text) == _bare("".join(head)))
    hosts = next(narrowed, pool.hosts) & pool.hosts
    own = [facts.htcondor_version for facts in site.facts_of(hosts)] if site else []
    macros = [each.name for each in outline.declared(["define"])]
    names = htcondor.Names(macros, daemons=macros)
    return HTCondorOptions(htcondor.CATALOG, _versions(own, pool.version), names, pool, site)


def _versions(of_hosts: list[Version | None], default: Version) -> frozenset[Version]:
    return frozenset(version or default for version in of_hosts or [None]) - {UNKNOWN_VERSION}


def _bare(head: str) -> str:
    return "".join(head.replace(",", "").split())
