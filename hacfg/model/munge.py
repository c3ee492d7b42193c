"""The `munge` block."""

from collections.abc import Callable

from attrs import frozen

from hacfg.model.declaration import Count, Declaration, PosixPath, label, members
from hacfg.model.hostset import HostSet
from hacfg.model.overrides import breadth

FIELD_OF_FLAG = {
    "--num-threads": "threads",
    "--listen-backlog": "listen_backlog",
    "--key-file": "key_file",
    "--socket": "socket",
}
MUNGE_FIELDS = tuple(FIELD_OF_FLAG.values())
PACKAGED_KEY = "/etc/munge/munge.key"
PACKAGED_SOCKET = "/run/munge/munge.socket.2"
UNIT_READS_OPTIONS_SINCE = "0.5.14"
BACKLOG_SINCE = "0.5.16"  # an older munged refuses to start with --listen-backlog


@frozen(kw_only=True, eq=False)
class MungeSettings(Declaration):
    threads: Count | None = None
    listen_backlog: Count | None = None
    key_file: PosixPath | None = None
    socket: PosixPath | None = None


@frozen(kw_only=True, eq=False)
class MungeOn(MungeSettings):
    hosts: HostSet = label(HostSet(), "master")


@frozen(kw_only=True, eq=False)
class Munge(MungeSettings):
    overrides: tuple[MungeOn, ...] = members(on=MungeOn)

    def source(self, key: str, among: Callable[[HostSet], bool]) -> MungeSettings:
        """The block whose value of `key` counts for a host that is `among` some sets."""
        blocks = (block for block in self.overrides if key in block.at and among(block.hosts))
        return min(blocks, key=lambda block: breadth(block.hosts), default=self)

    def source_for(self, key: str, host: str) -> MungeSettings:
        return self.source(key, lambda hosts: host in hosts)
