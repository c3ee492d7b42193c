"""The schedd that an execute host is dedicated to, which alone may run parallel jobs there."""

from collections.abc import Iterator

from hacfg.htcondor.config import Value
from hacfg.htcondor.master import MasterHost
from hacfg.model.hostnames import same_host


def scheduler_of(host: MasterHost) -> Value | None:
    value = host.config.get("DedicatedScheduler", "STARTD") if host.running("STARTD") else None
    return value if value and value.given else None


def schedd_names(host: MasterHost) -> Iterator[str | None]:
    """In lower case, and None for one that is not known. A host's name may be short."""
    image = host.config.image
    own = [*map(image.full_name, image.hosts)]
    host_is_known = own and host.config.whole and not host.config.known("NETWORK_HOSTNAME")
    for schedd in host.running("SCHEDD"):
        name = schedd.get("SCHEDD_NAME")
        if name and name.certain and "@" in name.text:
            yield name.text.lower()
        elif not host_is_known or (name and not name.certain):
            yield None
        else:
            plain = not name or host.is_called(name.text.lower())
            prefix = f"{name.text}@" if name and not plain else ""
            yield from (f"{prefix}{each}".lower() for each in own)


def is_name(wanted: str, name: str) -> bool:
    (local, _, host), (own_local, _, own_host) = wanted.rpartition("@"), name.rpartition("@")
    is_same_host = host == own_host or ("." not in own_host and same_host(host, own_host))
    return local == own_local and is_same_host
