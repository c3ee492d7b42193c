"""Downgrades, and upgrades that skip too many releases."""

from collections.abc import Iterator

from hacfg.model.version import Version
from hacfg.plan.change import Kind
from hacfg.plan.dangers.danger import Danger, Transition
from hacfg.slurm.tables import HISTORY, oldest_peer

_SKIPS = "it skips too many releases"


def dangers(transition: Transition) -> Iterator[Danger]:
    for change in transition.changes:
        if change.kind is Kind.SOFTWARE and change.old and change.new and change.name != "os":
            texts = _of_release(change.name, Version(change.old), Version(change.new))
            yield from (Danger(change, text) for text in texts)


def _of_release(product: str, old: Version, new: Version) -> Iterator[str]:
    if product == "Slurm" and new.series < old.series:
        yield "a daemon cannot read the state or the database that a later release has saved"
    elif product == "Slurm" and not _reads(new, old):
        route = ", then ".join(map(str, _route(old, new)))
        yield f"{_SKIPS}: {new} reads nothing older than {oldest_peer(new)}. Upgrade to {route}"
    elif product == "HTCondor":
        # 23 followed 10.
        before, after = (
            v.numbers[0] if v.numbers[0] < 23 else v.numbers[0] - 12 for v in (old, new)
        )
        if after - before > 1:
            yield f"{_SKIPS}: HTCondor works only with the major release before and after"
        elif after < before:
            yield "an earlier major release may not read the spool that a later one has written"


def _reads(new: Version, old: Version) -> bool:
    oldest = oldest_peer(new)
    return not oldest or old.series >= oldest.series


def _route(old: Version, new: Version) -> Iterator[Version]:
    while not _reads(new, old):
        old = next(each for each in reversed(HISTORY) if _reads(each, old))
        yield old
    yield new
