"""The shell script whose functions are the verbs of a step. No host keeps it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from hacfg.deployment.units import UNITS
from hacfg.diagnostics import ErrorWithHelp
from hacfg.slurm.accounts import script as accounts

_LIBRARY = (
    *("main", "remote", "files", "services", "packages"),
    *("slurm", "accounts", "htcondor", "keys", "look"),
)


def functions() -> str:
    folder = Path(__file__).with_name("sh")
    texts = ((folder / f"{name}.sh").read_text(encoding="utf-8") for name in _LIBRARY)
    return "\n".join((*texts, accounts.functions())).replace("'UNITS'", f"'{' '.join(UNITS)}'", 1)


def write_script(folder: Path) -> Path:
    path = folder / "rollout.sh"
    # On a host it is the shell's own input, which no command must read.
    path.write_text(f'#!/bin/sh\n{functions()}\nmain "$@" </dev/null\n', encoding="utf-8")
    return path


def check_step(how: str, hosts: str, words: Sequence[str]) -> None:
    """A mistyped verb would otherwise fail only after those before it had run."""
    fix = "copy the command from `hacfg plan`"
    if hosts.startswith("-"):
        raise ErrorWithHelp(f"`{hosts}` is not a host", fix)
    if how == "carry":
        if len(words) != 2 or not words[0].startswith("/") or words[1].startswith("-"):
            raise ErrorWithHelp("`carry` takes a host, an absolute path and another host", fix)
        return
    known = {name.replace("_", "-") for name in re.findall(r"(?m)^do_(\w+)\(\)", functions())}
    for before, word in pairwise([",", *words] if words else [",", ""]):
        if before == "," and word not in known:
            raise ErrorWithHelp(f"`{word}` is not a verb" if word else "there is no verb", fix)
