"""Entries of ALLOW and DENY lists that match nobody."""

import re
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import IPv4Network, ip_address

from attrs import frozen

from hacfg.deployment.htcondor.access_lists import (
    Entry,
    WrittenList,
    accesses,
    is_bare_user,
    is_host,
    known_entries,
    matches,
    written_lists,
)
from hacfg.diagnostics import Diagnostic
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.exact_hosts import LOCAL_ADDRESSES, LONGER_NAMES
from hacfg.htcondor.typos import differ_in_number, within_edits
from hacfg.rules.registry import Findings, error, htcondor_rule, warning

_COMMON_ENDINGS = frozenset(
    """com org net edu gov mil int info biz arpa cloud test example invalid local localdomain lan
    home internal private cluster""".split()  # noqa: SIM905
)
_FULL_NAME = re.compile(r"(?:[\w-]+\.){2,}[a-z][\w-]*\*?")
_NUMERIC = re.compile(r"(?=[.*/-]*+[0-9])[0-9.*/-]++|(?:\*\.){3}\*")
_INNER_WILDCARD = "only the first `*` and a last one are wildcards"
_BUILT_IN_DOMAINS = ("unmapped", "matchsession", "family", "parent", "child", "password")
# These name a user by UID_DOMAIN, or as a token says.
_KNOWN_METHODS = frozenset({"FS", "FS_REMOTE", "MUNGE", "PASSWORD", "ANONYMOUS", "IDTOKENS"})


@frozen
class _Problem:
    why: str
    fix: str
    sure: bool = True


def _is_account(word: str, config: Config) -> bool:
    site, super_users = config.image.site, config.get("QUEUE_SUPER_USERS", "SCHEDD")
    accounts = ["root", "condor", "nobody", *split(super_users.text if super_users else "")]
    if site:
        accounts += [*site.users, *(site.htcondor.admins if site.htcondor else ())]
    return word in (account.lower().partition("@")[0] for account in accounts)


def _domain(written: WrittenList) -> str:
    return written.policy.text("UID_DOMAIN") or "$(UID_DOMAIN)"


def _taken_for_a_host(entry: Entry, written: WrittenList) -> _Problem | None:
    config, word = written.policy.config, entry.text.lower()
    dotted = re.fullmatch(r"([a-z][a-z-]*\.([a-z][a-z0-9-]{2,}))\*?", word)  # john.doe
    if dotted and dotted[2] not in (*_COMMON_ENDINGS, _domain(written).lower().rpartition(".")[2]):
        word = dotted[1]
        is_pattern = entry.text.endswith("*") and not config.get(LONGER_NAMES)
        if is_pattern or is_host(word.partition(".")[0], config):
            return None
    elif not is_bare_user(entry, config):
        return None
    # A site knows its hosts. Elsewhere a word may well be the short name of one.
    sure = _is_account(word, config) or bool(config.image.site and not dotted)
    if not (sure or written.denies):
        value = written.policy.setting(written.level, "AUTHENTICATION")
        needs_proof = config.whole and value and value.text.upper().startswith("R")
        among_users = any("@" in each.text for each in written.entries)
        if not (among_users or needs_proof) or any(map(str.isdigit, word)):
            return None
    fix = f'for a user write "{word}@{_domain(written)}", and for a host its full name'
    return _Problem("without an @ it names a host, not a user", fix, sure)


def _has_inner_wildcard(pattern: str) -> bool:
    return "*" in pattern.partition("*")[2].removesuffix("*")


def _bad_user(user: str, written: WrittenList) -> _Problem | None:
    account, at, domain = user.partition("@")
    if _has_inner_wildcard(user):
        return _Problem(_INNER_WILDCARD, "list each domain")
    if not (at or "*" in user):
        return _Problem("every user's name has a domain", f"write {user}@{_domain(written)}")
    if at and not (account and domain):
        fix = "write `user@domain`, with `*` for any; a netgroup is written `+name`"
        return _Problem("it lacks a user or a domain", fix)
    return None


def _is_network(host: str) -> bool:
    base, slash, mask = host.partition("/")
    if not slash and ":" not in host:
        has_octets = re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]{1,3}){0,3}\.?\*?", host)
        return bool(has_octets) and max(map(int, re.findall("[0-9]+", host))) < 256
    if not slash and base.endswith(":*"):
        base = base[:-1] + ":"
    try:
        address = ip_address(base.removeprefix("[").removesuffix("]"))
        if address.version == 4 and "." in mask:
            return str(IPv4Network(f"0.0.0.0/{mask}").netmask) == mask
    except ValueError:
        return False
    is_length = bool(re.fullmatch("[0-9]{1,3}", mask)) and int(mask) <= address.max_prefixlen
    return not slash or is_length


def _bad_host(host: str) -> _Problem | None:
    if host in (LOCAL_ADDRESSES, "*/*"):
        return None
    if _NUMERIC.fullmatch(host) or "/" in host:
        fix = "write a subnet as 10.1.0.0/16 or as 10.1.*"
        return None if _is_network(host) else _Problem("it is no address or subnet", fix)
    if ":" in host:
        fix = "write the host's name or address alone"
        return None if _is_network(host) else _Problem("an entry cannot have a port", fix)
    if _has_inner_wildcard(host):
        return _Problem(_INNER_WILDCARD, "use one `*` in each entry")
    if not re.fullmatch(r"[\w*][\w.*-]*", host):
        fix = "write a name, in which one `*` may stand for any text"
        return _Problem("no host has such a name", fix)
    return None


def _is_admitted(entry: Entry, written: WrittenList) -> bool:
    """Whether anyone of its domain has a right here. To read, nobody needs a name."""
    domain = "@" + entry.user.partition("@")[2]
    for access in accesses(written.policy.config):
        users = [each.user for _, each in access.entries()]
        is_open = access.level != "READ" and any(matches(each, entry.user) for each in users)
        if is_open or not access.is_known or any(each.endswith(domain) for each in users):
            return True
    return False


def _unknown_domain(entry: Entry, written: WrittenList) -> _Problem | None:
    policy, (account, at, domain) = written.policy, entry.user.partition("@")
    if not (at and policy.config.whole) or policy.get("CERTIFICATE_MAPFILE"):
        return None
    methods, own = policy.methods(written.level).names, policy.text("UID_DOMAIN")
    if not own or methods is None or not _KNOWN_METHODS.issuperset(methods):
        return None
    known = (own, policy.text("TRUST_DOMAIN") or own, *_BUILT_IN_DOMAINS)
    if "*" in domain or any(matches(domain, each.lower()) for each in known):
        return None
    # A token may be issued for any name, so only a domain that no list admits is nobody's.
    if "IDTOKENS" in methods and (not written.denies or _is_admitted(entry, written)):
        return None
    sure = policy.config.is_fully_known and "*" not in account
    return _Problem(f"users here are named user@{own}", f"write {account}@{own}", sure)


def _garbled_domain(entry: Entry, written: WrittenList) -> _Problem | None:
    """A token may be issued for any domain, but hardly for a piece of the pool's, or a slip."""
    policy, (account, _, domain) = written.policy, entry.user.partition("@")
    if not (domain and policy.config.whole) or "*" in domain or policy.get("CERTIFICATE_MAPFILE"):
        return None
    values = (policy.config.get(name) for name in ("UID_DOMAIN", "TRUST_DOMAIN", "FULL_HOSTNAME"))
    known, domain = [each.text.lower() for each in values if each], domain.lower()
    is_of_windows = policy.config.on_windows or f"@{domain.upper()}" in entry.text  # as in ann@LAB
    is_within = domain.endswith(tuple(f".{each}" for each in known))
    if is_of_windows or is_within or domain in (*known, *_BUILT_IN_DOMAINS):
        return None
    meant = [each for each in known if each.startswith(f"{domain}.")]
    near = within_edits(domain, known, 1, str.lower)
    meant += [each for each in near if "." in domain and not differ_in_number(each, domain)]
    if not meant:
        return None
    return _Problem(f"the domain is {meant[0]}", f"write {account}@{meant[0]}", sure=False)


def _problem(entry: Entry, written: WrittenList) -> _Problem | None:
    if entry.text.startswith("+"):  # a netgroup
        return None
    if _NUMERIC.fullmatch(entry.text):
        return _bad_host(entry.text)
    return (
        _bad_user(entry.user, written)
        or _bad_host(entry.host)
        or _taken_for_a_host(entry, written)
        or _unknown_domain(entry, written)
        or _garbled_domain(entry, written)
    )


@lru_cache(maxsize=16)  # a list may name every host of a pool
def _unlike_host_names(text: str) -> tuple[Entry, ...]:
    return tuple(entry for entry in known_entries(text) if not _FULL_NAME.fullmatch(entry.text))


def _dead_entries(config: Config, denies: bool) -> Iterator[Diagnostic]:
    seen = set()  # one line often feeds several lists
    for written in written_lists(config):
        if written.denies != denies or not (value := written.value):
            continue
        for entry in _unlike_host_names(value.text):
            if entry.text in seen or not (problem := _problem(entry, written)):
                continue
            seen.add(entry.text)
            verb = ("" if problem.sure else "probably ") + ("bans" if denies else "admits")
            yield (error if problem.sure and denies else warning)(
                f"`{entry.text}` in {written.name} {verb} nobody",
                config.span_of_entry(value, entry.text),
                label=problem.why,
                option=written.name,
                consequence=f"the intended caller is {'still let in' if denies else 'refused'}",
                help=problem.fix,
            )


@htcondor_rule
def deny_matches_nobody(config: Config) -> Findings:
    """An entry of a DENY list can match no caller, so the ban does not hold.

    An entry with no `@` or `/` is a host's name, so a bare user name bans nobody. Nor does a user
    of a domain that no method gives, a second `*` before the end, a host with a port, a range, or
    a malformed subnet. HTCondor accepts them all in silence.

    Bad:

        htcondor { version = "24.0", managers = head1, submit = head1, execute = work }
        htcondor { DENY_WRITE = [mallory] }

    Good:

        htcondor { version = "24.0", managers = head1, submit = head1, execute = work }
        htcondor { DENY_WRITE = ["mallory@demo.test"] }
    """
    return _dead_entries(config, denies=True)


@htcondor_rule
def allow_matches_nobody(config: Config) -> Findings:
    """An entry of an ALLOW list can match no caller.

    The mistakes are those of `deny-matches-nobody`. A bare user name also gives the rights to any
    host that DNS knows by that name. A domain that is the start of the pool's or of the host's
    name, as in `condor@$(HOSTNAME)`, or a letter away from it, is probably nobody's.

    Bad:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = root@demo.test, alice

    Good:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = root@demo.test, alice@demo.test
    """
    return _dead_entries(config, denies=False)
