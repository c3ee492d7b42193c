"""Runs the examples of a rule's page."""

import re
import textwrap

from attrs import frozen

import hacfg
from hacfg.checks.pages import EXAMPLE_SITE
from hacfg.slurm.services import FILES

_HEADING = re.compile(r"^==> (?:([^:\n]+): )?(\S+)\n", re.MULTILINE)


@frozen
class Example:
    bad: bool
    versions: dict[str, str]  # by product, in lower case
    text: str


def examples_of(page):
    blocks = re.findall(r"(?m)^(Bad|Good)(?:, on (.+))?:\n((?:\n| {4}.*\n?)+)", page.text)
    return [
        Example(
            bad=kind == "Bad",
            versions={p.lower(): v for p, v in re.findall(r"(\w+) ([0-9.]+)", releases)},
            text=textwrap.dedent(block).strip() + "\n",
        )
        for kind, releases, block in blocks
    ]


def _place(name):
    if name.startswith("/"):
        return name[1:]
    if name in FILES:
        return f"etc/slurm/{name}"
    if name.startswith("condor_"):
        return f"etc/condor/{name}"
    return "etc/default/munge" if name == "munge" else f"etc/condor/config.d/{name}"


def run(example, shop):
    """Checks its site, or lints its files: as whole hosts, and against its site if it has one."""
    site, *parts = _HEADING.split(example.text)
    files = []
    for hosts, name, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if name.startswith("./"):
            shop.write(text.replace("^M", "\r"), name)
        else:
            files.append((hosts, name, text))
    if site and not re.search(r"^site ", site, re.MULTILINE):
        site = EXAMPLE_SITE + site
    if not files:
        return shop.findings(site)
    for hosts, name, text in files:
        for host in (hosts or "host").split(", "):
            shop.write(text.strip() + "\n", f"hosts/{host}/{_place(name)}")
    named = any(hosts for hosts, _, _ in files)
    result = hacfg.lint(
        shop.folder / ("hosts" if named else "hosts/host"),
        site=shop.write(site) if site else None,
        htcondor_version=example.versions.get("htcondor", None if site else "24.0"),
        slurm_version=example.versions.get("slurm", None if site else "24.11"),
    )
    return list(result.diagnostics)
