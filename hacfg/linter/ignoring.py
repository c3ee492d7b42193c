"""`--ignore`, and the comments `# hacfg: ignore RULE` and `# hacfg: ignore-file RULE`."""

import re
from collections.abc import Collection, Iterable

from hacfg.diagnostics import Diagnostic, did_you_mean
from hacfg.rules.pages import pages

_RULES = r"[ \t]+([\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)"
_HERE = re.compile(rf"#[ \t]*hacfg:[ \t]*ignore{_RULES}")
_EVERYWHERE = re.compile(rf"#[ \t]*hacfg:[ \t]*ignore-file{_RULES}")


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
    if "hacfg:" not in source.text:
        return False
    # The statement's own lines, and the comments right above it.
    first = last = finding.span.position[0]
    while first > 1 and _leads_on(source.line(first - 1)):
        first -= 1
    nearby = "\n".join(source.line(number) for number in range(first, last + 1))
    return finding.rule in _names([*_HERE.findall(nearby), *_EVERYWHERE.findall(source.text)])


def _leads_on(line: str) -> bool:
    return line.lstrip().startswith("#") or line.rstrip().endswith("\\")
