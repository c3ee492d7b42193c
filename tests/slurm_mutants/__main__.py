"""python -m tests.slurm_mutants 24.11 --seed 7 --count 500"""

import sys

from tests.slurm_mutants.judge import trials
from tests.support.mutations import main
from tests.support.slurm import RELEASES

DESCRIPTION = "Prints how often hacfg and Slurm's daemons agree on mutated configs."

sys.exit(main(DESCRIPTION, {each.slurm: each for each in RELEASES}, trials))
