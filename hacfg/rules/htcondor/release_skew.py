"""Releases of HTCondor that cannot work with each other."""

from collections import defaultdict
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import described, hosts_of
from hacfg.deployment.htcondor.security_links import Link
from hacfg.htcondor.config import Config
from hacfg.htcondor.master import MasterHost
from hacfg.model.hostnames import short
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, rule, warning

_BINDING = "SEC_FS_ENFORCE_CHANNEL_BINDING"
# The first release of each series that has the fix for HTCONDOR-2026-0001. Later series all do.
_BINDS_SINCE: dict[tuple[int, ...], str]
_BINDS_SINCE = {(24, 0): "24.0.22", (24, 12): "24.12.22", (25, 0): "25.0.12"}
_ALL_BIND_SINCE = "25.11.1"


def _binds(version: Version) -> bool:
    return version.at_least(_BINDS_SINCE.get(version.series, _ALL_BIND_SINCE))


def _submits_to(client: Config, server: Config) -> bool:
    site = client.image.site
    if site and site.htcondor and client.image.generated:
        ours, theirs = client.image.host_set, server.image.host_set
        for queue in site.htcondor.queues:
            if queue.hosts.meets(theirs) and (queue.clients | queue.hosts).meets(ours):
                return True
    name = server.policy("SCHEDD").text("SCHEDD_NAME")
    if client.runs("SCHEDD"):  # the standby of a queue that fails over
        is_shared = name and name.endswith("@") and client.get("MASTER_HA_LIST", "MASTER")
        return bool(is_shared) and client.policy("SCHEDD").text("SCHEDD_NAME") == name
    wanted = client.policy("TOOL").text("SCHEDD_HOST") or ""
    return wanted == name or short(wanted) in map(short, server.image.hosts)


def _skewed_links(deployment: Deployment) -> Iterator[Link]:
    known = [config for config in deployment.htcondor if config.version_is_given]
    newer = {config for config in known if _binds(config.version)}
    older = set(known) - newer
    if not (newer and older):
        return
    for pool in deployment.pools:
        for server in (each for each in pool.configs if each in older and each.runs("SCHEDD")):
            for client in pool.configs:
                if client in newer and _submits_to(client, server):
                    loss = "users there cannot submit or remove jobs"
                    yield Link(client.policy("TOOL"), server.policy("SCHEDD"), "WRITE", loss, True)
    for link in deployment.links:
        if link.client.config in newer and link.server.config in older and link.authenticates:
            yield link


@rule
def fs_remote_release_skew(deployment: Deployment) -> Findings:
    """A client relies on FS_REMOTE, and its release refuses that method with the server's.

    From 24.0.22, 24.12.22, 25.0.12 and 25.11.1, a client makes the file that proves who it is only
    if the server's address is in the file's name (HTCONDOR-2026-0001). Servers of other releases,
    all of 23 included, do not put it there. An old client works with a new server, so upgrade the
    schedds first. It is a warning if users could still get in with tokens of their own.

    Bad:

        htcondor { version = "24.0.21", managers = head1, execute = work }
        htcondor { queue q { hosts = head1, spool = "/q", auth_dir = "/shared/a", clients = n1 } }
        on n1 { htcondor_version = "24.0.22" }

    Good:

        htcondor { version = "24.0.21", managers = head1, execute = work }
        htcondor { queue q { hosts = head1, spool = "/q", auth_dir = "/shared/a", clients = n1 } }
        on head1 { htcondor_version = "24.0.22" }
    """
    for link in _skewed_links(deployment):
        client, server = link.client.config, link.server.config
        if "FS_REMOTE" not in link.usable or link.client.flag(_BINDING, True) is not True:
            continue
        others = set(link.usable) - {"FS_REMOTE", "ANONYMOUS"}
        is_user = link.client.daemon == "TOOL"
        others -= {"PASSWORD"} if is_user else set()
        if others and not (is_user and others == {"IDTOKENS"}):
            continue
        unless = "unless each has a token, " if others else ""
        yield (error if link.is_fully_known and not others else warning)(
            f"HTCondor {client.version} refuses FS_REMOTE with the "
            f"{link.server.daemon.lower()} of {server.version}",
            client.version.span if client.image.generated else client.span_of(link.offered.value),
            option=link.offered.option,
            consequence=unless + link.loss,
            help=f"upgrade the server first; turning off {_BINDING} works, but is unsafe",
            hosts=link.hosts,
        )


def _generation(version: Version) -> int:
    """Counts major versions. 23 followed 10."""
    major = version.numbers[0]
    return major - 12 if major >= 23 else major


@rule
def releases_too_far_apart(deployment: Deployment) -> Findings:
    """Hosts of one pool run releases of HTCondor that are more than one major version apart.

    Its makers keep a major version compatible only with those next to it. 23 followed 10.

    Bad:

        htcondor { version = "25.0", managers = head1, execute = work }
        on n1 { htcondor_version = "23.0" }

    Good:

        htcondor { version = "25.0", managers = head1, execute = work }
        on n1 { htcondor_version = "24.0" }
    """
    for pool in deployment.pools:
        by_version: dict[Version, list[MasterHost]] = defaultdict(list)
        for host in pool.hosts:
            if host.config.version_is_given:
                by_version[host.config.version].append(host)
        # Of two that are too far apart, the one that the managers do not run is blamed.
        ranked = sorted(
            by_version, key=lambda it: not any(h.running("COLLECTOR") for h in by_version[it])
        )
        for index, version in enumerate(ranked):
            far = (it for it in ranked[:index] if abs(_generation(it) - _generation(version)) > 1)
            if other := next(far, None):
                hosts, config = by_version[version], by_version[version][0].config
                yield warning(
                    f"HTCondor {version} on {described(*hosts)} is more than one major version"
                    f" from {other} on {described(*by_version[other])}",
                    version.span if config.image.generated else config.span,
                    consequence="they are not kept compatible, so jobs may fail to match or start",
                    help="upgrade the older hosts",
                    hosts=hosts_of(hosts),
                )
