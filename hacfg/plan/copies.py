"""Native files with no manifest, such as a copy from live hosts: whose are they?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve

from hacfg.deployment.slurm.daemons import daemons_of
from hacfg.diagnostics import Report, in_words
from hacfg.htcondor.load import load as load_htcondor
from hacfg.linter.discovery import Discovery
from hacfg.model.hostlist import describe
from hacfg.model.hostset import Member, name_of
from hacfg.model.site import Site
from hacfg.munge.load import load as load_munge
from hacfg.native.image import Caveats, Image
from hacfg.output.listing import ListedFolder
from hacfg.plan.compare import htcondor, slurm
from hacfg.plan.state import Setup, State, image_with
from hacfg.slurm.load import load as load_slurm

_USUAL_FOLDERS = ("etc", "condor", "config.d")


def state_of_copies(paths: Sequence[Path], site: Site, new: State) -> tuple[State, tuple[str, ...]]:
    """What the files do not show is taken to be as the site has it. The notes say what that is."""
    caveats = Caveats()
    matching = _Matching(site, new)
    for image in Discovery(Report(), caveats).images(paths):
        matching.place(image)
    hosts = matching.hosts()
    return State(hosts=hosts, users=new.users), (*matching.notes, *_unseen(hosts, new))


def folder_word(image: Image) -> str:
    """The name of the folder that holds a copy of HTCondor's files, which may be a host's."""
    path = Path(image.name)
    parts = () if path.is_file() else path.parts
    return next((each for each in reversed(parts) if each not in _USUAL_FOLDERS), "")


class _Matching:
    def __init__(self, site: Site, new: State) -> None:
        self._site, self._new, self._classes = site, new, new.by_setup
        self._named: dict[Member, Image] = {}
        self._strangers: dict[Member, Setup] = {}
        self._nameless: list[Image] = []
        self.notes: list[str] = []

    def place(self, image: Image) -> None:
        hosts: list[Member] = [*self._site.hosts_named([*image.hosts, image.name])]
        hosts = hosts or [
            host
            for setup, members in self._classes.items()
            if image.name in (setup.folder.name, setup.folder.role)
            for host in members
        ]
        if known := [host for host in hosts if host in self._new.hosts]:
            self._named |= dict.fromkeys(known, image)
        elif image.hosts and (services := _services(image)) is not None:
            self._strangers |= dict.fromkeys(image.hosts, self._stranger(image, services))
        else:
            self._nameless.append(image)

    def _stranger(self, image: Image, services: tuple[str, ...]) -> Setup:
        """A host that the site does not have."""
        like = next(iter(self._classes))
        folder: ListedFolder = evolve(like.folder, role="", services=services, files=(), secrets=())
        return _setup(evolve(like, folder=folder), image, image, image)

    def hosts(self) -> dict[Member, Setup]:
        own_pools, hosts = self._pool_of_each_host(), dict(self._strangers)
        pools = self._pool_of_each_class(own_pools)
        munge = next((each for each in self._nameless if load_munge(each, Report())), None)
        for setup, members in self._classes.items():
            cluster, usual = self._closest_cluster(setup), pools.get(setup)
            pool_of = {host: own_pools.get(host, usual) for host in members}
            rest = {pool: _setup(setup, pool, cluster, munge) for pool in set(pool_of.values())}
            own = {
                image: _setup(setup, image, image, image)
                for image in set(map(self._named.get, members))
                if image
            }
            hosts |= {
                h: own[self._named[h]] if h in self._named else rest[pool_of[h]] for h in members
            }
        return hosts

    def _closest_cluster(self, setup: Setup) -> Image | None:
        """slurm.conf is the same everywhere, so one copy stands for every host."""

        def distance(image: Image) -> tuple[int, int]:
            config = load_slurm(image_with(image, setup.software), Report())
            assert config
            return -sum(1 for _ in config.files), slurm.distance(config, setup.slurm)

        candidates = [each for each in self._nameless if setup.slurm and load_slurm(each, Report())]
        return min(candidates, key=distance) if candidates[1:] else next(iter(candidates), None)

    def _pool_of_each_host(self) -> dict[Member, Image]:
        """For copies without `etc/`, in folders that are named after hosts of the site."""
        copies: dict[Member, list[Image]] = defaultdict(list)
        for image in self._nameless:
            for host in self._site.hosts_named([folder_word(image)]):
                if host in self._new.hosts and _has_pool(image):
                    copies[host].append(image)
        return {host: images[0] for host, images in copies.items() if len(images) == 1}

    def _pool_of_each_class(self, own: dict[Member, Image]) -> dict[Setup, Image]:
        """HTCondor's files differ by role, so each copy stands for the folder that is nearest."""
        chosen = {self._new.hosts[host].folder: image for host, image in own.items()}
        others = (each for each in self._nameless if each not in own.values())
        for image in filter(_has_pool, others):
            free = [s for s in self._classes if s.htcondor and s.folder not in chosen]
            if not free:
                self.notes.append(f"{image.name} is not compared: no folder is left for it")
                continue
            nearest = min(free, key=lambda s: htcondor.distance(_setup(s, image, None, None), s))
            chosen[nearest.folder] = image
            self.notes.append(
                f"{image.name} is taken for HTCondor's files of {nearest.folder.name}"
            )
        return {setup: chosen[setup.folder] for setup in self._classes if setup.folder in chosen}


@cache
def _has_pool(image: Image) -> bool:
    return load_htcondor(image, Report()) is not None


def _services(image: Image) -> tuple[str, ...] | None:
    """None if nothing shows that its name is a host's, and not a role's."""
    cluster, has_pool = load_slurm(image, Report()), _has_pool(image)
    daemons = sorted(daemons_of(cluster) or ()) if cluster else []
    is_a_host = daemons or "." in image.name or image.name[-1:].isdigit()
    return (*daemons, *["condor"] * has_pool) if is_a_host else None


def _setup(like: Setup, pool: Image | None, cluster: Image | None, munge: Image | None) -> Setup:
    def adopted(image: Image | None) -> Image | None:
        return evolve(image_with(image, like.software), hosts=()) if image else None

    return Setup(
        folder=like.folder,
        software=like.software,
        htcondor=adopted(pool) if pool and _has_pool(pool) else None,
        slurm_image=adopted(cluster),
        munge_image=adopted(munge),
    )


def _unseen(old: dict[Member, Setup], new: State) -> Iterator[str]:
    hosts_without: dict[tuple[str, ...], list[str]] = defaultdict(list)
    lacking: dict[tuple[Setup, Setup], tuple[str, ...]] = {}
    for host, setup in new.hosts.items():
        if (pair := (old[host], setup)) not in lacking:
            lacking[pair] = tuple(_lacks(*pair))
        hosts_without[lacking[pair]].append(name_of(host))
    for parts, hosts in hosts_without.items():
        if parts:
            yield f"not compared, for want of a copy: {in_words(parts)} on {describe(hosts)}"
    yield "a copy does not show releases, roles, secrets or other files, which are not compared"


def _lacks(old: Setup, new: Setup) -> Iterator[str]:
    if new.htcondor and not old.htcondor:
        yield "HTCondor's files"
    copied = {file.name for file in old.slurm.files} if old.slurm else set()
    own = (file.name for file in (new.slurm.files if new.slurm else ()))
    yield from (
        name for name in own if name not in copied and f"/etc/slurm/{name}" in (new.files or ())
    )
    if new.munge and not old.munge:
        yield "munge's options"
