"""munged's options, which it reads only as it starts."""

from collections.abc import Iterator

from hacfg.munge.config import Config
from hacfg.munge.flags import FLAGS
from hacfg.munge.services import MUNGE
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.compare.pair import Comparable, Pair, differing
from hacfg.slurm.effects import KEEPS_SOCKET
from hacfg.slurm.services import SERVICES

_DEFAULTS = {name: spec.default for name, spec in FLAGS.items() if spec.default}


def changes(pair: Pair) -> Iterator[Change]:
    old, new = pair.old.group.munge, pair.new.group.munge
    # With no file of options munged has its defaults, but a copy may just have left the file out.
    if not (old and new) and (pair.old.is_copy or MUNGE.name not in pair.kept_services):
        return
    restart = pair.needs(Action.RESTART, MUNGE.name)
    for difference in differing(_flags(old), _flags(new)):
        callers = _of_callers(pair) if difference.key == "--socket" else ()
        reason = KEEPS_SOCKET if any(need.action is Action.DRAIN for need in callers) else ""
        needs = restart + callers
        yield Change(Kind.OPTION, *difference, pair.hosts, MUNGE.name, needs=needs, reason=reason)


def _flags(config: Config | None) -> dict[str, Comparable]:
    given = {flag.name: flag.argument or "on" for flag in config.flags} if config else {}
    return {name: Comparable(text, text) for name, text in (_DEFAULTS | given).items()}


def _of_callers(pair: Pair) -> tuple[Need, ...]:
    """What Slurm's daemons need in order to call munged at another socket."""
    config = pair.old.group.slurm
    if not (config and config.assumed("AuthType").endswith("munge")):
        return ()
    others = (name for name in SERVICES if name != "slurmd")
    return pair.needs(Action.DRAIN, "slurmd") + pair.needs(Action.RESTART, *others)
