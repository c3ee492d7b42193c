"""What a manifest lists beside the schedulers' own files: other files, secrets, folders, users."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from hacfg.deployment.groups import Service
from hacfg.deployment.units import UNITS, readers_of_file, readers_of_secret, unit_started_with
from hacfg.model.site import Site
from hacfg.native.configuration import Directory, Secret
from hacfg.native.effect import Action
from hacfg.native.image import SLURM_DIR
from hacfg.native.readback import read_as
from hacfg.native.render import BANNER
from hacfg.native.secrets import SITE_SECRET
from hacfg.output.listing import ListedFile
from hacfg.output.manifest import digest
from hacfg.plan.change import Change, Kind, Need, merged_needs
from hacfg.plan.compare.pair import Comparable, Pair, differing
from hacfg.plan.state import GroupState, State
from hacfg.slurm.served import served_paths
from hacfg.slurm.services import SERVICES
from hacfg.syntax.files import decode

_SLURM_CONFIG_SUFFIXES = (".conf", ".yaml", ".lua")  # any other file there is opened at each use


def changes(pairs: Sequence[Pair], site: Site) -> Iterator[Change]:
    served = served_paths(site)
    fetching = [pair for pair in pairs if pair.new.group.served_by]
    for pair in (pair for pair in pairs if not pair.old.is_copy):
        for change in _files_and_secrets(pair):
            yield change
            if change.name in served and "slurmctld" in pair.kept_services:
                # The controller serves what it read last, and a node keeps what it fetched.
                yield evolve(change, needs=pair.needs(Action.RECONFIGURE, "slurmctld"))
                for nodes in fetching:
                    fetch = nodes.needs(Action.RECONFIGURE, "slurmd")
                    needs = _rereading(nodes, change).needs + fetch
                    yield evolve(change, hosts=nodes.hosts, needs=needs)
        yield from _owners_and_modes(pair)


def _files_and_secrets(pair: Pair) -> Iterator[Change]:
    for difference in differing(_contents(pair.old), _contents(pair.new)):
        yield _rereading(pair, Change(Kind.FILE, *difference, pair.hosts))
    old, new = pair.old.folder.secrets, pair.new.folder.secrets
    kinds = {secret.path: secret.kind for secret in new}
    for difference in differing(_ownership(old), _ownership(new)):
        change, kind = Change(Kind.SECRET, *difference, pair.hosts), kinds.get(difference.key, "")
        if kind == SITE_SECRET and not difference.old:
            yield evolve(change, needs=_rereading(pair, change).needs)
        else:
            yield evolve(change, needs=_reload_or_restart(pair, readers_of_secret(kind)))


def _owners_and_modes(pair: Pair) -> Iterator[Change]:
    old, new = pair.old.folder, pair.new.folder
    for difference in differing(_ownership(old.files), _ownership(new.files)):
        if difference.old and difference.new:
            yield Change(Kind.FILE, *difference, pair.hosts)
    for difference in differing(_ownership(old.directories), _ownership(new.directories)):
        if difference.new:  # one that is no longer needed is left alone
            yield Change(Kind.DIRECTORY, *difference, pair.hosts)


def _ownership(things: Sequence[ListedFile | Secret | Directory]) -> dict[str, Comparable]:
    texts = {each.path: f"owner {each.owner}, mode {each.mode:04o}" for each in things}
    return {path: Comparable(text, text) for path, text in texts.items()}


def _contents(side: GroupState) -> dict[str, Comparable]:
    """Of the files that are not compared option by option."""
    assert side.files is not None
    group, munge = side.group, side.group.munge
    parsed = [source for file in group.slurm_files.values() for source in file.sources]
    parsed += side.htcondor.sources if side.htcondor else ()
    return {
        file.path: _content(side.files[file.path])
        for file in side.folder.files
        if group.image.files.read(read_as(file.path, file.stored_as)) not in parsed
        and not (munge and file.path == munge.file)
    }


def _content(content: bytes) -> Comparable:
    if not content.startswith(f"# {BANNER}".encode()):
        return Comparable(content, f"sha256 {digest(content)[:12]}")
    lines = decode("", content).text.splitlines()
    text = "; ".join(line.strip() for line in lines if line and not line.startswith(("#", "[")))
    return Comparable(text, text)


def _rereading(pair: Pair, change: Change) -> Change:
    """The change of a file, with what it takes for that file to be read again."""
    path = change.name
    if unit := unit_started_with(path):
        return evolve(change, needs=pair.needs(Action.RESTART, unit))
    needs = _reload_or_restart(pair, readers_of_file(path))
    if path.startswith(f"{SLURM_DIR}/"):
        is_config = path.endswith(_SLURM_CONFIG_SUFFIXES)
        return evolve(change, needs=needs, is_certain=False) if is_config else change
    is_a_program = any(file.path == path and file.mode & 0o111 for file in pair.new.folder.files)
    return change if is_a_program else evolve(change, needs=needs)


def _reload_or_restart(pair: Pair, services: Sequence[str]) -> tuple[Need, ...]:
    actions = {s: Action.RECONFIGURE if UNITS[s].reloads else Action.RESTART for s in services}
    return tuple(need for s, action in actions.items() for need in pair.needs(action, s))


def accounts(old: State, new: State) -> Iterator[Change]:
    def numbers(state: State) -> dict[str, Comparable]:
        return {u.name: Comparable(u, f"uid {u.uid}, gid {u.gid}") for u in state.users}

    hosts = frozenset(new.hosts).intersection(old.hosts)
    for name, before, after in differing(numbers(old), numbers(new)) if hosts else ():
        needs = merged_needs(
            Need(Action.RESTART, service.unit.name, hosts.intersection(group.hosts.members))
            for group in new.deployment.groups
            for service in group.services.values()
            if before and after and _depends_on(service, name)
        )
        yield Change(Kind.ACCOUNT, name, before, after, hosts, needs=needs)


def _depends_on(service: Service, account: str) -> bool:
    """Each of Slurm's daemons looks up SlurmUser's uid as it starts, to know whom to obey."""
    config = service.group.slurm if service.unit.name in SERVICES else None
    return account in (service.account, config and config.option("SlurmUser"))
