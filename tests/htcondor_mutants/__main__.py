"""Prints how often hacfg and HTCondor's daemons agree on mutated configs, and where they do not."""

import sys

from tests.htcondor_mutants.bench import RELEASES
from tests.htcondor_mutants.judge import trials
from tests.support.mutations import main

sys.exit(main(__doc__, {version: version for version in RELEASES}, trials))
