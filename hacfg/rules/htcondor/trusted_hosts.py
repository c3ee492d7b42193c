"""Hosts in ALLOW lists, and hosts that are trusted without being in one."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.access_lists import (
    Access,
    Entry,
    accesses,
    is_bare_user,
    matches,
    parsed,
    privileges,
    written_lists,
)
from hacfg.htcondor.config import Config
from hacfg.htcondor.endpoints import host_names, is_this_host
from hacfg.htcondor.exact_hosts import LOCAL_ADDRESSES, LONGER_NAMES, has_address_bug
from hacfg.htcondor.security_policy import Policy
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import is_loopback, short
from hacfg.native.image import Image
from hacfg.rules.registry import (
    Findings,
    error,
    htcondor_rule,
    on_each_config,
    rule,
    warning,
)

_OWN_HOST = frozenset([LOCAL_ADDRESSES, "$(ip_address)", "$(ipv4_address)", "$(ipv6_address)"])
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
_ONE_ADDRESS = re.compile(r"(?:host|[0-9]+(?:\.[0-9]+){3})(?:/32|/255\.255\.255\.255)?")


def _is_numeric(pattern: str) -> bool:
    return ":" in pattern or not pattern.strip("0123456789.*/")


@lru_cache(maxsize=256)
def _network(pattern: str) -> IPv4Network | IPv6Network:
    return ip_network(pattern.replace("[", "").replace("]", ""), strict=False)


def _holds(pattern: str, address: str) -> bool:
    if "*" in pattern:
        return matches(pattern, address)
    try:
        return ip_address(address) in _network(pattern)
    except ValueError:
        return True


def _left_out(patterns: frozenset[str], image: Image) -> Iterator[str]:
    """The hosts that match no pattern, of those whose full name and address suffice to tell."""
    numeric = [each for each in patterns if _is_numeric(each)]
    exact = {each[:-1] for each in patterns if each.endswith("*")}  # there may be one for each host
    wild = [each for each in patterns if "*" in each and not _is_numeric(each)]
    plain = {short(each) for each in patterns if "*" not in each}
    site = image.site and image.site.for_htcondor
    private = site.htcondor.network if site and site.htcondor and not site.seen_on else None
    for host in image.hosts:
        if site and private in site.facts[host].interfaces:
            continue  # it calls from either of two addresses
        name = image.full_name(host).lower()
        address = site.addresses.get(host) if site else None
        if "." not in name or short(name) in plain or (numeric and not address):
            continue
        alias = site.contact_name(host) if site else None
        if alias and (numeric or short(alias) in plain or alias.lower() in exact):
            continue
        named = name in exact or any(matches(each, name) for each in wild)
        if not named and not any(_holds(each, address or "") for each in numeric):
            yield host


def _listed_hosts(server: Policy, level: str) -> frozenset[str] | None:
    """The other hosts that a level admits. None if they are not known, or may be any."""
    access = Access.of(server, level)
    hosts = {entry.host for _, entry in access.entries()}
    others = frozenset(each for each in hosts - _OWN_HOST if not is_loopback(each))
    vague = any(each == "*" or each[:1] in ("", "+") or "$(" in each for each in others)
    return others if hosts and access.is_known and not vague else None


@rule
def host_not_allowed(deployment: Deployment) -> Findings:
    """An ALLOW list names hosts, and leaves out one whose daemons have to call.

    Its calls are refused, unless DNS gives it another name that is listed. `use SECURITY:
    HOST_BASED`, the packaged policy before 9.0, lets only the host itself write.

    Bad:

        ==> cm1.demo.test: condor_config.local
        CONDOR_HOST = cm1.demo.test
        use ROLE: CentralManager
        ALLOW_DAEMON = condor@demo.test/*.demo.test
        ==> ep1.lab.test: condor_config.local
        CONDOR_HOST = cm1.demo.test
        use ROLE: Execute

    Good:

        ==> cm1.demo.test: condor_config.local
        CONDOR_HOST = cm1.demo.test
        use ROLE: CentralManager
        ALLOW_DAEMON = condor@demo.test/*.demo.test, condor@demo.test/*.lab.test
        ==> ep1.lab.test: condor_config.local
        CONDOR_HOST = cm1.demo.test
        use ROLE: Execute
    """
    listed_hosts = cache(_listed_hosts)
    left_out = cache(lambda patterns, image: tuple(_left_out(patterns, image)))
    reported = set()  # the ADVERTISE levels often share their hosts
    for link in deployment.links:
        config, client = link.server.config, link.client.config
        if link.unseen or config is client or not config.whole:
            continue
        patterns = listed_hosts(link.server, link.level)
        if patterns is not None and (hosts := left_out(patterns, client.image)):
            if (cause := (config, patterns, hosts, link.level.partition("_")[0])) in reported:
                continue
            reported.add(cause)
            access = Access.of(link.server, link.level)
            yield warning(
                f"{access.option} leaves out hosts whose daemons must connect",
                config.span_of(access.value, config.get("ALLOW_WRITE")),
                f"such as {describe(hosts)}",
                option=access.option,
                consequence=link.loss,
                help="add their names, their domain or their subnet",
                hosts=hosts,
            )


def _is_one_address(host: str) -> bool:
    """Whether HTCondor makes a single IPv4 address of it."""
    host = re.sub(r"\$\((?:(?:full_)?hostname|ip(?:v4)?_address)\)", "host", host)
    return bool(_ONE_ADDRESS.fullmatch(host) or (_NAME.fullmatch(host) and not _is_numeric(host)))


@lru_cache(maxsize=16)
def _single_hosts(text: str) -> tuple[Entry, ...]:
    return tuple(entry for entry in parsed(text) if _is_one_address(entry.host))


def _address_bug_fix(config: Config) -> str:
    site = config.image.site
    if config.image.generated and site and site.htcondor and site.htcondor.network:
        return "upgrade, or give the hosts' interfaces full names, not numbers, as their `address`"
    if config.image.generated:
        return "upgrade, use a subnet, or write full names without quotes; hosts need a `domain`"
    return "upgrade, use a subnet, or write each full name with `*` after it"


@htcondor_rule
def address_admits_all(config: Config) -> Findings:
    """An ALLOW list trusts single hosts, on a release in which that trusts every address.

    From 23.9 until 23.10.19, 24.0.3 and 24.3, one IPv4 address in a list matches them all, also
    with `/32`, and a plain host name is resolved to one (HTCONDOR-2805). Debian 13 has such a
    release. A subnet is not affected, nor is a name with `*` in it. In a site, hacfg spells host
    sets and unquoted full names so that they hold.

    Bad, on HTCondor 23.9:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = cm1.demo.test

    Good, on HTCondor 23.9:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = cm1.demo.test*
    """
    if not (config.version_is_given and has_address_bug(config.version)):
        return
    reading = (Access.of(server, "READ") for server in config.servers)
    for access in (*privileges(config), *reading):
        singles = [(value, each) for value in access.allow for each in _single_hosts(value.text)]
        if not (singles and access.is_known):
            continue
        anywhere = {entry.user for _, entry in access.entries() if entry.any_host}
        for value, entry in singles:
            if anywhere & {"*", "*@*", entry.user}:
                continue
            anonymous = entry.any_user and access.admits_unauthenticated
            who = "anyone" if anonymous else "anyone who can authenticate"
            who = who if entry.any_user else f"{entry.user}, from any host,"
            is_serious = anonymous and config.whole and access.level != "READ"
            yield (error if is_serious or config.image.generated else warning)(
                f"in HTCondor {config.version}, one host in an ALLOW list admits every address",
                config.span_of_entry(value, entry.text),
                label=f"as `{entry.text}` in {value.name}",
                option=value.name,
                consequence=f"{who} may {access.power}",
                help=_address_bug_fix(config),
            )
            return


@htcondor_rule
def address_denies_all(config: Config) -> Findings:
    """A DENY list bans single hosts, on a release in which that bans every address.

    These are the releases of `address-admits-all`. The pool's own hosts are then refused too.

    Bad, on HTCondor 23.9:

        ==> condor_config.local
        DENY_WRITE = old1.demo.test

    Good, on HTCondor 23.9:

        ==> condor_config.local
        DENY_WRITE = old1.demo.test*
    """
    if not (config.version_is_given and has_address_bug(config.version)):
        return
    lists = dict.fromkeys(value for access in accesses(config) for value in access.deny)
    for value in lists:
        # A single word is more often meant as a user, which another rule reports.
        singles = _single_hosts(value.text)
        if entry := next((each for each in singles if not is_bare_user(each, config)), None):
            whom = "everyone" if entry.any_user else entry.user
            yield error(
                f"in HTCondor {config.version}, one host in a DENY list bans every address",
                config.span_of_entry(value, entry.text),
                f"as `{entry.text}` in {value.name}",
                option=value.name,
                consequence=f"{whom} is refused, from every IPv4 address",
                help=_address_bug_fix(config),
            )


@htcondor_rule
def longer_name_denied(config: Config) -> Findings:
    """One domain of the site begins with another, on a release that names hosts by patterns.

    On the releases of `address-admits-all`, hacfg admits `name*` and denies the names that go on
    after it. Hosts in `lab2` can then fall under what is denied for those in `lab`.

    Bad:

        role far { domain = "demo.test2", hosts head3 {} }
        htcondor { version = "23.9", auth = host_based, managers = head, execute = far }

    Good:

        role far { domain = "two.demo.test", hosts head3 {} }
        htcondor { version = "23.9", auth = host_based, managers = head, execute = far }
    """
    site, denied = config.image.site, config.get(LONGER_NAMES)
    if not (site and site.htcondor and denied):
        return
    patterns = [entry.host for entry in parsed(denied.text) if not entry.host.endswith(".*")]
    for part in site.htcondor.hosts.parts:
        for facts, hosts in site.by_facts(part).items():
            domain = f".{facts.domain}".lower()
            near = [each for each in patterns if each.rstrip("*").rpartition("*")[2] in domain]
            names = (site.full_name(host).lower() for host in (hosts if near else ()))
            if banned := [name for name in names if any(matches(each, name) for each in near)]:
                yield error(
                    f"in HTCondor {config.version}, hacfg's DENY patterns match {facts.domain}",
                    config.version.span,
                    f"the access lists would deny {describe(banned)}",
                    option=LONGER_NAMES,
                    consequence="these hosts are refused",
                    help="upgrade HTCondor, or use domains of which none begins with another",
                )


@rule
def pattern_matches_other_hosts(deployment: Deployment) -> Findings:
    """An ALLOW list has one host's name with `*` before it, which other hosts' names match too.

    A `*` stands for any text, and not only for whole labels, so `*m1.demo.test` admits
    bigmem1.demo.test as well.

    Bad:

        ==> m1.demo.test, bigmem1.demo.test: condor_config.local
        ALLOW_ADMINISTRATOR = *m1.demo.test

    Good:

        ==> m1.demo.test, bigmem1.demo.test: condor_config.local
        ALLOW_ADMINISTRATOR = m1.demo.test
    """
    images = [config.image for config in deployment.htcondor]
    names = cache(lambda: [it.full_name(host).lower() for it in images for host in it.hosts])

    def check(config: Config) -> Findings:
        for written in written_lists(config):
            starred = (entry for entry in written.entries if entry.host.startswith("*"))
            for entry in () if written.denies else starred:
                meant = entry.host[1:]
                if not (_NAME.fullmatch(meant) and meant in names()):
                    continue
                others = [name for name in names() if name != meant and name.endswith(meant)]
                if others and written.value:
                    sure = written.level in ("ADMINISTRATOR", "CONFIG", "NEGOTIATOR")
                    fix = _address_bug_fix(config).removeprefix("upgrade, ")
                    yield (error if sure else warning)(
                        f"`{entry.text}` in {written.name} admits other hosts than {meant}",
                        config.span_of_entry(written.value, entry.text),
                        label=f"such as {describe(others)}",
                        option=written.name,
                        consequence="they get the rights that were meant for that host",
                        help=fix if has_address_bug(config.version) else "drop the `*`",
                        hosts=config.image.hosts,
                    )

    return on_each_config(deployment, check)


@htcondor_rule
def foreign_administration(config: Config) -> Findings:
    """The admins of another site's collector can administer this site's hosts.

    From 9.10 a master hands its collector a capability with which they can stop or reconfigure it,
    whatever ALLOW_ADMINISTRATOR says. This needs a site, to know whose the collector is.

    Bad:

        htcondor { version = "24.0", managers = "cm.elsewhere.test", execute = work }
        ==> n1: condor_config.local
        CONDOR_HOST = cm.elsewhere.test
        use ROLE: Execute

    Good:

        htcondor { version = "24.0", managers = "cm.elsewhere.test", execute = work }
    """
    pool = config.image.site.htcondor if config.image.site else None
    value = config.get("SEC_ENABLE_REMOTE_ADMINISTRATION", "MASTER")
    by_default = config.whole and value and value.boolean and not value.given
    collectors = host_names(config.get("COLLECTOR_HOST"))
    has_collector = not all(map(is_this_host, collectors))
    if pool and pool.managers.foreign and by_default and has_collector and config.runs("MASTER"):
        yield warning(
            "SEC_ENABLE_REMOTE_ADMINISTRATION is on, and the collector is another site's",
            config.span_of(config.get("COLLECTOR_HOST"), config.get("CONDOR_HOST")),
            option="SEC_ENABLE_REMOTE_ADMINISTRATION",
            consequence="that site's admins can stop or reconfigure these hosts",
            help="set it to FALSE, or to TRUE if that is meant",
        )
