"""TRUST_DOMAIN, UID_DOMAIN and FILESYSTEM_DOMAIN: what hosts claim to have in common."""

from collections import defaultdict
from itertools import product

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import queues
from hacfg.deployment.htcondor.security_links import Link
from hacfg.diagnostics import Span
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import host_names
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.rules.reporting import also_label


@frozen
class _Domain:
    config: Config
    name: str | None  # None if it is unknown
    per_host: bool
    setting: Value | None  # the user's line that it comes from, if any

    @classmethod
    def of(cls, config: Config, option: str) -> "_Domain":
        value, host = config.get(option), config.get("FULL_HOSTNAME")
        setting = value
        if value and not value.given and value.raw.startswith("$("):
            setting = config.get(value.raw[2:-1])  # TRUST_DOMAIN follows another option
        setting = setting if setting and setting.given else None
        if not (value and (setting or config.whole)):
            return cls(config, None, False, None)
        # Before 10.0 TRUST_DOMAIN may be a list of collectors, whose first counts.
        name = value.text.lower().replace(",", " ").partition(" ")[0]
        follows_host = not setting or "HOSTNAME)" in setting.raw.upper()
        per_host = follows_host and bool(host) and value.text == (host and host.text)
        return cls(config, name if value.certain else None, per_host, setting)

    @property
    def span(self) -> Span:
        return self.config.span_of(self.setting)

    def differs_from(self, other: "_Domain") -> bool:
        if self.name and other.name:
            return self.name != other.name
        return self.per_host and bool(other.per_host or other.setting)

    def __str__(self) -> str:
        return "the host's own name" if self.per_host else self.name or "a different value"


def _relies_on_tokens(link: Link) -> bool:
    return link.remote and link.authenticates and link.usable[:1] == ("IDTOKENS",)


@rule
def trust_domain_differs(deployment: Deployment) -> Findings:
    """Hosts that rely on the same tokens have different values of TRUST_DOMAIN.

    A token is good only for servers whose TRUST_DOMAIN it names, and a host with the signing key
    makes one only for its own. From 10.0 the default is UID_DOMAIN, and so each host's own name.

    Bad:

        ==> cm1.demo.test, cm2.demo.test: condor_config.local
        CONDOR_HOST = cm1.demo.test, cm2.demo.test
        use ROLE: CentralManager

    Good:

        ==> cm1.demo.test, cm2.demo.test: condor_config.local
        CONDOR_HOST = cm1.demo.test, cm2.demo.test
        use ROLE: CentralManager
        TRUST_DOMAIN = demo.test
    """
    for config in deployment.htcondor:
        yield from _managers_apart(config)
    for link in deployment.links:
        client, server = link.client.config, link.server.config
        if client is server or not _relies_on_tokens(link):
            continue
        mine, theirs = (_Domain.of(each, "TRUST_DOMAIN") for each in (client, server))
        peers = client.runs("COLLECTOR") and server.runs("COLLECTOR")
        # With the default everywhere, it works: the one manager issues all tokens.
        if not (mine.setting or theirs.setting) or not mine.differs_from(theirs):
            continue
        if peers and (mine.per_host or theirs.per_host or client.image.name < server.image.name):
            continue  # reported for the other direction, or by _managers_apart
        message = f"TRUST_DOMAIN is {mine} here, but {theirs} on a server that this host calls"
        if mine.per_host and theirs.per_host:
            message = "TRUST_DOMAIN differs on every host, so their tokens are refused"
        sure = peers and link.is_fully_known and link.usable == ("IDTOKENS",)
        yield (error if sure else warning)(
            message,
            mine.span,
            related=also_label(mine.span, theirs.setting, "the server's value"),
            option="TRUST_DOMAIN",
            consequence=f"without a token issued for the server's domain, {link.loss}",
            help="give every host of the pool the same TRUST_DOMAIN",
            hosts=link.hosts,
        )


def _managers_apart(config: Config) -> Findings:
    if not (config.runs("COLLECTOR") and len(host_names(config.get("COLLECTOR_HOST"))) > 1):
        return
    collector, domain = config.policy("COLLECTOR"), _Domain.of(config, "TRUST_DOMAIN")
    link = Link(config.policy("STARTD"), collector, "ADVERTISE_STARTD", "", remote=True)
    if domain.per_host and _relies_on_tokens(link):
        yield (error if config.is_fully_known and link.usable == ("IDTOKENS",) else warning)(
            "TRUST_DOMAIN differs on every manager, because it is the host's own name",
            domain.span,
            option="TRUST_DOMAIN",
            consequence="a token is valid for one manager only, and the others refuse it",
            help="set TRUST_DOMAIN, or from 10.0 UID_DOMAIN, to one name for the pool",
            hosts=config.image.hosts,
        )


@htcondor_rule
def trust_domain_is_list(config: Config) -> Findings:
    """TRUST_DOMAIN holds a comma or a blank.

    From 10.0 no token can be issued then. It happens where it is set to CONDOR_HOST, as
    get_htcondor does, in a pool with two managers.

    Bad:

        ==> condor_config.local
        CONDOR_HOST = cm1.demo.test, cm2.demo.test
        use ROLE: get_htcondor_central_manager

    Good:

        ==> condor_config.local
        CONDOR_HOST = cm1.demo.test, cm2.demo.test
        use ROLE: get_htcondor_central_manager
        TRUST_DOMAIN = demo.test
    """
    policy = config.policy("MASTER")
    value = policy.get("TRUST_DOMAIN")
    uses_tokens = policy.since("10.0") and "IDTOKENS" in policy.methods("DAEMON")
    if uses_tokens and value and len(value.items or ()) > 1:
        yield (error if config.is_fully_known and config.runs("COLLECTOR") else warning)(
            "TRUST_DOMAIN is a list, and not one name",
            _Domain.of(config, "TRUST_DOMAIN").span,
            option="TRUST_DOMAIN",
            consequence="this host can issue no token",
            help="set TRUST_DOMAIN to one name, the same on every host",
        )


def _runs_jobs_as_others(config: Config) -> bool:
    """Whether the admin has chosen accounts for jobs, so that UID_DOMAIN is not needed."""
    starter = config.policy("STARTER")
    chosen = any(map(starter.get, ("SLOT1_USER", "SLOT1_1_USER", "NOBODY_SLOT_USER")))
    return chosen or config.on_windows or not starter.flag("STARTER_ALLOW_RUNAS_OWNER", True)


@rule
def uid_domain_differs(deployment: Deployment) -> Findings:
    """Hosts that serve the same users have different values of UID_DOMAIN.

    A job runs as `nobody` where the domain is not its schedd's, and cannot use its owner's files.
    On the hosts of a queue that fails over, the users' names change with the host. The default is
    each host's own name.

    Bad:

        ==> ap1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: Submit
        UID_DOMAIN = demo.test
        ==> ep1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: Execute

    Good:

        ==> ap1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: Submit
        UID_DOMAIN = demo.test
        ==> ep1: condor_config.local
        CONDOR_HOST = cm1
        use ROLE: Execute
        UID_DOMAIN = demo.test
    """
    for pool in deployment.pools:
        yield from _queues_apart(pool.configs)
        schedds = [config for config in pool.configs if config.runs("SCHEDD")]
        startds = [config for config in pool.configs if config.runs("STARTD")]
        for schedd, startd in product(schedds, startds):
            theirs, mine = (_Domain.of(each, "UID_DOMAIN") for each in (schedd, startd))
            files = [_Domain.of(each, "FILESYSTEM_DOMAIN").name for each in (schedd, startd)]
            # With the default everywhere, jobs are meant to run as nobody, unless they share files.
            meant = any(each.setting and not each.per_host for each in (mine, theirs))
            meant = meant or (files[0] is not None and files[0] == files[1])
            differs = startd is not schedd and mine.differs_from(theirs)
            if meant and differs and not _runs_jobs_as_others(startd):
                message = f"UID_DOMAIN is {mine} on execute hosts, but {theirs} on a schedd"
                if mine.per_host and theirs.per_host:
                    message = "UID_DOMAIN differs on every host, because it is the host's own name"
                yield warning(
                    message,
                    mine.span,
                    related=also_label(mine.span, theirs.setting, "the schedd's value"),
                    option="UID_DOMAIN",
                    consequence="jobs run as `nobody`, and cannot use their owners' files",
                    help="give hosts that have the same accounts the same UID_DOMAIN",
                    hosts=startd.image.hosts,
                )


def _queues_apart(pool: list[Config]) -> Findings:
    first_of: dict[str | None, _Domain] = {}
    for config in (each for each in pool if any(queues(each))):
        domain = _Domain.of(config, "UID_DOMAIN")
        first = first_of.setdefault(config.policy("SCHEDD").text("SCHEDD_NAME"), domain)
        if domain.per_host or (not first.per_host and domain.differs_from(first)):
            yield warning(
                "the hosts of a queue that fails over differ in UID_DOMAIN",
                domain.span,
                f"it is {domain}",
                related=also_label(domain.span, first.setting, "on another host of the queue"),
                option="UID_DOMAIN",
                consequence="after a failover, users' names no longer match their jobs' owners",
                help="set UID_DOMAIN to one name for the pool",
                hosts=config.image.hosts,
            )


@rule
def filesystem_domain_not_shared(deployment: Deployment) -> Findings:
    """Submit and execute hosts have one FILESYSTEM_DOMAIN, but mount no storage in common.

    Within a domain a job's files are not transferred, unless it asks for that. It then starts on a
    host that cannot see them, and is put on hold. This needs a site.

    Bad:

        role far { hardware = std, hosts f[1-2] { address = 10.0.2.[1-2] } }
        htcondor { version = "24.0", managers = head1, submit = login, execute = far }
        htcondor { FILESYSTEM_DOMAIN = "demo.test" }

    Good:

        role far { hardware = std, hosts f[1-2] { address = 10.0.2.[1-2] } }
        htcondor { version = "24.0", managers = head1, submit = login, execute = far }
    """
    site = deployment.site
    for pool in deployment.pools if site else ():
        members: dict[str, list[_Domain]] = defaultdict(list)
        for domain in (_Domain.of(config, "FILESYSTEM_DOMAIN") for config in pool.configs):
            if domain.name and not domain.per_host:
                members[domain.name].append(domain)
        for name, domains in members.items():
            schedds = [each.config for each in domains if each.config.runs("SCHEDD")]
            submit = HostSet.union([config.image.host_set for config in schedds])
            mounts = [each.mounted_on for each in site.storage] if site else []
            reached = HostSet.union([hosts for hosts in mounts if hosts & submit])
            reached |= submit if len(submit) == 1 else HostSet()
            for domain in (each for each in domains if submit and each.config.runs("STARTD")):
                if apart := domain.config.image.host_set - reached:
                    yield error(
                        f"hosts in FILESYSTEM_DOMAIN {name} share no storage with its schedds",
                        domain.span,
                        f"such as {describe(apart)}" if len(apart) else "",
                        option="FILESYSTEM_DOMAIN",
                        consequence="jobs skip file transfer, and cannot find their files",
                        help="set it to $(FULL_HOSTNAME) there, or declare the shared `storage`",
                        hosts=tuple(apart),
                    )
