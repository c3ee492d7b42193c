"""Another site's slurmdbd: where it is, and which keys a cluster must have in common with it."""

from collections.abc import Callable

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.slurm import Slurm
from hacfg.slurm.effects import munge_socket


@frozen
class Endpoint:
    host: str  # a name, or an address without brackets
    port: int | None
    span: Span


def endpoints(slurm: Slurm) -> list[Endpoint]:
    """The primary first. Empty if the site has its own slurmdbd, or none."""
    found = []
    for name in slurm.accounting.hosts.foreign if slurm.accounting else ():
        host, _, port = name.text.rpartition(":")
        if not port.isdigit() or not host:
            host, port = name.text, ""
        found.append(Endpoint(host.strip("[]"), int(port) if port else None, name.span))
    return found


def calls_second_munged(option: Callable[[str], str | None]) -> bool:
    """Whether, by these options of slurm.conf, a munged with another key signs for slurmdbd."""
    own, other = option("AuthInfo"), option("AccountingStoragePass")
    is_munge = (option("AuthType") or "munge").endswith("munge")
    return is_munge and bool(other) and munge_socket(other) != munge_socket(own)
