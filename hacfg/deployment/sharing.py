"""The state that several hosts must see, and whether a site's storage lets them."""

from collections import defaultdict
from collections.abc import Iterator

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.state import Holds, StatePath, htcondor_state, slurm_state
from hacfg.diagnostics import NOWHERE, Span
from hacfg.htcondor import config as htcondor
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import Storage
from hacfg.slurm import config as slurm
from hacfg.slurm.services import SERVICES


@frozen
class SharedPath:
    site: Site
    state: StatePath
    hosts: HostSet  # that need it
    hosts_span: Span = NOWHERE

    @property
    def span(self) -> Span:
        return self.hosts_span if self.state.span == NOWHERE else self.state.span

    @property
    def storage(self) -> Storage | None:
        return self.site.storage_of(self.state.path)

    @property
    def hosts_without(self) -> HostSet:
        """Those of its hosts that do not see it."""
        storage = self.storage
        return self.hosts - storage.mounted_on - storage.served_by if storage else self.hosts

    @property
    def sole_server(self) -> str | None:
        """The host with which it goes down."""
        storage = self.storage
        return storage.served_by.first if storage and len(storage.served_by) == 1 else None


def controller_state(site: Site, config: slurm.Config) -> SharedPath:
    (state,) = slurm_state(config, SERVICES["slurmctld"])
    hosts = site.hosts_named(controller.name for controller in config.controllers)
    backups = config.controllers[1:]
    return SharedPath(site, state, hosts, backups[0].span if backups else NOWHERE)


def queue_state(deployment: Deployment) -> Iterator[tuple[htcondor.Config, SharedPath]]:
    """The lock and the spool of each schedd that fails over, as each of its hosts has them."""
    if not (site := deployment.site):
        return
    by_name: dict[str, list[tuple[htcondor.Config, Span]]] = defaultdict(list)
    for config in deployment.htcondor:
        listed, name = config.get("MASTER_HA_LIST"), config.get("SCHEDD_NAME", "SCHEDD")
        if listed and "SCHEDD" in listed.text.upper():
            by_name[name.text if name else ""].append((config, listed.span))
    for members in by_name.values():
        hosts = HostSet.union(config.image.host_set for config, _ in members)
        for config, _ in members:
            own = (each for each in htcondor_state(config) if each.holds is not Holds.AUTH_DIR)
            for state in {each.path: each for each in own if each.certain}.values():
                yield config, SharedPath(site, state, hosts, members[0][1])


def auth_dirs(deployment: Deployment) -> Iterator[tuple[htcondor.Config, SharedPath]]:
    if not ((site := deployment.site) and site.htcondor):
        return
    for queue in site.htcondor.queues:
        users, span = queue.hosts | queue.clients, queue.at["clients" if queue.clients else "hosts"]
        for config in (each for each in deployment.htcondor if queue.hosts & each.image.host_set):
            for state in htcondor_state(config):
                if state.holds is Holds.AUTH_DIR and state.certain:
                    yield config, SharedPath(site, state, users, span)
