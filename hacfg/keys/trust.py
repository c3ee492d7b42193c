"""What a pool's servers expect of a token, from their effective configuration."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.htcondor.config import Config, Value
from hacfg.native.secrets import POOL_KEY
from hacfg.output.listing import Manifest

_CLAIM_IS = re.compile(r'(?i)[\s(]*(jti|sub)\s*=\??=\s*"([^"\\]*)"[\s)]*')
# The manifest follows each of these, unless it holds a macro.
_PATH_OPTIONS = (
    "SEC_PASSWORD_DIRECTORY",
    "SEC_PASSWORD_FILE",
    "SEC_TOKEN_DIRECTORY",
    "SEC_TOKEN_POOL_SIGNING_KEY_FILE",
    "SEC_TOKEN_SYSTEM_DIRECTORY",
)


@frozen
class Trust:
    domains: tuple[str, ...]  # each TRUST_DOMAIN of the daemons that verify tokens
    key_is_password: bool = False  # they end the key at its first NUL
    why_no_token: str = ""  # empty if a token can be made
    moved: tuple[str, ...] = ()  # options by which the site may keep secrets elsewhere
    revoked: frozenset[tuple[str, str]] = frozenset()  # claims that all of them refuse

    @classmethod
    def assumed(cls, identity: str) -> "Trust":
        """What hacfg writes, unless the site says otherwise."""
        user, _, domain = identity.rpartition("@")
        reason = "" if user and domain else f"{identity!r} is not user@domain"
        return cls((domain,), why_no_token=reason)


def trust_of(deployment: Deployment, manifest: Manifest) -> Trust | None:
    """None if no HTCondor host of the site has a secret."""
    if not (holders := [config for config in deployment.htcondor if config.image.provided]):
        return None
    secrets = (secret for folder in manifest.folders.values() for secret in folder.secrets)
    keys = {secret.path for secret in secrets if secret.kind == POOL_KEY}
    servers = [config for config in holders if keys & config.image.provided]
    domains = list(_values(servers, "TRUST_DOMAIN"))
    as_password = _values(servers, "SEC_TOKEN_POOL_SIGNING_KEY_IS_PASSWORD")
    return Trust(
        domains=tuple(sorted({value.text for value in domains})),
        key_is_password=any(value.boolean for value in as_password),
        why_no_token=_why_no_token(domains),
        moved=tuple(o for o in _PATH_OPTIONS if any(map(_is_computed, _values(holders, o)))),
        revoked=_revoked_everywhere(servers),
    )


def _revoked_everywhere(servers: list[Config]) -> frozenset[tuple[str, str]]:
    values = (c.get("SEC_TOKEN_REVOCATION_EXPR", daemon) for c in servers for daemon in c.daemons)
    each = [_revoked_by(value.text if value and value.certain else "") for value in values]
    return frozenset.intersection(*each) if each else frozenset()


def _revoked_by(expression: str) -> frozenset[tuple[str, str]]:
    """The claims of `jti == "…" || sub == "…"`. Empty for any other expression."""
    terms = [_CLAIM_IS.fullmatch(term) for term in expression.split("||")]
    found = [(term[1].lower(), term[2]) for term in terms if term]
    return frozenset(found if len(found) == len(terms) else ())


def _is_computed(value: Value) -> bool:
    return value.given and "$" in value.raw


def _values(configs: list[Config], name: str) -> Iterator[Value]:
    found = (config.get(name, daemon) for config in configs for daemon in config.daemons)
    return filter(None, found)


def _why_no_token(domains: list[Value]) -> str:
    for value in domains:
        if not value.certain:
            return f"only the host can tell what TRUST_DOMAIN = {value.raw} stands for"
        if len(value.items or ()) != 1:
            return f"TRUST_DOMAIN = {value.text} is not one name"
    return "" if domains else "TRUST_DOMAIN is empty"
