"""Start a site, with the .gitignore and the CI job that go with it."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path
from shlex import quote

from hacfg.cli import reporting
from hacfg.cli.reporting import FINE, UNUSABLE

EXAMPLE = "hacfg init cluster --scheduler slurm --no-ha"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", nargs="?", type=Path, default=Path(), help="default: this folder"
    )
    parser.add_argument(
        "--scheduler", choices=("htcondor", "slurm", "both"), default="both", help="default: both"
    )
    parser.add_argument(
        "--ha",
        action=BooleanOptionalAction,
        default=True,
        help="two head hosts that back each other up, as by default, or one",
    )
    parser.add_argument(
        "--name", type=_name, default="hpc", help="of the site, and Slurm's cluster (default: hpc)"
    )
    parser.add_argument(
        "--ci", choices=("github", "gitlab", "none"), default="github", help="default: github"
    )


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", text):
        raise ArgumentTypeError("use a lower-case letter, then up to 39 of them, digits, _ or -")
    return text


def run(options: Namespace) -> int:
    from hacfg import starter
    from hacfg.cli.saving import write_atomically
    from hacfg.starter.origin import own_origin
    from hacfg.starter.site import Choices

    folder, wanted = options.folder, options.scheduler
    if os.path.lexists(folder / starter.SITE):
        fix = "give another folder, or edit that site"
        reporting.print_error(f"{folder / starter.SITE} exists", fix)
        return UNUSABLE
    choices = Choices(
        name=options.name, htcondor=wanted != "slurm", slurm=wanted != "htcondor", ha=options.ha
    )
    ci, origin = None if options.ci == "none" else options.ci, own_origin()
    files = starter.files_for(choices, ci, origin.requirement)
    edits = []
    for name, text in files.items():
        path = folder / name
        if os.path.lexists(path):
            print(f"kept {path}")
            lines = "`/secrets/`" if name == starter.IGNORED else "the job of docs/ci.md"
            edits.append(f"Add {lines} to {name}, if it is not there.")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode(), replace=False)
        print(f"wrote {path}")
        if name in starter.JOBS.values():
            edits += (f"For {name}: {need}." for need in origin.needs)
    print("\nNext:")
    for number, step in enumerate(_steps(folder, edits), 1):
        print(f"  {number}. {step}")
    return FINE


def _steps(folder: Path, edits: list[str]) -> list[str]:
    real = folder.resolve()
    has_git = any((each / ".git").exists() for each in (real, *real.parents))
    return [
        *([f"cd {quote(str(folder))}"] if folder != Path() else []),
        "Put your own domain, hosts, hardware and releases into site.hac.",
        *edits,
        "hacfg build site.hac",
        ("" if has_git else "git init && ") + "git add . && git commit",
        "After each later edit, see what it would take: hacfg plan site.hac",
    ]
