"""Makes and checks each kind of secret, other than tokens."""

import re
import secrets
from collections.abc import Iterator

from hacfg.keys import tokens
from hacfg.keys.problem import Problem
from hacfg.native.secrets import MUNGE_KEY, PASSWORD, POOL_KEY

REPLACE = "copy the right one over it, or move it away and run this again for a new one"

_KEY_BYTES = 128  # as mungekey makes
_MUNGE_MIN_BYTES = 32
_GUESSABLE_BELOW = 16  # Slurm's own limit for a key in slurm.jwks


def generate(kind: str) -> bytes:
    if kind == POOL_KEY:
        return tokens.new_pool_key()
    if kind == PASSWORD:
        # Nothing in it needs quoting for Slurm, SQL or a shell. Its end suits MySQL's policy.
        return f"StoragePass={secrets.token_hex(14)}_Aa1\n".encode()
    return secrets.token_bytes(_KEY_BYTES)


def problems(kind: str, content: bytes) -> Iterator[Problem]:
    if kind == PASSWORD:
        if not re.search(rb'(?im)^[ \t]*StoragePass[ \t]*=[ \t]*(?!"")[^\s#]', content):
            yield Problem("sets no password", "give it the line StoragePass=<the password>")
    elif kind == MUNGE_KEY and len(content) < _MUNGE_MIN_BYTES:
        yield Problem(f"is shorter than the {_MUNGE_MIN_BYTES} bytes that munged needs", REPLACE)
    elif len(content) < _GUESSABLE_BELOW:
        message = f"is shorter than {_GUESSABLE_BELOW} bytes: it works, but could be guessed"
        yield Problem(message, "replace it with --rotate", fatal=False)
