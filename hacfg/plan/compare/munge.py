"""munged's options, which it reads only as it starts."""

from collections.abc import Iterator

from hacfg.model.munge import PACKAGED_KEY
from hacfg.munge.config import Config
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.pair import Meaning, Pair, differing

_DEFAULTS = {"--num-threads": "2", "--key-file": PACKAGED_KEY}


def changes(pair: Pair) -> Iterator[Change]:
    old, new = pair.old.munge, pair.new.munge
    for name, before, after in differing(_flags(old), _flags(new)) if old and new else ():
        yield Change(
            kind=Kind.OPTION,
            file="munge",
            name=name,
            old=before,
            new=after,
            hosts=pair.hosts,
            needs=pair.needs(Action.RESTART, "munge"),
        )


def _flags(config: Config) -> dict[str, Meaning]:
    texts = _DEFAULTS | {flag.name: flag.argument or "on" for flag in config.flags}
    return {name: Meaning(text, text) for name, text in texts.items()}
