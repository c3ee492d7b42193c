"""ALLOW and DENY lists, read and matched as HTCondor does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from attrs import frozen

from hacfg.htcondor.config import Config, Value, split
from hacfg.htcondor.definitions import Definition, Origin
from hacfg.htcondor.endpoints import host_names
from hacfg.htcondor.security_policy import ADVERTISING, Need, Policy
from hacfg.model.hostnames import is_loopback, short

UNAUTHENTICATED = "unauthenticated@unmapped"
POOL_KEY_IDENTITY = "condor@password"  # from 23.9; condor_pool before

_ANY_HOST = ("*", "*.*", "0.0.0.0/0", "0.0.0.0/0.0.0.0", "::/0", "[::]/0")
_NETWORK = re.compile(r"[0-9.]+/[0-9.]+|[0-9a-f:\[\]]*:[0-9a-f:\[\]]*/[0-9]+")
_LEVELS = ("READ", "WRITE", "ADMINISTRATOR", "CONFIG", "DAEMON", "NEGOTIATOR", *ADVERTISING)
_LIST = re.compile(
    rf"(?:(?P<prefix>\w+)\.)?(?:HOST)?(?P<kind>ALLOW|DENY)"
    rf"_(?P<level>{'|'.join(_LEVELS)}|CLIENT|DEFAULT)(?:_(?P<suffix>\w+))?"
)
_IMPLIED_BY = {"READ": ("WRITE", "NEGOTIATOR", "CONFIG"), "WRITE": ("ADMINISTRATOR", "DAEMON")}
_HOST_OPTIONS = ("CONDOR_HOST", "COLLECTOR_HOST", "FLOCK_FROM", "FLOCK_TO", "SCHEDD_HOST")
# What each level lets a caller do, the most dangerous first.
_POWERS = {
    "ADMINISTRATOR": "stop or restart the daemons",
    "CONFIG": "change the configuration",
    "DAEMON": "act as one of the pool's daemons",
    "NEGOTIATOR": "act as the negotiator",
    **dict.fromkeys(ADVERTISING, "add machines or schedds to the pool"),
    "WRITE": "submit jobs",
}
_USED_BY = {
    "NEGOTIATOR": ("COLLECTOR", "SCHEDD", "STARTD"),
    "WRITE": ("COLLECTOR", "SCHEDD", "STARTD"),
    **dict.fromkeys(ADVERTISING, ("COLLECTOR",)),
}


def matches(pattern: str, text: str) -> bool:
    """One `*` stands for any text, and so does another at the end. Both are in lower case."""
    head, star, tail = pattern.partition("*")
    if not (star and text.startswith(head)):
        return pattern == text
    rest = text[len(head) :]
    return tail[:-1] in rest if tail.endswith("*") else rest.endswith(tail)


@frozen
class Entry:
    text: str
    user: str
    host: str

    @classmethod
    def parse(cls, text: str) -> Entry:
        lower = text.lower()
        user, slash, host = lower.partition("/")
        if not slash:
            user, host = (lower, "*") if "@" in lower else ("*", lower)
        elif _NETWORK.fullmatch(lower):
            user, host = "*", lower
        return cls(text, user, host)

    @property
    def any_user(self) -> bool:
        return self.user in ("*", "*@*")

    @property
    def any_host(self) -> bool:
        return self.host in _ANY_HOST

    def may_name(self, identity: str) -> bool:
        """Where a domain is unknown on either side, only the accounts are compared."""
        identity = identity.lower()
        if "$(" not in self.user + identity:
            return matches(self.user, identity)
        account = self.user.partition("@")[0]
        return "$(" in account or matches(account, identity.partition("@")[0])


@lru_cache(maxsize=16)  # a list may name every host of a pool
def parsed(text: str) -> tuple[Entry, ...]:
    return tuple(map(Entry.parse, split(text)))


@lru_cache(maxsize=16)
def known_entries(text: str) -> tuple[Entry, ...]:
    """Those with no macro of unknown value in them."""
    return tuple(entry for entry in parsed(text) if "$" not in entry.text)


@lru_cache(maxsize=16)
def _users(text: str) -> frozenset[str]:
    return frozenset(entry.user for entry in parsed(text))


@lru_cache(maxsize=16)
def _users_from_anywhere(text: str) -> tuple[str, ...]:
    return tuple(entry.user for entry in parsed(text) if entry.any_host)


def is_host(word: str, config: Config) -> bool:
    """Whether the site or the config knows a host by this short name."""
    site = config.image.site
    if is_loopback(word) or (site and site.hosts_with_short_name(word)):
        return True
    named = (name for option in _HOST_OPTIONS for name in host_names(config.get(option)))
    return any(short(name) == word for name in (*named, *config.image.hosts))


def is_bare_user(entry: Entry, config: Config) -> bool:
    """Whether it is one word, and no host is known by it."""
    word = entry.text.lower()
    return bool(re.fullmatch(r"[a-z_][\w-]*", word)) and not is_host(word, config)


@frozen
class WrittenList:
    """An ALLOW or DENY list that the user's files assign, and a daemon here would look up."""

    definition: Definition  # the last
    denies: bool
    level: str
    policy: Policy  # of a daemon that reads it

    @property
    def name(self) -> str:
        return self.definition.name.text

    @property
    def value(self) -> Value | None:
        return self.policy.get(self.definition.key.rpartition(".")[2])

    @property
    def entries(self) -> tuple[Entry, ...]:
        return known_entries(self.value.text) if self.value else ()


def written_lists(config: Config) -> Iterator[WrittenList]:
    for key, definition in config.last.items():
        parts = _LIST.fullmatch(key)
        if not (parts and definition.certain and definition.source is Origin.FILE):
            continue
        if "HOST" + parts["kind"] in key and config.version.at_least("8.9.1"):
            continue
        # The lists for any daemon are read as the master does, which has no defaults of its own.
        policy = config.policy(parts["prefix"] or parts["suffix"] or "MASTER")
        yield WrittenList(definition, parts["kind"] == "DENY", parts["level"], policy)


def accesses(config: Config) -> Iterator[Access]:
    """Each level of each daemon that takes commands here."""
    for server in config.servers:
        for level in _LEVELS:
            if level not in ADVERTISING or server.daemon == "COLLECTOR":
                yield Access.of(server, level)


def privileges(config: Config) -> Iterator[Access]:
    """Each level above READ, at each daemon that has commands for it."""
    for level in _POWERS:
        for server in config.servers:
            if server.daemon in _USED_BY.get(level, (server.daemon,)):
                yield Access.of(server, level)


@frozen
class Access:
    """Who has one level of access to one daemon, leaving aside the levels that imply it."""

    policy: Policy
    level: str
    allow: tuple[Value, ...]
    deny: tuple[Value, ...]

    @classmethod
    def of(cls, policy: Policy, level: str) -> Access:
        return cls(policy, level, policy.lists("ALLOW", level), policy.lists("DENY", level))

    @property
    def option(self) -> str:
        if self.allow:
            return self.allow[0].name
        return "ALLOW_DAEMON" if self.level.startswith("ADVERTISE") else f"ALLOW_{self.level}"

    @property
    def value(self) -> Value | None:
        return self.allow[0] if self.allow else None

    @property
    def open_by_default(self) -> bool:
        return not (self.allow or self.policy.since("8.9") or self.level == "CONFIG")

    @property
    def power(self) -> str:
        """What it lets a caller do, for a message."""
        if self.level == "WRITE" and self.policy.daemon != "SCHEDD":
            return "send this host's daemons commands that change their state"
        return _POWERS.get(self.level, "query")

    @property
    def admits_unauthenticated(self) -> bool:
        """Whether a caller who does not authenticate gets as far as the ALLOW list."""
        need = self.policy.demand(self.level, "AUTHENTICATION").need
        return need not in (None, Need.REQUIRED) and not self.denial(UNAUTHENTICATED)

    @property
    def accounts(self) -> set[str]:
        """The users of the allowed entries, without their domains."""
        return {entry.user.partition("@")[0] for _, entry in self.entries()}

    @property
    def wildcard(self) -> tuple[Value, Entry] | None:
        """The first entry that admits anyone from any host."""
        return next(((v, it) for v, it in self.entries() if it.any_user and it.any_host), None)

    def entries(self) -> Iterator[tuple[Value, Entry]]:
        """The allowed entries that are known to be there."""
        for value in self.allow:
            if self._is_decided(value):
                yield from ((value, entry) for entry in parsed(value.text))

    def _is_decided(self, value: Value) -> bool:
        """A macro that is unknown, such as the host's name, leaves the other entries as facts."""
        if value.certain:
            return True
        return "$(" in value.text and all(each.certain for each in self.policy.config.in_effect)

    @property
    def is_known(self) -> bool:
        return all(map(self._is_decided, self.allow))

    def names(self, identity: str) -> list[str]:
        """From 23.9 an entry for `condor` covers `condor_pool`, and the other way round."""
        account, at, domain = identity.partition("@")
        twin = {"condor": "condor_pool", "condor_pool": "condor"}.get(account)
        equal = self.policy.since("23.9") and self.policy.flag("USE_POOL_USERNAME_EQUIVALENT", True)
        return [identity, twin + at + domain] if twin and equal else [identity]

    def denial(self, identity: str) -> Value | None:
        """The list that shuts an identity out, from whichever host it comes."""
        for value in self.deny:
            users = _users_from_anywhere(value.text) if value.certain else ()
            if any(matches(user, identity.lower()) for user in users):
                return value
        return None

    def may_admit(self, identity: str | None) -> bool:
        """False only if it is refused from every host. None stands for an unknown identity."""
        if self.denial(identity or "*@*"):
            return False
        if self.open_by_default or not self.is_known:
            return True
        names = self.names(identity) if identity else []
        if identity and any(identity.lower() in _users(value.text) for value in self.allow):
            return True  # spares a search of a list that names every role
        if any(not names or any(map(entry.may_name, names)) for _, entry in self.entries()):
            return True
        above = _IMPLIED_BY.get(self.level, ())
        return any(Access.of(self.policy, level).may_admit(identity) for level in above)
