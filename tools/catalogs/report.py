"""What a refresh changes, and what the maintainer has to decide."""

import re
from collections.abc import Iterator
from pathlib import Path

from tools.catalogs.release import Refresh, Release

# The parser tables do not show these.
_TO_CHECK_BY_HAND = {
    "slurm": (
        "the release notes: new or dropped values of enums and flags, plugins, and `deprecated`",
        "hacfg/slurm/tables.py: add the series to _SERIES, which makes HISTORY and RELEASES,"
        " and check oldest_peer against upstream's guide to upgrades",
        "hacfg/slurm/defaults.py: defaults that changed",
    ),
    "htcondor": (
        "the version history: values of enums, [patterns], new daemons in [SUBSYS], `deprecated`",
        "hacfg/htcondor/names.py: RELEASES and _exists, if the major version is new",
        "hacfg/htcondor/classad/*.toml: new functions, attributes and options that are expressions",
        "hacfg/htcondor/defaults.py: changes to the packages' own config files,"
        " and to the names that are skipped in config.d",
    ),
}
_SEARCHED = ("README.md", "docs/*.md", "hacfg/**/*.py", "hacfg/**/*.hac", "tests/**/*.py")


def report(refresh: Refresh, scheduler: str, checkout: Path, written: bool) -> Iterator[str]:
    release, questions = refresh.release, list(refresh.questions)
    changed = [catalog for catalog in refresh.catalogs if catalog.changes]
    for catalog in changed:
        yield f"{catalog.name} {'gained' if written else 'lacks'}, for {release.version}:"
        yield from (f"  {change}" for change in catalog.changes)
    if not changed:
        yield f"The catalogs lack nothing that the tables of {release.version} have."
    if release.is_new:
        questions += [*_TO_CHECK_BY_HAND[scheduler], *_mentions(release, checkout)]
    if questions:
        yield "\nLeft for you to decide:"
        yield from (f"  {question}" for question in questions)


def _mentions(release: Release, checkout: Path) -> Iterator[str]:
    """The lines that name the previous newest release, some of which need the new one."""
    names = [release.newest.text]
    if release.version.numbers[0] > (major := release.newest.numbers[0]):
        names.append(f"{major}.x")
    mention = re.compile(rf"(?<![\d.])({'|'.join(map(re.escape, names))})(?!\d)")
    for path in sorted(path for pattern in _SEARCHED for path in checkout.glob(pattern)):
        yield from _lines_with(mention, path, checkout)
    for path in sorted(checkout.glob("hacfg/*/options.toml")):
        yield from _lines_with(re.compile(f"^#.*{mention.pattern}"), path, checkout)


def _lines_with(mention: re.Pattern[str], path: Path, checkout: Path) -> Iterator[str]:
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if found := mention.search(line):
            yield f"{path.relative_to(checkout)}:{number} names {found[1]}: is the newest meant?"
