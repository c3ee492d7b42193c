"""Show a rule's page, or list the rules."""

import sys
from argparse import ArgumentParser, Namespace

from hacfg.cli.reporting import FINE, UNUSABLE

EXAMPLE = "hacfg explain state-not-shared"


def configure(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("rule", metavar="RULE", nargs="?", help="as it stands in a finding")
    choice.add_argument("--all", action="store_true", help="print every page, as Markdown")


def run(options: Namespace) -> int:
    from hacfg.checks.pages import families, pages, reference
    from hacfg.diagnostics import did_you_mean

    if options.all:
        print(reference(), end="")
    elif options.rule is None:
        width = max(map(len, pages()))
        for title, members in families():
            print(title, *(f"  {page.name:{width}}  {page.summary}" for page in members), sep="\n")
    elif page := pages().get(options.rule):
        print(page.name, page.body, sep="\n\n")
    else:
        fix = did_you_mean(options.rule, pages(), "`hacfg explain` lists them")
        print(f"hacfg: no rule is named `{options.rule}`; {fix}", file=sys.stderr)
        return UNUSABLE
    return FINE
