"""Keeps the faults of the imported files in sight, and waives them so that the site builds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from hacfg.checks.waivers import is_waivable
from hacfg.diagnostics import Code, Diagnostic, Severity
from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Comment, Item, Setting, wrapped
from hacfg.importer.originals import Originals


class Waivers:
    def __init__(self, files: Originals, reasons: Mapping[str, str]) -> None:
        """`reasons` are for rules that only the form of the imported site sets off."""
        self._files, self._reasons = files, reasons
        self._waived: dict[str, list[Diagnostic]] = defaultdict(list)

    @property
    def findings(self) -> list[Diagnostic]:
        found = (finding for each in self._waived.values() for finding in each)
        return [each for each in found if each.rule not in self._reasons or self._is_old(each)]

    @cached_property
    def _old(self) -> set[tuple[str, str]]:
        return {(each.rule, (each.option or "").lower()) for each in self._files.lint_findings}

    def _is_old(self, finding: Diagnostic) -> bool:
        """Whether the imported files already had it."""
        options = ("", (finding.option or "").lower())
        return any((finding.rule, option) in self._old for option in options)

    def add(self, attempt: Attempt) -> bool:
        """Waives errors, and the files' own warnings. Returns whether that covers anything new."""
        before = self._coverage()
        for finding in attempt.compiled.findings:
            is_wanted = finding.severity is Severity.ERROR or self._is_old(finding)
            if is_wanted and is_waivable(finding.rule):
                self._waived[finding.rule].append(finding)
        return self._coverage() != before

    def clear(self) -> None:
        self._waived.clear()

    def _coverage(self) -> dict[str, tuple[str, ...] | None]:
        return {rule: _options(findings) for rule, findings in self._waived.items()}

    def blocks(self) -> list[Item]:
        allows = [self._allow(rule, findings) for rule, findings in sorted(self._waived.items())]
        lead = "`lint` also found these in the imported files. See whether each still applies."
        return [*allows, *listed(lead, self.other_faults())]

    def faults(self) -> list[str]:
        """Those that are waived, in the words of `lint` where it has them."""
        new = (
            it for it in self.findings if not self._is_old(it) and it.rule != Code.DERIVED_OPTION
        )
        old = filter(self._is_waived, self._files.lint_findings)
        return list(dict.fromkeys([*map(_with_place, old), *map(_sentence, new)]))

    def other_faults(self) -> list[str]:
        """The findings of `lint` that no `allow` block stands for."""
        others = filterfalse(self._is_waived, self._files.lint_findings)
        return list(dict.fromkeys(map(_with_place, others)))

    def _is_waived(self, found: Diagnostic) -> bool:
        options = {(each.option or "").lower() for each in self._waived.get(found.rule, ())}
        return bool(options) and (not found.option or found.option.lower() in options)

    def _allow(self, rule: str, findings: list[Diagnostic]) -> Block:
        if rule == Code.DERIVED_OPTION:
            reason = "kept as the imported files had it, which the topology cannot express"
        else:
            old = [each for each in findings if self._is_old(each)]
            new = [each for each in findings if not self._is_old(each)]
            parts = [_summary("a fault that the imported files already had", old)] if old else []
            parts += [self._reasons.get(rule) or _summary("found on import", new)] if new else []
            reason = "; ".join(parts)
        options = _options(findings)
        settings: list[Item] = [Setting("options", literals.words(options))] if options else []
        return Block(f"allow {rule}", [*settings, Setting("reason", literals.string(reason))])


def _with_place(finding: Diagnostic) -> str:
    place = ":".join(str(part) for part in (Path(finding.file or "").name, finding.line) if part)
    return _sentence(finding, place)


def _sentence(finding: Diagnostic, *place: str) -> str:
    """The rule comes last: a name with `password` before a colon would pass for a secret's."""
    return f"{finding.message} ({', '.join(filter(None, (finding.rule, *place)))})"


def listed(lead: str, sentences: Iterable[str]) -> list[Item]:
    """A comment with a list, or nothing."""
    lines = []
    for sentence in sentences:
        first, *rest = wrapped(sentence)
        lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return [Comment(comments=[lead, *lines])] if lines else []


def _summary(lead: str, findings: list[Diagnostic]) -> str:
    more = len({each.message for each in findings}) - 1
    return f"{lead}: {findings[0].message}" + (f", and {more} more" if more else "")


def _options(findings: list[Diagnostic]) -> tuple[str, ...] | None:
    """None unless each finding is about an option."""
    names = [finding.option for finding in findings]
    return tuple(dict.fromkeys(filter(None, names))) if all(names) else None
