"""python -m tools.catalogs.readers REPOSITORY TAG... > hacfg/htcondor/readers.toml

Works out which of HTCondor's programs read each option, from where its source quotes the name.
A program counts if it reads the option in any of the releases.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from hacfg.htcondor.definitions import DETECTED
from hacfg.htcondor.names import BUILT_IN, CATALOG
from tools.catalogs.param_info import parameter_table
from tools.catalogs.upstream import Upstream

_ANY = "any"  # a library that every program links, or a tool that runs anywhere
_SOURCES = ("src/*.cpp", "src/*.h", "src/*.py", ":!*test*", ":!src/condor_examples")
# These only show what a daemon would do with its options, or clean up after it.
_OBSERVERS = re.compile(r"condor_q\.V6/|/(?:give_interactive|transform_ads|qedit|preen|analysis)\.")
# The start of a path under src/, and the programs that run that code.
_PROGRAMS = {
    r"condor_collector\.": "COLLECTOR",
    r"condor_negotiator\.": "NEGOTIATOR",
    r"condor_schedd\.": "SCHEDD",
    r"condor_shadow\.|condor_utils/limit_directory": "SHADOW",
    r"condor_gridmanager/": "GRIDMANAGER",
    r"condor_utils/(?:spooled_job_files|user_job_policy|condor_user_policy)": "SCHEDD SHADOW",
    r"condor_submit\.|condor_dagman/|condor_utils/dagman_utils": "SUBMIT",
    r"condor_utils/submit_": "SCHEDD SUBMIT",
    r"condor_startd\.|condor_utils/hibernat": "STARTD",
    r"condor_starter\.|condor_vm-gahp/": "STARTER",
    r"condor_sysapi/reconfig|condor_utils/(?:docker-api|java_config)": "STARTD STARTER",
    r"condor_job_router/": "JOB_ROUTER",
    r"condor_power/(?:condor_)?rooster": "ROOSTER",
    r"defrag/": "DEFRAG",
    r"gangliad/": "GANGLIAD METRICD",
}
# The startd copies these into its slots' ads, and its source names them as attributes.
_POLICY = """START SUSPEND CONTINUE PREEMPT KILL RANK WANT_SUSPEND WANT_VACATE WANT_HOLD IS_OWNER
    HIBERNATE UNHIBERNATE MAXJOBRETIREMENTTIME MACHINEMAXVACATETIME RUNBENCHMARKS"""
_HEADING = """\
# Which of HTCondor's programs read an option. One that any program may read is left out.
# Made by `python -m tools.catalogs.readers REPOSITORY {tags}`.
"""


def _programs(path: str) -> str:
    return next((it for start, it in _PROGRAMS.items() if re.match(f"src/(?:{start})", path)), _ANY)


def _quoted(upstream: Upstream) -> Iterator[tuple[str, str]]:
    """A lone word such as "START" is often something else, so it counts only if `param` gets it."""
    pattern = r"""param[a-z_]* *\( *([a-zA-Z_]+, *)?"[A-Z]+"|["'][A-Z0-9]+(_[A-Z0-9]+)+["']"""
    for path, found in upstream.matches_by_file(pattern, *_SOURCES):
        if not _OBSERVERS.search(path):
            yield re.split("[\"']", found)[1], _programs(path)


def readers(releases: Iterable[Upstream]) -> dict[str, set[str]]:
    """By upper-case name."""
    found: dict[str, set[str]] = defaultdict(set, {name: {"STARTD"} for name in _POLICY.split()})
    in_default = set()
    for upstream in releases:
        for name, programs in _quoted(upstream):
            found[name].update(programs.split())
        for option in parameter_table(upstream).options.values():
            used = re.findall(r"\$\w*\((\w+)", option.default.upper())
            in_default |= {(name, option.plain_name.upper()) for name in used}
    for name in {whole for _, whole in in_default if _is_composed(whole)}:
        found[name].add(_ANY)
    # Whoever reads an option also reads those that its default is made of.
    while more := [(a, b) for a, b in in_default if not found[b] <= found[a]]:
        for part, whole in more:
            found[part] |= found[whole]
    return {
        name: programs
        for name, programs in sorted(found.items())
        if programs and _ANY not in programs and name in CATALOG.table("options")
        if not (_is_composed(name) or name in DETECTED)
    }


def _is_composed(name: str) -> bool:
    """Code that puts a daemon's name together with a word may read it unseen."""
    pattern = BUILT_IN.pattern_of(name)
    return name in CATALOG.table("SUBSYS") or bool(pattern and "<SUBSYS>" in pattern.name)


def main(repository: str, *tags: str) -> None:
    print(_HEADING.format(tags=" ".join(tags)))
    for name, programs in readers(Upstream(Path(repository), tag) for tag in tags).items():
        print(f'{name} = "{" ".join(sorted(programs))}"')


if __name__ == "__main__":
    main(*sys.argv[1:])
