"""Works out munged's command line from an image."""

import re
from collections.abc import Iterator, Mapping

from hacfg.diagnostics import Report, Source
from hacfg.model.munge import UNIT_READS_OPTIONS_SINCE
from hacfg.munge import flags
from hacfg.munge.config import Config
from hacfg.munge.unit_files import UnitOverrides, Variable, drop_ins, variables, words
from hacfg.native.image import Image
from hacfg.syntax.tree import Word

_FILES = ("/etc/default/munge", "/etc/sysconfig/munge")


def load(image: Image, report: Report) -> Config | None:
    """None if the image has neither an options file nor a drop-in. `audit` finds the mistakes."""
    path, source = _options_file(image)
    overrides = drop_ins(image, "munge")
    if not source and not overrides:
        return None
    first = source or overrides[0]
    version = image.munge_version or (image.system.munge if image.system else None)
    service = UnitOverrides.of(overrides)
    in_file = variables(source) if source else {}
    variable = in_file.get("OPTIONS") or in_file.get("DAEMON_ARGS")
    unit_reads = version.at_least(UNIT_READS_OPTIONS_SINCE) if version else None
    environment = service.in_effect(image, in_file if unit_reads is not False else {})
    command = list(words(service.command))[1:] if service.command else []
    if not service.command and unit_reads is not False:
        command = [Word("$OPTIONS", first.span(0, 0))]
    given = list(_expanded(command, environment))
    written = list(words(variable.value)) if variable else []
    is_read = _is_read(image, variable, service, unit_reads, set(written) <= set(given))
    if is_read is None and not service.command:
        given = written or given
    span = variable.value if variable else service.command or first.span(0, len(first.line(1)))
    known = _filled(given)
    if len(known) < len(given):
        image.caveats.skip(f"munged's options in {first.name} that are yet to be filled in")
    return Config(
        image=image,
        version=version,
        span=span,
        whole=len(known) == len(given),
        flags=tuple(flags.parse(known, version)),
        file=path,
        variable=variable.name if variable else None,
        is_read=is_read,
        unread=tuple(flags.parse(_filled(written), version)) if is_read is False else (),
        exec_start=service.command,
    )


def _options_file(image: Image) -> tuple[str | None, Source | None]:
    own = [image.system.environment_file("munge")] if image.system else []
    for path in (*own, *_FILES):
        if source := image.files.read(path):
            return path, source
    return None, None


def _expanded(command: list[Word], environment: Mapping[str, Variable]) -> Iterator[Word]:
    for word in command:
        if not (found := re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", word.text)):
            yield word
        elif variable := environment.get(found[1] or found[2]):
            yield from words(variable.value)


def _is_read(
    image: Image,
    variable: Variable | None,
    service: UnitOverrides,
    unit_reads: bool | None,
    passed: bool,
) -> bool | None:
    if not variable:
        return None
    if service.command:
        return passed and (unit_reads or bool(service.files) or None)
    if unit_reads:
        return passed
    # An init script, or a drop-in that was not given, may still pass it.
    for_init_script = variable.name == "DAEMON_ARGS" or variable.exported
    return False if unit_reads is False and image.complete and not for_init_script else None


def _filled(given: list[Word]) -> list[Word]:
    """Without the words that a shell or template would replace, nor the flags that take them."""
    kept: list[Word] = []
    for word in given:
        if not re.search(r"[$`]|\{[{%]|<%", word.text):
            kept.append(word)
        elif kept and not word.text.startswith("-") and _awaits_argument(kept[-1]):
            kept.pop()
    return kept


def _awaits_argument(word: Word) -> bool:
    return any(f.spec and f.spec.takes and f.argument is None for f in flags.parse([word], None))
