"""A config compiler for HTCondor and Slurm clusters.

The names in `__all__` are the whole public API. They load on first use, which keeps
`hacfg --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hacfg.compiler import Result, build, check
    from hacfg.linter import lint

__all__ = ["Result", "build", "check", "lint"]
__version__ = "1.0.0"


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("hacfg.linter" if name == "lint" else "hacfg.compiler"), name)
