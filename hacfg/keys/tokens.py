"""HTCondor's pool key and the IDTOKENS that it signs, which are the same from 10.0 to 25.x."""

import hmac
import secrets
import time
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import cycle
from typing import Any

from attrs import frozen

from hacfg.keys.trust import Trust

# The name under which the manifest installs the key. A server finds a token's key by the name in
# the token, whichever key SEC_TOKEN_ISSUER_KEY has it issue its own with.
_KEY_NAME = "POOL"
_KEY_BYTES = 64
_SCRAMBLE = bytes.fromhex("deadbeef")
_ALGORITHM = "HS256"
_SCOPE = "condor:/"


def new_pool_key() -> bytes:
    """With no NUL, scrambled or not: the PASSWORD method would end the key at one."""
    while True:
        key = secrets.token_bytes(_KEY_BYTES)
        if 0 not in key + _unscrambled(key):
            return key


def bridge_name(pool_key: bytes) -> str:
    """Each key has its own, so that a rotation can follow one that was left unfinished."""
    return f"hacfg-bridge-{sha256(pool_key).hexdigest()[:12]}"


def token(
    pool_key: bytes,
    identity: str,
    trust: Trust | None = None,
    scope: Sequence[str] = (),
    *,
    bridged: bool = False,
) -> bytes:
    """A token file for `user@domain`, with no expiry, and limited to the levels of any `scope`.

    It has a line for each trust domain; a client picks the one that its server names. If it is
    `bridged`, each line has a twin for the name that the key has while it is being rolled out.
    Raises ValueError if no server could accept it.
    """
    import jwt

    trust = trust or Trust.assumed(identity)
    if trust.why_no_token:
        raise ValueError(trust.why_no_token)
    keys, now = {_KEY_NAME: _signing_key(pool_key, trust)}, int(time.time())
    if bridged:
        keys[bridge_name(pool_key)] = _derived(_unscrambled(pool_key))
    limits = {"scope": " ".join(_SCOPE + level for level in scope)} if scope else {}
    claims = [
        {"iat": now, "iss": domain, "jti": secrets.token_hex(16), "sub": identity, **limits}
        for domain in trust.domains
    ]
    lines = (
        jwt.encode(each, key, _ALGORITHM, headers={"kid": name, "typ": None})
        for name, key in keys.items()
        for each in claims
    )
    return "".join(f"{line}\n" for line in lines).encode()


@frozen(repr=False)
class Token:
    """One line of a token file. What it claims has not been verified."""

    text: str
    header: dict[str, Any]
    claims: dict[str, Any]

    @property
    def has_expired(self) -> bool:
        expiry = self.claims.get("exp")
        return isinstance(expiry, int | float) and expiry <= time.time()

    @property
    def scope(self) -> set[str]:
        """The levels that it is limited to. With none, it has no limit."""
        items = str(self.claims.get("scope", "")).replace(",", " ").split()
        return {item.removeprefix(_SCOPE) for item in items if item.startswith(_SCOPE)}

    def is_revoked(self, trust: Trust) -> bool:
        return any((name, str(self.claims.get(name))) in trust.revoked for name in ("jti", "sub"))

    def is_signed_with(self, pool_key: bytes, trust: Trust) -> bool:
        import jwt

        try:
            jwt.PyJWS().decode(self.text, _signing_key(pool_key, trust), [_ALGORITHM])
        except (jwt.InvalidTokenError, ValueError):
            return False
        return self.header.get("kid") == _KEY_NAME


def read(content: bytes) -> Iterator[Token]:
    """Skips comments and any other line that is not a token, as HTCondor does."""
    import jwt

    for line in map(str.strip, content.decode("ascii", "replace").split("\n")):
        if line.startswith("#"):
            continue
        try:
            parts = jwt.decode_complete(line, options={"verify_signature": False})
        except (jwt.InvalidTokenError, RecursionError):
            continue
        yield Token(line, parts["header"], parts["payload"])


def _signing_key(pool_key: bytes, trust: Trust) -> bytes:
    password = _unscrambled(pool_key)
    if trust.key_is_password:
        password = _unscrambled(pool_key.partition(b"\0")[0]).partition(b"\0")[0]
    if not password:
        raise ValueError("the pool's key is empty as HTCondor reads it")
    return _derived(password * 2)  # only the key named POOL is doubled


def _derived(password: bytes) -> bytes:
    """HKDF-SHA256 (RFC 5869) for a single block."""
    extracted = hmac.digest(b"htcondor", password, "sha256")
    return hmac.digest(extracted, b"master jwt\x01", "sha256")


def _unscrambled(stored: bytes) -> bytes:
    return bytes(byte ^ mask for byte, mask in zip(stored, cycle(_SCRAMBLE)))
