"""What to rehearse."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from attrs import frozen

from hacfg.compiler import Compiled


class Way(StrEnum):
    """How the steps are taken."""

    PLAYBOOK = "playbook"  # by an ordinary sudoer
    COMMANDS = "commands"  # as the plan prints them, by root


@frozen
class Request:
    """The arguments of a plan."""

    compiled: Compiled
    source: Path
    against: str
    output: Path | None = None
    rotating: Sequence[str] = ()
    way: Way | None = None  # by default the playbook, if it can take all the steps
