"""The SEC_* settings that one daemon applies, after HTCondor's fallbacks."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING

from attrs import frozen

from hacfg.htcondor.value import Value

if TYPE_CHECKING:
    from hacfg.htcondor.config import Config

FEATURES = ("NEGOTIATION", "AUTHENTICATION", "ENCRYPTION", "INTEGRITY")
ADVERTISING = ("ADVERTISE_STARTD", "ADVERTISE_SCHEDD", "ADVERTISE_MASTER")

SERVERS = ("SCHEDD", "COLLECTOR", "STARTD", "NEGOTIATOR", "HAD", "CREDD", "MASTER")
NO_KEY = "none"  # as the name of a signing key, which hacfg uses to name none
SPELLINGS = {
    "TOKEN": "IDTOKENS",
    "TOKENS": "IDTOKENS",
    "IDTOKEN": "IDTOKENS",
    "SCITOKEN": "SCITOKENS",
    "TRIPLEDES": "3DES",
}
# What a site that relies on one of the default methods would have set, by the start of its name.
_SIGNS_OF_USE = {
    "IDTOKENS": ("SEC_TOKEN_DIRECTORY",),
    "KERBEROS": ("KERBEROS_",),
    "GSI": ("GSI_", "GRIDMAP"),
    "SSL": ("AUTH_SSL_CLIENT_CERTFILE", "AUTH_SSL_USE_CLIENT_PROXY", "CERTIFICATE_MAPFILE"),
    "SCITOKENS": ("SCITOKENS_", "SEC_SCITOKENS_", "CERTIFICATE_MAPFILE"),
}


class Need(IntEnum):
    NEVER = 0
    OPTIONAL = 1
    PREFERRED = 2
    REQUIRED = 3


# HTCondor reads the first letter only.
_NEEDS = {
    **dict.fromkeys("NF", Need.NEVER),
    **dict.fromkeys("RYT", Need.REQUIRED),
    "O": Need.OPTIONAL,
    "P": Need.PREFERRED,
}


@frozen
class Demand:
    need: Need | None  # None if it is unknown
    value: Value | None  # the setting that decides it, if any does


@frozen
class Choices:
    """Authentication methods or ciphers, in order of preference and in one spelling."""

    names: tuple[str, ...] | None  # None if they are unknown
    value: Value | None
    option: str

    def __contains__(self, name: str) -> bool:
        return name in (self.names or ())


class Policy:
    """A level is READ, WRITE, DAEMON and so on for a server, and CLIENT for whoever calls."""

    def __init__(self, config: Config, daemon: str) -> None:
        self.config, self.daemon = config, daemon
        # Many rules ask the same of one daemon.
        self.stated, self.demand = cache(self._stated), cache(self._demand)
        self.methods, self.lists = cache(self._methods), cache(self._lists)

    def get(self, name: str) -> Value | None:
        return self.config.get(name, self.daemon)

    def text(self, name: str) -> str | None:
        value = self.get(name)
        return value.text if value and value.certain else None

    def flag(self, name: str, default: bool = False) -> bool | None:
        value = self.get(name)
        return value.boolean if value else default

    def since(self, release: str) -> bool:
        return self.config.version.at_least(release)

    def fallbacks(self, level: str) -> Iterator[str]:
        yield level
        if level in ADVERTISING:
            yield (level := "DAEMON")
        if level == "DAEMON" and (not self.since("8.9.12") or self.flag("LEGACY_ALLOW_SEMANTICS")):
            yield "WRITE"
        yield "DEFAULT"

    def setting(self, level: str, what: str) -> Value | None:
        values = (self.get(f"SEC_{each}_{what}") for each in self.fallbacks(level))
        return next(filter(None, values), None)

    def _stated(self, level: str, feature: str) -> Demand:
        value = self.setting(level, feature)
        if not value:
            return Demand(Need.PREFERRED if feature == "NEGOTIATION" else Need.OPTIONAL, None)
        return Demand(_NEEDS.get(value.text[0].upper()) if value.certain else None, value)

    def _demand(self, level: str, feature: str) -> Demand:
        """As stated, but each feature depends on those before it, and so raises or cancels them."""
        stated = {each: self.stated(level, each) for each in FEATURES}
        if any(each.need is None for each in stated.values()):
            return Demand(None, stated[feature].value)
        position = FEATURES.index(feature)
        for below in FEATURES[: min(position, 2)]:
            if stated[below].need is Need.NEVER:
                return stated[below]
        # From 23.10 a key can be agreed without authentication.
        raised = feature == "NEGOTIATION" or (position == 1 and not self.since("23.10"))
        if stated[feature].need is Need.NEVER or not raised:
            return stated[feature]
        return max((stated[each] for each in FEATURES[position:]), key=lambda each: each.need or 0)

    def contradiction(self, level: str) -> tuple[Value, Value] | None:
        """A feature that is off, and a required one that depends on it."""
        for position, below in enumerate(FEATURES[:2]):
            off = self.stated(level, below)
            for above in FEATURES[position + 1 :] if off.need is Need.NEVER else ():
                wanted = self.stated(level, above)
                if wanted.need is Need.REQUIRED and off.value and wanted.value:
                    return off.value, wanted.value
        return None

    def _methods(self, level: str) -> Choices:
        default = ["NTSSPI" if self.config.on_windows else "FS"]
        default += ["IDTOKENS", "KERBEROS", "GSI", "SSL"] if self.since("8.9.3") else []
        default += ["KERBEROS", "GSI"]
        if self.since("9.0"):
            default += ["SCITOKENS", "CLAIMTOBE"] if level in ("READ", "CLIENT") else ["SCITOKENS"]
        return self._choices(level, "AUTHENTICATION_METHODS", default)

    def lacks_credentials(self, level: str, method: str) -> bool:
        """Whether a method is there only by default, and no file shows that it is set up."""
        chosen, signs = self.methods(level).value, _SIGNS_OF_USE.get(method)
        if not (signs and self.config.whole) or (chosen and chosen.given):
            return False
        own = (key for key, last in self.config.last.items() if last.given)
        return not any(key.rpartition(".")[2].startswith(signs) for key in own)

    @property
    def issues_tokens(self) -> bool:
        """Whether a user who can reach this daemon may fetch a token from it."""
        is_off = self.flag("SEC_ENABLE_TOKEN_FETCH", default=True) is False
        return not is_off and self.text("SEC_TOKEN_ISSUER_KEY") != NO_KEY

    def ciphers(self, level: str) -> Choices:
        default = ["AES", "BLOWFISH", "3DES"] if self.since("8.9.12") else ["BLOWFISH", "3DES"]
        return self._choices(level, "CRYPTO_METHODS", default)

    def _lists(self, kind: str, level: str) -> tuple[Value, ...]:
        """The ALLOW or DENY list of a level, and before 8.9.1 its HOSTALLOW or HOSTDENY too."""
        kinds = [kind] if self.since("8.9.1") else [kind, f"HOST{kind}"]
        return tuple(filter(None, (self._list(each, level) for each in kinds)))

    def _list(self, kind: str, level: str) -> Value | None:
        names = (
            name
            for each in self.fallbacks(level)
            for name in (f"{kind}_{each}_{self.daemon}", f"{kind}_{each}")
        )
        return next(filter(None, map(self.get, names)), None)

    def _choices(self, level: str, what: str, default: list[str]) -> Choices:
        value = self.setting(level, what)
        option = value.name if value else f"SEC_DEFAULT_{what}"
        items = value.items if value else default
        if items is None:
            return Choices(None, value, option)
        names = (SPELLINGS.get(item.upper(), item.upper()) for item in items)
        return Choices(tuple(dict.fromkeys(names)), value, option)
