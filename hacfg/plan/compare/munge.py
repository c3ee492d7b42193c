"""munged's options, which it reads only as it starts."""

from collections.abc import Iterator

from hacfg.munge.config import Config
from hacfg.munge.flags import FLAGS
from hacfg.munge.services import MUNGE
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.pair import Comparable, Pair, differing

_DEFAULTS = {name: spec.default for name, spec in FLAGS.items() if spec.default}


def changes(pair: Pair) -> Iterator[Change]:
    old, new = pair.old.group.munge, pair.new.group.munge
    needs = pair.needs(Action.RESTART, MUNGE.name)
    for difference in differing(_flags(old), _flags(new)) if old and new else ():
        yield Change(Kind.OPTION, *difference, pair.hosts, file="munge", needs=needs)


def _flags(config: Config) -> dict[str, Comparable]:
    texts = _DEFAULTS | {flag.name: flag.argument or "on" for flag in config.flags}
    return {name: Comparable(text, text) for name, text in texts.items()}
