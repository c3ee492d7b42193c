"""Prints the refusals at a tag of upstream that the ledger lacks, and exits 1 if there are any."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from tools.catalogs.upstream import RefreshError, Upstream
from tools.refusals.calls import SCOPES, calls_in
from tools.refusals.ledger import ledger_of


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.refusals", description=__doc__)
    parser.add_argument("scheduler", choices=SCOPES)
    parser.add_argument("repository", type=Path)
    parser.add_argument("tag")
    asked = parser.parse_args(arguments)
    try:
        calls = list(calls_in(Upstream(asked.repository, asked.tag), SCOPES[asked.scheduler]))
    except RefreshError as reason:
        parser.error(str(reason))
    verdicts, counts = ledger_of(asked.scheduler).verdicts, Counter[str]()
    for call in calls:
        verdict = verdicts.get(call.key) or verdicts.get(call.place)
        counts[verdict or "unlisted"] += 1
        if not verdict:
            print(f"{call.key} line {call.line}: {call.text}")
    print(f"{len(calls)} calls:", ", ".join(f"{n} {kind}" for kind, n in sorted(counts.items())))
    return 1 if counts["unlisted"] else 0


if __name__ == "__main__":
    sys.exit(main())
