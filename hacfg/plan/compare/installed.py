"""What a manifest lists beside the schedulers' own files: other files, secrets, folders, users."""

import re
from collections.abc import Iterator, Sequence

from hacfg.native.configuration import Directory, Secret
from hacfg.native.effect import Action
from hacfg.native.render import BANNER
from hacfg.native.secrets import SITE_SECRET
from hacfg.output.listing import ListedFile
from hacfg.output.manifest import digest
from hacfg.plan.change import Change, Kind, Need, merged_needs
from hacfg.plan.compare.hosts import SLURM_SERVICES
from hacfg.plan.compare.htcondor import sources_of
from hacfg.plan.compare.pair import Meaning, Pair, differing
from hacfg.plan.state import Setup, State

# The files of a unit, which systemd reads as it starts the service.
_OF_A_SERVICE = re.compile(r"/etc/(?:default|sysconfig)/(\w+)|/etc/systemd/system/(\w+)\.service.*")
_READ_AT_BOOT = ("/etc/tmpfiles.d/", "/etc/sysctl.d/")
_USERS_OF_SECRETS = {"munge": ("munge",), "slurm": SLURM_SERVICES, "slurmdbd": ("slurmdbd",)}


def changes(pair: Pair) -> Iterator[Change]:
    if pair.old.files is None or pair.new.files is None:
        return
    old, new = pair.old.folder, pair.new.folder
    for path, before, after in differing(_contents(pair.old), _contents(pair.new)):
        needs, is_certain = _reading(pair, path)
        yield Change(
            kind=Kind.FILE,
            name=path,
            old=before,
            new=after,
            hosts=pair.hosts,
            needs=needs,
            is_certain=is_certain,
        )
    for path, before, after in differing(_ownership(old.files), _ownership(new.files)):
        if before and after:
            yield Change(kind=Kind.FILE, name=path, old=before, new=after, hosts=pair.hosts)
    kinds = {secret.path: secret.kind.partition("-")[0] for secret in new.secrets}
    for path, before, after in differing(_ownership(old.secrets), _ownership(new.secrets)):
        users = _USERS_OF_SECRETS.get(kinds.get(path, ""), ())
        needs = pair.needs(Action.RESTART, *users)
        if kinds.get(path) == "htcondor":
            needs = pair.needs(Action.RECONFIGURE, "condor")
        elif kinds.get(path) == SITE_SECRET and not before:
            needs, _ = _reading(pair, path)
        yield Change(
            kind=Kind.SECRET, name=path, old=before, new=after, hosts=pair.hosts, needs=needs
        )
    for path, before, after in differing(_ownership(old.directories), _ownership(new.directories)):
        if after:  # one that is no longer needed is left alone
            yield Change(kind=Kind.DIRECTORY, name=path, old=before, new=after, hosts=pair.hosts)


def _ownership(things: Sequence[ListedFile | Secret | Directory]) -> dict[str, Meaning]:
    texts = {each.path: f"owner {each.owner}, mode {each.mode:04o}" for each in things}
    return {path: Meaning(text, text) for path, text in texts.items()}


def _contents(setup: Setup) -> dict[str, Meaning]:
    """Of the files whose meaning no reader gives."""
    assert setup.files is not None
    read = (
        {source.name for file in setup.slurm.files for source in file.sources}
        if setup.slurm
        else set()
    )
    read |= sources_of(setup) | {setup.munge.file or "" if setup.munge else ""}
    unread = (file for file in setup.folder.files if f"/{file.stored_as}" not in read)
    return {file.path: _meaning(setup.files[file.path]) for file in unread}


def _meaning(content: bytes) -> Meaning:
    if not content.startswith(f"# {BANNER}".encode()):
        return Meaning(content, f"sha256 {digest(content)[:12]}")
    lines = content.decode(errors="replace").splitlines()
    text = "; ".join(line.strip() for line in lines if line and not line.startswith(("#", "[")))
    return Meaning(text, text)


def _reading(pair: Pair, path: str) -> tuple[tuple[Need, ...], bool]:
    """What it takes for a file to be read again, and whether that is certain."""
    if unit := _OF_A_SERVICE.fullmatch(path):
        return pair.needs(Action.RESTART, unit[1] or unit[2]), True
    if path.startswith(_READ_AT_BOOT):
        return (), True
    if path.startswith("/etc/slurm/") and path.endswith((".conf", ".yaml", ".lua")):
        return pair.needs(Action.RESTART, *SLURM_SERVICES), False
    is_a_program = any(file.path == path and file.mode & 0o111 for file in pair.new.folder.files)
    if path.startswith("/etc/condor/") and not is_a_program:
        return pair.needs(Action.RECONFIGURE, "condor"), True
    return (), True


def accounts(old: State, new: State) -> Iterator[Change]:
    def numbers(state: State) -> dict[str, Meaning]:
        return {u.name: Meaning(u, f"uid {u.uid}, gid {u.gid}") for u in state.users}

    hosts = frozenset(new.hosts).intersection(old.hosts)
    for name, before, after in differing(numbers(old), numbers(new)) if hosts else ():
        owners = {
            setup: [each.path for each in setup.folder.contents if each.owner == name]
            for setup in new.by_setup
        }
        needs = (
            Need(
                Action.RESTART,
                service,
                frozenset(h for h in new.running(service) & hosts if owners[new.hosts[h]]),
            )
            for service in _services_of(name, new)
            if before and after
        )
        yield Change(
            kind=Kind.ACCOUNT,
            name=name,
            old=before,
            new=after,
            hosts=hosts,
            needs=merged_needs(needs),
        )


def _services_of(account: str, state: State) -> tuple[str, ...]:
    config = state.controller_config
    if config and config.option("SlurmUser") == account:
        return SLURM_SERVICES
    return ("munge",) if account == "munge" else ("condor",)
