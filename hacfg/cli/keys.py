"""Make the secrets that a site's hosts need, or rotate a key."""

from __future__ import annotations

import json
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hacfg.cli import reporting
from hacfg.cli import rotate as rotate_flag
from hacfg.cli import site as site_argument
from hacfg.cli.reporting import FINDINGS, FINE, UNUSABLE

if TYPE_CHECKING:
    from hacfg.compiler import Compiled
    from hacfg.keys import Problem
    from hacfg.output.listing import Manifest

EXAMPLE = "hacfg keys site.hac --dir ~/secrets/hpc"


def configure(parser: ArgumentParser) -> None:
    site_argument.add_arguments(parser)
    parser.add_argument(
        "--dir", required=True, type=_folder, help="where to keep them; git must ignore it"
    )
    rotate_flag.add_argument(
        parser,
        help="make a new key, and keep the old one in DIR/previous; it may be repeated",
    )


def _folder(text: str) -> Path:
    if not text:  # an unset shell variable, which Path would take for the current folder
        raise ArgumentTypeError("it is empty")
    return Path(text)


def run(options: Namespace) -> int:
    try:
        compiled = site_argument.compiled(options, "no secret was made")
        return _provide(compiled, options) if compiled else FINDINGS
    except BrokenPipeError:
        raise
    except OSError as failure:
        message = f"cannot use `{failure.filename or options.dir}`: {failure.strerror}"
        reporting.print_error(message, reporting.PATH_FIX)
        return UNUSABLE


def _provide(compiled: Compiled, options: Namespace) -> int:
    from attrs import evolve

    from hacfg.diagnostics import in_words
    from hacfg.keys import CannotRotate, Problem, State, folder_check, provide, rotate, trust_of
    from hacfg.keys.provision import unused_manager_tokens
    from hacfg.output.listing import read_manifest

    assert compiled.tree
    assert compiled.deployment
    manifest, folder = read_manifest(compiled.tree.manifest), options.dir
    if not (options.rotate or any(each.secrets for each in manifest.folders.values())):
        print(f"{options.site} needs no secret")
        return FINE
    if problem := folder_check.problem_with(manifest, folder):
        _print_problem(problem)
        return UNUSABLE
    trust = trust_of(compiled.deployment, manifest)
    try:
        rotation = rotate(manifest, folder, options.rotate, trust) if options.rotate else None
    except CannotRotate as refusal:
        reporting.print_error(f"{refusal}; no key was replaced", refusal.help)
        return UNUSABLE
    made = {folder / name for name in rotation.made} if rotation else set()
    outcomes = [
        evolve(each, state=State.MADE) if each.path in made else each
        for each in provide(manifest, folder, trust)
    ]
    for outcome in outcomes:
        print(*outcome.describe(), sep="\n", flush=True)  # before the problems, in a shared log
    problems = [(outcome.path, problem) for outcome in outcomes for problem in outcome.problems]
    problems += unused_manager_tokens(manifest, folder, trust) if trust else ()
    for path, problem in problems:
        _print_problem(problem, f"{path} ")
    if trust and trust.moved:
        message = f"the site sets {in_words(trust.moved)} with a macro, which hacfg does not follow"
        _print_problem(Problem(message, "install HTCondor's secrets where it says", fatal=False))
    ok = all(outcome.ok for outcome in outcomes)
    states = [each.state if each.ok else "in need of attention" for each in outcomes]
    counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    counts += "" if State.MADE in states else "; nothing was changed"
    print(f"{folder}: {counts}", file=sys.stdout if ok else sys.stderr)
    if rotation:
        _print_next_steps(options, rotation.previous, manifest)
    return FINE if ok else FINDINGS


def _print_next_steps(options: Namespace, previous: Path, manifest: Manifest) -> None:
    folder = str(options.dir.absolute())
    is_plain = shlex.quote(folder) == folder  # Ansible splits NAME=VALUE at a space
    keys = f"hacfg_keys={folder}" if is_plain else shlex.quote(json.dumps({"hacfg_keys": folder}))
    print(f"The old files are in {previous}, and the hosts still have them.")
    if "pool" in options.rotate:
        print("Every other token that the old key signed, such as a user's, will be void.")
        for each in manifest.issued:
            print(f"Send {each.file} to the other pool again: until then its jobs cannot flock.")
    if "jwt" in options.rotate:
        print("Every token for slurmrestd will be void: get new ones with `scontrol token`.")
    print(f"To put the new ones into use, run this in the generated tree of {manifest.site}:")
    playbook = "ansible-playbook -i inventory.yml playbook.yml --become"
    print(f"  {playbook} -e {keys} -e hacfg_replace_keys=true")


def _print_problem(problem: Problem, prefix: str = "") -> None:
    label = "" if problem.fatal else "warning: "
    reporting.print_error(f"{label}{prefix}{problem.message}", problem.help)
