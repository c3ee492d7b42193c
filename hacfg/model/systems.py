"""Operating systems, and what each ships or keeps where."""

from enum import Enum, auto

from attrs import frozen

from hacfg.model.version import Version


class Family(Enum):
    DEBIAN = auto()
    EL = auto()
    SUSE = auto()
    WINDOWS = auto()


@frozen
class System:
    name: str
    family: Family
    munge: Version
    short_listen_queue: bool = False  # before Linux 5.4, net.core.somaxconn starts at 128
    dynamic_users: bool = True  # systemd makes a unit's account, from its release 232

    @property
    def is_windows(self) -> bool:
        return self.family is Family.WINDOWS

    def environment_file(self, service: str) -> str:
        """The file from which a service's systemd unit takes its options."""
        folder = "default" if self.family is Family.DEBIAN else "sysconfig"
        return f"/etc/{folder}/{service}"

    def logrotate_name(self, daemon: str) -> str:
        """The file in /etc/logrotate.d that the system's own Slurm package has for a daemon."""
        return {Family.EL: "slurm", Family.SUSE: f"{daemon}.conf"}.get(self.family, daemon)


_SYSTEMS = (
    System("debian11", Family.DEBIAN, Version("0.5.14")),
    System("debian12", Family.DEBIAN, Version("0.5.15")),
    System("debian13", Family.DEBIAN, Version("0.5.16")),
    System("debian14", Family.DEBIAN, Version("0.5.18")),
    System("ubuntu20", Family.DEBIAN, Version("0.5.13")),
    System("ubuntu21", Family.DEBIAN, Version("0.5.14")),
    System("ubuntu22", Family.DEBIAN, Version("0.5.14")),
    System("ubuntu23", Family.DEBIAN, Version("0.5.15")),
    System("ubuntu24", Family.DEBIAN, Version("0.5.15")),
    System("ubuntu25", Family.DEBIAN, Version("0.5.16")),
    System("ubuntu26", Family.DEBIAN, Version("0.5.16")),
    System("el7", Family.EL, Version("0.5.11"), short_listen_queue=True, dynamic_users=False),
    System("el8", Family.EL, Version("0.5.13"), short_listen_queue=True),
    System("el9", Family.EL, Version("0.5.13")),
    System("el10", Family.EL, Version("0.5.15")),
    System("sles15", Family.SUSE, Version("0.5.14"), short_listen_queue=True),
    System("windows", Family.WINDOWS, Version("0.5.16")),
)
_REBUILDS = ("rhel", "rocky", "alma", "almalinux", "centos", "oracle", "ol", "sl")

SYSTEMS = {system.name: system for system in _SYSTEMS}
ALIASES = {
    **{f"{name}{major}": SYSTEMS[f"el{major}"] for name in _REBUILDS for major in range(7, 11)},
    **{
        f"ubuntu{year}{dot}04": SYSTEMS[f"ubuntu{year}"]
        for year in range(20, 27)
        for dot in ("", ".")
    },
    "leap15": SYSTEMS["sles15"],
}
ASSUMED_SYSTEM = SYSTEMS["debian13"]
