"""The one detector of secrets. Every command asks it, so that they all agree.

What it finds is either certain, and then stops a build and is left out of an import, or only
suspect. No message shows either.
"""

from hacfg.diagnostics.secrecy.files import is_public, is_secret_path, secret_file_kind
from hacfg.diagnostics.secrecy.found import Found
from hacfg.diagnostics.secrecy.hiding import KnownSecrets, masked, shown_value, starred
from hacfg.diagnostics.secrecy.names import (
    names_secret_file,
    sounds_secret,
    speaks_of_password,
    strength_of,
)
from hacfg.diagnostics.secrecy.scan import (
    holds_secret,
    may_hold_secret,
    scan,
    scan_option,
    secrets_in,
)
from hacfg.diagnostics.secrecy.values import looks_random

__all__ = [
    "Found",
    "KnownSecrets",
    "holds_secret",
    "is_public",
    "is_secret_path",
    "looks_random",
    "masked",
    "may_hold_secret",
    "names_secret_file",
    "scan",
    "scan_option",
    "secret_file_kind",
    "secrets_in",
    "shown_value",
    "sounds_secret",
    "speaks_of_password",
    "starred",
    "strength_of",
]
