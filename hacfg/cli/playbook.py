"""Plan the steps of the generated playbook, which runs this command itself."""

import sys
from argparse import ArgumentParser, Namespace

from hacfg.cli.reporting import FINE

EXAMPLE = "ansible-playbook -i generated/hpc/inventory.yml generated/hpc/playbook.yml --become"


def configure(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace) -> int:
    from hacfg.plan.playbook import answer
    from hacfg.plan.playbook.request import Request

    for line in answer(Request.parse("" if sys.stdin.isatty() else sys.stdin.read())):
        print(line)
    return FINE
