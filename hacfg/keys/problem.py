"""A problem with a secret or its folder. Its message never quotes a secret."""

import shlex
from pathlib import Path

from attrs import frozen


@frozen
class Problem:
    message: str
    help: str
    fatal: bool = True


def quoted(path: Path) -> str:
    """For a command that the admin may paste."""
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
