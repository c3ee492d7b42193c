"""Hosts of one cluster that differ in their releases or their systems."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.daemons import clusters, hosts_of
from hacfg.diagnostics import NOWHERE, Label, Span
from hacfg.model.hostlist import describe
from hacfg.model.hostset import Member, name_of
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.model.systems import System
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, rule, warning
from hacfg.slurm.config import Config
from hacfg.slurm.services import COMMANDS_UPGRADED_AFTER, SERVICES
from hacfg.slurm.tables import oldest_peer

_CLIENT = "the commands"
_SERVICE_OF_DUTY = {service.duty: name for name, service in SERVICES.items() if service.duty}


@frozen
class _Peers:
    """Hosts that run the same program in the same release on the same system."""

    program: str
    version: Version
    system: System | None
    members: Sequence[Member]
    span: Span

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(map(name_of, self.members))

    def __str__(self) -> str:
        return f"{self.program} {self.version} on {describe(self.hosts)}"


def _peers_in_site(site: Site, slurm: Slurm) -> Iterator[_Peers]:
    """A site knows its configless nodes too."""
    for duty, hosts in slurm.duties():
        alike: dict[tuple[Version, System | None], list[Member]] = defaultdict(list)
        for facts, some in site.by_facts(hosts).items():
            alike[facts.slurm_version or slurm.version, facts.os] += some.members
        for (version, system), members in alike.items():
            span = slurm.at["version"] if version.span == NOWHERE else version.span
            yield _Peers(_SERVICE_OF_DUTY.get(duty, _CLIENT), version, system, members, span)


def _peers_in_files(deployment: Deployment, cluster: list[Config]) -> Iterator[_Peers]:
    alike = defaultdict(list)
    for config in cluster:
        runs = deployment.group_of(config.image).services.keys() & _SERVICE_OF_DUTY.values()
        for program in sorted(runs or [_CLIENT]) if config.version_is_given else ():
            alike[program, config.version, config.image.system].append(config)
    for (program, version, system), configs in alike.items():
        hosts = tuple(sorted(hosts_of(configs)))
        yield _Peers(program, version, system, hosts, next(configs[0].files).span)


def _peers(deployment: Deployment) -> list[list[_Peers]]:
    if deployment.site and deployment.site.slurm:
        return [list(_peers_in_site(deployment.site, deployment.site.slurm))]
    return [list(_peers_in_files(deployment, cluster)) for cluster in clusters(deployment.slurm)]


@rule
def slurm_version_skew(deployment: Deployment) -> Findings:
    """Hosts run releases of Slurm that cannot talk to each other.

    Nothing may be newer than the daemon that it calls, so upgrade slurmdbd, then slurmctld, then
    slurmd and the commands. A daemon also serves the two releases before its own, and from 24.11
    the three. Patch releases may differ.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        on n4 { slurm_version = "25.05" }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        on n4 { slurm_version = "24.05" }
    """
    for peers in _peers(deployment):
        for server, caller in product(peers, peers):
            service = SERVICES.get(caller.program)
            called = service.upgraded_after if service else COMMANDS_UPGRADED_AFTER
            if server.program not in called:
                continue
            oldest = oldest_peer(server.version)
            if caller.version.series > server.version.series:
                problem = "newer than"
                fix = "upgrade slurmdbd first, then slurmctld, then slurmd and the commands"
            elif oldest and caller.version.series < oldest.series:
                problem, fix = "too old for", f"upgrade {caller.program} to {oldest} or later"
            else:
                continue
            yield error(
                f"{caller} {'are' if caller.program == _CLIENT else 'is'} {problem} {server}",
                caller.span,
                related=(Label(server.span, str(server)),) if server.span != caller.span else (),
                consequence=f"{server.program} refuses the calls",
                help=fix,
                hosts=caller.hosts,
            )


@rule
def slurm_controllers_differ(deployment: Deployment) -> Findings:
    """The controllers run different releases of Slurm, or different systems.

    They share one saved state, and the older release cannot read what the newer has written.
    Different systems are a warning: their packages differ in plugins, paths and SlurmUser's uid,
    which shows only at a takeover.

    Bad:

        slurm { version = "24.11", controllers = head, state = "/shared/slurm" }
        on head2 { slurm_version = "24.05" }

    Good:

        slurm { version = "24.11", controllers = head, state = "/shared/slurm" }
    """
    site = deployment.site
    for peers in _peers(deployment):
        for one, other in combinations((each for each in peers if each.program == "slurmctld"), 2):
            if one.version.series != other.version.series:
                yield error(
                    f"the controllers differ in their release: {one}, and {other}",
                    other.span,
                    related=(Label(one.span, str(one)),) if one.span != other.span else (),
                    consequence="the older cannot read the state that the newer saves",
                    help="upgrade all controllers together",
                    hosts=(*one.hosts, *other.hosts),
                )
            elif one.system and other.system and one.system != other.system:
                yield warning(
                    f"the controllers differ in their system: {one.system.name} on "
                    f"{describe(one.hosts)}, and {other.system.name} on {describe(other.hosts)}",
                    site.slurm.at["controllers"] if site and site.slurm else other.span,
                    consequence="other plugins, paths or uids would show only at a takeover",
                    help="give them the same `os`",
                    hosts=(*one.hosts, *other.hosts),
                )
