"""The blocks that describe the site itself, whichever scheduler runs on it."""

from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network
from itertools import groupby
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import NewType

from attrs import frozen

from hacfg.model import hostlist
from hacfg.model.declaration import (
    Account,
    AnyPath,
    Count,
    Declaration,
    Domain,
    FilePath,
    Mode,
    Name,
    Natural,
    Option,
    PrivateMode,
    host_set,
    label,
    members,
    required,
)
from hacfg.model.hostset import HostSet
from hacfg.model.runs import tags_by_host
from hacfg.model.systems import ASSUMED_SYSTEM, System
from hacfg.model.units import Bytes
from hacfg.model.version import Version

Devices = NewType("Devices", str)  # a path, perhaps with ranges: /dev/nvidia[0-3]
Amount = NewType("Amount", int)  # a count, or a size in bytes
Mailbox = NewType("Mailbox", str)
Subnet = IPv4Network | IPv6Network


@frozen(kw_only=True, eq=False)
class Device(Declaration):
    """Some of a `gpu` block's devices, with options of their own."""

    pattern: Devices = label(Devices(""), '"/dev/nvidia[0-1]"')
    options: tuple[Option, ...] = members(options=True)

    @property
    def paths(self) -> list[str]:
        return hostlist.expand_all(self.pattern) if self.pattern else []


@frozen(kw_only=True, eq=False)
class Gpu(Declaration):
    type: Name | None = label(None, None)
    count: Count | None = None
    devices: tuple[Devices, ...] = ()
    device_blocks: tuple[Device, ...] = members(device=Device)
    options: tuple[Option, ...] = members(options=True)

    @property
    def patterns(self) -> list[str]:
        """Of all the devices that it names."""
        return [*self.devices, *filter(None, (each.pattern for each in self.device_blocks))]

    @property
    def paths_by_blocks(self) -> list[tuple[tuple[Device, ...], list[str]]]:
        """Runs of its devices, each after the `device` blocks that describe it, parents' first."""
        blocks = tags_by_host((each, each.paths) for each in self.device_blocks)
        paths = {path for each in self.patterns for path in hostlist.expand_all(each)}
        runs = groupby(hostlist.natural_order(paths), blocks.get)
        return [(own or (), list(run)) for own, run in runs]

    @property
    def device_count(self) -> int:
        if self.device_blocks:
            return sum(len(paths) for _, paths in self.paths_by_blocks)
        return sum(len(hostlist.expand_all(each)) for each in self.devices)

    @property
    def number(self) -> int:
        return self.count or self.device_count


@frozen(kw_only=True, eq=False)
class Gres(Declaration):
    name: Name = label(Name(""), "scratch")
    count: Amount = required(Amount(1), "4")
    options: tuple[Option, ...] = members(options=True)


@frozen(kw_only=True, eq=False)
class Hardware(Declaration):
    extendable = True

    name: Name = label(Name(""), "std")
    cpus: Count | None = None
    sockets: Count | None = None
    cores_per_socket: Count | None = None
    threads_per_core: Count | None = None
    memory: Bytes | None = None
    gpus: tuple[Gpu, ...] = members(gpu=Gpu)
    gres: tuple[Gres, ...] = members(gres=Gres)

    @property
    def cpu_count(self) -> int | None:
        if self.cpus or not (self.sockets or self.cores_per_socket):
            return self.cpus
        return (self.sockets or 1) * (self.cores_per_socket or 1) * (self.threads_per_core or 1)

    @property
    def memory_mib(self) -> int | None:
        return None if self.memory is None else self.memory // 2**20


@frozen(kw_only=True, eq=False)
class Network(Declaration):
    name: Name = label(Name(""), "lan")
    subnet: Subnet | None = None
    inbound: bool = True


def is_ipv6(network: Network | None) -> bool:
    return bool(network and network.subnet and network.subnet.version == 6)


@lru_cache(maxsize=1024)
def pure_path(path: str) -> PurePath:
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


@lru_cache(maxsize=1024)
def _is_under(path: str, folder: str) -> bool:
    return pure_path(path).is_relative_to(pure_path(folder))


@frozen(kw_only=True, eq=False)
class Storage(Declaration):
    name: Name = label(Name(""), "shared")
    path: AnyPath = required(AnyPath("/"), '"/shared"')
    mounted_on: HostSet = required(HostSet(), "master + compute")
    served_by: HostSet = host_set()

    def holds(self, path: str) -> bool:
        return _is_under(path, self.path)


@frozen(kw_only=True, eq=False)
class User(Declaration):
    name: Account = label(Account(""), "condor")
    uid: Natural = required(Natural(0), "950")
    gid: Natural | None = None

    @property
    def effective_gid(self) -> Natural:
        return self.uid if self.gid is None else self.gid


@frozen(kw_only=True, eq=False)
class File(Declaration):
    """A companion file, copied into the folders of its hosts."""

    path: FilePath = label(FilePath("/"), '"/etc/slurm/job_submit.lua"')
    source: str = required("", '"files/job_submit.lua"')
    hosts: HostSet = required(HostSet(), "master")
    mode: Mode = Mode(0o644)
    owner: Account = Account("root")


@frozen(kw_only=True, eq=False)
class SecretFile(Declaration):
    """A secret that the site provides. It is installed from the folder of `hacfg keys`."""

    path: FilePath = label(FilePath("/"), '"/etc/krb5.keytab"')
    hosts: HostSet = required(HostSet(), "master")
    mode: PrivateMode = PrivateMode(0o600)
    owner: Account = Account("root")


@frozen(kw_only=True, eq=False)
class Allow(Declaration):
    rule: Name = label(Name(""), "unknown-option")
    reason: str = required("", '"why this is fine here"')
    hosts: HostSet | None = None
    options: tuple[str, ...] = ()


@frozen(cache_hash=True)
class Facts:
    """What is known of a host, once inheritance is done. Like hosts share one instance."""

    os: System | None = None
    hardware: Hardware | None = None
    network: Network | None = None
    interfaces: tuple[Network, ...] = ()  # its further networks, by name
    image: bool = False
    switch: Name | None = None
    features: tuple[Name, ...] = ()
    domain: Domain | None = None
    htcondor_version: Version | None = None
    slurm_version: Version | None = None
    munge_version: Version | None = None

    @property
    def system(self) -> System:
        return self.os or ASSUMED_SYSTEM

    @property
    def munge(self) -> Version:
        return self.munge_version or self.system.munge
