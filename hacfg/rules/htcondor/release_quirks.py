"""Values that a range of releases reads otherwise than those before and after it."""

import re
from typing import NamedTuple

from hacfg.htcondor.config import Config
from hacfg.rules.registry import Findings, htcondor_rule, warning


class _Quirk(NamedTuple):
    option: str  # of the starter's
    form: str  # a pattern for the start of the value
    ranges: tuple[tuple[str, str], ...]  # each the first release, and the first that is free of it
    what: str
    harm: str
    fix: str
    switch: str = ""  # an option that must not be false


_KEPT_QUOTES = "the quotes become part of the paths"
_QUIRKS = (
    _Quirk(
        "BASE_CGROUP",
        r"/(?!sys/fs/cgroup)",  # that one is malformed in any release
        (("10.5", "23.8"),),
        "starts with a slash",
        "the starter looks for it outside `/sys/fs/cgroup`, so jobs get no cgroup and no limits",
        "take off the slash",
    ),
    _Quirk("MOUNT_UNDER_SCRATCH", '"', (("0", "8.3"),), "is in quotes", _KEPT_QUOTES, "drop them"),
    _Quirk(
        "MOUNT_UNDER_SCRATCH",
        r'"|\w+\(',
        (("8.5.8", "8.6.13"), ("8.7.0", "8.7.10")),
        "is in quotes, or is an expression",
        "for a job under Singularity it is not evaluated, and its text is taken for the paths",
        "write the paths alone, with commas between them",
        switch="SINGULARITY_JOB",
    ),
)


@htcondor_rule
def misread_by_release(config: Config) -> Findings:
    """A value has a form that this release reads otherwise than other releases do.

    From 10.5 to 23.7 a `BASE_CGROUP` that starts with a slash leaves jobs without a cgroup. Before
    8.6.13 and 8.7.10, Singularity gets a `MOUNT_UNDER_SCRATCH` with its quotes. It is reported only
    if the release is given.

    Bad:

        htcondor { version = "23.0", managers = head1, submit = head1, execute = work }
        htcondor { BASE_CGROUP = "/system.slice/condor.service" }

    Good:

        htcondor { version = "23.0", managers = head1, submit = head1, execute = work }
        htcondor { BASE_CGROUP = "system.slice/condor.service" }
    """
    if not config.version_is_given or (config.whole and not config.master.running("STARTD")):
        return
    since = config.version.at_least
    for quirk in _QUIRKS:
        ends = [end for start, end in quirk.ranges if since(start) and not since(end)]
        value = config.get(quirk.option, "STARTER") if ends else None
        if not (value and value.given and re.match(quirk.form, value.text)):
            continue
        switch = config.get(quirk.switch, "STARTER") if quirk.switch else None
        if not quirk.switch or (switch and switch.boolean is not False):
            yield warning(
                f"`{value.name}` {quirk.what}, which HTCondor {config.version} misreads",
                value.span,
                consequence=quirk.harm,
                help=quirk.fix,
                option=value.name,
            )
