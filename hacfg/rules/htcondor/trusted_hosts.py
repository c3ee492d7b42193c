"""Hosts in ALLOW lists, and hosts that are trusted without being in one."""

from collections.abc import Iterator
from functools import cache, lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from hacfg.htcondor.config import Config
from hacfg.htcondor.host_based import LOOSE_ADDRESSES
from hacfg.model.hostlist import describe
from hacfg.native.image import Image
from hacfg.rules.deployment import Deployment
from hacfg.rules.htcondor.access_lists import Access, matches
from hacfg.rules.htcondor.exposure import admits_strangers, line_with, power, powers
from hacfg.rules.htcondor.security_links import links, runs, short_name
from hacfg.rules.htcondor.security_policy import finding
from hacfg.rules.registry import Findings, doubt, htcondor_rule, rule

_OWN_HOST = frozenset(
    {"localhost", "127.0.0.1", "::1", "{:local_ips:}"}
    | {f"$({name})" for name in ("ip_address", "ipv4_address", "ipv6_address")}
)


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
    wild = [each for each in patterns if "*" in each and not _is_numeric(each)]
    plain = {short_name(each) for each in patterns if "*" not in each}
    site = image.site
    for host in image.hosts:
        name = (site.full_name(host) if site and host in site.facts else host).lower()
        address = site.addresses.get(host) if site else None
        if "." not in name or short_name(name) in plain or (numeric and not address):
            continue
        if site and (alias := site.contact_name(host)) and (numeric or short_name(alias) in plain):
            continue
        named = any(matches(each, name) for each in wild)
        if not named and not any(_holds(each, address or "") for each in numeric):
            yield host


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
    left_out = cache(lambda patterns, image: tuple(_left_out(patterns, image)))
    for link in links(deployment):
        config, client = link.server.config, link.client.config
        if link.unseen or config is client or not config.whole:
            continue
        access = Access.of(link.server, link.level)
        entries = [entry for _, entry in access.entries()]
        patterns = frozenset(entry.host for entry in entries) - _OWN_HOST
        vague = any(each == "*" or each[:1] in ("", "+") or "$(" in each for each in patterns)
        if (
            entries
            and access.is_known
            and not vague
            and (hosts := left_out(patterns, client.image))
        ):
            yield doubt(
                f"{access.option} leaves out hosts that have to call",
                config.place(access.value, config.get("ALLOW_WRITE")),
                f"such as {describe(hosts)}",
                option=access.option,
                consequence=link.loss,
                help="add their names, their domain or their subnet",
                hosts=hosts,
            )


@htcondor_rule
def address_admits_all(config: Config) -> Findings:
    """An ALLOW list trusts single hosts, on a release in which that trusts every address.

    From 23.9 until 23.10.19, 24.0.3 and 24.3, one IPv4 address in a list matches them all, and a
    plain host name is resolved to one (HTCONDOR-2805). Debian 13 has such a release. A subnet is
    not affected, nor is a name that starts with `*`.

    Bad, on HTCondor 23.9:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = cm1.demo.test

    Good, on HTCondor 23.9:

        ==> condor_config.local
        ALLOW_ADMINISTRATOR = *cm1.demo.test
    """
    since = config.version.at_least
    affected = any(since(broken) and not since(mended) for broken, mended in LOOSE_ADDRESSES)
    for access in powers(config) if affected and config.version_is_given else ():
        if any(entry.any_user and entry.any_host for _, entry in access.entries()):
            continue
        for value, entry in access.entries():
            host = entry.host.replace("$(full_hostname)", "host").replace("$(ip", "ip")
            if entry.any_user and not any(mark in host for mark in ("*", "/", ":", "+", "$(")):
                strangers = admits_strangers(access)
                who = "anyone" if strangers else "anyone who can authenticate"
                yield finding(
                    strangers and config.whole and not config.image.generated,
                    f"in HTCondor {config.version}, one host in an ALLOW list admits every address",
                    line_with(config, value, entry.text) or config.place(value),
                    label=f"as in {value.name}",
                    option=value.name,
                    consequence=f"{who} may {power(access)}",
                    help=f"upgrade, or in {value.name} use subnets, or full names with `*` before",
                )
                return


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
    if pool and pool.managers.foreign and by_default and runs(config, "MASTER"):
        yield doubt(
            "SEC_ENABLE_REMOTE_ADMINISTRATION is on, and the collector is another site's",
            config.place(config.get("COLLECTOR_HOST"), config.get("CONDOR_HOST")),
            option="SEC_ENABLE_REMOTE_ADMINISTRATION",
            consequence="that site's admins can stop or reconfigure these hosts",
            help="set it to FALSE, or to TRUE if that is meant",
        )
