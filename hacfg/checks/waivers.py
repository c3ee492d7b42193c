"""`allow`: drops the findings that a site accepts, and reports waivers that match nothing."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from hacfg.diagnostics import Code, Diagnostic, Severity, did_you_mean, warning
from hacfg.diagnostics.codes import WAIVABLE
from hacfg.model.topology import Allow
from hacfg.rules.registry import rule_named

_CODES = {str(code) for code in Code}


def is_waivable(name: str) -> bool:
    rule = None if name in _CODES else rule_named(name)
    return rule.waivable if rule else name in WAIVABLE


def is_fatal(finding: Diagnostic) -> bool:
    """Whether it is an error that cannot be waived, so that no tree is written."""
    return finding.severity is Severity.ERROR and not is_waivable(finding.rule)


class Waivers:
    def __init__(self, allows: Sequence[Allow]) -> None:
        self._allows = allows
        self._options = {allow: set(map(str.lower, allow.options)) for allow in allows}
        self._used: set[Allow] = set()
        self._waivable = {allow.rule for allow in allows if is_waivable(allow.rule)}

    def remaining(self, findings: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
        return _without_follow_ups(list(filter(None, map(self._narrow, findings))))

    def _narrow(self, finding: Diagnostic) -> Diagnostic | None:
        """What is left of a finding: waivers for some of its hosts leave it for the others."""
        for allow in self._allows:
            if not self._concerns(allow, finding):
                continue
            hosts = allow.hosts
            left = () if hosts is None else tuple(h for h in finding.hosts if h not in hosts)
            covers_unnamed = hosts is None or (not finding.hosts and hosts.dynamic)
            if covers_unnamed or left != finding.hosts:
                self._used.add(allow)
                if not left:
                    return None
                finding = evolve(finding, hosts=left)
        return finding

    def _concerns(self, allow: Allow, finding: Diagnostic) -> bool:
        if allow.rule != finding.rule or finding.rule not in self._waivable:
            return False
        options = self._options[allow]
        return not options or (finding.option or "").lower() in options

    def misnamed(self) -> Iterator[Diagnostic]:
        for allow in self._allows:
            if allow.rule in self._waivable or not allow.rule:
                continue
            from hacfg.checks.pages import pages

            if allow.rule in pages():
                message, fix = f"`{allow.rule}` cannot be waived", "fix the finding instead"
            else:
                message = f"no rule is named `{allow.rule}`"
                names = filter(is_waivable, pages())
                fix = did_you_mean(allow.rule, names) or "`hacfg explain` lists them"
            yield warning(Code.UNUSED_ALLOW, message, allow.at.head, help=fix)

    def unused(self, findings: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Known only once every check has run."""
        self.remaining(findings)
        message = "this `allow` matches no finding"
        return [
            warning(Code.UNUSED_ALLOW, message, allow.at.head, help="delete it")
            for allow in self._allows
            if allow.rule in self._waivable and allow not in self._used
        ]


def _without_follow_ups(findings: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Once an option's name or type is refused, drops the other findings about it."""

    def refuses(finding: Diagnostic) -> bool:
        return finding.rule in _CODES and finding.severity is Severity.ERROR

    def subject(finding: Diagnostic) -> tuple[str | None, int | None, str]:
        return finding.file, finding.line, (finding.option or "").lower()

    refused = {subject(finding) for finding in findings if finding.option and refuses(finding)}
    return tuple(found for found in findings if refuses(found) or subject(found) not in refused)
