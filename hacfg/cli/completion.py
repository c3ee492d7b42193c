"""Print a script with which a shell completes hacfg's commands."""

from argparse import ArgumentParser, Namespace, _SubParsersAction

from hacfg.cli.reporting import FINE

EXAMPLE = 'eval "$(hacfg completion bash)"'


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell to write for")


def run(options: Namespace) -> int:
    import shtab

    from hacfg.checks.pages import pages
    from hacfg.cli import _parser

    paths = {"SITE": shtab.glob("*.hac"), "DIR": shtab.DIRECTORY, "PATH": shtab.FILE}

    def annotate(parser: ArgumentParser) -> None:
        """Goes by each argument's metavar, so that the commands need no code for completion."""
        for action in parser._actions:
            placeholder = str(action.metavar).rpartition("-")[2]  # as in REF-or-PATH
            if isinstance(action, _SubParsersAction):
                for command in action.choices.values():
                    annotate(command)
            elif placeholder == "RULE":
                action.choices = list(pages())
            elif placeholder in paths:
                vars(action)["complete"] = paths[placeholder]

    parser = _parser()
    annotate(parser)
    print(shtab.complete(parser, options.shell))
    return FINE
