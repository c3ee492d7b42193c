"""From a cluster's topology to the files of one group of like hosts."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import chain

from hacfg.diagnostics import Report
from hacfg.model.hostnames import is_address
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm, SlurmAuth
from hacfg.model.systems import Family
from hacfg.model.topology import is_ipv6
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
from hacfg.native.image import SLURM_DIR
from hacfg.native.profile import Profile
from hacfg.native.secrets import JWT_KEY, PASSWORD, SLURM_KEY
from hacfg.native.system import ENVIRONMENT, arguments, drop_in
from hacfg.slurm import foreign_slurmdbd, logs, rest
from hacfg.slurm.accounting import slurmdbd_conf
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.conf import slurm_conf
from hacfg.slurm.defaults import default
from hacfg.slurm.gres import gres_conf
from hacfg.slurm.option_files import option_files
from hacfg.slurm.options import check_options
from hacfg.slurm.services import (
    ENABLE_CONFIGLESS,
    FILES,
    SERVICES,
    SLURM_CONF,
    SLURMDBD_CONF,
    TOPOLOGY_CONF,
    SlurmService,
)
from hacfg.slurm.switches import check_switches
from hacfg.slurm.topology import topology_conf, topology_plugin

_PACKAGED_ACCOUNT = "slurm"
_FETCHES_OVER_IPV6_SINCE = "24.05.5"


class SlurmLowering:
    def __init__(self, site: Site, block: Slurm, report: Report) -> None:
        """Checks the block's names and options. Lowering itself cannot fail."""
        self._slurm = block
        self._cluster = Cluster(site, block, check_options(site, block, report))
        check_switches(site, block, report)

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        return self._slurm.duties()

    @cached_property
    def shares_key(self) -> bool:
        """Whether the cluster's key must be that of another site's slurmdbd."""
        if not foreign_slurmdbd.endpoints(self._slurm):
            return False
        if self._slurm.auth is SlurmAuth.SLURM:  # with a ring of the site's, none reads slurm.key
            return f"{SLURM_DIR}/slurm.jwks" not in self._provided
        return not foreign_slurmdbd.calls_second_munged(self._slurm_conf.value)

    @cached_property
    def _provided(self) -> set[str]:
        return {each.path for each in self._cluster.site.secrets}

    def lower(self, profile: Profile) -> Bundle:
        slurm = self._slurm
        duties = {duty for duty, hosts in slurm.duties() if profile.among(hosts)}
        if not duties:
            return Bundle.of()
        services = [service for service in SERVICES.values() if service.duty in duties]
        if slurm.auth is SlurmAuth.SLURM and not any(SLURM_KEY in s.secrets for s in services):
            services.insert(0, SERVICES["sackd"])
        names = [service.name for service in services]
        # A local slurm.conf would shadow the one that a configless node fetches.
        fetches = names == ["slurmd"] and self._can_fetch(profile)
        own = self._files_for(names, profile)
        confs = {service: own.get(service.file) for service in services}
        log_paths = {
            service.name: [conf.value(option) for option in service.logs]
            for service, conf in confs.items()
            if conf
        }
        files = [
            *(self._fetching(profile) if fetches else own.values()),
            *self._unit_accounts(profile, services),
            *logs.rotation(self._cluster.site, profile, log_paths),
        ]
        if slurm.rest and rest.SLURMRESTD in names:
            files.append(rest.unit(slurm.rest, self._slurm_conf, self._version(profile)))
        folders = (self._directories(service, conf) for service, conf in confs.items() if conf)
        return Bundle.of(files, names, self._secrets(confs), chain.from_iterable(folders))

    def _files_for(self, services: list[str], profile: Profile) -> dict[str, NativeFile]:
        """By name. A controller also gets each file that it may have to serve."""
        files = {SLURM_CONF: self._slurm_conf, **self._topology}
        for name, file in self._daemon_files.items():
            is_served = FILES[name].served and "slurmctld" in services
            if (
                is_served
                or FILES[name].for_commands
                or not set(FILES[name].readers).isdisjoint(services)
            ):
                files[name] = file
        if (accounting := self._slurm.accounting) and "slurmdbd" in services:
            version = self._version(profile)
            files[SLURMDBD_CONF] = slurmdbd_conf(
                self._cluster, accounting, self._slurm_conf, version
            )
        return files

    @cached_property
    def _slurm_conf(self) -> NativeFile:
        return slurm_conf(self._cluster)

    @cached_property
    def _topology(self) -> dict[str, NativeFile]:
        cluster = self._cluster
        return {TOPOLOGY_CONF: topology_conf(cluster)} if topology_plugin(cluster) else {}

    @cached_property
    def _daemon_files(self) -> dict[str, NativeFile]:
        gres = gres_conf(self._cluster)
        files = [*option_files(self._cluster), *([gres] if gres.sections else [])]
        if self._slurm.qos or self._slurm.accounts:
            from hacfg.slurm.accounts.lower import accounts_conf

            files.append(accounts_conf(self._cluster))
        return {posixpath.basename(file.path): file for file in files}

    def _version(self, profile: Profile) -> Version:
        return profile.facts.slurm_version or self._slurm.version

    def _secrets(self, confs: Mapping[SlurmService, NativeFile | None]) -> Iterator[Secret]:
        slurm = self._slurm
        key = partial(Secret, owner=slurm.run_as, mode=0o600, foreign=self.shares_key)
        if slurm.auth is SlurmAuth.SLURM:
            yield key(f"{SLURM_DIR}/slurm.key", SLURM_KEY)
        password = slurm.accounting.password_file if slurm.accounting else None
        if password and any(PASSWORD in service.secrets for service in confs):
            yield Secret(password, PASSWORD, slurm.run_as, 0o600)
        for service, conf in confs.items() if slurm.rest else ():
            if conf and JWT_KEY in service.secrets and (path := self._jwt_key(conf)):
                yield key(path, JWT_KEY)

    def _jwt_key(self, conf: NativeFile) -> str | None:
        """Where a file has its daemon look for the key, unless the site provides one there."""
        flags = (conf.value("AuthAltParameters") or "").split(",")
        paths = (it.removeprefix(rest.KEY_FLAG) for it in flags if it.startswith(rest.KEY_FLAG))
        path = next(paths, "")
        return path if path.startswith("/") and path not in self._provided else None

    def _directories(self, service: SlurmService, conf: NativeFile) -> Iterator[Directory]:
        """The folders of its state and of its main log."""
        state, run_as = service.state and conf.value(service.state), self._slurm.run_as
        if state and service.runs_as_slurm_user:
            yield Directory(state, run_as, 0o700)
        elif state and "%" not in state:
            yield Directory(state, conf.value(service.account) or "root")
        for option in service.logs[:1]:
            yield from own_folder(conf.value(option), "slurm", owner=run_as)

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
            return is_ipv6(network)

        lacks_ipv4 = "disableipv4" in self._flags("CommunicationParameters")
        return lacks_ipv4 or any(map(is_on_ipv6, self._slurm.controllers))

    def _can_fetch(self, profile: Profile) -> bool:
        """An older slurmd learns of munge's socket, and of IPv6, only from a local slurm.conf."""
        version = self._version(profile)
        return (
            self._slurm.configless
            and ENABLE_CONFIGLESS in self._flags("SlurmctldParameters")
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

    def _unit_accounts(
        self, profile: Profile, services: list[SlurmService]
    ) -> Iterator[NativeFile]:
        account = self._slurm.run_as
        if account == _PACKAGED_ACCOUNT or not self._version(profile).at_least("23.11"):
            return
        title = f"The packaged unit runs as {_PACKAGED_ACCOUNT}, which is not this site's SlurmUser"
        lines: list[Entry] = [Passage("[Service]"), Setting("User", account), Setting("Group", "")]
        for service in services:
            if service.runs_as_slurm_user:
                yield drop_in(service.name, title, lines)
