"""A file that a configuration names, and what is done with it."""

from enum import Enum, auto

from attrs import field, frozen

from hacfg.diagnostics import Span


class RunAs(Enum):
    ROOT = auto()
    SERVICE = auto()  # the scheduler's `run_as`
    USER = auto()  # whoever runs a job or a command


@frozen
class Use:
    by: str  # a daemon or a command
    account: RunAs
    runs: bool = False  # or else it only reads
    tries_shell: bool = False  # on a script that has no `#!`
    required: bool = True  # False if a host may well do without it
    refused_bits: int = 0  # of its mode, with which the daemon will not touch it


@frozen
class Reference:
    option: str
    path: str  # as written, so perhaps relative
    use: Use
    span: Span = field(eq=False)
    is_glob: bool = False
