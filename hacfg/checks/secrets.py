"""The secrets in a build's output that only its effective configuration shows.

All others are refused as the site is read.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from hacfg.deployment import Deployment
from hacfg.diagnostics import Code, Diagnostic, error, secrecy
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.secrets import indirect_secrets, known_secrets
from hacfg.model.site import Site
from hacfg.native.configuration import mirrored
from hacfg.resolve.secret_companions import refusal
from hacfg.rules.registry import on_each_config
from hacfg.syntax.files import decode

_PATH_SETTING = (
    r"""(?<![\w.-])([\w.-]{2,80}+)(?:[ \t]?[=:]|[ \t])[ \t]*["']?(?:FILE:)?(/[^\s"',;]+)"""
)


def secrets_in_macros(deployment: Deployment) -> Iterator[Diagnostic]:
    for each in on_each_config(deployment, indirect_secrets):
        yield error(
            Code.SECRET_IN_FILE,
            f"`{each.user.name.text}` takes {each.kind} from `{each.holder.name.text}`",
            each.user.raw.span,
            consequence="a build would write it to the generated tree, which gets committed",
            help="keep it in a file that a `secret` block installs, and give that file's path",
        )


def companions_named_as_secrets(
    site: Site, files: Mapping[str, bytes], deployment: Deployment
) -> Iterator[Diagnostic]:
    """Companions at a path that an option names as a secret, whichever hosts they go to."""
    not_public = [each for each in site.companions if not secrecy.is_public(each.content)]
    if not not_public:
        return
    named = {pair for content in set(files.values()) for pair in _named_in_text(content)}
    named.update(pair for config in deployment.htcondor for pair in _named_by_macros(config))
    options = {PurePosixPath(mirrored(path)): option for option, path in sorted(named)}
    for companion in not_public:
        installed = PurePosixPath(mirrored(companion.file.path))
        if option := options.get(installed) or options.get(installed.parent):
            yield refusal(companion, f"{companion.file.path} is a secret, as `{option}` says")


def without_secrets_of(
    deployment: Deployment, findings: Sequence[Diagnostic]
) -> tuple[Diagnostic, ...]:
    """A finding may quote a value that took a secret in from a macro elsewhere."""
    known = known_secrets(deployment.htcondor if findings else ())
    return tuple(finding.without(known) if known else finding for finding in findings)


def _named_in_text(content: bytes) -> Iterator[tuple[str, str]]:
    for line in decode("", content).text.splitlines():
        if "/" in line and secrecy.sounds_secret(line) and not line.lstrip().startswith("#"):
            pairs = re.findall(_PATH_SETTING, line)
            yield from ((name, path) for name, path in pairs if secrecy.names_secret_file(name))


def _named_by_macros(config: Config) -> Iterator[tuple[str, str]]:
    for name in {each.name.text for each in config.in_effect}:
        if secrecy.names_secret_file(name) and (value := config.get(name)):
            yield from ((name, path.removeprefix("FILE:")) for path in split(value.text))
