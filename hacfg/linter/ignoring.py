"""`--ignore`, and the comments `# hacfg: ignore RULE` and `# hacfg: ignore-file RULE`."""

import re
from collections.abc import Collection, Iterable

from hacfg.checks.pages import pages
from hacfg.diagnostics import Diagnostic, Source, did_you_mean, per_source

_RULES = r"[ \t]+([\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)"
_HERE = rf"#[ \t]*hacfg:[ \t]*ignore{_RULES}"
_EVERYWHERE = rf"#[ \t]*hacfg:[ \t]*ignore-file{_RULES}"


def checked_names(ignore: Iterable[str]) -> set[str]:
    names = _names(ignore)
    for name in sorted(names - pages().keys()):
        fix = did_you_mean(name, pages(), "`hacfg explain` lists them")
        raise ValueError(f"no rule is named `{name}`; {fix}")
    return names


def _names(lists: Iterable[str]) -> set[str]:
    return {name for each in lists for name in re.findall(r"[^,\s]+", each)}


def is_ignored(finding: Diagnostic, ignored: Collection[str]) -> bool:
    source = finding.span.source
    if finding.rule in ignored:
        return True
    everywhere = _ignored_in(source)
    if everywhere is None:
        return False
    # The statement's own lines, and the comments right above it.
    first = last = finding.span.position[0]
    while first > 1 and _continues_statement(source.line(first - 1)):
        first -= 1
    nearby = "\n".join(source.line(number) for number in range(first, last + 1))
    return finding.rule in everywhere or finding.rule in _names(re.findall(_HERE, nearby))


@per_source
def _ignored_in(source: Source) -> set[str] | None:
    """None if it has no comment for hacfg. A large file may have a finding on every line."""
    return _names(re.findall(_EVERYWHERE, source.text)) if "hacfg:" in source.text else None


def _continues_statement(line: str) -> bool:
    return line.lstrip().startswith("#") or line.rstrip().endswith("\\")
