"""Waives the errors of an imported site, so that it builds and they can be mended one by one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from hacfg.checks.waivers import is_fatal
from hacfg.diagnostics import Code, Diagnostic, Severity
from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Item, Setting


class Waivers:
    def __init__(self, faults: Iterable[Diagnostic], excuses: Mapping[str, str]) -> None:
        """`excuses` are the reasons for rules that the form of the site sets off, not a fault."""
        self._had = {(fault.rule, (fault.option or "").lower()) for fault in faults}
        self._excuses = excuses
        self._waived: dict[str, list[Diagnostic]] = defaultdict(list)

    @property
    def findings(self) -> list[Diagnostic]:
        found = (finding for each in self._waived.values() for finding in each)
        return [each for each in found if each.rule not in self._excuses or self._was_there(each)]

    def _was_there(self, finding: Diagnostic) -> bool:
        return bool(
            {(finding.rule, (finding.option or "").lower()), (finding.rule, "")} & self._had
        )

    def add(self, attempt: Attempt) -> bool:
        """Says whether there was any new one."""
        before = self.blocks_text
        for finding in attempt.compiled.findings:
            if finding.severity is Severity.ERROR and not is_fatal(finding):
                self._waived[finding.rule].append(finding)
        return self.blocks_text != before

    def clear(self) -> None:
        self._waived.clear()

    @property
    def blocks_text(self) -> list[tuple[str, tuple[str, ...] | None]]:
        return [(rule, _options(findings)) for rule, findings in self._waived.items()]

    def blocks(self) -> list[Item]:
        return [self._allow(rule, findings) for rule, findings in sorted(self._waived.items())]

    def _allow(self, rule: str, findings: list[Diagnostic]) -> Block:
        if rule == Code.DERIVED_OPTION:
            reason = "kept as the imported files had it, which the topology cannot express"
        else:
            old = [each for each in findings if self._was_there(each)]
            new = [each for each in findings if not self._was_there(each)]
            parts = [_summary("a fault that the imported files already had", old)] if old else []
            parts += [self._excuses.get(rule) or _summary("found on import", new)] if new else []
            reason = "; ".join(parts)
        options = _options(findings)
        settings: list[Item] = [Setting("options", literals.words(options))] if options else []
        return Block(f"allow {rule}", [*settings, Setting("reason", literals.string(reason))])


def _summary(lead: str, findings: list[Diagnostic]) -> str:
    more = len({each.message for each in findings}) - 1
    return f"{lead}: {findings[0].message}" + f", and {more} more" * bool(more)


def _options(findings: list[Diagnostic]) -> tuple[str, ...] | None:
    """None unless each finding is about an option."""
    names = [finding.option for finding in findings]
    return tuple(dict.fromkeys(filter(None, names))) if all(names) else None
