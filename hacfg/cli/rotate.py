"""The flag `--rotate`, which several commands take."""

from argparse import ArgumentParser


def add_argument(parser: ArgumentParser, help: str) -> None:
    keys = ("munge", "slurm", "jwt", "pool")  # importing `ROTATIONS` would slow every start
    parser.add_argument("--rotate", action="append", default=[], choices=keys, help=help)
