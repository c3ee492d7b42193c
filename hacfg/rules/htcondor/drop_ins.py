"""A companion in config.d is read before the condor_config.local that hacfg writes."""

import re
from collections.abc import Iterator

from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.model.declaration import Option, Verbatim
from hacfg.model.htcondor import HTCondor
from hacfg.rules.registry import Findings, error, htcondor_host_rule, warning

_RESTRICTS = re.compile(r"(?:\w+\.)?(?:ALLOW_|DENY_|SEC_|QUEUE_SUPER_USER)")


@htcondor_host_rule
def companion_overridden(config: Config) -> Findings:
    """A companion sets an option, and a file that hacfg writes replaces it.

    HTCondor reads config.d first and condor_config.local last, so the companion's line has no
    effect. That is an error for an option that decides who may do what. It is not reported if the
    site itself sets the option, as that is meant to win.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        file "/etc/condor/config.d/99-own.conf" { source = "own.conf", hosts = head1 }
        ==> ./own.conf
        ALLOW_WRITE = alice@demo.test

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
        file "/etc/condor/config.d/99-own.conf" { source = "own.conf", hosts = head1 }
        ==> ./own.conf
        MAX_JOBS_RUNNING = 500
    """
    site = config.image.site
    if not (config.image.generated and site and site.htcondor and site.companions):
        return
    companions = {str(each.origin) for each in site.companions}
    for lost, winner in _replaced(config, companions):
        if not _is_set_by(site.htcondor, config, lost.key):
            name = lost.name.text
            yield (error if lost.certain and _RESTRICTS.match(lost.key) else warning)(
                f"this `{name}` has no effect: hacfg sets it too, in a file that is read later",
                lost.name.span,
                consequence=f"{winner.name.span.source.name} overrides it",
                help="set it in the site's `htcondor` block instead",
                option=name,
            )


def _replaced(config: Config, companions: set[str]) -> Iterator[tuple[Definition, Definition]]:
    """The companions' last assignment of a name, and the generated line that replaces it."""
    theirs: dict[str, Definition] = {}
    for each in config.definitions:
        if each.name.span.source.name in companions:
            theirs[each.key] = each
        elif each.source is Origin.FILE and not each.extends and each.key in theirs:
            lost = theirs.pop(each.key)
            differs = split(lost.raw.text.lower()) != split(each.raw.text.lower())
            # A metaknob sets many names, of which the site may care about few.
            if differs and lost.source is Origin.FILE:
                yield lost, each


def _is_set_by(pool: HTCondor, config: Config, key: str) -> bool:
    assignment = rf"(?im)^\s*{re.escape(key)}\s*@?="
    return any(
        (isinstance(each, Option) and not each.appends and each.key.text.upper() == key)
        or (isinstance(each, Verbatim) and re.search(assignment, each.text.text))
        for block, each in pool.flattened()
        if not block or block.hosts.meets(config.image.host_set)
    )
