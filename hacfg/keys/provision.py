"""Makes the secrets that are missing, and checks those that exist."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path

from attrs import evolve, frozen

from hacfg.diagnostics import ErrorWithHelp, in_words
from hacfg.keys import flock, kinds, store, tokens
from hacfg.keys.kinds import REPLACE
from hacfg.keys.problem import Problem, quoted
from hacfg.keys.trust import Trust
from hacfg.native import secrets
from hacfg.native.configuration import Secret
from hacfg.native.secrets import (
    FOREIGN_TOKEN,
    JWT_KEY,
    NAMES,
    PASSWORD,
    POOL_KEY,
    SITE_SECRET,
    TOKEN,
)
from hacfg.output.listing import Manifest

_SIGN_AGAIN = "move it away and run this again for a new one; then install that in its place"
_ADMIN, _REVOCATION = "ADMINISTRATOR", "SEC_TOKEN_REVOCATION_EXPR"
_COPY_AGAIN = "copy the right one over it"
_ASK_OTHER_SITE = (
    "ask the site that runs the managers to run `condor_token_create -identity NAME` there, "
    "for a NAME that may advertise there, and save the output under this name with mode 0600"
)


class State(StrEnum):
    MADE = "made"
    KEPT = "kept"
    MISSING = "missing"


@frozen
class Outcome:
    """One file of the folder. Each problem's message is printed after the file's name."""

    path: Path
    kind: str
    destinations: Mapping[Secret, list[str]]  # where it is to be installed, with the tree's folders
    state: State
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        return not any(problem.fatal for problem in self.problems)

    def describe(self) -> Iterator[str]:
        yield f"{self.state} {self.path}"
        for secret, folders in self.destinations.items():
            where = f"{secret.path} (owner {secret.owner}, mode {secret.mode:04o})"
            yield f"  install as {where} on {', '.join(folders)}" if folders else flock.send(secret)
        if self.kind == TOKEN and self.state is State.KEPT:
            found = (each.claims for each in tokens.read(_content(self.path)))
            if ids := dict.fromkeys(str(c["jti"]) for c in found if "jti" in c):  # not secret
                yield f"  its jti, by which it can be revoked, is {', '.join(ids)}"
        if self.state is State.KEPT and any(each.foreign for each in self.destinations):
            yield "  it must be the same as that of the site that runs slurmdbd"
        if self.kind == PASSWORD:
            verb = "give" if self.state is State.MADE else "if you have not yet, give"
            yield f"  {verb} the database account (StorageUser in slurmdbd.conf) the password in it"


class _CannotMake(ErrorWithHelp):
    pass


def wanted(manifest: Manifest) -> dict[str, dict[Secret, list[str]]]:
    """Where each file is installed, by its name. A key comes before the tokens that it signs."""
    destinations: dict[str, dict[Secret, list[str]]] = defaultdict(lambda: defaultdict(list))
    for folder in manifest.folders.values():
        for secret in folder.secrets:
            destinations[secrets.file_name(secret)][secret].append(folder.name)
    for each in manifest.issued:  # which no host of the site gets
        issued = Secret("", TOKEN, "", 0o600, each.identity, each.file, each.scope)
        destinations[each.file][issued] = []
    order = [*NAMES, SITE_SECRET]
    names = sorted(destinations, key=lambda name: (order.index(min(destinations[name]).kind), name))
    return {name: dict(sorted(destinations[name].items())) for name in names}


def provide(manifest: Manifest, folder: Path, trust: Trust | None = None) -> list[Outcome]:
    """Changes no file that exists. Raises OSError if the folder cannot be written.

    Without `trust`, a token's issuer is the domain of its identity.
    """
    if not (files := wanted(manifest)):
        return []
    outcomes = []
    with store.opened(folder):
        for name, destinations in files.items():
            secret = next(iter(destinations))
            file = _File(folder / name, secret, trust or Trust.assumed(secret.identity))
            outcomes.append(Outcome(file.path, secret.kind, destinations, *file.provide()))
    return outcomes


def unused_manager_tokens(
    manifest: Manifest, folder: Path, trust: Trust
) -> Iterator[tuple[Path, Problem]]:
    """Tokens that no host should hold any longer, but that are still valid for the managers."""
    files, key = wanted(manifest), _pool_key(folder)
    managers = {each.identity for name in files for each in files[name] if _ADMIN in each.scope}
    for path in (each for each in own_tokens(folder) if each.name not in files):
        valid = [
            token
            for token in tokens.read(_content(path))
            if str(token.claims.get("sub")) in managers and token.is_signed_with(key, trust)
            if not (token.has_expired or token.is_revoked(trust))
        ]
        if valid:
            test = " || ".join(f'jti == "{token.claims.get("jti")}"' for token in valid)
            message = "is no longer installed, but any copy of it can still administer the pool"
            fix = (
                "once every host has its new token, add this to the site's `htcondor` block, roll "
                f"it out, and restart the collectors and schedds: {_REVOCATION} = '{test}'"
            )
            yield path, Problem(message, fix, fatal=False)


def own_tokens(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.token") if path.name != NAMES[FOREIGN_TOKEN])


def _pool_key(folder: Path) -> bytes:
    return _content(folder / NAMES[POOL_KEY])


def _content(path: Path) -> bytes:
    """Empty if it is missing or unreadable, which the file's own Outcome reports."""
    try:
        stored = store.read(path)
    except store.Unreadable:
        return b""
    return stored.content if stored else b""


@frozen
class _File:
    path: Path
    secret: Secret
    trust: Trust

    @property
    def _is_for_flocking(self) -> bool:
        return self.secret.kind == FOREIGN_TOKEN and bool(self.secret.file)

    @property
    def _copy_theirs(self) -> str:
        fix = f"copy that site's with `install -D -m 0600 FILE {quoted(self.path)}`"
        if self.secret.kind == JWT_KEY:
            return f"{fix}; if it has none, give both the same 32 or more random bytes"
        return f"{fix}, or link to it in that site's folder of keys"

    def provide(self) -> tuple[State, tuple[Problem, ...]]:
        try:
            if stored := store.read(self.path):
                problems = (*self._problems(stored.content), *self._mode_problems(stored.mode))
                return State.KEPT, problems
            store.create(self.path, self._generate(), self.secret.mode)
        except store.Unreadable as reason:
            fix = "put a file that you can read there, or move it away and run this again"
            return State.KEPT, (Problem(str(reason), fix),)
        except _CannotMake as refusal:
            return State.MISSING, (Problem(f"was not made: {refusal}", refusal.help),)
        return State.MADE, ()

    def _generate(self) -> bytes:
        kind = self.secret.kind
        if self.secret.foreign:
            raise _CannotMake("another site's slurmdbd would refuse a new key", self._copy_theirs)
        if kind == SITE_SECRET:
            fix = f"put it there with `install -D -m 0600 FILE {quoted(self.path)}`"
            raise _CannotMake("the site provides it, as its `secret` block says", fix)
        if self._is_for_flocking:
            raise _CannotMake("only the other pool can issue it", flock.how_to_get(self.path))
        if kind == FOREIGN_TOKEN:
            raise _CannotMake("only the site that runs the managers can issue it", _ASK_OTHER_SITE)
        if kind == TOKEN:
            return self._generate_token()
        if kind == POOL_KEY and (signed := own_tokens(self.path.parent)):
            raise _CannotMake(
                f"{signed[0].name} is there, and a new key would not verify it",
                "copy the key from a manager; or, for a new key, move every token away",
            )
        return kinds.generate(kind)

    def _generate_token(self) -> bytes:
        if self.trust.why_no_token:
            levels = "".join(f" -authz {level}" for level in self.secret.scope)
            fix = (
                "set TRUST_DOMAIN to one plain name; or run `condor_token_create -key POOL "
                f"-identity {self.secret.identity}{levels}` on a manager, and save the output here"
            )
            raise _CannotMake(self.trust.why_no_token, fix)
        key = _pool_key(self.path.parent)
        try:
            return tokens.token(key, self.secret.identity, self.trust, self.secret.scope)
        except ValueError:
            fix = f"repair {NAMES[POOL_KEY]}, then run this again"
            raise _CannotMake("there is no usable key to sign it with", fix) from None

    def _mode_problems(self, mode: int) -> Iterator[Problem]:
        if mode & 0o077:
            fix = f"chmod {self.secret.mode & 0o700:04o} {quoted(self.path)}"
            message = f"has mode {mode:04o}, which is open to others"
            yield Problem(message, f"run `{fix}`; replace it if they may have read it")

    def _problems(self, content: bytes) -> Iterator[Problem]:
        kind = self.secret.kind
        fixes = {TOKEN: _SIGN_AGAIN, FOREIGN_TOKEN: _ASK_OTHER_SITE, SITE_SECRET: _COPY_AGAIN}
        fix = flock.how_to_get(self.path) if self._is_for_flocking else fixes.get(kind, REPLACE)
        fix = self._copy_theirs if self.secret.foreign else fix
        if not content:
            yield Problem("is empty", fix)
        elif kind == SITE_SECRET:
            return  # only the site knows what it should hold
        elif kind not in (TOKEN, FOREIGN_TOKEN):
            for problem in kinds.problems(kind, content):
                yield evolve(problem, help=fix) if self.secret.foreign else problem
        elif not (found := list(tokens.read(content))):
            yield Problem("holds no token", fix)
        elif all(token.has_expired for token in found):
            yield Problem("has expired", fix)
        elif kind == TOKEN:
            yield from dict.fromkeys(self._token_problems(found))
        elif self._is_for_flocking:
            yield from flock.problems(self.path, found, self.trust)

    def _token_problems(self, found: list[tokens.Token]) -> Iterator[Problem]:
        key, identity, pool = _pool_key(self.path.parent), self.secret.identity, NAMES[POOL_KEY]
        if not key:
            fix = f"repair {pool}, then run this again"
            yield Problem("cannot be verified without its key", fix)
            return
        issuers = [str(token.claims.get("iss")) for token in found]
        for domain in issuers[:1] if self.trust.why_no_token else self.trust.domains:
            # A client offers only the first token of its server's domain.
            token = found[issuers.index(domain) if domain in issuers else 0]
            if not token.is_signed_with(key, self.trust):
                fix = f"restore the pool's key; or, if {pool} is that key, move the token away"
                yield Problem(f"is not signed with the {pool} beside it", fix)
            elif (subject := token.claims.get("sub")) != identity:
                yield Problem(f"is for {subject}, but the site needs {identity}", _SIGN_AGAIN)
            elif domain not in issuers:
                message = f"is issued by {in_words(issuers)}, but TRUST_DOMAIN is {domain}"
                yield Problem(message, _SIGN_AGAIN)
            elif token.has_expired:
                yield Problem("has expired", _SIGN_AGAIN)
            elif token.scope != set(self.secret.scope):
                has = in_words(sorted(token.scope)) if token.scope else "every level"
                message = f"is good for {has}, but its hosts take {in_words(self.secret.scope)}"
                yield Problem(message, _SIGN_AGAIN)
            elif token.is_revoked(self.trust):
                fix = f"revoke it by its jti alone; {_SIGN_AGAIN}"
                by_name = ("sub", identity) in self.trust.revoked
                yield Problem("is revoked by the site", fix if by_name else _SIGN_AGAIN)
