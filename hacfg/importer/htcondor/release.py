"""The release that an imported site is written for."""

import re

from hacfg.htcondor import defaults
from hacfg.htcondor.config import Origin
from hacfg.htcondor.names import BUILT_IN, CATALOG
from hacfg.importer.originals import Originals
from hacfg.model.version import PATTERN, Version

_LONG_TERM = ("24.0", "25.0", "23.0", "10.0")  # the likeliest first


def fitting_release(files: Originals) -> Version:
    """The release that lacks the fewest metaknobs and options in use. Long-term ones win a tie."""
    configs = files.deployment.htcondor
    definitions = [each for config in configs for each in config.definitions if each.given]
    dumped = (each.raw.text for each in definitions if each.key == "CONDOR_VERSION")
    if text := next(filter(re.compile(PATTERN).fullmatch, dumped), None):
        return Version(text)
    knobs = {each.metaknob for each in definitions if each.metaknob}
    names = {each.key for each in definitions if each.source is Origin.FILE}
    known = (BUILT_IN.find(name) for name in names if not BUILT_IN.is_guessed(name))
    specs = [spec for spec in known if spec]
    has_old_identity = any(each.rule == "password-identity-renamed" for each in files.lint_findings)

    def mismatches(version: Version) -> tuple[int, ...]:
        return (
            sum(defaults.metaknob(knob, version) is None for knob in knobs),
            sum(bool(spec.since and not version.at_least(spec.since)) for spec in specs),
            has_old_identity and version.at_least("23.9"),  # its daemons would refuse each other
            sum(bool(spec.removed and version.at_least(spec.removed)) for spec in specs),
        )

    return min([*map(Version, _LONG_TERM), CATALOG.newest], key=mismatches)
