"""Refuses the secrets that a site's own text holds, before anything can quote or write them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from attrs import evolve

from hacfg.diagnostics import Code, Report, Source, error, secrecy
from hacfg.resolve import privacy
from hacfg.resolve.constants import Constants
from hacfg.syntax.tree import (
    Assign,
    Block,
    Broken,
    Let,
    Statement,
    Template,
    Text,
    Value,
    Word,
    items_of,
)

_BARE = re.compile(r"[\w.:/\[\], -]*")  # as a cell need not be
_RISK = "a build would write it to the generated tree, which gets committed"
_FIX = "keep it in a file that a `secret` block installs, and give the program that file's path"
# A `secret` block cannot give slurm.conf a line, since every user must be able to read that.
_SLURM_FIX = (
    "use `password_file` for slurmdbd, and a `secret` block for a file that an option names; "
    "keep any other line in a file on the hosts, and `Include` that in `verbatim`"
)
_GATHER_FIX = (
    'instead of this block, install the whole file with `secret "/etc/slurm/acct_gather.conf"`, '
    "and name its plugins in `slurm`"
)


class SecretValues:
    """Each secret is reported, and `Broken` takes its place."""

    def __init__(self, site: Source, report: Report) -> None:
        self._site, self._report = Path(site.name), report
        self._why_private = cache(self._privacy_of)

    def remove_from_constants(self, constants: Constants) -> None:
        for name, let in constants.declared.items():
            constants.declared[name] = Let(let.key, self._checked(name, let.value, ""))

    def removed_from(self, statements: Iterable[Statement], top: str = "") -> Iterator[Statement]:
        for each in statements:
            if isinstance(each, Assign):
                value = self._checked(each.key.text if each.is_option else "", each.value, top)
                yield each if value is each.value else evolve(each, value=value)
            elif isinstance(each, Block):
                within = top or each.key.text
                label = each.label and self._checked("", each.label, within)
                yield Block(each.key, label, each.parent, (*self.removed_from(each.body, within),))

    def _checked(self, name: str, value: Value, top: str) -> Value:
        if isinstance(value, Word) and not name and _BARE.fullmatch(value.text):  # most of a site
            return value
        texts = (item.text for item in items_of(value) if isinstance(item, Word | Text | Template))
        text, subject = " ".join(texts), f"`{name}`" if name else "this text"
        if found := secrecy.scan_option(name, text):
            span = value.span_of(*found[0][:2]) if isinstance(value, Text) else value.span
            message = f"{subject} holds {found[0].kind}"
        elif name and secrecy.looks_random(text) and (why := self._why_private(value.span.source)):
            span, message = value.span, f"{subject} looks like a password, in a file that {why}"
        else:
            return value
        fix = _SLURM_FIX if top == "slurm" else _FIX
        fix = _GATHER_FIX if name.lower().startswith(("energyipmi", "profileinfluxdb")) else fix
        finding = error(Code.SECRET_IN_FILE, message, span.starred(), consequence=_RISK, help=fix)
        self._report.add(finding)
        return Broken(value.span)

    def _privacy_of(self, source: Source) -> str | None:
        if (path := Path(source.name)) == self._site:
            return None
        if privacy.is_private(path, self._site):
            return "is private"
        return "git ignores" if privacy.ignored_by_git([path], self._site) else None
