"""A rule's page, from its docstring.

The first paragraph is a summary, and those after it say what goes wrong. Then come examples, which
the tests run. Each is an indented block under `Bad:` or `Good:`, or `Bad, on Slurm 22.05:`. A line
`==> slurm.conf` or `==> cm1, cm2: ha.conf` starts a file; text before any is part of a site.
`==> ./prolog` starts a file beside the site, in which `^M` is a carriage return.
"""

import inspect
import textwrap
from collections.abc import Iterator
from functools import cache

from attrs import frozen

from hacfg.checks.compiler_pages import COMPILER_PAGES
from hacfg.diagnostics.codes import WAIVABLE
from hacfg.rules.registry import all_rules

# What an example's site has, unless it has a `site` block of its own.
EXAMPLE_SITE = """\
site demo { domain = "demo.test", os = debian13, network = lan }
network lan { subnet = 10.0.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head[1-2] { address = 10.0.0.[1-2] } }
role login { hosts login1 { address = 10.0.0.9 } }
role work { hardware = std, hosts n[1-4] { address = 10.0.1.[1-4] } }
storage shared { path = "/shared", mounted_on = head + login + work }
"""

_FAMILIES = {
    "compiler": "The language, options and output",
    "site": "The site",
    "htcondor": "HTCondor",
    "slurm": "Slurm",
    "munge": "munge",
}


@frozen
class Page:
    name: str
    family: str
    _docstring: str
    waivable: bool

    @property
    def text(self) -> str:
        return inspect.cleandoc(self._docstring)

    @property
    def summary(self) -> str:
        return " ".join(self.text.partition("\n\n")[0].split())

    @property
    def body(self) -> str:
        return self.text if self.waivable else f"{self.text}\n\n`allow` cannot waive it."


@cache
def pages() -> dict[str, Page]:
    found = [
        Page(str(code), "compiler", text, code in WAIVABLE) for code, text in COMPILER_PAGES.items()
    ]
    for rule in all_rules():
        family, text = rule.check.__module__.split(".")[2], rule.check.__doc__ or ""
        found.append(Page(rule.name, family, text, rule.waivable))
    return {page.name: page for page in sorted(found, key=lambda page: page.name)}


def families() -> Iterator[tuple[str, list[Page]]]:
    for family, title in _FAMILIES.items():
        yield title, [page for page in pages().values() if page.family == family]


def reference() -> str:
    """docs/rules.md."""
    lines = [
        "<!-- Made by `hacfg explain --all > docs/rules.md`, from the rules' docstrings. -->",
        "# Rules",
        "",
        "An error will break or is unsafe. A warning may be a problem.",
        "`hacfg explain RULE` shows one page.",
        "`allow` waives a finding in a site, [a flag or a comment](lint.md#ignoring) in `lint`.",
        "",
        "In the examples, `==>` starts a native file, or with `./` a file beside the site.",
        "Other text adds to this site:",
        "",
        textwrap.indent(EXAMPLE_SITE, "    "),
    ]
    for title, members in families():
        lines += [f"## {title}", "", "| rule | summary |", "|---|---|"]
        lines += [
            f"| [{p.name}](#{p.name}) | {p.summary.replace('|', '&#124;')} |" for p in members
        ]
        lines.append("")
    lines += ["## Every rule", ""]
    for page in pages().values():
        lines += [f"### {page.name}", "", page.body, ""]
    return "\n".join(lines).rstrip() + "\n"
