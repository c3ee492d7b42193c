"""The shell that applies the file of QOS and accounts, for a rollout and for the tree."""

from pathlib import Path

from hacfg.native.render import BANNER


def functions() -> str:
    shell, program = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("apply.sh", "differences.awk")
    )
    return shell.replace("PROGRAM", f"\n{program}", 1)


def script() -> str:
    # On a host it may be the shell's own input, which no command must read.
    return f'#!/bin/sh\n# {BANNER}.\n#\n{functions()}\napply_accounts "$@" </dev/null\n'
