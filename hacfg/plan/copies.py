"""Matches native files that have no manifest, such as a copy from live hosts, to a site's hosts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from hacfg.deployment.groups import HostGroup, groups_of
from hacfg.diagnostics import Report, in_words
from hacfg.linter.disk import FilesOnDisk
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet, Member, name_of
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.native.image import Image
from hacfg.native.readback import read_as
from hacfg.plan.compare import htcondor, slurm
from hacfg.plan.compare.files import configs_by_path, sources_of
from hacfg.plan.state import GroupState, State
from hacfg.slurm.services import SERVICES

_USUAL_FOLDERS = ("etc", "condor", "config.d")
_RELEASES = ("system", "htcondor_version", "slurm_version", "munge_version")
Copies = tuple[Image | None, ...]  # those that stand for a host's HTCondor, Slurm and munge files


def state_of_copies(images: Sequence[Image], site: Site, new: State) -> State:
    """What the files do not show is taken to be as the site has it. The notes say what that is."""
    matcher = _Matcher(site, new)
    for image in images:
        matcher.add(image)
    old = State.of_groups(list(matcher.groups()), new.users)
    return evolve(old, notes=[*matcher.notes, *_notes_on_missing(old, new)])


def folder_word(image: Image) -> str:
    """The name of the folder that holds a copy of HTCondor's files, which may be a host's."""
    path = Path(image.name)
    parts = () if path.is_file() else path.parts
    return next((each for each in reversed(parts) if each not in _USUAL_FOLDERS), "")


class _Matcher:
    def __init__(self, site: Site, new: State) -> None:
        self._site, self._new = site, new
        self._of_host: dict[Member, Image] = {}
        self._not_in_site: list[GroupState] = []
        self._unmatched: dict[Image, HostGroup] = {}
        self._loaded: dict[object, HostGroup] = {}
        self.notes: list[str] = []

    def add(self, copy: Image) -> None:
        hosts: list[Member] = [*self._site.hosts_named([*copy.hosts, copy.name])]
        hosts = hosts or [
            host
            for each in self._new.groups
            if copy.name in (each.folder.name, each.folder.role)
            for host in each.group.hosts.members
        ]
        if known := [host for host in hosts if host in self._new.hosts]:
            self._of_host |= dict.fromkeys(known, copy)
            return
        like = self._new.groups[0]
        group = self._load(copy, like)
        # A name with no sign of being a host's may be that of a role.
        runs_slurm = group.runs(*SERVICES)
        if copy.hosts and (runs_slurm or "." in copy.name or copy.name[-1:].isdigit()):
            folder = evolve(like.folder, role="", files=(), secrets=())
            self._not_in_site.append(GroupState(group, folder))
        else:
            self._unmatched[copy] = group

    def _load(self, copy: Image, like: GroupState) -> HostGroup:
        """A copy, as the releases of a group of the site would read it."""
        releases = {name: getattr(like.group.image, name) for name in _RELEASES}
        if (key := (copy, *releases.values())) not in self._loaded:
            (self._loaded[key],) = groups_of([evolve(copy, **releases)], Report())
        return self._loaded[key]

    def groups(self) -> Iterator[GroupState]:
        yield from self._not_in_site
        own_pools = self._pool_of_each_host()
        pools = self._pool_of_each_folder(own_pools)
        munge = next((copy for copy, group in self._unmatched.items() if group.munge), None)
        for like in self._new.groups:
            cluster, pool = self._closest_cluster(like), pools.get(like.folder.name)
            copies: dict[Member, Copies] = {}
            for host in like.group.hosts.members:
                own = self._of_host.get(host)
                copies[host] = (own or own_pools.get(host, pool), own or cluster, own or munge)
            for chosen, members in grouped_by(copies, copies.__getitem__).items():
                yield self._combine(like, chosen, HostSet.of_distinct(members))

    def _combine(self, like: GroupState, copies: Copies, hosts: HostSet) -> GroupState:
        pool, cluster, munge = (self._load(copy, like) if copy else None for copy in copies)
        unnamed = next(iter(hosts.dynamic), None)
        group = HostGroup(
            image=evolve(like.group.image, hosts=hosts.names, unnamed=unnamed),
            htcondor=pool.htcondor if pool else None,
            local_slurm=cluster.slurm if cluster else None,
            munge=munge.munge if munge else None,
        )
        is_own = hosts.members[0] in self._of_host
        return GroupState(group, like.folder, copied=dict(_copied(like, group, copies, is_own)))

    def _closest_cluster(self, like: GroupState) -> Image | None:
        """slurm.conf is the same everywhere, so one copy stands for every host."""

        def distance(copy: Image) -> tuple[int, int]:
            config = self._load(copy, like).slurm
            assert config
            return -len(config.by_name), slurm.distance(config, like.group.slurm)

        copies = [copy for copy, it in self._unmatched.items() if it.slurm and like.group.slurm]
        return min(copies, key=distance) if copies[1:] else next(iter(copies), None)

    def _pool_of_each_host(self) -> dict[Member, Image]:
        """For copies without `etc/`, in folders that are named after hosts of the site."""
        found: dict[Member, list[Image]] = defaultdict(list)
        for copy, group in self._unmatched.items():
            for host in self._site.hosts_named([folder_word(copy)]):
                if host in self._new.hosts and group.htcondor:
                    found[host].append(copy)
        return {host: copies[0] for host, copies in found.items() if len(copies) == 1}

    def _pool_of_each_folder(self, own: dict[Member, Image]) -> dict[str, Image]:
        """HTCondor's files differ by role, so each copy stands for the folder that is nearest."""
        chosen = {self._new.hosts[host].folder.name: copy for host, copy in own.items()}
        for copy, group in self._unmatched.items():
            if not group.htcondor or copy in own.values():
                continue
            free = [g for g in self._new.groups if g.htcondor and g.folder.name not in chosen]
            if not free:
                self.notes.append(f"{copy.name} is not compared: no folder is left for it")
                continue
            nearest = min(free, key=lambda g: htcondor.distance(self._load(copy, g), g.group))
            chosen[nearest.folder.name] = copy
            self.notes.append(f"{copy.name} is taken for HTCondor's files of {nearest.folder.name}")
        return chosen


def _copied(
    like: GroupState, group: HostGroup, copies: Copies, is_own: bool
) -> Iterator[tuple[str, bytes | None]]:
    """What the copies show of the site's files. Only a host's own shows that one is missing."""
    on_disk = [it.files for it in copies if it and isinstance(it.files, FilesOnDisk)]
    configs, loaded = configs_by_path(like), sources_of(group)
    for file in like.folder.files:
        path, config = read_as(file.path, file.stored_as), configs.get(file.path)
        content = next((it for each in on_disk if (it := each.content(path)) is not None), None)
        is_missing = is_own and any(each.shows(path) for each in on_disk)
        if config in loaded if config else content is not None or is_missing:
            yield file.path, content


def _notes_on_missing(old: State, new: State) -> Iterator[str]:
    hosts_without: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for each in old.groups:
        members = each.group.hosts.members
        if site_has := new.hosts.get(members[0]):
            hosts_without[tuple(_missing(each, site_has))] += map(name_of, members)
    for parts, hosts in hosts_without.items():
        if parts:
            yield f"not compared, as there is no copy: {in_words(parts)} on {describe(hosts)}"
    yield "a copy does not show releases, roles, secrets, owners or modes, which are not compared"


def _missing(old: GroupState, new: GroupState) -> Iterator[str]:
    if new.htcondor and not old.htcondor:
        yield "HTCondor's files"
    own = new.group.local_slurm.by_name if new.group.local_slurm else ()
    yield from (name for name in own if name not in old.group.slurm_files)
    if new.group.munge and not old.group.munge:
        yield "munge's options"
