"""Checks the names, lifetimes and types of the options in existing files."""

import re
from collections.abc import Iterator

from attrs import evolve

from hacfg.diagnostics import Code, Diagnostic, Report, Severity, error, warning
from hacfg.htcondor import constant, defaults, typos
from hacfg.htcondor.config import Config, Definition, Origin
from hacfg.htcondor.definitions import APPEND, APPENDS_SINCE, DETECTED
from hacfg.htcondor.names import CATALOG, Names
from hacfg.htcondor.usage import UNITS_UNTIL, undotted
from hacfg.htcondor.value_encoder import CHECKED_TYPES, NUMBER_TYPES, HTCondorValueEncoder
from hacfg.model.hostset import HostSet
from hacfg.native.catalog import Spec
from hacfg.native.option_scope import OptionScope
from hacfg.syntax.tree import Assign, Text

_HA_WIRING = (
    r"(?i)MASTER_\w+_CONTROLLER|MASTER_HA_LIST|(?:HAD|REPLICATION)_(?:LIST|USE_\w+|CONTROLLEE)"
    r"|HA_(?:\w+_)?(?:LOCK_URL|LOCK_HOLD_TIME|POLL_PERIOD)"
)
# HTCondor looks only at the first letter of these, if it is a T or an F.
_BY_FIRST_LETTER = frozenset(
    """BIND_ALL_INTERFACES CREATE_CORE_FILES DROP_CORE_ON_RECONFIG ENCRYPT_EXECUTE_DIRECTORY
    EXCEPT_ON_ERROR IGNORE_NFS_LOCK_ERRORS KEEP_POOL_HISTORY NEGOTIATE_ALL_JOBS_IN_CLUSTER
    PUBLISH_OBITUARIES REQUIRE_LOCAL_CONFIG_FILE REUSE_CONDOR_RUN_ACCOUNT SCHEDD_BACKUP_SPOOL
    START_DAEMONS START_MASTER SUBMIT_SKIP_FILECHECKS TRUST_UID_DOMAIN USE_VISIBLE_DESKTOP
    WARN_ON_UNUSED_SUBMIT_FILE_MACROS""".split()  # noqa: SIM905
)
_MOST_UNKNOWN = 500


def audit(config: Config, report: Report) -> None:
    """Checks the user's own assignments. A build's output has been checked already."""
    if not config.image.generated:
        report.extend(_Auditor(config).findings())


class _Auditor:
    def __init__(self, config: Config) -> None:
        self._config, self._mentioned = config, typos.mentioned(config)
        self._names = Names((), typos.daemons(config))
        self._in_effect = set(config.in_effect)
        self._typos: dict[str, typos.Typo | None] = {}

    def findings(self) -> Iterator[Diagnostic]:
        for definition in self._config.definitions:
            if definition.source is Origin.FILE:
                found = (*self._operator(definition), *self._option(definition))
                sure = definition.certain and not definition.per_release
                for each in found:
                    severity = each.severity if sure else Severity.WARNING
                    yield evolve(each, severity=severity, option=definition.name.text)

    def _scope(self) -> OptionScope:
        return OptionScope(CATALOG, HostSet(), (self._config.version,), Report())

    def _is_own(self, key: str) -> bool:
        return not self._mentioned.isdisjoint((key, self._names.unprefixed(key), undotted(key)))

    def _operator(self, definition: Definition) -> Iterator[Diagnostic]:
        config, name, span = self._config, definition.name.text, definition.name.span
        junk = definition.operator.removesuffix("@=").rstrip("=: ")
        sure = definition in self._in_effect
        if APPEND.fullmatch(junk):
            if config.version_is_given and config.version.at_least(APPENDS_SINCE):
                return
            message = f"before {APPENDS_SINCE} HTCondor ignores the `{junk}`, and replaces `{name}`"
            fix = f"to append, write `{name} = $({name}), …`"
            kind = error if sure and config.version_is_given else warning
            yield kind(Code.SYNTAX_ERROR, message, span, help=fix)
        elif junk:
            message = f"HTCondor ignores the `{junk[:40]}`, and sets `{name}`"
            fix = "write `NAME = value`; a name has no blanks, and a comment starts with `#`"
            kind = error if sure and self._names.find(name) else warning
            yield kind(Code.SYNTAX_ERROR, message, span, help=fix)
        elif definition.operator == ":" and config.version.at_least("8.2"):
            message = f"`{name}` is assigned with `:`, which HTCondor calls obsolete"
            yield warning(Code.SYNTAX_ERROR, message, span, help=f"write `{name} = …`")

    def _option(self, definition: Definition) -> Iterator[Diagnostic]:
        key, version = definition.key, self._config.version
        spec = self._names.find(definition.name.text)
        if spec and self._names.is_guessed(key):
            fits = spec.type != "float" or re.match(r"[-+(0-9.$]", definition.raw.text)
            if fits or self._is_own(key):
                return
            spec = None
        built_in = defaults.default(key, version) is not None
        if not spec and not (built_in or self._is_own(key) or key in DETECTED):
            yield from self._unknown(definition)
        elif spec and definition.raw.text:
            known = spec.known_to(version)
            if known or not (built_in or self._is_own(key)):  # otherwise the name is free
                yield from self._lifetime(definition, spec)
            if known and spec.type in CHECKED_TYPES and self._config.last[key] is definition:
                yield from self._value(definition, spec)

    def _unknown(self, definition: Definition) -> Iterator[Diagnostic]:
        name, key = definition.name.text, definition.key
        if key not in self._typos and len(self._typos) >= _MOST_UNKNOWN:
            self._config.image.caveats.skip(f"the spelling of names past {_MOST_UNKNOWN} unknown")
            return
        if key not in self._typos:
            wanted = (each.name for each in self._config.undefined)
            self._typos[key] = typos.typo_for(name, self._names, wanted, set(self._config.last))
        if typo := self._typos[key]:
            wiring = typo.misspelt and re.fullmatch(_HA_WIRING, undotted(typo.meant))
            yield (error if wiring and typo.meant.upper() not in self._config.last else warning)(
                Code.UNKNOWN_OPTION,
                f"`{name}` is not an option of HTCondor's, and nothing refers to it",
                definition.name.span,
                consequence="HTCondor silently accepts any name, so the line has no effect",
                help=f"did you mean `{typo.meant}`?",
            )

    def _lifetime(self, definition: Definition, spec: Spec) -> Iterator[Diagnostic]:
        scope = self._scope()
        spec = evolve(spec, use=_successor(spec))
        scope.check_lifetime(spec, definition.name.span, spec.name, Code.UNKNOWN_OPTION)
        for finding in scope.report:
            effect = "the line has no effect" if finding.rule == Code.UNKNOWN_OPTION else None
            yield evolve(finding, severity=Severity.WARNING, consequence=effect)

    def _value(self, definition: Definition, spec: Spec) -> Iterator[Diagnostic]:
        config = self._config
        gaps = (it for it in config.undefined if it.within is definition and it.breaks_expression)
        if config.whole and any(gaps):
            return  # undefined-macro names the cause
        prefix, _, rest = definition.key.partition(".")
        as_daemon = rest and "$" in definition.raw.text
        value = config.get(rest, prefix) if as_daemon else config.get(definition.key)
        if not value or not value.certain or "$" in value.text:
            return
        text = value.text
        if spec.type in NUMBER_TYPES and not spec.literal and not text.isdigit():
            number = constant.evaluate(text) if spec.type == "float" else constant.integer(text)
            text = str(number) if type(number) in (int, float) else text
        scope, written = self._scope(), Text(text, value.span)
        HTCondorValueEncoder(scope).change(Assign(definition.name, written), spec)
        has_units = not (config.version_is_given and config.version.at_least(UNITS_UNTIL))
        for finding in scope.report:
            per_release = finding.rule != Code.INVALID_VALUE or " takes " not in finding.message
            harms = not per_release and _harms(spec, text, finding, has_units)
            yield evolve(
                finding,
                severity=Severity.ERROR if harms else Severity.WARNING,
                help=finding.help if per_release else _native_fix(spec, text, finding.help),
            )


def _successor(spec: Spec) -> str | None:
    """Fills in the placeholders of a pattern's successor."""
    if not spec.use or "<" not in spec.use:
        return spec.use
    return re.sub(r"(?i)HOST(?=ALLOW|DENY)", "", re.sub(r"(?i)_EXPRS$", "_ATTRS", spec.name))


def _harms(spec: Spec, text: str, finding: Diagnostic, has_units: bool) -> bool:
    """Whether the daemon would fail on a value that does not fit its type, or misread it."""
    meant = text.partition("#")[0].strip()
    if spec.open or re.search(r"//|/\*", text):
        return False
    if spec.expr:  # no ClassAd has units of time
        return spec.type == "duration" and text[-1].isalpha()
    if spec.type == "period":
        return not re.match(r"(?i)[-+]?[0-9]+(?:$|[smh])", text)
    if spec.type == "flags":
        return finding.span.text in re.split(r"[,\s]+", meant) or "#" not in text
    if spec.values == "security-level":
        return text[0].upper() not in "RPONYTF" or text.upper() in ("ON", "OFF")  # read as OPTIONAL
    if spec.type == "bool":
        return not (undotted(spec.name.upper()) in _BY_FIRST_LETTER and text[0] in "tTfF")
    if spec.literal:
        return meant == text or not meant.isdigit()
    # Some releases' ClassAds read 0x10 and 10K as numbers.
    is_number = has_units and re.fullmatch(r"(?i)0x\w+|[0-9.]+[bkmgt]", text)
    return spec.type not in NUMBER_TYPES or not is_number


def _native_fix(spec: Spec, text: str, fix: str | None) -> str | None:
    if "#" in text:
        return "a `#` after a value is part of it: put the comment on a line of its own"
    if text.startswith(('"', "'")):
        return "quotes are part of the value: take them off"
    if spec.type == "bool":
        return "write `True` or `False`"
    if spec.type == "log-size":
        return "write a number of bytes, or one with a unit: `10 Mb`, `1 Day`"
    if spec.type == "period":
        return "write a number of seconds, or one that ends in `s`, `m` or `h`"
    if spec.type in NUMBER_TYPES and constant.evaluate(text) is None:
        unit = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days"}.get(spec.unit or "")
        return f"write a plain number of {unit or spec.unit}" if spec.unit else "write a number"
    return fix
