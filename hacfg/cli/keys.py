"""Make the secrets that a site's hosts need, and never replace one."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hacfg.cli import reporting
from hacfg.cli import site as site_argument
from hacfg.cli.reporting import FINDINGS, FINE, UNUSABLE

if TYPE_CHECKING:
    from hacfg.compiler import Compiled
    from hacfg.keys import Problem

EXAMPLE = "hacfg keys site.hac --dir ~/secrets/hpc"


def configure(parser: ArgumentParser) -> None:
    site_argument.add_arguments(parser)
    parser.add_argument(
        "--dir", required=True, type=_folder, help="where to keep them; git must ignore it"
    )


def _folder(text: str) -> Path:
    if not text:  # an unset shell variable, which Path would take for the current folder
        raise ArgumentTypeError("it is empty")
    return Path(text)


def run(options: Namespace) -> int:
    try:
        compiled = site_argument.compiled(options, "no secret was made")
        return _provide(compiled, options.site, options.dir) if compiled else FINDINGS
    except BrokenPipeError:
        raise
    except OSError as failure:
        message = f"cannot use `{failure.filename or options.dir}`: {failure.strerror}"
        reporting.print_error(message, reporting.PATH_FIX)
        return UNUSABLE


def _provide(compiled: Compiled, site: str, folder: Path) -> int:
    from hacfg.diagnostics import in_words
    from hacfg.keys import Problem, State, folder_check, provide, trust_of
    from hacfg.keys.provision import unused_manager_tokens
    from hacfg.output.listing import read_manifest

    assert compiled.tree
    assert compiled.deployment
    manifest = read_manifest(compiled.tree.manifest)
    if not any(each.secrets for each in manifest.folders.values()):
        print(f"{site} needs no secret")
        return FINE
    if problem := folder_check.problem_with(manifest, folder):
        _print_problem(problem)
        return UNUSABLE
    trust = trust_of(compiled.deployment, manifest)
    outcomes = provide(manifest, folder, trust)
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
    return FINE if ok else FINDINGS


def _print_problem(problem: Problem, prefix: str = "") -> None:
    label = "" if problem.fatal else "warning: "
    reporting.print_error(f"{label}{prefix}{problem.message}", problem.help)
