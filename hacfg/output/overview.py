"""The README of the generated tree: which hosts get which folder, and what else they need."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hacfg.model.hostlist import fold, natural_order
from hacfg.model.site import Site
from hacfg.native.configuration import Directory, Folder, Secret
from hacfg.native.render import BANNER

_SECRETS = {
    "munge-key": "munge's key, the same on every host",
    "slurm-key": "Slurm's key, the same on every host",
    "slurmdbd-password": "the line `StoragePass=` with the database password",
    "htcondor-pool-key": "the pool's signing key, the same on every host that has it",
    "htcondor-token": "a token for {identity}, signed with the pool's key",
    "htcondor-foreign-token": "a token from the site that runs the managers",
}


def overview(site: Site, folders: Sequence[Folder]) -> str:
    secrets: dict[Secret, list[str]] = defaultdict(list)
    directories: dict[Directory, list[str]] = defaultdict(list)
    for folder in folders:
        for secret in folder.bundle.secrets:
            secrets[secret].append(folder.name)
        for directory in folder.bundle.directories:
            directories[directory].append(folder.name)
    lines = [
        f"<!-- {BANNER}. Do not edit: change the site and build again. -->",
        f"# The site {_code(site.name)}",
        "",
        "Each folder holds every file that its hosts need.",
        "`manifest.toml` says where each file goes, with its owner and mode.",
        *_table(
            "Folders",
            ("folder", "hosts", "services, in starting order"),
            ((_code(f.name), _hosts(f), ", ".join(f.bundle.services) or "none") for f in folders),
        ),
        *_table(
            "Secrets to provide",
            ("path", "owner", "mode", "folders", "content"),
            (
                (
                    *_needed(secret, names),
                    _SECRETS[secret.kind].format(identity=_code(secret.identity)),
                )
                for secret, names in sorted(secrets.items())
            ),
        ),
        *_table(
            "Directories to create",
            ("path", "owner", "mode", "folders"),
            (_needed(directory, names) for directory, names in sorted(directories.items())),
        ),
    ]
    return "\n".join(lines) + "\n"


def _hosts(folder: Folder) -> str:
    named = map(_code, fold(natural_order(folder.hosts)))
    return ", ".join([*named, *["any host of this dynamic role"] * folder.dynamic])


def _needed(thing: Secret | Directory, folders: list[str]) -> tuple[str, ...]:
    return (
        _code(thing.path),
        _code(thing.owner),
        f"{thing.mode:04o}",
        ", ".join(map(_code, folders)),
    )


def _table(title: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    if body := list(rows):
        yield from ("", f"## {title}", "")
        yield from (f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *body))


def _code(text: str) -> str:
    """A code span in a table cell, whatever backticks and bars the text has."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return fence + padding + text.replace("|", "\\|") + padding + fence
