"""From a cluster's topology to the files of one class of hosts."""

from collections.abc import Iterator
from functools import cached_property

from hacfg.diagnostics import Report
from hacfg.model.hostnames import is_address
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm, SlurmAuth
from hacfg.model.systems import Family
from hacfg.model.topology import pure_path
from hacfg.model.version import Version
from hacfg.native.configuration import (
    Bundle,
    Directory,
    Entry,
    NativeFile,
    Passage,
    Secret,
    Section,
    Setting,
    optional,
    own_folder,
)
from hacfg.native.profile import Profile
from hacfg.native.secrets import PASSWORD, SLURM_KEY
from hacfg.native.system import ENVIRONMENT, arguments, drop_in
from hacfg.slurm import logs
from hacfg.slurm.accounting import slurmdbd_conf
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.conf import slurm_conf
from hacfg.slurm.defaults import default
from hacfg.slurm.gres import gres_conf
from hacfg.slurm.option_files import option_files
from hacfg.slurm.options import check_options
from hacfg.slurm.records import topology_conf
from hacfg.slurm.services import SERVICES, SLURMDBD_CONF
from hacfg.slurm.switches import check_switches

_PACKAGED_ACCOUNT = "slurm"
_FETCHES_OVER_IPV6_SINCE = "24.05.5"


class SlurmLowering:
    def __init__(self, site: Site, block: Slurm, report: Report) -> None:
        """Checks the block's names and options. Lowering itself cannot fail."""
        self._slurm = block
        self._cluster = Cluster(site, block, check_options(site, block, report))
        check_switches(site, block, report)

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        yield from self._slurm.duties()
        for each in logs.own_rules(self._cluster.site):
            yield pure_path(each.file.path).name, each.file.hosts

    def lower(self, profile: Profile) -> Bundle:
        slurm = self._slurm
        duties = {duty for duty, hosts in slurm.duties() if profile.among(hosts)}
        if not duties:
            return Bundle.of()
        controls, computes = "controller" in duties, "node" in duties
        accounts = "accounting" in duties
        # A local slurm.conf would shadow the one that a configless node fetches.
        fetches = computes and not (controls or accounts) and self._can_fetch(profile)
        files = [] if fetches else [self._slurm_conf, *self._topology]
        if controls or (computes and not fetches):
            files += self._node_files
        services = [name for name, service in SERVICES.items() if service.duty in duties]
        if slurm.auth is SlurmAuth.SLURM and not services:
            services = ["sackd"]
        return Bundle.join(
            [
                Bundle.of(files, services, self._secrets()),
                self._accounting_host(profile) if accounts else Bundle.of(),
                Bundle.of(directories=self._controller_directories()) if controls else Bundle.of(),
                Bundle.of(directories=self._node_directories) if computes else Bundle.of(),
                Bundle.of(self._fetching(profile) if fetches else ()),
                Bundle.of(self._unit_accounts(profile, services)),
                Bundle.of(self._rotation(profile, services)),
            ]
        )

    @cached_property
    def _slurm_conf(self) -> NativeFile:
        return slurm_conf(self._cluster)

    @cached_property
    def _topology(self) -> list[NativeFile]:
        return [topology_conf(self._cluster)] if self._cluster.has_switches else []

    @cached_property
    def _node_files(self) -> list[NativeFile]:
        """Controllers get them too: they read them, and hand them to configless nodes."""
        gres = gres_conf(self._cluster)
        return [*option_files(self._cluster), *([gres] if gres.sections else [])]

    def _version(self, profile: Profile) -> Version:
        return profile.facts.slurm_version or self._slurm.version

    def _secrets(self) -> Iterator[Secret]:
        if self._slurm.auth is SlurmAuth.SLURM:
            yield Secret("/etc/slurm/slurm.key", SLURM_KEY, self._slurm.run_as, 0o600)

    def _slurmdbd_conf(self, profile: Profile) -> NativeFile:
        accounting = self._slurm.accounting
        assert accounting
        return slurmdbd_conf(self._cluster, accounting, self._slurm_conf, self._version(profile))

    def _accounting_host(self, profile: Profile) -> Bundle:
        accounting, owner = self._slurm.accounting, self._slurm.run_as
        assert accounting
        conf = self._slurmdbd_conf(profile)
        password = accounting.password_file
        return Bundle.of(
            files=[conf],
            secrets=[Secret(password, PASSWORD, owner, 0o600)] if password else [],
            directories=own_folder(conf.value("LogFile"), "slurm", owner=owner),
        )

    def _controller_directories(self) -> Iterator[Directory]:
        if state := self._slurm_conf.value("StateSaveLocation"):
            yield Directory(state, self._slurm.run_as, 0o700)
        yield from own_folder(
            self._slurm_conf.value("SlurmctldLogFile"), "slurm", owner=self._slurm.run_as
        )

    @cached_property
    def _node_directories(self) -> list[Directory]:
        """Worked out once: there may be a profile for each line of slurm.conf."""
        spool, log = map(self._slurm_conf.value, ("SlurmdSpoolDir", "SlurmdLogFile"))
        owner = self._slurm_conf.value("SlurmdUser") or "root"
        spools = [Directory(spool, owner)] if spool and "%" not in spool else []
        return [*spools, *own_folder(log, "slurm", owner=self._slurm.run_as)]

    def _rotation(self, profile: Profile, services: list[str]) -> Iterator[NativeFile]:
        def paths(daemon: str) -> list[str | None]:
            service = SERVICES[daemon]
            has_own = service.file == SLURMDBD_CONF
            conf = self._slurmdbd_conf(profile) if has_own else self._slurm_conf
            return [conf.value(option) for option in service.logs]

        return logs.rotation(self._cluster.site, profile, {each: paths(each) for each in services})

    def _flags(self, option: str) -> list[str]:
        return (self._slurm_conf.value(option) or "").lower().split(",")

    @cached_property
    def _munge_socket(self) -> str | None:
        """The `socket=…` of AuthInfo."""
        items = (self._slurm_conf.value("AuthInfo") or "").split(",")
        return next((item for item in items if item.startswith("socket=")), None)

    @cached_property
    def _controllers_need_ipv6(self) -> bool:
        site = self._cluster.site

        def is_on_ipv6(host: str) -> bool:
            address, network = site.addresses.get(host, ""), site.facts[host].network
            if is_address(address):
                return ":" in address
            return bool(network and network.subnet and network.subnet.version == 6)

        lacks_ipv4 = "disableipv4" in self._flags("CommunicationParameters")
        return lacks_ipv4 or any(map(is_on_ipv6, self._slurm.controllers))

    def _can_fetch(self, profile: Profile) -> bool:
        """An older slurmd learns of munge's socket, and of IPv6, only from a local slurm.conf."""
        version = self._version(profile)
        return (
            self._slurm.configless
            and "enable_configless" in self._flags("SlurmctldParameters")
            and (not self._munge_socket or version.at_least("23.02"))
            and (not self._controllers_need_ipv6 or version.at_least(_FETCHES_OVER_IPV6_SINCE))
        )

    def _fetching(self, profile: Profile) -> Iterator[NativeFile]:
        usual = default("slurm", "SlurmctldPort", self._version(profile))
        port = (self._slurm_conf.value("SlurmctldPort") or usual).partition("-")[0]
        addresses = (self._cluster.address(host) or host for host in self._slurm.controllers)
        servers = ",".join(f"[{a}]:{port}" if ":" in a else f"{a}:{port}" for a in addresses)
        flags = [Setting("--conf-server", servers), optional("--authinfo", self._munge_socket)]
        options = arguments("SLURMD_OPTIONS", flags)
        system, title = profile.facts.system, "slurmd fetches its configuration from a controller"
        path = system.environment_file("slurmd")
        yield NativeFile(path=path, format=ENVIRONMENT, sections=[Section(title, [options])])
        if system.family is Family.DEBIAN and not self._version(profile).at_least("23.11"):
            title = "The packaged unit would not start without a local slurm.conf"
            yield drop_in("slurmd", title, [Passage("[Unit]"), Setting("ConditionPathExists", "")])

    def _unit_accounts(self, profile: Profile, services: list[str]) -> Iterator[NativeFile]:
        account = self._slurm.run_as
        if account == _PACKAGED_ACCOUNT or not self._version(profile).at_least("23.11"):
            return
        title = f"The packaged unit runs as {_PACKAGED_ACCOUNT}, which is not this site's SlurmUser"
        lines: list[Entry] = [Passage("[Service]"), Setting("User", account), Setting("Group", "")]
        yield from (drop_in(service, title, lines) for service in services if service != "slurmd")
