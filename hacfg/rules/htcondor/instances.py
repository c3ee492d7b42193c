"""Daemons of one kind on one host, which share what each needs for itself."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

from hacfg.diagnostics import Diagnostic, Label
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.master import Daemon
from hacfg.rules.registry import Findings, error, htcondor_rule, warning


class _Need(NamedTuple):
    kind: str
    option: str
    harm: str
    folder: str = ""  # the option that places the file if the first is not set
    sure: bool = True


_MOST_DAEMONS = 50
_ONE_AD = "the ad of each replaces the other's in the collector"
_NEEDS = (
    _Need("SCHEDD", "JOB_QUEUE_LOG", "both write one job queue, and corrupt it", "SPOOL"),
    _Need("SCHEDD", "SPOOL", "jobs with the same number share their files", sure=False),
    _Need("SCHEDD", "SCHEDD_NAME", _ONE_AD),
    _Need("STARTD", "STARTD_NAME", _ONE_AD),
    _Need("STARTD", "EXECUTE", "each clears out the other's jobs as it starts", sure=False),
    _Need("NEGOTIATOR", "ACCOUNTANT_DATABASE_FILE", "both write one log of usage", "SPOOL", False),
    _Need("JOB_ROUTER", "JOB_ROUTER_NAME", "each takes the other's jobs for its own"),
    _Need("JOB_ROUTER", "JOB_ROUTER_LOCK", "the second cannot get the lock, and exits"),
)


def _is_plain(daemon: Daemon) -> bool:
    """Whether it has no settings but those that `Daemon.get` finds."""
    config, (kind, local_name) = daemon.config, daemon.prefixes
    environment = config.get(f"{daemon.name}_ENVIRONMENT", "MASTER")
    return (
        daemon.args_are_known
        and not daemon.argument("-(?:c|config|n|name)")
        and not (environment and "CONDOR_" in environment.text.upper())
        and not any(key.startswith(f"{kind}.{local_name}.".upper()) for key in config.last)
    )


def _value(daemon: Daemon, need: _Need) -> Value | None:
    return daemon.get(need.option) or (daemon.get(need.folder) if need.folder else None)


def _shared(config: Config, one: Daemon, other: Daemon) -> Iterator[Diagnostic]:
    pools = [each.get("COLLECTOR_HOST") for each in (one, other)]
    in_one_pool = len({each and each.text for each in pools}) == 1
    for need in (
        it for it in _NEEDS if it.kind == one.kind and (in_one_pool or it.harm != _ONE_AD)
    ):
        values = [_value(each, need) for each in (one, other)]
        if len({each and each.text for each in values}) > 1:
            continue
        # What is unknown is still the same for both, unless it is drawn at random.
        if any(each and "$RANDOM" in each.raw for each in values):
            continue
        given = values[0] if values[0] and config.is_handwritten(values[0]) else None
        is_placed = need.folder and not config.is_handwritten(other.get(need.option))
        option, prefix = need.folder if is_placed else need.option, other.prefixes[1]
        fix = f"set `{prefix or other.name}.{option}` to a value of its own"
        yield (error if need.sure and config.version_is_given else warning)(
            f"{one.name} and {other.name} have the same `{option}`",
            config.span_of(config.get(other.name, "MASTER")),
            related=(Label(given.span, "both read this"),) if given else (),
            consequence=need.harm,
            help=fix if prefix else f"add `-local-name {other.name}` to its arguments, and {fix}",
            option=option,
        )


@htcondor_rule
def daemons_share_state(config: Config) -> Findings:
    """Two daemons of one kind on a host have the same queue, folder, lock or name.

    A second schedd, startd, negotiator or job router reads the same options as the first, except
    those that have its local name before a dot. Only the gravest thing that two share is reported.

    Bad:

        ==> condor_config.local
        DAEMON_LIST = MASTER, SCHEDD, SCHEDD2
        SCHEDD2 = $(SCHEDD)
        SCHEDD2.SCHEDD_NAME = second

    Good:

        ==> condor_config.local
        DAEMON_LIST = MASTER, SCHEDD, SCHEDD2
        SCHEDD2 = $(SCHEDD)
        SCHEDD2.SCHEDD_NAME = second
        SCHEDD2.SPOOL = /var/lib/condor/spool2
    """
    for kind in dict.fromkeys(each.kind for each in _NEEDS) if config.whole else ():
        daemons = sorted(config.master.running(kind), key=lambda each: each.name != kind)
        pairs = combinations(filter(_is_plain, daemons[:_MOST_DAEMONS]), 2) if daemons[1:] else ()
        found = (finding for pair in pairs for finding in _shared(config, *pair))
        yield from islice(found, 1)
