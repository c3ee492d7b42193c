"""munged's options, in the file that the host's OS reads."""

from collections.abc import Callable, Iterator

from attrs import frozen

from hacfg.model.hostset import HostSet
from hacfg.model.munge import BACKLOG_SINCE, MUNGE_FIELDS, PACKAGED_KEY, UNIT_READS_OPTIONS_SINCE
from hacfg.model.site import Site
from hacfg.model.slurm import SlurmAuth
from hacfg.munge.services import BACKLOG_SYSCTL, MUNGE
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
from hacfg.native.secrets import MUNGE_KEY
from hacfg.native.system import ENVIRONMENT, arguments, drop_in, system_file

_PACKAGED_FOLDER = "/run/munge"
_KERNEL_QUEUE = 4096  # net.core.somaxconn from Linux 5.4


@frozen
class MungeLowering:
    site: Site
    shares_key: Callable[[], bool] = bool  # with another site's slurmdbd

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        return (("on", block.hosts) for block in self.site.munge.overrides)

    def lower(self, profile: Profile) -> Bundle:
        if profile.facts.system.is_windows or not any(map(profile.among, self.site.munge_duties)):
            return Bundle.of()
        given = {key: self.site.munge.source(key, profile.among) for key in MUNGE_FIELDS}
        threads, backlog = self._threads_and_backlog(profile)
        threads = given["threads"].threads or threads
        backlog = given["listen_backlog"].listen_backlog or backlog
        key_file, socket = given["key_file"].key_file, given["socket"].socket
        flags = [
            optional("--num-threads", threads),
            optional("--listen-backlog", profile.facts.munge.at_least(BACKLOG_SINCE) and backlog),
            optional("--key-file", key_file, given["key_file"].at["key_file"]),
            optional("--socket", socket, given["socket"].at["socket"]),
        ]
        folders = own_folder(socket, "munge", owner="munge")
        key = Secret(key_file or PACKAGED_KEY, MUNGE_KEY, "munge", 0o400, foreign=self.shares_key())
        return Bundle.of(
            files=[*_options(profile, flags), *_kernel_queue(profile, backlog), *_at_boot(folders)],
            services=[MUNGE.name],
            secrets=[key],
            directories=folders,
        )

    def _threads_and_backlog(self, profile: Profile) -> tuple[int, int | None]:
        """Threads and listen queue. Every node may call a controller at the same moment."""
        slurm = self.site.slurm
        if not slurm or slurm.auth is not SlurmAuth.MUNGE:
            return 2, None
        servers = [slurm.controllers, *([slurm.accounting.own] if slurm.accounting else [])]
        if not any(map(profile.among, servers)):
            return 2, None
        nodes = len(slurm.nodes)
        # Powers of two, so that one more node seldom changes the file.
        backlog = min(max(1 << (2 * nodes - 1).bit_length(), 1024), 32768)
        return (10 if nodes >= 512 else 4 if nodes >= 64 else 2), backlog


def _options(profile: Profile, flags: list[Setting | None]) -> Iterator[NativeFile]:
    path = profile.facts.system.environment_file("munge")
    section = Section("munged's options", [arguments("OPTIONS", flags)])
    yield NativeFile(path=path, format=ENVIRONMENT, sections=[section])
    if not profile.facts.munge.at_least(UNIT_READS_OPTIONS_SINCE):
        lines: list[Entry] = [
            Passage("[Service]"),
            Setting("EnvironmentFile", path),
            Setting("ExecStart", ""),
            Setting("ExecStart", "/usr/sbin/munged $OPTIONS"),
        ]
        yield drop_in("munge", "Up to munge 0.5.13 the packaged unit reads no options", lines)


def _at_boot(folders: list[Directory]) -> Iterator[NativeFile]:
    """/run is empty after a reboot, and the package makes only its own folder there."""
    for folder in folders:
        path = folder.path.removeprefix("/var")
        if path.startswith("/run/") and path != _PACKAGED_FOLDER:
            line = Passage(f"d {path} {folder.mode:04o} {folder.owner} - -")
            yield system_file("/etc/tmpfiles.d/hacfg-munge.conf", "The socket's folder", [line])


def _kernel_queue(profile: Profile, backlog: int | None) -> Iterator[NativeFile]:
    if backlog and not profile.facts.munge.at_least(BACKLOG_SINCE):
        backlog = 256  # built in
    if backlog and (backlog > _KERNEL_QUEUE or profile.facts.system.short_listen_queue):
        limit = Setting("net.core.somaxconn", str(max(backlog, _KERNEL_QUEUE)))
        title = "The kernel would cut munged's listen queue short"
        yield system_file(BACKLOG_SYSCTL, title, [limit])
