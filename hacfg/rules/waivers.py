"""`allow`: drops the findings that a site accepts, and reports waivers that match nothing."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from hacfg.diagnostics import Code, Diagnostic, Severity, did_you_mean, warning
from hacfg.diagnostics.codes import WAIVABLE
from hacfg.model.topology import Allow
from hacfg.rules.registry import all_rules


class Waivers:
    def __init__(self, allows: Sequence[Allow]) -> None:
        self._allows = allows
        self._used: set[Allow] = set()
        self._waivable = {*map(str, WAIVABLE), *(r.name for r in all_rules() if r.waivable)}

    def remaining(self, findings: Iterable[Diagnostic]) -> list[Diagnostic]:
        left = [left for finding in findings if (left := self._narrow(finding))]
        # A doubt about an option's value adds nothing to an error about that option.
        refused = {f.option for f in left if f.option and f.severity is Severity.ERROR}
        return [f for f in left if f.severity is Severity.ERROR or f.option not in refused]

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
        options = {option.lower() for option in allow.options}
        return not options or (finding.option or "").lower() in options

    def misnamed(self) -> Iterator[Diagnostic]:
        for allow in self._allows:
            if allow.rule in self._waivable or not allow.rule:
                continue
            if allow.rule in {*Code, *(rule.name for rule in all_rules())}:
                message, fix = f"`{allow.rule}` cannot be waived", "mend the finding instead"
            else:
                message = f"no rule is named `{allow.rule}`"
                fix = did_you_mean(allow.rule, self._waivable) or "copy the name from a finding"
            yield warning(Code.UNUSED_ALLOW, message, allow.at.head, help=fix)

    def unused(self) -> Iterator[Diagnostic]:
        """Known only once every check has run."""
        for allow in self._allows:
            if allow.rule in self._waivable and allow not in self._used:
                message = "this `allow` matches no finding"
                yield warning(Code.UNUSED_ALLOW, message, allow.at.head, help="delete it")
