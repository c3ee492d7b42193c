"""What a manifest lists beside the schedulers' own files: other files, secrets, folders, users."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from hacfg.deployment.groups import Service
from hacfg.deployment.units import UNITS, readers_of_file, readers_of_secret, unit_started_with
from hacfg.native.configuration import Directory, Secret
from hacfg.native.effect import Action
from hacfg.native.image import SLURM_DIR
from hacfg.native.render import BANNER
from hacfg.native.secrets import SITE_SECRET
from hacfg.output.listing import ListedFile
from hacfg.output.manifest import digest
from hacfg.plan.change import Change, Kind, Need, merged_needs
from hacfg.plan.compare import htcondor
from hacfg.plan.compare.files import MUNGE_FILE, DifferingFile, differing_files
from hacfg.plan.compare.pair import Comparable, Pair, differing
from hacfg.plan.state import State
from hacfg.slurm.served import served_from
from hacfg.slurm.services import FILES, SERVICES, SLURM_CONF
from hacfg.syntax.files import decode

_SLURM_CONFIG_SUFFIXES = (".conf", ".yaml", ".lua")  # any other file there is opened at each use
_TAKE_THEIR_KEY = "if the two differ, copy theirs, and pass -e hacfg_replace_keys=true"


def changes(pairs: Sequence[Pair], known: Sequence[Change]) -> Iterator[Change]:
    """`known` are the changes that the comparers of configs have found."""
    fetching = [pair for pair in pairs if pair.new.group.served_by]
    for pair in pairs:
        found = [*_files(pair, known), *(() if pair.old.is_copy else _secrets(pair))]
        served = _served(pair) if found and "slurmctld" in pair.kept_services else ()
        for change in found:
            yield change
            if change.name in served:
                # The controller serves what it read last, and a node keeps what it fetched.
                yield evolve(change, needs=pair.needs(Action.RECONFIGURE, "slurmctld"))
                for nodes in fetching:
                    fetch = nodes.needs(Action.RECONFIGURE, "slurmd")
                    needs = _rereading(nodes, change).needs + fetch
                    yield evolve(change, hosts=nodes.hosts, needs=needs)
        if not pair.old.is_copy:
            yield from _owners_and_modes(pair)


def _served(pair: Pair) -> set[str]:
    """What a controller hands to its nodes, before or after."""
    found: set[str] = set()
    for side in (pair.old, pair.new):
        if config := side.group.slurm:
            paths = {each.path for each in side.folder.contents}
            found |= served_from(config.image, paths, config.version)
    return found


def _files(pair: Pair, known: Sequence[Change]) -> Iterator[Change]:
    for file in differing_files(pair):
        if file.config and not file.is_lone:
            continue
        before, after = (it if it is None else _content(it, file) for it in (file.old, file.new))
        if before == after:
            continue
        was, now = (each.text if each else None for each in (before, after))
        change = Change(Kind.FILE, file.path, was, now, pair.hosts)
        if not file.config:
            yield _rereading(pair, change)
        elif not _is_shown(file, pair, known):
            action = (
                Action.RESTART if file.config in (SLURM_CONF, MUNGE_FILE) else Action.RECONFIGURE
            )
            yield evolve(change, needs=pair.needs(action, *readers_of_file(file.path)))


def _is_shown(file: DifferingFile, pair: Pair, known: Sequence[Change]) -> bool:
    """Whether a config that comes or goes shows in its options, or does so with its service."""
    comes_or_goes = pair.old.group.services.keys() ^ pair.new.group.services.keys()
    if not comes_or_goes.isdisjoint(readers_of_file(file.path)):
        return True
    is_optional = file.config in FILES and file.config != SLURM_CONF
    return is_optional and any(each.file == file.config for each in known)


def _secrets(pair: Pair) -> Iterator[Change]:
    old, new = pair.old.folder.secrets, pair.new.folder.secrets
    kinds = {secret.path: secret.kind for secret in new}
    for difference in differing(_ownership(old), _ownership(new)):
        change, kind = Change(Kind.SECRET, *difference, pair.hosts), kinds.get(difference.key, "")
        if kind == SITE_SECRET and not difference.old:
            yield evolve(change, needs=_rereading(pair, change).needs)
        else:
            yield evolve(change, needs=_reload_or_restart(pair, readers_of_secret(kind)))
    own = {secret.path for secret in old if not secret.foreign}
    for each in (secret for secret in new if secret.foreign and secret.path in own):
        texts = "the site's own", "that of the site which runs slurmdbd"
        yield Change(Kind.SECRET, each.path, *texts, pair.hosts, reason=_TAKE_THEIR_KEY)
    identities = {secret.path: secret.identity for secret in old}
    for each in new:
        if (before := identities.get(each.path)) and each.identity and before != each.identity:
            needs = _reload_or_restart(pair, readers_of_secret(each.kind))
            texts = f"for {before}", f"for {each.identity}"
            yield Change(Kind.SECRET, each.path, *texts, pair.hosts, needs=needs)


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


def _content(content: bytes, file: DifferingFile) -> Comparable:
    """A small file that hacfg wrote is shown, and its comments do not count."""
    if file.config or not content.startswith(f"# {BANNER}".encode()):
        return Comparable(content, f"sha256 {digest(content)[:12]}")
    stripped = (line.strip() for line in decode("", content).text.splitlines())
    lines = tuple(line for line in stripped if line and not line.startswith("#"))
    return Comparable(lines, "; ".join(line for line in lines if not line.startswith("[")))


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
    effect, of_htcondor = htcondor.needs_of_file(pair, path, is_a_program)
    needs = of_htcondor if is_a_program else needs + of_htcondor
    return evolve(change, needs=needs, is_certain=effect.is_known, reason=effect.reason)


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
