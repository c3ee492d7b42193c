"""Take one step of a rollout on some hosts, as a plan prints it."""

from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from hacfg.cli.reporting import FINDINGS, FINE

EXAMPLE = "hacfg step on 'node[001-016]' install slurm , restart slurmd , keep"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "how",
        choices=("on", "on-any", "carry"),
        help="on all the hosts; on those that answer; or from a host, with a PATH and another HOST",
    )
    parser.add_argument("hosts", metavar="HOSTS", help="a host, or a node set of ClusterShell")
    parser.add_argument(
        "words", metavar="VERB", nargs=REMAINDER, help="verbs with their arguments, between commas"
    )


def run(options: Namespace) -> int:
    import subprocess
    from tempfile import TemporaryDirectory

    from hacfg.plan.rollout.script import check_step, write_script

    check_step(options.how, options.hosts, options.words)
    with TemporaryDirectory() as folder:
        command = ["sh", str(write_script(Path(folder))), options.how, options.hosts]
        return FINDINGS if subprocess.run([*command, *options.words]).returncode else FINE
