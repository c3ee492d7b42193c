"""One side of a plan: what each host has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from attrs import Factory, evolve, frozen

from hacfg.diagnostics import Report, Source
from hacfg.model.hostnames import is_loopback, node_name
from hacfg.model.hostset import Member, Unnamed
from hacfg.model.runs import grouped_by
from hacfg.model.systems import SYSTEMS, System
from hacfg.model.version import Version
from hacfg.munge import config as munge
from hacfg.munge.load import load as load_munge
from hacfg.native.image import Caveats, FilesInMemory, Image
from hacfg.output.listing import ListedFolder, ListedUser, Manifest
from hacfg.slurm import config as slurm
from hacfg.slurm.load import load as load_slurm
from hacfg.syntax.files import decode

Hosts = frozenset[Member]


@frozen(cache_hash=True)
class Software:
    system: System | None = None
    htcondor: Version | None = None
    slurm: Version | None = None
    munge: Version | None = None


@frozen(eq=False, kw_only=True)
class Setup:
    """What like hosts share. An image is None where they have none, or it is not known."""

    folder: ListedFolder
    software: Software
    htcondor: Image | None
    slurm_image: Image | None
    munge_image: Image | None
    files: Mapping[str, bytes] | None = None  # by path on the host; None for a copy of some

    @property
    def services(self) -> tuple[str, ...]:
        return self.folder.services

    @cached_property
    def slurm(self) -> slurm.Config | None:
        return load_slurm(self.slurm_image, Report()) if self.slurm_image else None

    @cached_property
    def munge(self) -> munge.Config | None:
        return load_munge(self.munge_image, Report()) if self.munge_image else None


@frozen
class Database:
    server: Member
    name: str


@frozen(eq=False, kw_only=True)
class State:
    hosts: Mapping[Member, Setup] = Factory(dict)
    addresses: Mapping[str, str] = Factory(dict)
    users: tuple[ListedUser, ...] = ()

    def running(self, service: str) -> Hosts:
        return self._by_service.get(service, frozenset())

    @cached_property
    def by_setup(self) -> Mapping[Setup, Sequence[Member]]:
        return grouped_by(self.hosts, self.hosts.__getitem__)

    @cached_property
    def _by_service(self) -> dict[str, Hosts]:
        found: dict[str, Hosts] = {}
        for setup, hosts in self.by_setup.items():
            found |= {each: found.get(each, frozenset()).union(hosts) for each in setup.services}
        return found

    @cached_property
    def by_node(self) -> dict[str, Member]:
        return {node_name(host): host for host in self.hosts if isinstance(host, str)}

    @cached_property
    def controller_config(self) -> slurm.Config | None:
        setups = (self.hosts[host] for host in sorted(self.running("slurmctld")))
        return next(filter(None, (setup.slurm for setup in setups)), None)

    @cached_property
    def database(self) -> Database | None:
        """That of the primary slurmdbd."""
        config = self.controller_config
        primary = self.by_node.get(
            node_name((config and config.option("AccountingStorageHost")) or "")
        )
        own = self.hosts[primary].slurm if primary in self.running("slurmdbd") and primary else None
        if not (primary and own and own.slurmdbd):
            return None
        server, name = own.slurmdbd.get("StorageHost"), own.slurmdbd.get("StorageLoc")
        is_local = not server or is_loopback(server.text)
        host = self.by_node.get(node_name(server.text), server.text) if server else primary
        return Database(primary if is_local else host, name.text if name else "slurm_acct_db")


def image_with(image: Image, software: Software) -> Image:
    return evolve(
        image,
        system=software.system,
        htcondor_version=software.htcondor,
        slurm_version=software.slurm,
        munge_version=software.munge,
    )


@cache
def _source(path: str, content: bytes) -> Source:
    """Equal files share one, on both sides, so that each is parsed once."""
    return decode(path, content)


def state_of_tree(
    manifest: Manifest, files: Mapping[str, bytes], hint: State | None = None
) -> State:
    """`hint` settles the releases of hosts that an early manifest only lists by folder."""
    images = {folder: _image(folder, files) for folder in manifest.folders.values()}
    served = next((each for folder, each in images.items() if "slurmctld" in folder.services), None)

    @cache
    def setup(folder: ListedFolder, software: Software) -> Setup:
        image = image_with(images[folder], software)
        fetches = "slurmd" in folder.services and not image.files.read("/etc/slurm/slurm.conf")
        return Setup(
            folder=folder,
            software=software,
            htcondor=image if folder.htcondor_versions else None,
            slurm_image=image_with(served, software) if fetches and served else image,
            munge_image=image,
            files={f.path: files.get(f"{folder.name}/{f.stored_as}", b"") for f in folder.files},
        )

    hosts: dict[Member, Setup] = {}
    for folder in manifest.folders.values():
        members: list[Member] = [*folder.hosts, *[Unnamed(folder.role, True)] * folder.dynamic]
        usual = _software(folder, "", None)
        is_mixed = any(len(values) > 1 for values in _releases(folder).values())
        for host in members:
            hinted = hint.hosts.get(host) if hint and is_mixed else None
            software = _software(folder, host, hinted) if is_mixed else usual
            hosts[host] = setup(folder, software)
    addresses = {h: a for each in manifest.folders.values() for h, a in each.addresses.items()}
    return State(hosts=hosts, addresses=addresses, users=manifest.users)


def _image(folder: ListedFolder, files: Mapping[str, bytes]) -> Image:
    contents = {f"/{f.stored_as}": files.get(f"{folder.name}/{f.stored_as}") for f in folder.files}
    sources = {path: _source(path, data) for path, data in contents.items() if data is not None}
    return Image(
        name=folder.name,
        files=FilesInMemory(sources),
        caveats=Caveats(),
        complete=True,
        services=folder.services,
        provided=frozenset(secret.path for secret in folder.secrets),
    )


def _releases(folder: ListedFolder) -> dict[str, list[str]]:
    versions = (folder.htcondor_versions, folder.slurm_versions, folder.munge_versions)
    names = (f"{product}_versions" for product in ("htcondor", "slurm", "munge"))
    texts = {name: list(map(str, each)) for name, each in zip(names, versions, strict=True)}
    return {"systems": [system.name for system in folder.systems], **texts}


def _software(folder: ListedFolder, host: Member, hinted: Setup | None) -> Software:
    like = hinted.software if hinted else Software()
    guesses: Iterable[object] = (
        like.system and like.system.name,
        like.htcondor,
        like.slurm,
        like.munge,
    )

    def chosen(key: str, values: list[str], guess: object) -> str | None:
        by_host = folder.mixed.get(key, {})
        if isinstance(host, str) and host in by_host:
            return by_host[host]
        return str(guess) if str(guess) in values else next(iter(values), None)

    system, *versions = (
        chosen(*pair, guess) for pair, guess in zip(_releases(folder).items(), guesses, strict=True)
    )
    return Software(SYSTEMS.get(system or ""), *(Version(v) if v else None for v in versions))
