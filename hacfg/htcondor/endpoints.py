"""The hosts and ports that an option such as COLLECTOR_HOST names."""

import re

from attrs import frozen

from hacfg.htcondor.value import Value, split
from hacfg.model.hostnames import is_loopback

THIS_HOST = "$(full_hostname)"  # stands for a host's own name where that is not known
OWN_NAME = re.compile(r"\$\((?:FULL_HOSTNAME|HOSTNAME|IP_ADDRESS|IPV[46]_ADDRESS)\)", re.I)
_ADDRESS = re.compile(r"<?(\[[0-9a-fA-F:.]+\]|[\w.-]*)(?::([0-9]{1,5}))?(?:\?([^>]*))?>?")


@frozen
class Endpoint:
    text: str
    host: str  # in lower case
    port: int | None
    sock: str | None


def endpoints(value: Value | None) -> tuple[Endpoint, ...]:
    """A list of `host:port?sock=name`. Empty unless every item can be read."""
    if not value or not (value.certain or OWN_NAME.search(value.text)):
        return ()
    found = []
    for item in split(value.text):
        plain = OWN_NAME.sub("own", item)
        match = _ADDRESS.fullmatch(plain)
        if not match or "$" in plain:
            return ()
        port = int(match[2]) if match[2] else None
        sock = re.search(r"(?:^|[&;])sock=([^&;]+)", match[3] or "")
        host = _host(item) if plain == item else THIS_HOST
        found.append(Endpoint(item, host, port, sock[1] if sock else None))
    return tuple(found)


def host_names(value: Value | None) -> list[str]:
    """The distinct hosts of such a list, even where a port or another item cannot be read."""
    return list(dict.fromkeys(filter(None, map(_host, split(value.text if value else "")))))


def is_this_host(name: str) -> bool:
    """Whether a name leads every host to itself."""
    return name == "0.0.0.0" or is_loopback(name) or bool(OWN_NAME.search(name))


def _host(item: str) -> str:
    name = item.lower().removeprefix("<")
    host = name[1:].partition("]")[0] if name.startswith("[") else re.split("[:?>]", name)[0]
    return host.rstrip(".")
