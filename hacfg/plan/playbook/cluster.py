"""The live hosts as the old side of a plan, and the tree as the new one."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Self

from attrs import evolve, frozen

from hacfg.deployment.units import UNITS
from hacfg.model.hostset import name_of
from hacfg.model.runs import grouped_by
from hacfg.native.configuration import Secret
from hacfg.native.effect import Action
from hacfg.native.secrets import ROTATIONS
from hacfg.output.listing import ListedFolder
from hacfg.plan import changes_between
from hacfg.plan.change import Need, hosts_in
from hacfg.plan.playbook.host import Host, KeyFolder
from hacfg.plan.playbook.look import Seen
from hacfg.plan.playbook.request import Refusal, Request
from hacfg.plan.playbook.tree import Tree
from hacfg.plan.rollout.pace import Pace
from hacfg.plan.rollout.servers import all_servers
from hacfg.plan.rollout.work import Observed, Work
from hacfg.plan.state import State

_DUE = {"restart": Action.RESTART, "reload": Action.RECONFIGURE}


@frozen(kw_only=True, eq=False)
class Cluster:
    request: Request
    tree: Tree
    seen: Mapping[str, Host]  # among them the servers that --limit leaves out
    unreachable: frozenset[str]  # of those in the run

    @classmethod
    def of(cls, request: Request, tree: Tree) -> Self:
        keys, seen = KeyFolder(request.keys), {}
        for name, answer in request.answers.items():
            if answer.get("unreachable") or "timedout" in answer or "rc" not in answer:
                continue
            if answer["rc"]:
                said = answer.get("stderr") or answer.get("module_stderr") or answer.get("msg")
                raise Refusal(f"cannot look at {name}: {said}", "mend that, or use --limit")
            in_run = request.folders.get(name)
            seen[name] = Host(
                name=name,
                seen=Seen.parse(name, answer["stdout"]),
                tree=tree,
                listed=tree.folder(in_run) if in_run else tree.state.hosts[name].folder,
                keys=keys,
                has_owners=not request.only_copies,
            )
        unreachable = frozenset(request.folders.keys() - seen.keys())
        return cls(request=request, tree=tree, seen=seen, unreachable=unreachable)

    def why_unreachable(self, name: str) -> str:
        return " ".join(str(self.request.answers[name].get("msg", "")).split())

    @cached_property
    def hosts(self) -> list[Host]:
        """Those that take part."""
        left = self.request.options.leave_behind
        return [
            h for h in self.seen.values() if h.name in self.request.folders and h.name not in left
        ]

    @cached_property
    def installed(self) -> list[Host]:
        """Those of them that do not boot from an image, and so may be written to."""
        return [host for host in self.hosts if not host.listed.image]

    @cached_property
    def missing(self) -> list[str]:
        """Those that should have taken part, and cannot."""
        excused = self.tree.state.may_be_off.union(self.request.options.leave_behind)
        return sorted(self.unreachable - excused)

    @cached_property
    def work(self) -> Work:
        work = self._work(self.seen)
        # A host may keep an old image for months, and what it lacks is no news to the others.
        waiting = hosts_in(work.stale_images) - work.reimaged
        current = {name: host for name, host in self.seen.items() if name not in waiting}
        return self._work(current) if waiting else work

    def _work(self, seen: Mapping[str, Host]) -> Work:
        old, new = self._states(seen)
        replaced: dict[Secret, set[str]] = {}
        for host in seen.values():
            for secret in host.replaced_secrets:
                replaced.setdefault(secret, set()).add(host.name)
        changes = changes_between(old, new, {s: frozenset(on) for s, on in replaced.items()})
        taking_part = {host.name for host in self.hosts if host.seen.has_systemd}
        observed = Observed(
            down={u: frozenset(n for n, h in self.seen.items() if u in h.down) for u in UNITS},
            leader=next((name for name, host in self.seen.items() if host.seen.leads), None),
            left_out=frozenset(new.hosts.keys() - taking_part),
            due=tuple(self._due()),
            rotating=frozenset(
                key for key in ROTATIONS if any(f"rotate-{key}" in h.seen.due for h in self.hosts)
            ),
        )
        options = self.request.options
        return Work(old, new, changes, Pace(options.wave, options.drain), observed)

    def _due(self) -> Iterator[Need]:
        fetched = {host.name: self.tree.fetched_by(host.listed) for host in self.hosts}
        controllers = (host for host in self.seen.values() if "slurmctld" in host.listed.services)
        # While a controller is yet to change, the comparison says what its nodes need.
        is_served = all(host.is_up_to_date and not host.seen.before for host in controllers)
        for host in self.hosts:
            names = [*host.seen.due, *(f"restart-{unit}" for unit in self.request.options.restart)]
            is_stale = fetched[host.name] not in ("", host.seen.record.fetches)
            if is_served and is_stale and not host.listed.image:
                names.append("restart-slurmd")
            for verb, _, unit in (name.partition("-") for name in names):
                if verb in _DUE and unit in host.services:
                    yield Need(_DUE[verb], unit, frozenset([host.name]))

    def _states(self, seen: Mapping[str, Host]) -> tuple[State, State]:
        """A host that was not seen is taken to be as the tree has it, unless it has an image."""
        tree, before, after = self.tree, [], []
        texts = {tree.manifest.checksums[name]: content for name, content in tree.files.items()}
        alike = grouped_by(seen.values(), _likeness)
        for number, hosts in enumerate(alike.values()):
            host = hosts[0]
            texts |= host.seen.texts
            own = _for_hosts(host.folder, f"{host.folder.name}~{number}", [h.name for h in hosts])
            after.append(evolve(own, files=own.files + host.foreign_files))
            if host.files_as_read or host.services:
                files, secrets = host.files_as_read + host.foreign_files, host.secrets_as_read
                before.append(evolve(own, files=files, secrets=secrets, services=host.services))
        servers = [seen[name] for name in map(name_of, all_servers(tree.state)) if name in seen]
        for folder in tree.manifest.folders.values():
            if unseen := [host for host in folder.hosts if host not in seen]:
                after.append(_for_hosts(folder, folder.name, unseen))
                before.append(_as_on(servers, after[-1]) if folder.image else after[-1])

        def state(folders: list[ListedFolder]) -> State:
            files = {
                f"{it.name}/{f.stored_as}": texts[f.sha256] for it in folders for f in it.files
            }
            return State.of_tree(evolve(tree.manifest, folders={f.name: f for f in folders}), files)

        return state(before), state(after)


def _as_on(servers: Iterable[Host], folder: ListedFolder) -> ListedFolder:
    """An image is no newer than the servers, in the files that it shares with them."""
    stale = {
        file.sha256: read.sha256
        for host in servers
        for file, read in product(host.folder.files, host.files_as_read)
        if file.path == read.path and file.sha256 != read.sha256
    }
    files = (evolve(it, sha256=stale.get(it.sha256, it.sha256)) for it in folder.files)
    return evolve(folder, files=tuple(files))


def _likeness(host: Host) -> object:
    contents = host.files_as_read, host.foreign_files, host.secrets_as_read
    return host.listed.name, tuple(host.unmounted), host.services, contents


def _for_hosts(folder: ListedFolder, name: str, hosts: list[str]) -> ListedFolder:
    """The hosts of a dynamic role have names here, and their role's releases."""
    named = set(folder.hosts)
    return evolve(folder.for_hosts({h: h if h in named else folder.role for h in hosts}), name=name)
