"""One call of a function in `sh/`."""

from enum import Enum
from typing import NamedTuple

FAIL, WARN = "fail", "warn"  # for a check's LEVEL
ANYBODY = "anybody"  # in place of an account: every ordinary user


class Group(Enum):
    """In the order in which they run. The names are those of `--skip`."""

    HOST = "host"
    DNS = "dns"
    SOFTWARE = "software"
    ACCOUNTS = "accounts"
    STORAGE = "storage"
    FILES = "files"
    SECRETS = "secrets"
    HARDWARE = "hardware"
    CLOCK = "clock"
    PORTS = "ports"

    def __call__(self, function: str, *arguments: object) -> "Check":
        return Check(self, (function, *map(str, arguments)))


class Check(NamedTuple):
    group: Group
    words: tuple[str, ...]


def level(breaks: object) -> str:
    return FAIL if breaks else WARN


def is_plain_path(text: str) -> bool:
    """Whether an option's value is one absolute path, with nothing left for its daemon to fill."""
    return text.startswith("/") and text.isprintable() and not set(text) & set("%*?[")
