"""Secrets in files that everyone can read."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Source, Span
from hacfg.htcondor.config import Config
from hacfg.patterns import regex
from hacfg.rules.registry import Findings, fault, htcondor_rule

_SECRET_NAME = r"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|SECRET_KEY|SECRET_ACCESS_KEY|API_?KEY|TOKEN)"
_KINDS = {
    "a token": regex(r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})"),
    "a private key": regex(
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>[^-]{32,}+)(?=-----END)"
    ),
    "a password": regex(r"://[^\s:/@]{1,64}:(?P<secret>[^\s/@]{1,256})@[\w\[]"),
}
_ASSIGNED = regex(rf"(?i)(?:[\w.]*[_.])?{_SECRET_NAME}")
# In an environment or among a program's arguments.
_EMBEDDED = regex(rf"(?:(?<![A-Z]){_SECRET_NAME}=|--password[= ])(?P<secret>[^\s\"';,]+)")
# Paths, macros, templates, switches and placeholders.
_HARMLESS = regex(
    r"(?i)[\"']?(?:[/~<%@{$=?*-]|\.\.?/|[a-z]:\\|(?:true|false|yes|no|none|undefined|x+|\d{0,4})\W*$)"
)


def _secrets(config: Config) -> Iterator[tuple[str, Span]]:
    """Overridden lines count, and comments do for what is unmistakable."""
    for source in config.sources:
        for kind, pattern in _KINDS.items():
            for match in pattern.finditer(source.text):
                if kind != "a password" or not _is_example(source, match):
                    yield kind, source.span(*match.span("secret"))
    for each in config.definitions:
        span = each.raw.span
        if not each.given or each.metaknob:
            continue
        if _ASSIGNED.fullmatch(each.key) and _is_literal(each.raw.text):
            yield "a password or a token", span
        for match in _EMBEDDED.finditer(span.text):
            if _is_literal(match["secret"]):
                start, end = (span.start + offset for offset in match.span("secret"))
                yield "a password or a token", span.source.span(start, end)


def _is_literal(text: str) -> bool:
    return not (_HARMLESS.match(text) or "$(" in text)


def _is_example(source: Source, match: re.Match[str]) -> bool:
    commented = source.line(source.position(match.start())[0]).lstrip().startswith("#")
    return commented or not _is_literal(match["secret"])


def _in_site(config: Config, span: Span) -> Span:
    """A build moves a finding to the site's line by its text, which is about to be blanked."""
    site = config.image.site
    if not (config.image.generated and site and site.htcondor):
        return span
    source = site.htcondor.at.head.source
    start = source.text.find(span.text)
    return span if start < 0 else source.span(start, start + len(span.text))


def _blanked(source: Source, spans: list[Span]) -> Source:
    text = list(source.text)
    for span in spans:
        text[span.start : span.end] = re.sub(r"[^\n]", "*", span.text)
    return Source(source.name, "".join(text))


@htcondor_rule
def credential_in_config(config: Config) -> Findings:
    """A password, a token or a private key is written in an HTCondor config file.

    Every user of the host can read these files, and they tend to be in version control. HTCondor
    takes its own secrets from files apart. The finding does not show the secret.

    Bad:

        ==> condor_config.local
        STARTER_JOB_ENVIRONMENT = "DB_PASSWORD=correct-horse"

    Good:

        ==> condor_config.local
        STARTER_JOB_ENVIRONMENT = "DB_PASSWORD_FILE=/etc/db/password"
    """
    found = [(kind, _in_site(config, span)) for kind, span in _secrets(config)]
    blanked: dict[Source, Source] = {}
    lines = set()
    for kind, span in found:
        source = span.source
        if source not in blanked:
            blanked[source] = _blanked(source, [each for _, each in found if each.source is source])
        if (line := (source, span.position[0])) not in lines:
            lines.add(line)
            yield fault(
                f"{kind} is written in the configuration",
                blanked[source].span(span.start, span.end),
                consequence="whoever can read this file, or its history, has it",
                help="replace it with a new one, kept in a file that only its user can read",
            )
