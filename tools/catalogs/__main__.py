"""python -m tools.catalogs slurm|htcondor REPOSITORY TAG [--write]"""

import argparse
import shlex
import sys
from pathlib import Path

from tools.catalogs import htcondor, slurm
from tools.catalogs.installed import Installed
from tools.catalogs.release import Refresh
from tools.catalogs.report import report
from tools.catalogs.upstream import RefreshError, Upstream


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tools.catalogs",
        description="Print what the option catalogs lack for a release, and exit 1 if anything.",
        epilog="example: python -m tools.catalogs slurm ~/src/slurm slurm-25-11-0-1 --write",
    )
    parser.add_argument("scheduler", choices=("slurm", "htcondor"))
    parser.add_argument("repository", type=Path, help="a clone of upstream, which may be bare")
    parser.add_argument("tag", help="the release's tag, or any commit")
    parser.add_argument("--write", action="store_true", help="edit the catalogs in place")
    parser.add_argument(
        "--previous",
        metavar="TAG",
        help="HTCondor's release before, to find more of the options that went",
    )
    parser.add_argument(
        "--installed",
        type=shlex.split,
        metavar="COMMAND",
        help="the condor_config_val of a release after TAG, whose answers correct the source",
    )
    parser.add_argument(
        "--checkout",
        type=Path,
        default=Path(__file__).parents[2],
        metavar="FOLDER",
        help="the checkout of hacfg whose catalogs are meant (default: this one)",
    )
    return parser


def _refresh(given: argparse.Namespace) -> Refresh:
    upstream = Upstream(given.repository, given.tag)
    if given.scheduler == "htcondor":
        previous = Upstream(given.repository, given.previous) if given.previous else None
        installed = Installed(given.installed) if given.installed else None
        return htcondor.refresh(upstream, given.checkout, previous, installed)
    if given.installed:
        raise RefreshError("--installed is for HTCondor: Slurm's programs do not list its options")
    if given.previous:
        raise RefreshError("--previous is for HTCondor: Slurm's tables name all its options")
    return slurm.refresh(upstream, given.checkout)


def main(argv: list[str] | None = None) -> int:
    given = _parser().parse_args(argv)
    try:
        refresh = _refresh(given)
    except RefreshError as problem:
        print(f"error: {problem}", file=sys.stderr)
        return 2
    if given.write:
        for catalog in refresh.catalogs:
            catalog.save()
    print(*report(refresh, given.scheduler, given.checkout, written=given.write), sep="\n")
    return int(not given.write and any(catalog.changes for catalog in refresh.catalogs))


if __name__ == "__main__":
    sys.exit(main())
