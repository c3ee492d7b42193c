"""The hosts that an option applies to, and the checks of it against their releases."""

from collections.abc import Iterable

from attrs import evolve, frozen

from hacfg.diagnostics import (
    Code,
    Diagnostic,
    Report,
    Span,
    closest,
    did_you_mean,
    error,
    in_words,
    warning,
)
from hacfg.model.hostset import HostSet
from hacfg.model.version import Version
from hacfg.native.catalog import Catalog, Spec
from hacfg.syntax.tree import Word


@frozen
class OptionScope:
    catalog: Catalog
    hosts: HostSet
    versions: tuple[Version, ...]  # none where the release is not known
    report: Report

    def add_finding(self, finding: Diagnostic, option: str) -> None:
        self.report.add(evolve(finding, option=option, hosts=tuple(self.hosts)))

    def knows(self, spec: Spec) -> bool:
        return all(map(spec.known_to, self.versions))

    def reached(self, release: str | None) -> list[Version]:
        return [version for version in self.versions if release and version.at_least(release)]

    def check_lifetime(self, spec: Spec, span: Span, option: str, rule: Code) -> None:
        """Reports an option or value that one of the releases does not have, or has deprecated."""
        product = self.catalog.product
        name = f"`{spec.name}`" + (f" for `{option}`" if rule is Code.INVALID_VALUE else "")
        instead = f"use `{spec.use}`" if spec.use else "delete it"
        if too_old := [v for v in self.versions if spec.since and not v.at_least(spec.since)]:
            message = f"{self._named(too_old)} has no {name}: it came in {spec.since}"
            finding = error(rule, message, span, help="upgrade first, or leave it out")
        elif too_new := self.reached(spec.removed):
            message = f"{self._named(too_new)} has no {name}: it was removed by {spec.removed}"
            finding = error(rule, message, span, help=instead)
        elif ignoring := self.reached(spec.ignored):
            message = f"{self._named(ignoring)} ignores {name}"
            finding = warning(Code.OBSOLETE_OPTION, message, span, help=instead)
        elif self.reached(spec.deprecated):
            message = f"{product} still reads {name}, but has deprecated it"
            finding = warning(Code.OBSOLETE_OPTION, message, span, help=instead)
        else:
            return
        self.add_finding(finding, option)

    def _named(self, versions: Iterable[Version]) -> str:
        return f"{self.catalog.product} {in_words(sorted(map(str, versions)))}"

    def unknown(self, key: Word, known: Iterable[str], place: str, otherwise: str) -> None:
        message, fix = f"`{key.text}` is not {place}", did_you_mean(key.text, known, otherwise)
        self.add_finding(error(Code.UNKNOWN_OPTION, message, key.span, help=fix), key.text)

    def unknown_field(self, key: Word, known: Iterable[str]) -> None:
        """A key in lower case that is no field of its block."""
        meant = closest(key.text, known)
        fix = f"{self.catalog.product}'s own options start with a capital"
        fix = f"did you mean `{meant}`? {fix}" if meant else f"{fix}; for a constant, write `let`"
        message = f"this block has no field `{key.text}`"
        self.report.add(error(Code.UNKNOWN_FIELD, message, key.span, help=fix))

    def derived(self, name: str, span: Span, field: str) -> None:
        waiver = f'allow derived-option {{ options = [{name}], reason = "…" }}'
        finding = error(
            Code.DERIVED_OPTION,
            f"`{name}` is derived from {field}",
            span,
            consequence="hosts must agree on it, so hacfg writes it",
            help=f"change {field} instead, or insist with `{waiver}`",
        )
        self.add_finding(finding, name)
