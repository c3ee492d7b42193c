"""Another site's slurmdbd: where it is, and which keys a cluster must have in common with it."""

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.slurm import Slurm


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
