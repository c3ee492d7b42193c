"""Replaces keys in the folder of secrets, and keeps the old ones."""

from collections.abc import Collection, Iterator
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import ErrorWithHelp
from hacfg.keys import kinds, store, tokens
from hacfg.keys.problem import quoted
from hacfg.keys.provision import own_tokens, wanted
from hacfg.keys.store import Stored
from hacfg.keys.trust import Trust
from hacfg.native.configuration import Secret
from hacfg.native.secrets import NAMES, POOL_KEY, ROTATE_THERE, ROTATIONS, TOKEN
from hacfg.output.listing import Manifest


class CannotRotate(ErrorWithHelp):
    """No key was replaced."""


@frozen
class Rotation:
    made: frozenset[str]  # the names of the new files
    previous: Path  # the folder that has the old ones


def rotate(
    manifest: Manifest, folder: Path, keys: Collection[str], trust: Trust | None = None
) -> Rotation:
    """`keys` are those of `ROTATIONS`. Raises OSError if the folder cannot be written.

    If a run for the same keys was interrupted, this finishes it, and makes no others.
    """
    secrets = {name: next(iter(places)) for name, places in wanted(manifest).items()}
    names = {key: NAMES[ROTATIONS[key][0]] for key in keys}
    for key, name in names.items():
        if name not in secrets:
            others = [each for each, (kind, *_) in ROTATIONS.items() if NAMES[kind] in secrets]
            fix = f"use --rotate {' or '.join(others)}" if others else "leave out --rotate"
            raise CannotRotate(f"the site has no {key} key", fix)
        if secrets[name].foreign:
            raise CannotRotate(f"the {key} key is that of another site's slurmdbd", ROTATE_THERE)
    if not folder.exists():
        raise _nothing_to_rotate(folder)
    with store.opened(folder) as finished:
        if not finished.issuperset(names.values()):
            old = {name: _old(folder / name) for name in names.values()}
            new = {
                name: Stored(kinds.generate(secrets[name].kind), secrets[name].mode) for name in old
            }
            if pool_key := new.get(NAMES[POOL_KEY]):
                old |= {path.name: _old(path) for path in own_tokens(folder)}
                new |= _tokens(secrets, pool_key.content, trust)
            store.replace(folder, old, new)
            finished |= frozenset(new)
        return Rotation(finished, store.latest_previous(folder))


def _old(path: Path) -> Stored:
    try:
        stored = store.read(path)
    except store.Unreadable as reason:
        message = f"{path} {reason}, so it cannot be kept"
        raise CannotRotate(message, "repair it, or move it away") from None
    if not stored:
        raise _nothing_to_rotate(path)
    return stored


def _nothing_to_rotate(path: Path) -> CannotRotate:
    fix = (
        f"correct --dir, or copy the cluster's own to {quoted(path)}; a first key needs no --rotate"
    )
    return CannotRotate(f"there is no {path} to rotate", fix)


def _tokens(
    secrets: dict[str, Secret], key: bytes, trust: Trust | None
) -> Iterator[tuple[str, Stored]]:
    for name, secret in secrets.items():
        if secret.kind == TOKEN:
            try:
                content = tokens.token(key, secret.identity, trust, secret.scope, bridged=True)
            except ValueError as reason:
                fix = "set TRUST_DOMAIN to one plain name"
                raise CannotRotate(f"no token can be made: {reason}", fix) from None
            yield name, Stored(content, secret.mode)
