"""Secrets in files that everyone can read."""

from collections.abc import Iterator

from hacfg.diagnostics import Span, secrecy
from hacfg.htcondor.config import Config
from hacfg.htcondor.secrets import indirect_secrets
from hacfg.rules.registry import Findings, error, htcondor_rule


def _secrets(config: Config) -> Iterator[tuple[str, Span]]:
    """Comments and overridden lines count."""
    for source in config.sources:
        yield from (
            (it.kind, source.span(it.start, it.end)) for it in secrecy.secrets_in(source.text)
        )
    yield from ((each.kind, each.user.raw.span) for each in indirect_secrets(config))


@htcondor_rule
def credential_in_config(config: Config) -> Findings:
    """A password, a token or a private key is written in an HTCondor config file.

    Every user of the host can read these files, and they tend to be in version control. HTCondor
    takes its own secrets from files apart. The finding does not show the secret. In a site it is
    `secret-in-file`.

    Bad:

        ==> condor_config.local
        STARTER_JOB_ENVIRONMENT = "DB_PASSWORD=correct-horse"

    Good:

        ==> condor_config.local
        STARTER_JOB_ENVIRONMENT = "DB_PASSWORD_FILE=/etc/db/password"
    """
    found = () if config.image.generated else _secrets(config)
    for kind, span in {(at.source, at.position[0]): (kind, at) for kind, at in found}.values():
        yield error(
            f"{kind} is written in the configuration",
            span,
            consequence="whoever can read this file, or its history, has it",
            help="replace it with a new one, kept in a file that only its user can read",
        )
